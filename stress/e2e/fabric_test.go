package e2e

import (
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

func linkDown(number int) func(*card) {
	return func(g *card) { g.Fabric.Links[number].Down = true }
}

func allLinksDown(g *card) {
	for i := range g.Fabric.Links {
		g.Fabric.Links[i].Down = true
	}
}

func counter(field uint32, value uint64) func(*card) {
	return func(g *card) { g.Fabric.Links[5].Counters = map[uint32]uint64{field: value} }
}

func TestSickFabrics(t *testing.T) {
	blackwell := h100(2).Join(2).Each(func(g *card) { g.Arch = "sm_100" })
	checkNodes(t, []nodeCase{
		{"an NVLink is down", oneGPU(hgx(), 3, linkDown(7)), inspect, "3:fabric-link-down"},
		{"all NVLinks are down", oneGPU(h100(4).Join(4), 1, allLinksDown), inspect, "1:fabric-link-down"},
		{
			"an xGMI link is down at both ends", oneGPU(oneGPU(hive(), 2, linkDown(4)), 5, linkDown(1)), inspect,
			"2:fabric-link-down 5:fabric-link-down",
		},
		{
			"the only xGMI link is down", mi300(2).Join(2).Each(linkDown(0)), inspect,
			"warning:0:doubtful-fabric warning:1:doubtful-fabric",
		},
		{
			"one link of 64 partitions",
			oneGPU(hive(), 2, linkDown(4)).Each(func(g *card) { g.Partitions = 8 }),
			inspect,
			"16:fabric-link-down",
		},
		{"a link goes down", underLoad(h100(2).Join(2), 1, linkDown(0)), burnIn, "1:fabric-link-down"},
		{
			"an NVLink at half speed", oneGPU(hgx(), 6, func(g *card) { g.Fabric.Links[2].HalfSpeed = true }), inspect,
			"6:fabric-speed",
		},
		{"narrow xGMI", oneGPU(hive(), 1, func(g *card) { g.Fabric.Width = 8 }), inspect, "1:fabric-speed"},
		{
			"replays", underLoad(h100(2).Join(2), 0, counter(nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY, 3)), burnIn,
			"0:fabric-errors",
		},
		{
			"recoveries on Blackwell",
			underLoad(blackwell, 1, counter(nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS, 1)),
			burnIn,
			"1:fabric-errors",
		},
		{
			"a few CRC errors", underLoad(h100(2).Join(2), 0, counter(nvml.FI_DEV_NVLINK_ERROR_DL_CRC, 3)), burnIn,
			"warning:0:few-fabric-errors",
		},
		{
			"many CRC errors", underLoad(h100(2).Join(2), 0, counter(nvml.FI_DEV_NVLINK_ERROR_DL_CRC, 1e6)), burnIn,
			"0:fabric-errors",
		},
		{"degraded", oneGPU(hgx(), 4, func(g *card) { g.Fabric.HealthMask = 0x1a9 }), inspect, "4:fabric-degraded"},
		{"not joined", oneGPU(hgx(), 4, func(g *card) { g.Fabric.Status = 999 }), inspect, "4:fabric-degraded"},
		{
			"still joining",
			oneGPU(hgx(), 0, func(g *card) { g.Fabric.State = nvml.GPU_FABRIC_STATE_IN_PROGRESS }),
			inspect,
			"untested:0:fabric-starting",
		},
	})
}

func TestHealthyFabrics(t *testing.T) {
	underMIG := oneGPU(oneGPU(hgx(), 2, allLinksDown), 2, func(g *card) { g.Partitions = 2 })
	checkNodes(t, []nodeCase{
		{"NVSwitch", hgx(), inspect, ""},
		{"xGMI", hive(), inspect, ""},
		{"a card without a bridge", h100(3).Join(2), inspect, ""},
		{"bridges that use some links", h100(4).Join(2).Each(linkDown(17)), inspect, ""},
		{"links asleep", oneGPU(hgx(), 1, func(g *card) { g.Fabric.Links[0].Asleep = true }), inspect, ""},
		{"old errors", oneGPU(h100(2).Join(2), 0, counter(nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY, 9)), burnIn, ""},
		{"MIG turns links off", underMIG, inspect + " --severity different-partition=ignore", ""},
	})
}
