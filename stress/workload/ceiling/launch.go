package ceiling

import (
	"hipstress/hipc"
	"hipstress/stress/workload"
)

// launchCeiling launches empty kernels in series as long as those of the cases that it bounds.
type launchCeiling struct {
	ceiling
	kernel *hipc.Kernel
	n      uint64
	graph  hipc.GraphExec
}

func (c ceiling) openLaunches() workload.Runner {
	k := &launchCeiling{ceiling: c, kernel: c.Load("launch", "launch_empty"), n: workload.LaunchSeries}
	if c.name() == workload.QueuedCeiling {
		k.n = workload.MostInBatch
	} else if c.name() == workload.GraphCeiling {
		k.graph = c.NewGraph(k.direct)
	}
	return k
}

func (k *launchCeiling) direct() {
	for range k.n {
		k.Run(k.kernel, hipc.Linear(1, 1), 0)
	}
}

func (k *launchCeiling) Submit() {
	ahead := 1
	queue := k.direct
	if k.name() == workload.QueuedCeiling {
		ahead = int(k.n)
	} else if k.name() == workload.GraphCeiling {
		queue = func() { k.GraphLaunch(k.graph, k.Stream) }
	}
	k.Hold(ahead)
	k.timedIf(k.name(), workload.Work{Launches: k.n}, queue)
}

func (k *launchCeiling) Check() { k.Sync() }
