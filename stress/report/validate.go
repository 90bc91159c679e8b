package report

import (
	"errors"
	"fmt"
	"slices"
)

// validate refuses a saved report that would mislead a reader, or trip a renderer.
func (r *Report) validate() error {
	if err := r.checkWords(); err != nil {
		return err
	}
	for i := range r.Devices {
		d := &r.Devices[i]
		for _, s := range d.Series {
			if s == nil || len(s.Seconds) != len(s.Values) {
				return fmt.Errorf("device %d has a series without one time for each value", d.Index)
			}
		}
	}
	if r.Verdict != Pass {
		return nil
	}
	if err := r.checkPass(); err != nil {
		return fmt.Errorf("the report contradicts itself: the verdict is pass, but %w", err)
	}
	return nil
}

// checkWords refuses verdicts, statuses and severities that do not exist.
func (r *Report) checkWords() error {
	verdicts := Verdicts()
	if !slices.Contains(verdicts, r.Verdict) {
		return fmt.Errorf("the verdict is %q, and not one of %q", r.Verdict, verdicts)
	}
	for i := range r.Devices {
		if d := &r.Devices[i]; !slices.Contains(verdicts, d.Verdict) {
			return fmt.Errorf("the verdict of device %d is %q, and not one of %q", d.Index, d.Verdict, verdicts)
		}
	}
	for _, w := range r.Workloads {
		for _, c := range w.Cases {
			if !slices.Contains(Statuses(), c.Status) {
				return fmt.Errorf("the status of case %q of %q is %q, and not one of %q",
					c.Name, w.Name, c.Status, Statuses())
			}
		}
	}
	for _, f := range r.Findings {
		if !slices.Contains(Severities(), f.Severity) {
			return fmt.Errorf("the severity of a finding is %q, and not one of %q", f.Severity, Severities())
		}
	}
	return nil
}

// checkPass returns what a report has, or lacks, that no passing run could.
func (r *Report) checkPass() error {
	if len(r.Faults) > 0 || r.Has(SeverityUntested) {
		return errors.New("it lists faults or errors")
	}
	if len(r.Devices) == 0 {
		return errors.New("it lists no device")
	}
	for i := range r.Devices {
		if d := &r.Devices[i]; d.Verdict != Pass {
			return fmt.Errorf("the verdict of device %d is %q", d.Index, d.Verdict)
		}
	}
	for _, c := range r.Matrix {
		if c.Verdict != Pass {
			return fmt.Errorf("the verdict of cell %q is %q", c.Name, c.Verdict)
		}
	}
	for _, w := range r.Workloads {
		for _, c := range w.Cases {
			if c.Status == CaseFailed || c.Failures > 0 {
				return fmt.Errorf("case %q of %q failed", c.Name, w.Name)
			}
		}
	}
	for i := range r.Benchmarks {
		if b := &r.Benchmarks[i]; b.Status == CaseFailed || b.Status == CaseNotRun {
			return fmt.Errorf("the status of a benchmark of %q is %q", b.Workload, b.Status)
		}
	}
	return nil
}
