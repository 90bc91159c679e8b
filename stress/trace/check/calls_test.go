package check

import (
	"testing"

	"hipstress/hipc"
	"hipstress/stress/trace/ledger"
)

func TestEveryOperationHasARule(t *testing.T) {
	for op := hipc.OpNone + 1; op < hipc.NumOps; op++ {
		rule := callRules[op]
		if rule.effect == 0 {
			t.Errorf("%v has no row in callRules", op)
		}
		if rule.functions != "" && callNamed(op.String()) != op {
			t.Errorf("%v is not among its own functions, so its records would count as invented", op)
		}
		if _, isWork := rule.effect.work(); isWork && callNamed(op.String()) == hipc.OpNone {
			t.Errorf("%v submits work, and its calls are not checked", op)
		}
	}
}

func TestACallThatCannotBePredictedGetsNoVerdict(t *testing.T) {
	c := load(t, "nsys-tracer-nodes").checker(t)
	thread := c.process.Threads[0]
	for what, call := range map[string]*ledger.Call{
		"a call without a rule":         {Op: hipc.OpNone, Thread: thread, End: 1},
		"a graph that was not captured": {Op: hipc.OpGraphLaunch, Thread: thread, End: 1, Graph: 99},
	} {
		if newReplay(c).apply(call) == nil {
			t.Errorf("%s was replayed", what)
		}
	}
}
