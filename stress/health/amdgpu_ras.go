package health

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hipstress/hipc/sysfs"
	"hipstress/stress/report"
)

// memoryBlock is amdgpu's name for the memory controllers.
const memoryBlock = "umc"

// readBlocks reads each block's counts. Deferred errors are uncorrectable ones that nothing has read yet.
func (s *amdgpuSensor) readBlocks(r *reading) {
	for _, path := range append(sysfs.Glob(s.dir, "ras/*_err_count"), sysfs.Glob(s.dir, "ras/aca_*")...) {
		name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "aca_"), "_err_count")
		counts := sysfs.Pairs(path)
		_, readable := counts["ue"]
		s.answered[name] = s.answered[name] || readable
		// A block that cannot count has a file too, but every read of it fails. One in a reset says so in words.
		if !s.answered[name] && name != memoryBlock && sysfs.Text(path) == "" {
			continue
		}
		block := blockCounts{
			name:          name,
			correctable:   counts["ce"],
			uncorrectable: counts["ue"] + counts["de"],
			unreadable:    !readable,
		}
		// Some drivers have both kinds of file for one block.
		i := slices.IndexFunc(r.blocks, func(b blockCounts) bool { return b.name == name })
		if i < 0 {
			r.blocks = append(r.blocks, block)
			continue
		}
		known := &r.blocks[i]
		known.correctable = max(known.correctable, block.correctable)
		known.uncorrectable = max(known.uncorrectable, block.uncorrectable)
		known.unreadable = known.unreadable && block.unreadable
	}
}

var pageStates = map[rune]report.PageState{'R': report.PageRetired, 'P': report.PagePending, 'F': report.PageFailed}

// readBadPages reads lines of a page's number, its size and a letter for its state.
func (s *amdgpuSensor) readBadPages(r *reading) {
	data, err := os.ReadFile(filepath.Join(s.dir, "ras/gpu_vram_bad_pages"))
	if err != nil {
		return
	}
	for line := range strings.Lines(string(data)) {
		var number, size uint64
		var letter rune
		if _, err := fmt.Sscanf(line, "0x%x : 0x%x : %c", &number, &size, &letter); err == nil {
			address := fmt.Sprintf("%#x", number*size)
			r.badPages = append(r.badPages, report.BadPage{Address: address, Bytes: size, State: pageStates[letter]})
		}
	}
	anyIs := func(state report.PageState) bool {
		return slices.ContainsFunc(r.badPages, func(page report.BadPage) bool { return page.State == state })
	}
	r.set(retired, float64(len(r.badPages)))
	r.setFlag(retirePending, anyIs(report.PagePending))
	r.setFlag(retireFailed, anyIs(report.PageFailed))
}

// readFatalEvents reads lines such as "Fatal Error: count:1, last_seqno:3". Poison that was only created is left to
// the blocks, which count it as a deferred error of the GPU that has it.
func (s *amdgpuSensor) readFatalEvents(r *reading) {
	for line := range strings.Lines(sysfs.Text(s.dir, "ras/event_state")) {
		name, rest, _ := strings.Cut(line, ": ")
		var count float64
		_, err := fmt.Sscanf(rest, "count:%f", &count)
		if err == nil && (name == "Fatal Error" || name == "Poison Consumption") {
			r.set(fatalEvents, r.values[fatalEvents]+count)
		}
	}
}
