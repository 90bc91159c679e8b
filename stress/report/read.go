package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hipstress/stress/internal/display"
)

// MaxBytes bounds the size of a saved report, far above that of the longest run.
const MaxBytes = 128 << 20

// Read reads a report that [WriteJSON] wrote. Unknown fields are ignored, since a later release may add
// some within one schema version.
func Read(in io.Reader) (*Report, error) {
	var buf bytes.Buffer
	if err := fill(&buf, in); err != nil {
		return nil, err
	}
	return parse(buf.Bytes())
}

// BriefReader reads many reports quickly, by leaving out the points of their series, which are nearly
// all of a report. The zero value is ready for use by one goroutine.
type BriefReader struct{ buf bytes.Buffer }

// Read is like [Read], but each series has only its summary.
func (b *BriefReader) Read(in io.Reader) (*Report, error) {
	if err := fill(&b.buf, in); err != nil {
		return nil, err
	}
	return parse(dropPoints(b.buf.Bytes()))
}

func fill(buf *bytes.Buffer, in io.Reader) error {
	buf.Reset()
	n, err := buf.ReadFrom(io.LimitReader(in, MaxBytes+1))
	if n > MaxBytes {
		return fmt.Errorf("%s: it is larger than %s", notReport, display.Bytes(MaxBytes))
	}
	return err
}

// dropPoints empties the arrays named "seconds" and "values", in place. Inside a string their
// closing quote would be escaped, so no text is taken for one.
func dropPoints(data []byte) []byte {
	out := data[:0]
	for {
		open := bytes.IndexByte(data, '[') + 1
		if open == 0 {
			return append(out, data...)
		}
		key := bytes.TrimRight(data[:open-1], " ")
		points := bytes.HasSuffix(key, []byte(`"seconds":`)) || bytes.HasSuffix(key, []byte(`"values":`))
		out = append(out, data[:open]...)
		data = data[open:]
		if points {
			data = data[max(bytes.IndexByte(data, ']'), 0):]
		}
	}
}

const notReport = "not the JSON report of a hipstress run"

// OtherJSONError is the error for a JSON object that is something other than the report of a run.
type OtherJSONError struct{ JSON []byte }

func (*OtherJSONError) Error() string { return notReport + ": it has no schema_version" }

func parse(data []byte) (*Report, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	switch bare := bytes.TrimSpace(data); {
	case len(bare) == 0:
		return nil, errors.New("the file is empty")
	case bare[0] != '{':
		return nil, fmt.Errorf(
			"%s: it starts with %q; a run saves one with --json",
			notReport,
			bare[:min(len(bare), 20)],
		)
	}
	var file File
	err = json.Unmarshal(data, &file)
	r := file.report()
	var syntax *json.SyntaxError
	var mistyped *json.UnmarshalTypeError
	switch {
	case errors.As(err, &syntax) && syntax.Offset >= int64(len(data)):
		return nil, errors.New("the report is cut short: its JSON does not end")
	case syntax != nil:
		return nil, fmt.Errorf(
			"the JSON is broken at line %d: %w",
			1+bytes.Count(data[:syntax.Offset], []byte("\n")),
			err,
		)
	case errors.As(err, &mistyped) && strings.TrimPrefix(mistyped.Field, "Report.") == "schema_version":
		return nil, fmt.Errorf(
			"schema_version is a %s, and not a whole number such as %d",
			mistyped.Value,
			SchemaVersion,
		)
	case r.SchemaVersion == 0:
		return nil, &OtherJSONError{JSON: data}
	case r.SchemaVersion != SchemaVersion:
		return nil, fmt.Errorf(
			"the report has schema_version %d, and this hipstress reads %d; use the release that wrote it",
			r.SchemaVersion,
			SchemaVersion,
		)
	case err != nil:
		return nil, err
	}
	if err := r.validate(); err != nil {
		return nil, err
	}
	return r, nil
}
