package cli

import (
	"errors"

	"hipstress/stress/report"
)

// This file is the frame of the commands that reach a verdict from files: compare, check-trace and report.

// withError returns a copy of a result that also records an error, and so is no pass. Given nil for the result, it
// returns one that holds nothing else.
type withError[T any] func(result *T, err error) *T

// judge replaces any earlier verdict in the files, does a command's work, and delivers the result. It returns the
// result as it was delivered. If the work fails, the files say why, and its error is returned.
func judge[T any](out *outputs[*T], amend withError[T], work func() (*T, error)) (*T, error) {
	if err := out.recorder.Begin(amend(nil, errors.New("hipstress had not finished"))); err != nil {
		return nil, err
	}
	result, err := work()
	if err != nil {
		reason := err
		if exit, ok := errors.AsType[*exitError](err); ok {
			reason = exit.cause
		}
		out.Abandon(amend(nil, reason))
		return nil, err
	}
	for {
		lost := out.Deliver(result)
		if lost == nil {
			return result, nil
		}
		result = amend(result, lost)
	}
}

// notPassed is the verdict of a result to which an error is added.
func notPassed(verdict report.Verdict) report.Verdict {
	if verdict == report.Pass || verdict == "" {
		return report.Error
	}
	return verdict
}
