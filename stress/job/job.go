// Package job is the one table of what hipstress can do with devices. Each job has three parts: Run does the
// work, Fold takes in its results, and Missing says what they leave unproved. Package supervise reaches the verdict.
package job

import (
	"fmt"

	"hipstress/stress/job/bench"
	"hipstress/stress/job/fuzz"
	"hipstress/stress/job/phases"
	"hipstress/stress/job/programjob"
	"hipstress/stress/job/selftest"
	"hipstress/stress/plan"
	"hipstress/stress/supervise"
	"hipstress/stress/worker"
)

// New returns the job that carries out a plan, for one run. It may complete the plan. An error is bad usage.
func New(p *plan.Plan) (supervise.Job, error) {
	switch p.Job {
	case plan.JobPhases:
		return supervise.Job{Worker: phases.New(p)}, nil
	case plan.JobProgram:
		job, err := programjob.New(p)
		return supervise.Job{Worker: job}, err
	case plan.JobMatrix:
		job, err := newMatrix(p)
		return supervise.Job{Series: job}, err
	case plan.JobFuzz:
		return supervise.Job{Series: fuzz.NewCampaign(p)}, nil
	case plan.JobSearch:
		return supervise.Job{Worker: fuzz.NewSearch(p)}, nil
	case plan.JobBench:
		return supervise.Job{Worker: bench.New(p)}, nil
	case plan.JobSelftest:
		return supervise.Job{Series: selftest.New(p)}, nil
	case plan.JobConformance:
		return supervise.Job{Worker: selftest.NewConformance()}, nil
	case plan.JobInspect:
		return supervise.Job{Series: inspect{p}}, nil
	case plan.JobDevices:
		return supervise.Job{Worker: &listDevices{}}, nil
	}
	return supervise.Job{}, fmt.Errorf("there is no job %q", p.Job)
}

// Work does a worker process's part of its plan's job. It is for [supervise.BeWorker].
func Work(w *worker.Worker) error {
	job, err := New(w.Plan)
	if err != nil {
		return err
	}
	if job.Worker == nil {
		return fmt.Errorf("the job %q does not run in a worker", w.Plan.Job)
	}
	return job.Worker.Run(w)
}
