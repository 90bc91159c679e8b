package output

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"hipstress/stress/report"
)

// startTime is the same in all of a run's paths.
var startTime = sync.OnceValue(func() string { return time.Now().UTC().Format("20060102T150405Z") })

// Expand fills the placeholders {host}, {job} and {time} in a path. "{{" is a plain brace.
func Expand(path string) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(path, "{")
		out.WriteString(before)
		name, rest, closed := strings.Cut(after, "}")
		switch {
		case !found:
			return out.String(), nil
		case !closed || strings.HasPrefix(after, "{"):
			out.WriteByte('{')
			path = strings.TrimPrefix(after, "{")
			continue
		}
		var value string
		switch strings.ToLower(name) {
		case "host":
			value = report.HostName()
		case "job":
			value = cmp.Or(os.Getenv("SLURM_JOB_ID"), os.Getenv("JOB_NAME"), "nojob")
		case "time":
			value = startTime()
		default:
			return "", fmt.Errorf("{%s} is no placeholder; there are {host}, {job} and {time}, "+
				"and {{ is a plain brace", name)
		}
		// A value names part of one file or folder, and must not lead out of it.
		if value == ".." {
			value = "__"
		}
		out.WriteString(strings.ReplaceAll(value, "/", "_"))
		path = rest
	}
}
