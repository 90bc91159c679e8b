package health

import (
	"fmt"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// correctablePerDay is the default limit on corrected ECC errors. Neither vendor publishes one. A sound GPU has a
// handful in a day at most, and a cell that is stuck gives this many in minutes.
const correctablePerDay = 1000

const secondsPerDay = 24 * 60 * 60

// judgeErrorCounts fails an uncorrectable error from before the run as it does a new one, as DCGM does: the GPU has
// had it since its driver was loaded, and has not been reset.
func (j judge) judgeErrorCounts() {
	correctable, uncorrectable := j.errorSums()
	newOnes := func(t *tally) float64 { return t.rise }
	uncorrected := func(b *blockTally) *tally { return &b.uncorrectable }
	corrected := func(b *blockTally) *tally { return &b.correctable }
	switch {
	case uncorrectable.rise > 0:
		j.flag(
			report.RuleUncorrectable,
			"uncorrectable errors rose by %s during the run",
			j.byBlock(uncorrected, newOnes),
		)
	case uncorrectable.before > 0:
		j.flag(report.RuleUncorrectable, "uncorrectable errors since the driver was loaded: %s",
			j.byBlock(uncorrected, (*tally).total))
	}

	limit := correctablePerDay * max(1, j.seconds/secondsPerDay)
	oldLimit := correctablePerDay * max(1, j.uptime.Seconds()/secondsPerDay)
	isSet := j.settings.MaxCorrectable != plan.Unset
	if isSet {
		limit = float64(j.settings.MaxCorrectable)
		oldLimit = max(oldLimit, limit)
	}
	if isSet && j.inspecting { // An inspection has no errors of its own to hold to the limit.
		oldLimit = limit
	}
	switch {
	case correctable.rise > limit:
		j.flag(report.RuleCorrectable, "correctable errors rose by %s, over the limit of %s",
			j.byBlock(corrected, newOnes), count(limit))
	case correctable.before > oldLimit:
		j.flag(report.RuleCorrectable, "correctable errors since the driver was loaded: %s, over the %s allowed by now",
			j.byBlock(corrected, (*tally).total), count(oldLimit))
	case correctable.rise > 0 && !isSet:
		j.flag(report.RuleFewCorrectable, "correctable errors rose by %s", j.byBlock(corrected, newOnes))
	}
}

// byBlock words a sum over the blocks, and its parts: "5 (umc 3, gfx 2)".
func (j judge) byBlock(kind func(*blockTally) *tally, value func(*tally) float64) string {
	var sum float64
	var parts []string
	for _, block := range j.blocks {
		if n := value(kind(block)); n > 0 {
			sum += n
			parts = append(parts, block.name+" "+count(n))
		}
	}
	return fmt.Sprintf("%s (%s)", count(sum), strings.Join(parts, ", "))
}

func count(n float64) string { return display.Count(uint64(n)) }

// judgeMemory judges lasting damage. A few rows or pages that were retired before the run are no fault: that is what
// the spares are for.
func (j judge) judgeMemory(now moment) {
	name := j.profile.retiredName
	retiredSoFar := &j.tallies[retired]
	if now.values[retireFailed] > 0 {
		j.flag(report.RuleRepairFailed, "the driver could not take bad memory out of use")
	}
	if now.values[retirePending] > 0 {
		j.flag(report.RuleRepairPending, "bad memory is waiting for a reset to be taken out of use")
	}
	if retiredSoFar.rise > 0 {
		j.flag(report.RuleNewBadMemory, "%s rose by %s during the run", name, count(retiredSoFar.rise))
	}
	if limit := j.profile.retiredLimit; limit > 0 && retiredSoFar.last >= limit {
		j.flag(
			report.RuleWornOutMemory,
			"it has %s %s, and the limit is %s",
			count(retiredSoFar.last),
			name,
			count(limit),
		)
	}
	if now.values[sramWornOut] > 0 {
		j.flagAs(
			report.RuleWornOutMemory,
			"worn-out SRAM",
			"its SRAM has had more uncorrectable errors than NVIDIA allows",
		)
	}
	if j.corrupt {
		j.flag(report.RuleCorruptInfoROM, "its InfoROM, which records its bad memory, fails its checksum")
	}
	if now.values[resetNeeded] > 0 {
		j.flag(report.RuleResetNeeded, "the driver says that the GPU needs a reset")
	}
}
