package team

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"os"
	"strconv"
	"strings"

	"hipstress/stress/internal/hostlist"
)

// The variables by which any launcher can describe a job.
const (
	ProcessVariable    = "HIPSTRESS_PROCESS"
	ProcessesVariable  = "HIPSTRESS_PROCESSES"
	RendezvousVariable = "HIPSTRESS_RENDEZVOUS"
)

// Launch is a process's place in a job.
type Launch struct {
	Process, Processes int
	// Address is where process 0 listens, as HOST:PORT. It is empty for a process on its own.
	Address string
	// Job tells the job from another that has the same address.
	Job string
}

// launchers holds the variables in which each launcher gives a process's number and their count. One that runs inside
// another comes before it.
var launchers = [][2]string{
	{ProcessVariable, ProcessesVariable},
	{"JOB_COMPLETION_INDEX", ProcessesVariable},
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
	{"PMI_RANK", "PMI_SIZE"},
	// A batch script has SLURM_PROCID and SLURM_NTASKS too, but only srun sets the count of a step.
	{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
}

// maxProcesses keeps a slip in a variable from taking the hub's memory.
const maxProcesses = 1 << 20

// FindLaunch reads the environment. A process that no launcher has started is a job of one.
func FindLaunch() (Launch, error) {
	for _, names := range launchers {
		number := strings.TrimSpace(os.Getenv(names[0]))
		count := strings.TrimSpace(os.Getenv(names[1]))
		if number == "" || count == "" {
			continue
		}
		process, processErr := strconv.Atoi(number)
		processes, processesErr := strconv.Atoi(count)
		if processErr != nil || processesErr != nil || process < 0 || process >= processes || processes > maxProcesses {
			return Launch{}, fmt.Errorf("%s is %q and %s is %q; expected a number from 0 and a greater count",
				names[0], number, names[1], count)
		}
		launch := Launch{Process: process, Processes: processes}
		if processes == 1 {
			return launch, nil
		}
		launch.Job = os.Getenv("SLURM_JOB_ID")
		var err error
		launch.Address, err = findAddress(launch.Job)
		return launch, err
	}
	// Running alone would pass without testing what was asked for.
	for _, name := range []string{ProcessVariable, ProcessesVariable, RendezvousVariable} {
		if os.Getenv(name) != "" {
			return Launch{}, fmt.Errorf(
				"%s is set, but no launcher says which process of how many this is; set %s and %s",
				name,
				ProcessVariable,
				ProcessesVariable,
			)
		}
	}
	return Launch{Processes: 1}, nil
}

func findAddress(job string) (string, error) {
	address := strings.TrimSpace(os.Getenv(RendezvousVariable))
	if nodes := cmp.Or(
		os.Getenv("SLURM_STEP_NODELIST"),
		os.Getenv("SLURM_JOB_NODELIST"),
	); address == "" &&
		nodes != "" {
		hosts, err := hostlist.Parse(nodes)
		if err != nil {
			return "", fmt.Errorf("reading Slurm's list of nodes: %w", err)
		}
		address = hosts[0]
	}
	if address == "" {
		return "", errors.New("the job has several processes; set " + RendezvousVariable + " to the first one's host")
	}
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address, nil
	}
	// These ports are below those that Linux hands out. Jobs that share a node get different ones, nearly always.
	port := 20_000 + crc32.ChecksumIEEE([]byte(job))%10_000
	return net.JoinHostPort(strings.Trim(address, "[]"), fmt.Sprint(port)), nil
}

// listenAddress keeps a job on one machine off the network. Any other name may stand for another address on its own
// node than on the others, so the hub then listens on all.
func listenAddress(address string) string {
	host, port, _ := net.SplitHostPort(address)
	if host == "localhost" || net.ParseIP(host) != nil {
		return address
	}
	return ":" + port
}
