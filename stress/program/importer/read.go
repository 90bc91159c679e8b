package importer

import (
	"errors"
	"fmt"
	"os"

	"hipstress/stress/trace"
)

// Read returns the recording of each process in some files, which are all logs or all traces. The path - is a log on
// standard input. There is at least one recording unless there is an error.
func Read(paths ...string) ([]*Recording, error) {
	var log LogReader
	var others []string
	for _, path := range paths {
		before := log.Lines
		if err := readLog(&log, path); err != nil {
			return nil, err
		}
		if log.Lines == before {
			others = append(others, path)
		}
	}
	if log.Lines == 0 {
		return readTraces(paths)
	}
	if len(others) > 0 {
		return nil, fmt.Errorf(
			"%s is no log of HIP's, as the other files are; import a log or a trace, not both",
			others[0],
		)
	}
	recordings := log.Recordings()
	if len(recordings) == 0 {
		return nil, fmt.Errorf(
			"%s: the log shows no call; HIP writes those with AMD_LOG_LEVEL=4 and no AMD_LOG_MASK",
			paths[0],
		)
	}
	return recordings, nil
}

func readLog(log *LogReader, path string) error {
	name := path
	if path == "-" {
		name = "/dev/stdin"
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return nil // A folder can only hold a trace.
	}
	file, err := trace.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := log.Read(file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func readTraces(paths []string) ([]*Recording, error) {
	const orLog = "import also reads the log that HIP writes to standard error with AMD_LOG_LEVEL=4"
	if paths[0] == "-" {
		return nil, errors.New("standard input has no line of HIP's log; a trace has to be a file")
	}
	traces, _, err := trace.ReadWithArguments(paths...)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, orLog)
	}
	var recordings []*Recording
	for _, t := range traces {
		if r := FromTrace(t); r.Len() > 0 {
			recordings = append(recordings, r)
		}
	}
	if len(recordings) == 0 {
		return nil, fmt.Errorf("%s: the trace has no call, and no work on a device", paths[0])
	}
	return recordings, nil
}
