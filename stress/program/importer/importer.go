// Package importer turns a recording of a real application into a stream program: a log that HIP wrote under
// AMD_LOG_LEVEL, or a trace. It keeps the threads, the objects, the sizes and the order of the calls, and puts a
// kernel of the same shape and duration in the place of each of the application's.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
)

// Imported is a program, with an account of how it differs from its recording.
type Imported struct {
	Program *program.Program
	Account Account
	// Threads counts the application's threads, which the setup thread is not one of.
	Threads int
	// Unreturned lists the calls that had not returned when the recording ended.
	Unreturned []string
}

// Import returns a valid program that makes the calls of a recording, or with last above zero only that many at its
// end.
func Import(r *Recording, last int) (*Imported, error) {
	// Leaving a call out can make others wrong, such as the uses of what it created.
	const mostAttempts = 6
	refused := map[int]string{}
	for range mostAttempts {
		imported, b, err := convert(r, last, refused)
		if err != nil {
			return nil, err
		}
		_, err = oracle.Predict(imported.Program)
		if err == nil {
			return imported, nil
		}
		if !b.blame(err, refused) {
			return nil, fmt.Errorf("the calls make no valid program: %w", err)
		}
	}
	return nil, errors.New("the calls make no valid program; the recording may be a mix of several processes")
}

// convert makes a program of a recording, without the calls whose indexes are in refused.
func convert(r *Recording, last int, refused map[int]string) (*Imported, *builder, error) {
	account := r.Account.clone()
	calls, objects := resolve(r, refused, &account)
	calls = mergePolls(calls)
	var setup []call
	if last > 0 {
		all := len(calls)
		setup, calls = splitLast(calls, last, len(objects))
		account.Earlier = all - len(calls) - len(setup)
	}
	calls = withoutUnreleasedWaits(calls, &account)
	if len(calls) == 0 {
		return nil, nil, nothingKept(&account)
	}

	b := newBuilder(objects, r.kernels.entries, &account)
	for i := range setup {
		b.addSetup(&setup[i])
	}
	for i := range calls {
		b.add(&calls[i])
	}
	p := b.program()
	p.Runtime = r.Runtime
	if p.Steps() > program.MaxSteps {
		return nil, nil, fmt.Errorf("the program would have more than the limit of %d operations; "+
			"keep only the end, with --last N", program.MaxSteps)
	}
	unreturned := append(b.unreturned, lostHangs(r, calls)...)
	return &Imported{Program: p, Account: account, Threads: len(b.threads), Unreturned: unreturned}, b, nil
}

// nothingKept is the error for a recording of which no call is left.
func nothingKept(account *Account) error {
	const mostNamed = 5
	message := "there is no call that a program can make"
	dropped := account.Dropped()
	for _, entry := range dropped[:min(len(dropped), mostNamed)] {
		message += "\n  dropped: " + entry.What
	}
	return errors.New(message)
}

// lostHangs describes the calls of a recording that never returned, and that are not among those that were kept.
func lostHangs(r *Recording, kept []call) []string {
	const lost = ", which the program lacks"
	isKept := map[int32]bool{}
	for i := range kept {
		if kept[i].end == never {
			isKept[kept[i].index] = true
		}
	}
	var all []string
	for i := range r.calls {
		if c := &r.calls[i]; c.end == never && !isKept[int32(i)] {
			all = append(all, c.kind.String()+lost)
		}
	}
	for _, function := range r.unreturnedOthers {
		all = append(all, function+lost)
	}
	return all
}

// blame adds to refused the calls behind the operations that the oracle has refused. It reports whether there are any.
func (b *builder) blame(err error, refused map[int]string) bool {
	refusals, _ := errors.AsType[oracle.Refusals](err)
	reasons := map[symbol]string{}
	for _, refusal := range refusals {
		if refusal.Op != nil {
			reasons[symbol(refusal.Op.Line-1)] = refusal.Op.Kind.String() + " that no valid program could make there"
		}
	}
	before := len(refused)
	for _, made := range b.made {
		if reason, ok := reasons[made.symbol]; ok {
			refused[made.call] = reason
		}
	}
	return len(refused) > before
}

// Choose returns the recording of the process with a name. Without a name, it returns the one that is the most likely
// to matter: the longest of those in which a call never returned, or else the longest.
func Choose(all []*Recording, name string) (*Recording, error) {
	if name != "" {
		i := slices.IndexFunc(all, func(r *Recording) bool { return r.Process == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no process %q; the files have %s", name, ProcessNames(all))
		}
		return all[i], nil
	}
	candidates := slices.DeleteFunc(slices.Clone(all), func(r *Recording) bool { return !r.Hangs() })
	if len(candidates) == 0 {
		candidates = all
	}
	return slices.MaxFunc(candidates, func(a, b *Recording) int { return a.Len() - b.Len() }), nil
}

// ProcessNames lists the first few processes of some recordings.
func ProcessNames(all []*Recording) string {
	const mostNamed = 16
	var names []string
	for _, r := range all[:min(len(all), mostNamed)] {
		names = append(names, cmp.Or(r.Process, "one without a number"))
	}
	if len(all) > mostNamed {
		names = append(names, "more")
	}
	return strings.Join(names, ", ")
}
