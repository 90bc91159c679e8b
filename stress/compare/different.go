package compare

import (
	"cmp"
	"slices"

	"hipstress/hipc/sysfs"
	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// This file finds the GPUs that are not built or set up as their twins are, or as the baseline's were.

// sighting is one GPU in one run.
type sighting struct {
	run    Run
	device *report.Device
	// finding gathers the GPU's differences.
	finding *Finding
}

func (s *sighting) id() string { return gpuID(s.run, s.device) }

// gpuID is the same in all of a GPU's runs.
func gpuID(run Run, d *report.Device) string { return run.Host + " " + identity(d) }

func (s *sighting) fails() bool { return s.finding != nil && s.finding.Severity == Fault }

func (f *Fleet) findDifferent(runs []Run, opts Options) {
	standard := newStandard(opts.Baseline)
	var all, voters []*sighting
	var twins []report.Twin
	for _, run := range oldestFirst(runs) {
		for i := range run.Devices {
			gpu := &sighting{run: run, device: &run.Devices[i]}
			all = append(all, gpu)
			setup := run.SetupOf(gpu.device)
			gpu.note(standard.differences(gpu, &setup), "the baseline has", opts.MayDiffer)
			// Most of a fleet can have drifted from the baseline, and must not then outvote those that have not.
			if !gpu.fails() {
				card := cmp.Or(sysfs.Card(gpu.device.PCI), identity(gpu.device))
				voters = append(voters, gpu)
				twins = append(twins, report.Twin{Card: run.Host + " " + card, Setup: setup})
			}
		}
	}
	for i, differences := range report.OddTwins(twins) {
		voters[i].note(differences, "its twins have", opts.MayDiffer)
	}
	reported := map[[2]string]bool{}
	for _, gpu := range all {
		// A GPU that failed its run has its finding, which may well be this one.
		if gpu.finding == nil || gpu.run.failed(gpu.device) {
			continue
		}
		if key := [2]string{gpu.id(), gpu.finding.Message}; !reported[key] {
			reported[key] = true
			f.add(*gpu.finding)
		}
		if gpu.fails() {
			f.setApart[gpu.id()] = true
		}
	}
}

// note adds to the GPU's finding the differences that are new to it, and that nobody has declared.
func (s *sighting) note(differences []report.Difference, theyHave string, mayDiffer []report.Trait) {
	for _, d := range differences {
		if slices.Contains(mayDiffer, d.Trait) || slices.Contains(s.run.MayDiffer, d.Trait) {
			continue
		}
		if s.finding == nil {
			s.finding = new(s.run.finding(Different, Warning, s.device, ""))
		}
		if slices.ContainsFunc(
			s.finding.Differences,
			func(known report.Difference) bool { return known.Trait == d.Trait },
		) {
			continue
		}
		s.finding.Differences = append(s.finding.Differences, d)
		s.finding.Message = display.Join("; ", s.finding.Message, d.Describe(theyHave))
		if d.Trait.Fails() {
			s.finding.Severity = Fault
		}
	}
}

// A standard is what a baseline says of how GPUs should be set up.
type standard struct {
	hosts *hostIndex
	// own holds the set-up of each good GPU, by its host and its PCI address.
	own    map[[2]string]report.Setup
	setups []report.Setup
}

// newStandard takes nil for a baseline that knows nothing.
func newStandard(baseline *Fleet) *standard {
	s := &standard{hosts: newHostIndex(), own: map[[2]string]report.Setup{}}
	if baseline == nil {
		return s
	}
	s.setups = baseline.goodSetups()
	for i := range baseline.Nodes {
		node := &baseline.Nodes[i]
		s.hosts.add(node.Host)
		for _, g := range node.Devices {
			if g.Verdict == report.Pass && g.PCI != "" {
				s.own[[2]string{node.Host, g.PCI}] = g.Setup
			}
		}
	}
	return s
}

// differences holds a GPU to what was in its place, or else to the nearest of the baseline's GPUs of its product.
func (s *standard) differences(gpu *sighting, setup *report.Setup) []report.Difference {
	if before, ok := s.own[[2]string{s.hosts.find(gpu.run.Host), gpu.device.PCI}]; ok && before.SameProduct(setup) {
		return setup.Differences(&before)
	}
	var nearest []report.Difference
	known := false
	for i := range s.setups {
		if !s.setups[i].SameProduct(setup) {
			continue
		}
		if differences := setup.Differences(&s.setups[i]); !known || gravity(differences) < gravity(nearest) {
			nearest = differences
		}
		known = true
	}
	return nearest
}

// gravity orders lists of differences, so that any number of warnings is less than one failure.
func gravity(differences []report.Difference) int {
	total := 0
	for _, d := range differences {
		total++
		if d.Trait.Fails() {
			total += len(report.Traits())
		}
	}
	return total
}
