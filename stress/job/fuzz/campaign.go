// Package fuzz is the job that looks for runtime bugs: it searches among generated stream programs, and shrinks
// those that fail in fresh processes.
package fuzz

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"hipstress/stress/internal/display"
	"hipstress/stress/job/programjob"
	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

// Campaign is the fuzz job. Each of its steps is a [Search], which ends at a failure. The campaign then shrinks
// that, and starts another search at the next program.
type Campaign struct {
	*Lab
	input *plan.Fuzz
	// record is that of the whole campaign.
	record *supervise.Record
	// step runs a search, and publish shows and saves the record. They are those of the series.
	step    func(context.Context, supervise.Step) (*report.Report, error)
	publish func()

	// next is the number of the next program.
	next   uint64
	groups []*group
	// backoffs holds, by title, how seldom failures are still shrunk.
	backoffs map[string]*backoff
	// ungrouped holds the last search's faults, until its failure has found its group.
	ungrouped []report.Fault
	// programless holds the faults that came before any program had begun.
	programless []report.Fault

	covered coverage
	counts  report.Counts
	// passingSeconds is the time spent on programs that passed.
	passingSeconds float64
	// passedAt holds the positions among the selected devices at which a program has passed.
	passedAt map[int]bool
	lastSaid time.Time
}

// NewCampaign returns the job of a plan that has the settings for fuzzing.
func NewCampaign(p *plan.Plan) *Campaign {
	return &Campaign{Lab: &Lab{Plan: *p}, input: p.Fuzz, passedAt: map[int]bool{}, backoffs: map[string]*backoff{}}
}

// Run searches until the programs or the time are used up.
func (c *Campaign) Run(ctx context.Context, series *supervise.Series) error {
	c.record = series.Record
	c.step = series.Step
	c.publish = series.Publish
	c.Version = series.Version
	c.Trial = series.Trial
	c.Say = series.Say
	return c.searchAll(ctx)
}

func (c *Campaign) searchAll(ctx context.Context) error {
	c.Say("fuzzing with seed %d", c.Plan.Seed)
	c.lastSaid = time.Now()
	for _, stage := range c.stages() {
		if err := c.searchStage(ctx, stage); err != nil {
			return err
		}
	}
	c.describe()
	c.record.Add(report.Note("%s", c.pace()))
	if avoided := c.keysOfFindings(); len(avoided) > 0 && !c.Plan.FailFast {
		c.record.Add(report.Note("after the findings, programs did without: %s", strings.Join(avoided, ", ")))
	}
	return nil
}

// A stage is a part of the campaign whose programs have one number of processes. It ends at a program's number or
// at a time since the campaign began, whichever comes first. Zero is no time.
type stage struct {
	roles int
	end   uint64
	until time.Duration
}

// stages gives a tenth of the campaign to programs of two processes. They come early, but after the quick finds.
func (c *Campaign) stages() []stage {
	const latestStart, longest, fewestPrograms = 5 * time.Second, time.Minute, 100
	whole := stage{end: cmp.Or(c.input.Programs, math.MaxUint64), until: c.input.Duration}
	if c.input.Near != nil {
		whole.roles = len(c.input.Near.Roles)
		return []stage{whole}
	}
	if c.Plan.SingleProcess || whole.end < fewestPrograms || whole.until > 0 && whole.until < latestStart {
		return []stage{whole}
	}
	alone := stage{end: whole.end / 10 * 4, until: min(whole.until/2, latestStart)}
	inPairs := stage{roles: 2, end: whole.end / 2, until: alone.until + min(whole.until/10, longest)}
	return []stage{alone, inPairs, whole}
}

// over reports whether the campaign has to end before its programs or its time are used up.
func (c *Campaign) over(ctx context.Context) bool {
	return ctx.Err() != nil || c.programless != nil || c.record.Has(report.SeverityUntested) ||
		c.Plan.FailFast && len(c.groups) > 0
}

func (c *Campaign) searchStage(ctx context.Context, s stage) error {
	if s.roles > 1 && c.input.Near == nil {
		if c.over(ctx) || !c.canShare(ctx) {
			return nil
		}
		// Shrinking may have taken this stage's time, which then comes out of the last one's.
		s.until = min(max(s.until, time.Since(c.record.Started)+c.input.Duration/10), c.input.Duration)
	}
	for c.next < s.end && !c.over(ctx) {
		search := plan.Search{First: c.next, End: s.end, Generator: c.input.Generator, Roles: s.roles}
		search.FirstLine = c.firstLine()
		search.Avoid = slices.Concat(search.Avoid, c.keysOfFindings())
		if s.until > 0 {
			left := s.until - time.Since(c.record.Started)
			if left <= 0 && c.next > 0 {
				break
			}
			search.Duration = max(left, 1) // Zero would be no limit.
		}
		failure, err := c.search(ctx, search)
		if err != nil {
			return err
		}
		if failure == nil {
			break
		}
		c.found(ctx, failure)
		c.ungrouped = nil
		c.describe()
		c.publish()
	}
	return nil
}

const sharingCanary = `process a
  thread first
    malloc b 4KiB
    event-create e no-timing interprocess
    ipc-export memory b
    ipc-export-event event e
    barrier exported
  process b
  thread second
    barrier exported
    ipc-open c memory
    ipc-open-event f event`

// canShare reports whether two processes can use the device and each other's handles. A container or an exclusive
// mode may rule that out, which is no fault.
func (c *Campaign) canShare(ctx context.Context) bool {
	p, err := program.Parse(sharingCanary)
	var o outcome
	if err == nil {
		o, err = c.try(
			ctx,
			trial{task: plan.Program{Program: p, Shift: new(0)}, timeout: c.Plan.Timeout, healthy: true},
		)
	}
	c.cannotGoOn(err)
	if err == nil && o.Verdict != report.Pass && ctx.Err() == nil {
		c.record.Add(report.Note("no program has two processes, as they cannot share memory here: %s", o.Headline()))
	}
	return err == nil && o.Verdict == report.Pass
}

// search runs one worker, and returns the program at which it failed, if it did.
func (c *Campaign) search(ctx context.Context, input plan.Search) (*Finding, error) {
	p := c.Plan
	p.Job = plan.JobSearch
	p.Search = &input
	p.FailFast = true
	search := NewSearch(&p)
	search.onPass = func(number uint64, work *passedProgram) {
		c.next = number + 1
		c.addPassed(shiftOf(number, search.options.Devices), work)
	}
	finished, err := c.step(ctx, supervise.Step{Plan: &p, Job: supervise.Job{Worker: search}})
	if err != nil {
		return nil, err
	}
	c.next = search.next
	c.backend = cmp.Or(finished.Backend, c.backend)
	if len(c.ungrouped) == 0 {
		return nil, nil
	}
	if c.next == input.First {
		c.programless = c.ungrouped
		c.ungrouped = nil
		return nil, nil
	}
	number := c.next - 1
	failure := &Finding{
		Program: search.program(number, search.options),
		Fault:   c.ungrouped[0],
		shift:   new(shiftOf(number, len(finished.Devices))),
	}
	return failure, nil
}

func (c *Campaign) addPassed(shift int, work *passedProgram) {
	const sayEvery = 10 * time.Second
	c.covered.add(&work.Coverage)
	c.counts.Add(work.Counts)
	c.passedAt[shift] = true
	c.passingSeconds += work.Seconds
	if time.Since(c.lastSaid) > sayEvery {
		c.lastSaid = time.Now()
		c.Say("%s", c.pace())
	}
}

// Fold adds a search. Its faults are in the report from now on, so that killing the campaign while it shrinks
// them loses none.
func (c *Campaign) Fold(record *supervise.Record, step *report.Report) {
	record.Faults = nil
	report.Merge(record.Report, step, "")
	c.ungrouped = record.Faults
	c.describe()
}

// Missing demands that a program has passed on the device.
func (c *Campaign) Missing(record *supervise.Record, device int) string {
	position := slices.IndexFunc(record.Devices, func(d report.Device) bool { return d.Index == device })
	switch {
	case record.FaultyDevices()[report.Nowhere]:
		return "a fault that is tied to no device may have come from this one"
	case c.next <= uint64(position):
		return "left idle, as there were fewer programs than devices"
	case !c.passedAt[position]:
		return "no program passed on it"
	default:
		return ""
	}
}

// describe writes the faults, the work and the tables so far into the report, in place of those that it had.
func (c *Campaign) describe() {
	r := c.record.Report
	r.Faults = nil
	findings := display.NewTable("Findings",
		"title", "count", "found after", "shrunk after", "size", "reproduction", "file", "shape")
	for _, g := range c.groups {
		faults := c.faultsOf(g)
		for _, f := range faults {
			r.AddFault(f)
		}
		findings.Add(g.Fault.Heading(), display.Count(g.count()), display.Seconds(g.foundAt),
			display.Seconds(g.shrunkAt), g.Size(), g.Reproduction(), g.path, g.label())
	}
	for _, f := range slices.Concat(c.programless, c.ungrouped) {
		r.AddFault(f)
	}
	r.Workloads = []report.Workload{programjob.Workload(r, c.counts, r.FaultCount())}
	r.Tables = append([]display.Table{findings}, c.covered.tables()...)
}

// pace says how many programs have run, and how fast.
func (c *Campaign) pace() string {
	programs := display.Plural(c.next, "program")
	operations := c.covered.operations()
	if operations == 0 {
		return programs + ", of which none passed"
	}
	rate := uint64(float64(operations) / max(c.passingSeconds, 1e-9))
	return fmt.Sprintf("%s, %s, %s operations a second",
		programs, display.Plural(operations, "operation"), display.Count(rate))
}

func (c *Campaign) elapsed() float64 { return time.Since(c.record.Started).Seconds() }
