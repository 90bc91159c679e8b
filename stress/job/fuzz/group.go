package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/job/programjob"
	"hipstress/stress/program/edit"
	"hipstress/stress/report"
)

// A group is the failures of a campaign that have one title, and whose shrunk programs have one shape. Its
// finding is the best of them.
type group struct {
	*Finding
	// sightings holds, for each device that had any, its first fault with the count of them all.
	sightings []report.Fault
	// foundAt is when the first of them was found, and shrunkAt when its program was last made smaller.
	foundAt, shrunkAt float64
	// shape is nil until a program of the group has been fully shrunk. Key is the trait that later programs do without.
	shape edit.Shape
	key   string
	// knownBug names the runtime's known bug that the program looks like.
	knownBug string
	// path is the file that holds the finding, or empty if it could not be saved.
	path string
}

func (g *group) addSighting(f report.Fault) {
	if i := slices.IndexFunc(g.sightings, func(s report.Fault) bool { return s.Device == f.Device }); i >= 0 {
		g.sightings[i].Count++
		g.sightings[i].LastSeconds = f.Seconds
		return
	}
	f.Count = 1
	g.sightings = append(g.sightings, f)
}

func (g *group) count() (total uint64) {
	for _, f := range g.sightings {
		total += f.Count
	}
	return total
}

// faultsOf returns a fault for each device that had a group's failure. The shrunk program stands for them on the
// device where it ran, or else on the first.
func (c *Campaign) faultsOf(g *group) []report.Fault {
	const longestShown = 40
	shrunkOn := max(slices.IndexFunc(g.sightings, func(f report.Fault) bool { return f.Device == g.Fault.Device }), 0)
	var faults []report.Fault
	for i, seen := range g.sightings {
		f := report.NewFault(seen.Kind, seen.Title, "the same failure, in other programs")
		if i == shrunkOn {
			f = g.Fault
			if g.Program.Len() <= longestShown || g.path == "" {
				f.Details = slices.Concat(f.Details, strings.Split(strings.TrimSpace(g.Program.String()), "\n"))
			}
		}
		f.Case = g.label() // It keeps groups with one title apart.
		f.Device = seen.Device
		f.Workload = seen.Workload
		f.Count = seen.Count
		f.Seconds = seen.Seconds
		f.LastSeconds = seen.LastSeconds
		// A failure that needs the programs before it comes again only in the whole search.
		f.Replay = c.record.Replay
		if i == shrunkOn && g.path != "" && (g.Hits > 0 || g.Tries == 0) {
			f.Replay = c.Replay(g.path)
		}
		faults = append(faults, f)
	}
	return faults
}

// hasShape reports whether all that is left of the program is needed for its failure.
func (f *Finding) hasShape() bool { return f.Hits > 0 && !f.Cut }

// label tells the group from others with its title.
func (g *group) label() string {
	switch {
	case g.Hits == 0:
		return "not reproduced"
	case g.Cut:
		return "not fully shrunk"
	case g.knownBug != "":
		return "known bug: " + g.shape.String()
	default:
		return g.shape.String()
	}
}

// keysOfFindings lists the traits that programs do without, so that one bug does not hide the next.
func (c *Campaign) keysOfFindings() (keys []string) {
	for _, g := range c.groups {
		if g.key != "" && !slices.Contains(keys, g.key) {
			keys = append(keys, g.key)
		}
	}
	return keys
}

// keyOf picks the trait that is most likely the cause of a shrunk failure. Where a call fails or crashes, that is
// one of the call's own. Where one hangs or finds wrong data, the cause mostly lies before it.
func keyOf(f *Finding) string {
	var own string
	if (f.Fault.Kind == report.KindAPIError || f.Fault.Kind == report.KindCrash) && len(f.Fault.Lines) > 0 {
		own = edit.ShapeAt(f.Program, f.Fault.Lines[0]).Key()
	}
	return cmp.Or(own, edit.ShapeOf(f.Program).Key())
}

// A backoff spaces out the shrinking of failures with one title, while they keep turning out to be known.
type backoff struct {
	// skip is how many are to pass unshrunk, and next how many after the one that follows those.
	skip, next int
	// latest is the group that takes those which are not shrunk.
	latest *group
}

// found deals with a failure. It takes shrinking to tell which group it belongs to.
func (c *Campaign) found(ctx context.Context, f *Finding) {
	if b := c.backoffs[f.Fault.Title]; b != nil && b.skip > 0 {
		b.skip--
		b.latest.addSighting(f.Fault)
		if mayWedge(f.Fault) {
			_, err := c.awaitHealth(ctx)
			c.cannotGoOn(err)
		}
		return
	}
	// The program is saved before it is shrunk, as that may wedge the device.
	f.Was = f.Program.Len()
	draft := &group{Finding: new(*f), foundAt: c.elapsed()}
	draft.addSighting(f.Fault)
	c.Say("program %d failed after %s: %s", c.next-1, display.Seconds(draft.foundAt), f.Fault.Heading())
	c.save(draft)
	other := c.shrink(ctx, f)

	switch {
	case other != nil && !f.retitled:
		draft.discard()
		c.Say("  in fresh processes it fails another way")
		f.Fault = *other
		f.Fault.Seconds = draft.foundAt
		f.retitled = true
		c.found(ctx, f)
	case f.Fault.Kind == report.KindLeak && f.Tries > 0 && 2*f.Hits <= f.Tries:
		// Growth that most fresh processes lack came from another process, or from a cache of the runtime's.
		draft.discard()
		c.record.Add(report.Warning(report.Nowhere, report.CauseNotReproduced,
			"%s in program %d, but fresh processes gave %s", f.Fault.Title, c.next-1, f.Reproduction()))
	default:
		c.file(draft, f)
	}
}

// discard removes a draft's file, which is only this campaign's own.
func (g *group) discard() { _ = os.Remove(g.path) }

// file puts a shrunk finding into the group that it belongs to, or makes its draft a new group.
func (c *Campaign) file(draft *group, f *Finding) {
	title := f.Fault.Title
	shape := edit.ShapeOf(f.Program)
	i := slices.IndexFunc(c.groups, func(g *group) bool {
		unknownShape := !g.hasShape() || !f.hasShape()
		return g.Fault.Title == title &&
			(unknownShape || keyOf(f) == g.key || shape.Within(g.shape) || g.shape.Within(shape))
	})
	if i < 0 {
		c.groups = append(c.groups, draft)
		c.backoffs[title] = &backoff{latest: draft}
		c.keep(draft, f)
		return
	}
	g := c.groups[i]
	draft.discard()
	g.addSighting(draft.sightings[0])
	b := c.backoffs[title]
	b.latest = g
	b.skip = b.next
	b.next = 4*b.next + 3
	if f.Hits > 0 && (g.Hits == 0 || f.Program.Len() < g.Program.Len()) {
		c.keep(g, f)
	} else {
		c.Say("  it is the same as %s", g.path)
	}
}

// shrink returns the fault that fresh processes had instead, if they never had the finding's.
func (c *Campaign) shrink(ctx context.Context, f *Finding) (other *report.Fault) {
	err := c.Shrink(ctx, f, c.input.Effort)
	if lost, ok := errors.AsType[*NotReproducedError](err); ok {
		return lost.Other
	}
	c.cannotGoOn(err)
	return nil
}

// cannotGoOn records an error of the lab's, which ends the campaign. It ignores nil.
func (c *Campaign) cannotGoOn(err error) {
	if err == nil {
		return
	}
	cause := report.CauseSetup
	if errors.Is(err, ErrWedged) {
		cause = report.CauseStuck
	}
	c.record.Add(report.Untested(report.Nowhere, cause, "%v", err))
}

// keep makes a finding its group's best.
func (c *Campaign) keep(g *group, f *Finding) {
	g.Finding = f
	g.shrunkAt = c.elapsed()
	if f.hasShape() {
		g.shape = edit.ShapeOf(f.Program)
		g.key = keyOf(f)
		g.knownBug = programjob.KnownBug(c.backend, f.Program, &f.Fault)
	}
	c.save(g)
	if g.path != "" {
		c.Say("  saved %s: %s, %s", g.path, f.Size(), f.Reproduction())
	}
}

// save writes a group's finding to its file.
func (c *Campaign) save(g *group) {
	var err error
	if g.path == "" {
		g.path, err = claimFile(c.input.Out, g.Fault.Title)
	}
	if err == nil {
		err = c.Save(g.Finding, g.path)
	}
	if err != nil {
		g.path = ""
		c.record.Add(report.Untested(report.Nowhere, report.CauseOutput,
			"saving a finding, which the report shows in full: %v", err))
	}
}

// claimFile creates an empty file that is named after a title, under a name that no earlier file has.
func claimFile(folder, title string) (path string, err error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return "", err
	}
	stem := strings.Trim(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(title), "-"), "-")
	name := stem
	for n := 2; ; n++ {
		path = filepath.Join(folder, name+".yaml")
		claimed, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
		if err == nil {
			return path, claimed.Close()
		}
		if !errors.Is(err, os.ErrExist) {
			return "", err
		}
		name = fmt.Sprint(stem, "-", n)
	}
}
