package oracle

import (
	"fmt"

	"hipstress/stress/program"
)

// Due is what one copy of the program must do in one round, over all its roles. A run that reports less
// has not tested what was asked for.
type Due struct {
	// Launches counts the calls that launch a kernel, and BytesCopied what the calls that copy name.
	Launches, BytesCopied uint64
	// BytesVerified sums the ranges of all checks, over all launches of graphs.
	BytesVerified uint64
}

// Due returns the work of one round.
func (s *Schedule) Due() Due { return s.due(func(*Step) bool { return true }) }

// DueOf returns the part of that work which one role does.
func (s *Schedule) DueOf(role int) Due {
	return s.due(func(step *Step) bool { return s.ProcessOf(step) == role })
}

func (s *Schedule) due(counts func(*Step) bool) Due {
	var due Due
	for step := range s.All() {
		if !counts(step) {
			continue
		}
		kind := step.Op.Kind
		if kind.Kernel() {
			due.Launches++
		}
		if kind.Copies() {
			due.BytesCopied += step.Bytes
		}
		if kind.Checks() && !step.Unchecked {
			due.BytesVerified += step.Bytes * uint64(step.Runs)
		}
	}
	return due
}

// An Omission is something that a program asks to have checked, and that no run of it can check.
type Omission struct {
	// Op is the line that asks for it. It is nil for a setting of the whole program.
	Op      *program.Op
	Message string
}

// Omissions lists what the program asks to have checked in vain. Such a program can still fail, as by a crash,
// but it cannot pass.
func (s *Schedule) Omissions() []Omission {
	var omissions []Omission
	ran := map[*program.Op]bool{}
	var checks []*Step
	bounded := false
	for step := range s.All() {
		bounded = bounded || step.Prompt()
		if step.Op.Kind.Work() != program.Check || step.Op.MustFail() {
			continue
		}
		if _, seen := ran[step.Op]; !seen {
			checks = append(checks, step)
		}
		ran[step.Op] = ran[step.Op] || step.Runs > 0
	}
	for _, step := range checks {
		if !ran[step.Op] {
			message := fmt.Sprintf("%s never runs, as nothing launches it", s.Describe(step))
			omissions = append(omissions, Omission{step.Op, message})
		}
	}
	if s.Program.MaxLatency > 0 && !bounded {
		omissions = append(omissions, Omission{Message: "max-latency bounds none of the program's calls"})
	}
	return omissions
}
