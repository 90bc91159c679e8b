package team

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// freeAddress returns a port on the loopback interface that nothing listens on.
func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// configOf returns the part of one of a process's two ranks.
func configOf(launch Launch, local int) Config[int] {
	return Config[int]{
		Launch:   launch,
		Self:     Rank{Host: fmt.Sprint("n", launch.Process), Device: local},
		Local:    local,
		Locals:   2,
		Patience: 1500 * time.Millisecond,
		JoinWait: 10 * time.Second,
		Combine: func(_ []Rank, offers []int) []int {
			return slices.Repeat([]int{slices.Max(offers)}, len(offers))
		},
		Idle:    func(wait func()) { wait() },
		Stopped: func() bool { return false },
		Lost:    func(*Loss, Rank) {},
	}
}

// runJob runs two ranks in each process, and returns the error with which each ended. Change can alter a rank's part.
func runJob(t *testing.T, processes int, change func(*Config[int]), work func(*Member[int]) error) []error {
	address := freeAddress(t)
	errs := make([]error, 2*processes)
	var ranks sync.WaitGroup
	for number := range processes {
		process := new(Process[int])
		for local := range 2 {
			config := configOf(Launch{Process: number, Processes: processes, Address: address}, local)
			change(&config)
			ranks.Go(func() {
				m, err := process.Join(config)
				if err == nil {
					err = work(m)
					m.Close()
				}
				errs[2*number+local] = err
			})
		}
	}
	ranks.Wait()
	return errs
}

func unchanged(*Config[int]) {}

func agree(m *Member[int]) error {
	highest, err := m.Agree(m.Self.Number)
	if err == nil && (highest != m.Ranks-1 || m.Self.Number != 2*m.Self.Process+m.Self.Local) {
		return fmt.Errorf("%v agreed on %d", m.Self, highest)
	}
	return err
}

func expectAll(t *testing.T, errs []error, want string) {
	t.Helper()
	for rank, err := range errs {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Fatalf("rank %d: %v, want %q", rank, err, want)
		}
	}
}

func TestRanksAgree(t *testing.T) {
	expectAll(t, runJob(t, 32, unchanged, agree), "<nil>")
}

func TestALostRankIsNamed(t *testing.T) {
	errs := runJob(t, 3, unchanged, func(m *Member[int]) error {
		if m.Self.Number == 3 {
			return m.link.conn.Close()
		}
		return agree(m)
	})
	expectAll(t, slices.Delete(errs, 3, 4), "rank 3 (node n1, device 1) was lost")
}

func TestAHangPointsToTheRankThatIsBehind(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a hang")
	}
	for want, c := range map[string]struct{ behind, usesBefore int }{
		"the others wait for rank 4 (node n2": {4, 1},
		"all are in the same operation":       {-1, 1},
		"has not connected them":              {-1, 0},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			expectAll(t, runJob(t, 3, unchanged, func(m *Member[int]) error {
				for range c.usesBefore {
					m.Enter()
					m.Exit()
				}
				if m.Self.Number != c.behind {
					m.Enter()
				}
				m.AwaitLoss(time.Minute)
				return m.Err()
			}), want)
		})
	}
}

func TestJobsThatDoNotFitAreRefused(t *testing.T) {
	otherTerms := func(c *Config[int]) { c.Terms = fmt.Sprint(c.Process, " sizes") }
	expectAll(t, runJob(t, 2, otherTerms, agree)[:2], "with 1 sizes, but process 0 is one of 2 with 0 sizes")
	oneShort := func(c *Config[int]) {
		c.Processes = 3
		c.JoinWait = 500 * time.Millisecond
	}
	expectAll(t, runJob(t, 2, oneShort, agree)[:2], "of 3 processes did not join")
}

func TestARankThatComesAfterTheRefusalHearsWhy(t *testing.T) {
	address := freeAddress(t)
	var first, second Process[int]
	stranger := configOf(Launch{Process: 1, Processes: 2, Address: address}, 0)
	stranger.Terms = "other sizes"
	var refused sync.WaitGroup
	refused.Go(func() { _, _ = second.Join(stranger) })
	launch := Launch{Processes: 2, Address: address}
	_, early := first.Join(configOf(launch, 0))
	refused.Wait()
	<-first.hub.done
	_, late := first.Join(configOf(launch, 1))
	expectAll(t, []error{early, late}, "is one of 2 with other sizes")
}

func TestFindLaunch(t *testing.T) {
	for variables, want := range map[string]string{
		"":                              "{0 1  }",
		"SLURM_PROCID=0 SLURM_NTASKS=8": "{0 1  }",
		"SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=8 SLURM_STEP_NODELIST=gpu[07-14]":   "{3 8 gpu07:20000 }",
		"OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 HIPSTRESS_RENDEZVOUS=a:7": "{1 2 a:7 }",
		"JOB_COMPLETION_INDEX=1 HIPSTRESS_PROCESSES=2 HIPSTRESS_RENDEZVOUS=::1":  "{1 2 [::1]:20000 }",
		"PMI_RANK=1 PMI_SIZE=2":                     "set HIPSTRESS_RENDEZVOUS",
		"HIPSTRESS_PROCESSES=2":                     "no launcher says",
		"HIPSTRESS_PROCESS=2 HIPSTRESS_PROCESSES=2": "a greater count",
	} {
		t.Run(variables, func(t *testing.T) {
			for _, name := range []string{"SLURM_JOB_ID", "SLURM_JOB_NODELIST", "SLURM_STEP_NUM_TASKS"} {
				t.Setenv(name, "")
			}
			for assignment := range strings.FieldsSeq(variables) {
				name, value, _ := strings.Cut(assignment, "=")
				t.Setenv(name, value)
			}
			if got := fmt.Sprint(FindLaunch()); !strings.Contains(got, want) {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}
