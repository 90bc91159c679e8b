// Package phases is the main job: it runs the workloads of a plan's phases, and holds each device to all of them.
package phases

import (
	"cmp"
	"slices"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
	"hipstress/stress/worker"
	"hipstress/stress/workload"
)

// Job is one run of a plan's phases.
type Job struct {
	plan *plan.Plan
	// layouts says what each device has to do. The supervisor works it out for itself, since a pass needs proof
	// of all the work and not a worker's word that it finished.
	layouts []*worker.Layout
	// totals holds all the work of each workload, device and phase, and sums that of each workload.
	totals map[worker.TallyKey]*worker.Tally
	sums   workload.Sums
	// routes gives the place of each route in the report.
	routes map[routeKey]int
	// idled holds the time that each device has spent in each idle phase. Its keys have no workload.
	idled map[worker.TallyKey]time.Duration
}

// New returns the job of a plan that has phases.
func New(p *plan.Plan) *Job {
	return &Job{plan: p, totals: map[worker.TallyKey]*worker.Tally{},
		routes: map[routeKey]int{}, idled: map[worker.TallyKey]time.Duration{}}
}

// Run runs the phases in a worker.
func (*Job) Run(w *worker.Worker) error { return worker.RunPhases(w) }

// layOut makes the layouts the first time that it is called. It reports whether there is one for every phase.
func (j *Job) layOut(record *supervise.Record) bool {
	for phase := len(j.layouts); phase < len(j.plan.Phases); phase++ {
		layout, err := worker.NewLayout(j.plan, phase, record.Working)
		if err != nil {
			return false // The worker meets the same error, and reports it.
		}
		j.layouts = append(j.layouts, layout)
	}
	return len(j.layouts) > 0
}

// Fold brings the report's work, progress and threads up to date.
func (j *Job) Fold(record *supervise.Record, result supervise.Result) {
	var news worker.PhaseResult
	if !result.Decode(&news) || !j.layOut(record) {
		return
	}
	switch {
	case news.Began != nil:
		phase := &j.plan.Phases[news.Began.Phase]
		mark := report.PhaseMark{Name: phase.Name, Seconds: time.Since(record.Started).Seconds(), Idle: phase.Idle}
		for _, device := range news.Began.Devices {
			record.Device(device).Begin(mark)
		}
	case news.Idled != nil:
		share := news.Idled.Elapsed.Seconds() / j.plan.Phases[news.Idled.Phase].Duration.Seconds()
		for _, device := range news.Idled.Devices {
			j.idled[worker.TallyKey{Phase: news.Idled.Phase, Device: device}] = news.Idled.Elapsed
			record.Device(device).Progress = j.progress(news.Idled.Phase, share)
		}
	case news.Thread != nil:
		j.addThread(record.Report, *news.Thread)
	case news.Tallies != nil:
		j.addTallies(record.Report, news.Tallies)
	}
}

// addThread keeps the report's threads in the order of phase and index.
func (j *Job) addThread(r *report.Report, thread report.Thread) {
	phaseOf := func(t report.Thread) int {
		return slices.IndexFunc(j.plan.Phases, func(p plan.Phase) bool { return p.Name == t.Phase })
	}
	at, _ := slices.BinarySearchFunc(r.Threads, thread, func(a, b report.Thread) int {
		return cmp.Or(phaseOf(a)-phaseOf(b), a.Index-b.Index)
	})
	r.Threads = slices.Insert(r.Threads, at, thread)
}

func (j *Job) addTallies(r *report.Report, tallies []worker.Tally) {
	changed := map[int]bool{}
	for i := range tallies {
		j.addTally(r, &tallies[i])
		changed[tallies[i].Device] = true
	}
	for device := range changed {
		j.describeWork(r.Device(device))
	}
	r.Workloads = j.sums.Report()
	slices.SortStableFunc(
		r.Workloads,
		func(a, b report.Workload) int { return j.position(a.Name) - j.position(b.Name) },
	)
}

// position is the number of uses of other workloads that come before a workload's first in the plan.
func (j *Job) position(name string) int {
	before := 0
	for _, phase := range j.plan.Phases {
		for _, use := range phase.Workloads {
			if use.Name == name {
				return before
			}
			before++
		}
	}
	return before
}

func (j *Job) addTally(r *report.Report, news *worker.Tally) {
	total := j.totals[news.TallyKey]
	if total == nil {
		total = &worker.Tally{TallyKey: news.TallyKey}
		j.totals[news.TallyKey] = total
	}
	if seconds := news.Seconds - total.Seconds; seconds > 0 {
		mix := j.layouts[news.Phase].Mix
		member := mix[slices.IndexFunc(mix, func(m *worker.Member) bool { return m.Name == news.Workload })]
		now := time.Since(r.Started).Seconds()
		r.Device(news.Device).Sample(news.Workload, member.Unit+"/s", now, news.Amount/seconds)
	}
	j.addRoutes(r, news)
	j.sums.Add(news.Workload, news.Tally)
	total.Take(&news.Tally)
	total.Seconds = news.Seconds
	total.Elapsed = news.Elapsed
}

// describeWork gives a device its work and its progress, from the totals.
func (j *Job) describeWork(d *report.Device) {
	d.Work = nil
	for phase, layout := range j.layouts {
		for _, member := range layout.Mix {
			total := j.totals[worker.TallyKey{Phase: phase, Device: d.Index, Workload: member.Name}]
			if total == nil || total.LeftOut {
				continue
			}
			d.Progress = max(d.Progress, j.progress(phase, shareDone(layout, member, total)))
			d.Work = append(d.Work, report.Work{
				Phase:       layout.Name,
				Workload:    member.Name,
				Counts:      total.Counts,
				Seconds:     total.Seconds,
				Amount:      total.Amount,
				Unit:        member.Unit,
				DeviceBound: member.DeviceBound && layout.Pulse == 0,
				Metrics:     slices.Clone(total.Metrics),
			})
		}
	}
}

// progress is the share of the whole plan that is done once a share of one phase is. Phases weigh as much as
// their durations if all have one, and otherwise the same.
func (j *Job) progress(phase int, share float64) float64 {
	allTimed := !slices.ContainsFunc(j.plan.Phases, func(p plan.Phase) bool { return p.Duration == 0 })
	var done, whole float64
	for i := range j.plan.Phases {
		weight := 1.0
		if allTimed {
			weight = j.plan.Phases[i].Duration.Seconds()
		}
		whole += weight
		if i < phase {
			done += weight
		} else if i == phase {
			done += weight * min(share, 1)
		}
	}
	return min(done/whole, 1)
}

// shareDone is the greater of the shares of its phase's iterations and duration that a workload has done.
func shareDone(layout *worker.Layout, member *worker.Member, total *worker.Tally) float64 {
	share := 0.0
	if layout.Duration > 0 {
		share = total.Seconds / layout.Duration.Seconds()
	}
	if layout.Iterations > 0 {
		lanes, _ := layout.LanesOn(member, total.Device)
		share = max(share, float64(total.Iterations)/(float64(lanes)*float64(layout.Iterations)))
	}
	return share
}
