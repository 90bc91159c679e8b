package compare

import (
	"slices"
	"strings"
)

// This file tells when two names are one node's. Slurm calls a node "gpu1" where the node calls itself
// "gpu1.example.org", but two names with different domains are two nodes.

// plainName is the name as DNS compares it.
func plainName(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

func shortName(host string) string {
	name, _, _ := strings.Cut(plainName(host), ".")
	return name
}

func hasDomain(host string) bool { return plainName(host) != shortName(host) }

// hostIndex finds the names that may stand for the same node as a given one.
type hostIndex struct {
	// exact is keyed by plain name. qualified holds the names with a domain, by short name.
	exact     map[string]string
	qualified map[string][]string
}

func newHostIndex() *hostIndex {
	return &hostIndex{exact: map[string]string{}, qualified: map[string][]string{}}
}

// add records a name, unless the index has it in another spelling.
func (x *hostIndex) add(host string) {
	if _, known := x.exact[plainName(host)]; known {
		return
	}
	x.exact[plainName(host)] = host
	if hasDomain(host) {
		x.qualified[shortName(host)] = append(x.qualified[shortName(host)], host)
	}
}

// find returns the recorded name of a node, or "" if there is none.
func (x *hostIndex) find(host string) string {
	if name, known := x.exact[plainName(host)]; known {
		return name
	}
	if hasDomain(host) {
		return x.exact[shortName(host)]
	}
	if names := x.qualified[plainName(host)]; len(names) > 0 {
		return names[0]
	}
	return ""
}

// unifyHosts gives all the runs of a node one name, the fullest. Where a short name could be that of several nodes,
// the GPUs decide.
func unifyHosts(runs []Run) {
	index := newHostIndex()
	gpus := map[[2]string]bool{}
	for _, run := range runs {
		index.add(run.Host)
		for i := range run.Devices {
			gpus[[2]string{plainName(run.Host), identity(&run.Devices[i])}] = true
		}
	}
	for _, run := range runs {
		fuller := index.qualified[plainName(run.Host)]
		if len(fuller) > 1 {
			fuller = slices.DeleteFunc(slices.Clone(fuller), func(name string) bool {
				return len(run.Devices) == 0 || !gpus[[2]string{plainName(name), identity(&run.Devices[0])}]
			})
		}
		if len(fuller) > 0 {
			run.Host = fuller[0]
		} else {
			run.Host = index.find(run.Host)
		}
	}
}
