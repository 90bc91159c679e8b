package health

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestLogLines(t *testing.T) {
	const amd = "amdgpu 0000:1b:00.0: amdgpu: "
	for text, want := range map[string]weight{
		"NVRM: Xid (PCI:0000:1b:00): 79, pid='<unknown>', GPU has fallen off the bus.":   gone,
		"NVRM: Xid (0000:1B:00): 13, Graphics Exception":                                 suspicious,
		"NVRM: Xid (PCI:0000:1b:00): 45, Ch 00000010":                                    harmless,
		"NVRM: Xid (PCI:0000:1b:00): 145, RLW_CTRL Nonfatal XC0 i0 Link 02 (0x1 0x2)":    suspicious,
		"NVRM: Xid (PCI:0000:1b:00): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 08 (0x1 0x2)": fatal,
		"NVRM: GPU 0000:1b:00.0: RmInitAdapter failed! (0x23:0x65:1552)":                 gone,

		amd + "socket: 2, die: 0, 1 new uncorrectable hardware errors detected in umc block": fatal,
		amd + "0 uncorrectable hardware errors detected in total in umc block":               harmless,
		amd + "3 correctable hardware errors detected in total in umc block":                 harmless,
		amd + "uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!":             reset,
		amd + "ring gfx_0.0.0 timeout, signaled seq=5, emitted seq=7":                        stalled,
		amd + "[gfxhub0] retry page fault (src_id:0 ring:0 vmid:8 pasid:32769)":              suspicious,
		amd + "Saved bad pages 130 reaches threshold value 128":                              fatal,
	} {
		if line, found := parseLogLine(text); !found || line.event.weight != want || line.address != "0000:1b:00" {
			t.Errorf("%s: got %+v, want the weight %d", text, line, want)
		}
	}
	for _, text := range []string{amd + "SMU is initialized successfully!", "nvme 0000:1b:00.0: GPU reset begin"} {
		if line, found := parseLogLine(text); found {
			t.Errorf("%s: got %+v", text, line)
		}
	}
}

func TestTheLogTellsOldLinesFromNewAndIgnoresPrograms(t *testing.T) {
	const xid = "NVRM: Xid (PCI:0000:1b:00): 79, gone\n"
	path := filepath.Join(t.TempDir(), "kmsg")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	log := openKernelLog(path)
	defer log.lines.close()
	grow := func(text string) []logLine {
		if _, err := file.WriteString(text); err != nil {
			t.Fatal(err)
		}
		return log.take()
	}
	// The second record is one that a program wrote, and the third is not yet whole.
	lines := grow("3,1,2000000,-;" + xid + " SUBSYSTEM=pci\n12,2,3000000,-;" + xid + "3,3,4000000,-;" + xid[:9])
	if len(lines) != 1 || !lines[0].old || lines[0].sinceBoot != 2*time.Second {
		t.Errorf("at first: %+v", lines)
	}
	lines = grow(xid[9:])
	if len(lines) != 1 || lines[0].old {
		t.Errorf("later: %+v", lines)
	}
}
