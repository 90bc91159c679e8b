package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// This file reads the frame of Chrome's trace format. Its events mean what each tool wants them to, so kineto.go and
// rocprof_chrome.go make the records.

// chromeEvent holds what any of the tools puts in an event. They differ in which values are strings and which are
// numbers, and an event that is of no use may have anything under these keys, so no value is an error.
type chromeEvent struct {
	Phase    looseText   `json:"ph"`
	Category looseText   `json:"cat"`
	Name     looseText   `json:"name"`
	PID      looseNumber `json:"pid"`
	TID      looseNumber `json:"tid"`
	Start    looseNumber `json:"ts"`
	Duration looseNumber `json:"dur"`
	Args     struct {
		kinetoArgs
		rocprofArgs
	} `json:"args"`
}

// chromeReader reads one file. Only one of its dialects will find anything.
type chromeReader struct {
	kineto  kinetoReader
	rocprof rocprofChromeReader
}

func readChrome(text io.Reader, path string) ([]*Trace, error) {
	r := chromeReader{kineto: newKinetoReader(path), rocprof: newRocprofChromeReader(path)}
	decoder := jsontext.NewDecoder(text, fastJSON)
	var err error
	if decoder.PeekKind() == '[' {
		err = r.readEvents(decoder)
	} else {
		err = r.readObject(decoder)
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil, errCutOff
	case err != nil:
		return nil, fmt.Errorf("not valid Chrome trace JSON: %w", err)
	case r.kineto.recognised:
		return r.kineto.finish(), nil
	case r.rocprof.recognised:
		return r.rocprof.finish(), nil
	default:
		return nil, unread("Chrome trace JSON from neither PyTorch nor rocprof", convertToOpen)
	}
}

// fastJSON leaves out the search for duplicate names, which would take a third of the time.
var fastJSON = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func (r *chromeReader) readObject(decoder *jsontext.Decoder) error {
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		if key := token.String(); key == "traceEvents" {
			err = r.readEvents(decoder)
		} else {
			err = r.kineto.readMetadata(key, decoder)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readEvents takes one event at a time, as a file can be far larger than its records.
func (r *chromeReader) readEvents(decoder *jsontext.Decoder) error {
	start, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	if start.Kind() != '[' {
		return errors.New("traceEvents is not an array")
	}
	var event chromeEvent
	for index := int64(0); decoder.PeekKind() != ']'; index++ {
		event = chromeEvent{}
		if err := json.UnmarshalDecode(decoder, &event); err != nil {
			return err
		}
		if event.Phase == "X" && !r.kineto.add(&event, index) {
			r.rocprof.add(&event, index)
		}
	}
	_, err = decoder.ReadToken()
	return err
}

// record returns the record of an event, with the times that Chrome's format gives in microseconds.
func (e *chromeEvent) record(index int64) Record {
	start := e.Start.thousandths()
	return Record{Row: index, Start: start, End: start + e.Duration.thousandths(), Device: NoDevice}
}

// looseText is a string. Any other value leaves it empty.
type looseText string

func (t *looseText) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '"' {
		return decoder.SkipValue()
	}
	token, err := decoder.ReadToken()
	if err == nil {
		*t = looseText(token.String())
	}
	return err
}

// looseNumber is a number, or a string that holds one. It is kept exactly to three decimals: a timestamp in
// microseconds has more digits than a float64.
type looseNumber struct {
	whole, fraction int64
	present         bool
}

func (n *looseNumber) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	if err == nil {
		n.parse(bytes.Trim(value, `"`))
	}
	return err
}

func (n *looseNumber) parse(text []byte) {
	if bytes.ContainsAny(text, "eE") {
		value, err := strconv.ParseFloat(string(text), 64)
		if err != nil {
			return
		}
		text = strconv.AppendFloat(nil, value, 'f', 3, 64)
	}
	whole, decimals, _ := bytes.Cut(text, []byte("."))
	var err error
	n.whole, err = strconv.ParseInt(string(whole), 10, 64)
	n.present = err == nil
	n.fraction = 0
	for i := range 3 {
		n.fraction *= 10
		if i < len(decimals) {
			n.fraction += int64(decimals[i] - '0')
		}
	}
	if bytes.HasPrefix(whole, []byte("-")) {
		n.fraction = -n.fraction
	}
}

func (n looseNumber) thousandths() int64 { return 1000*n.whole + n.fraction }

// looseExtent is an array of three numbers. Any other value leaves it zero.
type looseExtent [3]uint32

func (e *looseExtent) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	if err != nil || value.Kind() != '[' {
		return err
	}
	var numbers [3]looseNumber
	rest := bytes.Trim(value, "[]")
	for i := range numbers {
		var number []byte
		number, rest, _ = bytes.Cut(rest, []byte(","))
		numbers[i].parse(bytes.Trim(bytes.TrimSpace(number), `"`))
	}
	*e = extent(numbers[0].whole, numbers[1].whole, numbers[2].whole)
	return nil
}
