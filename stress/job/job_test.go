package job

import (
	"context"
	"os"
	"testing"
	"time"

	"hipstress/stress/health"
	"hipstress/stress/job/bench"
	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
	"hipstress/stress/worker"
)

func TestMain(m *testing.M) {
	supervise.BeWorker(Work)
	os.Exit(m.Run())
}

// smallPlans returns a quick plan for each job.
func smallPlans(t *testing.T) map[plan.Job]*plan.Plan {
	t.Helper()
	checked, err := program.Parse("rounds 3\nthread t\nmalloc b 4KiB\nfill b null\ncheck b null\ndevice-sync")
	if err != nil {
		t.Fatal(err)
	}
	base := plan.Plan{Backend: "cpu", Timeout: plan.DefaultTimeout}
	plans := map[plan.Job]*plan.Plan{}
	for _, job := range plan.Jobs() {
		plans[job] = new(base)
		plans[job].Job = job
	}
	mix := []plan.Use{{Name: "vector-ops"}}
	plans[plan.JobPhases].Phases = []plan.Phase{{Name: "main", Workloads: mix, Streams: 1, Iterations: 2, Elements: 64}}
	plans[plan.JobProgram].Program = &plan.Program{Program: checked}
	plans[plan.JobMatrix].Cells = []plan.Cell{{Name: "a", Plan: *plans[plan.JobPhases]}}
	plans[plan.JobFuzz].Fuzz = &plan.Fuzz{Programs: 2, Out: t.TempDir()}
	plans[plan.JobInspect].Health = plan.DefaultHealth()
	plans[plan.JobInspect].Health.Levels = map[string]plan.Level{"no-sensors": plan.LevelIgnore}
	t.Setenv(health.SysfsVariable, t.TempDir())
	plans[plan.JobSearch].Search = &plan.Search{End: 2}
	if err := bench.Plan(plans[plan.JobBench], bench.Request{Workloads: mix, Size: 64, Trials: 1}); err != nil {
		t.Fatal(err)
	}
	return plans
}

func runJob(t *testing.T, p *plan.Plan, change func(*supervise.Job)) *report.Report {
	t.Helper()
	job, err := New(p)
	if err != nil {
		t.Fatal(err)
	}
	change(&job)
	r, err := supervise.Run(t.Context(), p, job, supervise.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// idleWorker opens the devices, and then ends as if all had gone well.
type idleWorker struct{ supervise.WorkerJob }

func (idleWorker) Run(w *worker.Worker) error { return w.Open() }

// idleSeries finds the devices, and runs none of its own steps.
type idleSeries struct{ supervise.SeriesJob }

func (idleSeries) Run(_ context.Context, series *supervise.Series) error {
	series.Devices = make([]report.Device, 1)
	return nil
}

func TestNoJobPassesWithoutItsWork(t *testing.T) {
	for job, p := range smallPlans(t) {
		p.SingleProcess = true // So that the changed Run is the one that is called.
		r := runJob(t, p, func(job *supervise.Job) {
			if job.Series != nil {
				job.Series = idleSeries{job.Series}
			} else {
				job.Worker = idleWorker{job.Worker}
			}
		})
		if r.Verdict != report.Error || r.Devices[0].Verdict != report.Error ||
			r.Findings[0].Cause != report.CauseWorkMissing {
			t.Errorf("job %q: %s", job, r.Summary())
		}
	}
}

// deafTo loses one of the results that a job's workers emit.
type deafTo struct {
	supervise.WorkerJob
	lose func(supervise.Result) bool
}

func (d deafTo) Fold(record *supervise.Record, result supervise.Result) {
	if !d.lose(result) {
		d.WorkerJob.Fold(record, result)
	}
}

func TestNoJobPassesWithoutItsLastProof(t *testing.T) {
	for _, job := range []plan.Job{plan.JobPhases, plan.JobProgram, plan.JobSearch, plan.JobConformance} {
		results := 0
		whole := runJob(t, smallPlans(t)[job], func(job *supervise.Job) {
			job.Worker = deafTo{job.Worker, func(supervise.Result) bool { results++; return false }}
		})
		// A phase's tallies come on a timer, so it loses all of them.
		cut := runJob(t, smallPlans(t)[job], func(changed *supervise.Job) {
			changed.Worker = deafTo{changed.Worker, func(result supervise.Result) bool {
				var news worker.PhaseResult
				results--
				return results == 0 || result.Decode(&news) && news.Tallies != nil
			}}
		})
		if whole.Verdict != report.Pass || cut.Verdict != report.Error {
			t.Errorf("job %q: with every result %s; without the last %s", job, whole.Summary(), cut.Summary())
		}
	}
}

func TestTheShortestDurationStillEnds(t *testing.T) {
	plans := smallPlans(t)
	plans[plan.JobProgram].Program.Program.Rounds = program.MaxRounds
	plans[plan.JobProgram].Program.Duration = time.Nanosecond
	plans[plan.JobPhases].Phases[0].Iterations = 0
	plans[plan.JobPhases].Phases[0].Duration = time.Nanosecond
	plans[plan.JobFuzz].Fuzz.Programs = 0
	plans[plan.JobFuzz].Fuzz.Duration = time.Nanosecond
	for _, job := range []plan.Job{plan.JobProgram, plan.JobPhases, plan.JobFuzz} {
		r := runJob(t, plans[job], func(*supervise.Job) {})
		if r.Verdict != report.Pass || r.Total().Iterations == 0 {
			t.Errorf("job %q: %s", job, r.Summary())
		}
	}
}
