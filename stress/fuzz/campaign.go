package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"hipstress/stress/display"
	"hipstress/stress/plan"
	"hipstress/stress/program/generate"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

// Campaign is a search for programs that fail.
type Campaign = plan.Fuzz

type campaign struct {
	*Lab
	Campaign
	// report is that of the first worker, to which the others add.
	report  *report.Report
	groups  []*group
	next    uint64
	covered coverage
	counts  report.Counts
	// seconds is the time spent on programs that passed.
	seconds float64
	// passed holds the positions of the selected devices on which a program has passed.
	passed map[int]bool
}

// A group is the failures that have one title.
type group struct {
	*Finding
	// sightings holds, for each device that had any, its first fault with the count of them all.
	sightings []report.Fault
	// first is when the first of them was found, and shrunk when its program was last made smaller.
	first, shrunk float64
	shrinks       int
	path          string
}

func (g *group) see(f report.Fault) {
	if i := slices.IndexFunc(g.sightings, func(s report.Fault) bool { return s.Device == f.Device }); i >= 0 {
		g.sightings[i].Count++
		return
	}
	f.Count = 1
	g.sightings = append(g.sightings, f)
}

// Fuzz runs a campaign. The only error is bad usage.
func (l *Lab) Fuzz(ctx context.Context, settings Campaign) (*report.Report, error) {
	c := &campaign{Lab: l, Campaign: settings, passed: map[int]bool{}}
	began := time.Now()
	end := cmp.Or(settings.Programs, math.MaxUint64)
	for c.next < end && ctx.Err() == nil {
		s := search{First: c.next, End: end, Generator: c.Generator}
		if c.Duration > 0 {
			s.Duration = c.Duration - time.Since(began)
			if s.Duration <= 0 && c.report != nil {
				break
			}
			s.Duration = max(s.Duration, 1)
		}
		f, err := c.search(ctx, s)
		if err != nil {
			return nil, err
		}
		if f == nil {
			break
		}
		c.found(ctx, f)
		if len(c.report.Errors) > 0 || l.Plan.FailFast && len(c.groups) > 0 {
			break
		}
	}
	if c.report == nil {
		c.report = &report.Report{SchemaVersion: report.SchemaVersion, Started: began}
	}
	c.conclude(ctx.Err() != nil)
	return c.report, nil
}

// search runs one worker, and returns the program at which it failed, if it did.
func (c *campaign) search(ctx context.Context, s search) (*Finding, error) {
	p := c.Plan
	options := c.Options
	p.Job = searchJob
	p.Search = (*plan.Search)(&s)
	p.FailFast = true
	var made generate.Options
	said := time.Now()
	options.Result = supervise.Results(func(n news) {
		switch {
		case n.Options != nil:
			made = *n.Options
		case n.Begins != nil:
			c.next = *n.Begins + 1
		case n.Ran != nil:
			c.covered.add(&n.Ran.Coverage)
			c.counts.Add(n.Ran.Counts)
			c.passed[shiftOf(c.next-1, made.Devices)] = true
			c.seconds += n.Ran.Seconds
			if time.Since(said) > 10*time.Second {
				said = time.Now()
				c.Say("%s", c.pace())
			}
		}
	})
	r, err := c.Run(ctx, p, options)
	if err != nil {
		return nil, err
	}
	faults := c.absorb(r)
	if len(faults) == 0 {
		return nil, nil
	}
	if c.next == s.First {
		c.report.AddFault(faults[0]) // No program is to blame.
		return nil, nil
	}
	number := c.next - 1
	f := &Finding{
		Program: s.program(p.Seed, number, made),
		Fault:   faults[0],
		shift:   new(shiftOf(number, len(r.Devices))),
	}
	f.Fault.Seconds = c.elapsed()
	return f, c.renumber(f)
}

// absorb adds a worker's report to the campaign's, except for the faults, which it returns.
func (c *campaign) absorb(r *report.Report) (faults []report.Fault) {
	faults = r.Faults
	r.Faults = nil
	if c.report == nil {
		c.report = r
		c.backend = r.Backend
		return faults
	}
	if in := c.report.Injection; in != nil && in.Fired && !r.Injection.Fired && len(r.Errors) == 1 &&
		r.Devices != nil &&
		r.Devices[0].Verdict == report.Pass {
		return faults // Its one error is that the fault did not strike again.
	}
	c.report.Errors = append(c.report.Errors, r.Errors...)
	c.report.Warnings = append(c.report.Warnings, r.Warnings...)
	return faults
}

func (c *campaign) elapsed() float64 { return time.Since(c.report.Started).Seconds() }

func (c *campaign) group(title string) *group {
	if i := slices.IndexFunc(c.groups, func(g *group) bool { return g.Fault.Title == title }); i >= 0 {
		return c.groups[i]
	}
	return nil
}

// found deals with a failure. Only the first of a title is always shrunk, but another program with the
// same failure often shrinks further.
func (c *campaign) found(ctx context.Context, f *Finding) {
	const smallEnough, mostShrinks = 12, 4
	g := c.group(f.Fault.Title)
	if g == nil {
		c.discover(ctx, f)
		return
	}
	g.see(f.Fault)
	if (g.Hits == 0 || g.Program.Len() > smallEnough) && g.shrinks < mostShrinks {
		g.shrinks++
		c.shrink(ctx, f)
		if f.Hits > 0 && (g.Hits == 0 || f.Program.Len() < g.Program.Len()) {
			c.keep(g, f)
		}
	} else if mayWedge(f.Fault) {
		if _, err := c.awaitHealth(ctx); err != nil {
			c.report.Errors = append(c.report.Errors, err.Error())
		}
	}
}

// discover starts a group. Its program is saved before it is shrunk, as that may wedge the device.
func (c *campaign) discover(ctx context.Context, f *Finding) {
	f.Was = f.Program.Len()
	g := &group{Finding: new(*f), shrinks: 1, first: c.elapsed()}
	g.see(f.Fault)
	c.Say("program %d failed after %s: %s", c.next-1, display.Seconds(g.first), f.Fault.Heading())
	c.save(g)
	other := c.shrink(ctx, f)
	// Growth that most fresh processes lack came from another process, or from a cache of the runtime's.
	noise := f.Fault.Kind == report.KindLeak && f.Tries > 0 && 2*f.Hits <= f.Tries
	if !noise && (other == nil || f.retitled) {
		c.groups = append(c.groups, g)
		c.keep(g, f)
		return
	}
	_ = os.Remove(g.path) // It is only this campaign's own first draft.
	if other == nil || f.retitled {
		c.report.Warnings = append(c.report.Warnings,
			fmt.Sprintf("%s in program %d, but fresh processes gave %s", f.Fault.Title, c.next-1, f.Reproduction()))
		return
	}
	c.Say("  in fresh processes it fails another way")
	f.Fault = *other
	f.retitled = true
	f.Fault.Seconds = g.first
	c.found(ctx, f)
}

// shrink returns the fault that fresh processes had instead, if they never had the finding's.
func (c *campaign) shrink(ctx context.Context, f *Finding) (other *report.Fault) {
	err := c.Shrink(ctx, f, c.Effort)
	if lost, ok := errors.AsType[*NotReproducedError](err); ok {
		return lost.Other
	}
	if err != nil {
		c.report.Errors = append(c.report.Errors, err.Error())
	}
	return nil
}

// keep makes a finding its group's best.
func (c *campaign) keep(g *group, f *Finding) {
	g.Finding = f
	g.shrunk = c.elapsed()
	c.save(g)
	if g.path != "" {
		c.Say("  saved %s: %s, %s", g.path, f.Size(), f.Reproduction())
	}
}

// save writes a group's finding, under a name that no earlier file has.
func (c *campaign) save(g *group) {
	err := os.MkdirAll(c.Out, 0o777)
	stem := strings.Trim(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(g.Fault.Title), "-"), "-")
	for n := 1; g.path == "" && err == nil; n++ {
		path := filepath.Join(c.Out, strings.TrimSuffix(fmt.Sprint(stem, "-", n), "-1")+".yaml")
		var claimed *os.File
		if claimed, err = os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666); err == nil {
			g.path = path
			err = claimed.Close()
		} else if errors.Is(err, os.ErrExist) {
			err = nil
		}
	}
	if err == nil {
		err = c.Save(g.Finding, g.path)
	}
	if err != nil {
		c.report.Errors = append(c.report.Errors, "saving a finding, which the report shows in full: "+err.Error())
		g.path = ""
	}
}
