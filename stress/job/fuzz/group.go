package fuzz

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// A group is the failures of a campaign that have one title. Its finding is the best of them.
type group struct {
	*Finding
	// sightings holds, for each device that had any, its first fault with the count of them all.
	sightings []report.Fault
	// foundAt is when the first of them was found, and shrunkAt when its program was last made smaller.
	foundAt, shrunkAt float64
	shrinks           int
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

// found deals with a failure. Only the first of a title is always shrunk, but another program with the
// same failure often shrinks further.
func (c *Campaign) found(ctx context.Context, f *Finding) {
	const smallEnough, mostShrinks = 12, 4
	i := slices.IndexFunc(c.groups, func(g *group) bool { return g.Fault.Title == f.Fault.Title })
	if i < 0 {
		c.startGroup(ctx, f)
		return
	}
	g := c.groups[i]
	g.addSighting(f.Fault)
	if couldImprove := g.Hits == 0 || g.Program.Len() > smallEnough; couldImprove && g.shrinks < mostShrinks {
		g.shrinks++
		c.shrink(ctx, f)
		if f.Hits > 0 && (g.Hits == 0 || f.Program.Len() < g.Program.Len()) {
			c.keep(g, f)
		}
		return
	}
	if mayWedge(f.Fault) {
		_, err := c.awaitHealth(ctx)
		c.cannotGoOn(err)
	}
}

// startGroup deals with the first failure of a title. It saves the program before it shrinks it, as that may wedge
// the device.
func (c *Campaign) startGroup(ctx context.Context, f *Finding) {
	f.Was = f.Program.Len()
	g := &group{Finding: new(*f), shrinks: 1, foundAt: c.elapsed()}
	g.addSighting(f.Fault)
	c.Say("program %d failed after %s: %s", c.next-1, display.Seconds(g.foundAt), f.Fault.Heading())
	c.save(g)
	other := c.shrink(ctx, f)
	failsAnotherWay := other != nil && !f.retitled
	// Growth that most fresh processes lack came from another process, or from a cache of the runtime's.
	isNoise := f.Fault.Kind == report.KindLeak && f.Tries > 0 && 2*f.Hits <= f.Tries
	if !isNoise && !failsAnotherWay {
		c.groups = append(c.groups, g)
		c.keep(g, f)
		return
	}
	_ = os.Remove(g.path) // It is only this campaign's own first draft.
	if !failsAnotherWay {
		c.record.Add(report.Warning(report.Nowhere, report.CauseNotReproduced,
			"%s in program %d, but fresh processes gave %s", f.Fault.Title, c.next-1, f.Reproduction()))
		return
	}
	c.Say("  in fresh processes it fails another way")
	f.Fault = *other
	f.Fault.Seconds = g.foundAt
	f.retitled = true
	c.found(ctx, f)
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
