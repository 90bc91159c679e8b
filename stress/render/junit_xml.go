package render

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"time"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// Suite is a group of tests in a JUnit file. Only Name and Tests are needed.
type Suite struct {
	Name       string
	Tests      []Test
	Host       string
	Started    time.Time
	Properties []display.Field
}

// Test is one test in a JUnit file. Unless it is Skipped, fail makes it a failure, and any other
// verdict but pass an error.
type Test struct {
	Name    string
	Verdict report.Verdict
	Skipped bool
	Seconds float64
	// Message and Text explain any outcome but a pass. Output is always shown.
	Message, Text, Output string
}

// WriteSuites writes a JUnit file, without the suites that have no test.
func WriteSuites(w io.Writer, seconds float64, suites []Suite) error {
	file := junitFile{junitTally: junitTally{Name: "hipstress", Time: junitTime(seconds)}}
	for _, s := range suites {
		if len(s.Tests) > 0 {
			file.add(s)
		}
	}
	data, err := xml.MarshalIndent(file, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

func (file *junitFile) add(s Suite) {
	suite := junitSuite{junitTally: junitTally{Name: s.Name}, Host: s.Host}
	if !s.Started.IsZero() {
		suite.Timestamp = s.Started.UTC().Format("2006-01-02T15:04:05")
	}
	for _, f := range s.Properties {
		if f.Value != "" {
			suite.Properties = cmp.Or(suite.Properties, new(junitProperties))
			suite.Properties.List = append(suite.Properties.List, junitProperty{f.Label, f.Value})
		}
	}
	seconds := 0.0
	for _, t := range s.Tests {
		c := junitCase{Name: t.Name, Class: s.Name, Time: junitTime(t.Seconds), Output: t.Output}
		verdict := cmp.Or(t.Verdict, report.Incomplete)
		outcome := &junitOutcome{Message: cmp.Or(t.Message, string(verdict)), Type: string(verdict), Text: t.Text}
		switch {
		case t.Skipped:
			c.Skipped = &junitOutcome{Message: t.Message, Text: t.Text}
			suite.Skipped++
		case verdict == report.Fail:
			c.Failure = outcome
			suite.Failures++
		case verdict != report.Pass:
			c.Error = outcome
			suite.Errors++
		}
		suite.Cases = append(suite.Cases, c)
		seconds += t.Seconds
	}
	suite.Tests = len(s.Tests)
	suite.Time = junitTime(seconds)
	file.Tests += suite.Tests
	file.Failures += suite.Failures
	file.Errors += suite.Errors
	file.Skipped += suite.Skipped
	file.Suites = append(file.Suites, suite)
}

func junitTime(seconds float64) string { return fmt.Sprintf("%.3f", seconds) }

type junitTally struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
	Time     string `xml:"time,attr"`
}

type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTally
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitTally
	Timestamp  string           `xml:"timestamp,attr,omitempty"`
	Host       string           `xml:"hostname,attr,omitempty"`
	Properties *junitProperties `xml:"properties"`
	Cases      []junitCase      `xml:"testcase"`
}

type junitProperties struct {
	List []junitProperty `xml:"property"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr,omitempty"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}
