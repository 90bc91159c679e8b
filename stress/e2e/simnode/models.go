package simnode

import "maps"

var (
	gen4 = Link{Width: 16, Speed: 16}
	gen5 = Link{Width: 16, Speed: 32}
)

// H100 returns a healthy node of NVIDIA's H100, at work.
func H100(count int) *Node {
	return build(true, count, GPU{
		Name: "NVIDIA H100 80GB HBM3", Arch: "sm_90", DeviceID: 0x2330, Memory: 80 << 30, Cache: 50 << 20,
		VBIOS: "96.00.99.00.01", TemperatureLimit: 89, PowerCap: 700, Card: gen5,
		ECC: true, Errors: map[string]Errors{"dram": {}, "sram": {}},
	})
}

// GeForce returns a healthy node of NVIDIA's RTX 4090.
func GeForce(count int) *Node {
	return build(true, count, GPU{
		Name: "NVIDIA GeForce RTX 4090", Arch: "sm_89", DeviceID: 0x2684, Memory: 24 << 30, Cache: 72 << 20,
		VBIOS: "95.02.3C.00.8C", TemperatureLimit: 95, PowerCap: 450, Card: gen4, Consumer: true,
	})
}

// MI300X returns a healthy node of AMD's MI300X.
func MI300X(count int) *Node {
	return build(false, count, GPU{
		Name: "AMD Instinct MI300X", Arch: "gfx942", DeviceID: 0x74a1, Memory: 192 << 30, Cache: 256 << 20,
		VBIOS: "113-M3000100-102", TemperatureLimit: 100, PowerCap: 750, Card: gen5, MetricsVersion: 7,
		ECC: true, Errors: map[string]Errors{"umc": {}, "gfx": {}, "sdma": {}, "xgmi_wafl": {}},
	})
}

// MI210 returns a healthy node of AMD's MI210.
func MI210(count int) *Node {
	return build(false, count, GPU{
		Name: "AMD Instinct MI210", Arch: "gfx90a", DeviceID: 0x740f, Memory: 64 << 30,
		VBIOS: "113-D67301-063", TemperatureLimit: 100, PowerCap: 300, Card: gen4, MetricsVersion: 3,
		ECC: true, Errors: map[string]Errors{"umc": {}, "gfx": {}},
	})
}

// Radeon returns a healthy node of AMD's RX 7900 XTX.
func Radeon(count int) *Node {
	return build(false, count, GPU{
		Name: "Radeon RX 7900 XTX", Arch: "gfx1100", DeviceID: 0x744c, Memory: 24 << 30, Cache: 96 << 20,
		VBIOS: "113-D7020100-102", TemperatureLimit: 110, PowerCap: 339, Card: gen4, MetricsVersion: 3, Consumer: true,
	})
}

func build(nvidia bool, count int, model GPU) *Node {
	n := &Node{NVIDIA: nvidia}
	for range count {
		n.add(model)
	}
	return n
}

func (n *Node) add(g GPU) {
	// Each GPU leaves room before it for the buses of a slot and of its own switch.
	g.Bus = 3 + 3*len(n.GPUs)
	g.Driver = n.driver()
	g.Units = 8
	g.Partitions = 1
	g.Clock = 1755
	g.Temperature = 65
	g.MemoryTemperature = 70
	g.Power = g.PowerCap - 5
	g.DefaultPowerCap = g.PowerCap
	g.Link = g.Card
	g.Slot = g.Card
	g.UsedMemory = 300 << 20
	g.Errors = maps.Clone(g.Errors)
	n.GPUs = append(n.GPUs, g)
}

// With adds healthy GPUs of another node's models, and returns the node.
func (n *Node) With(other *Node) *Node {
	for _, g := range other.GPUs {
		n.add(g)
	}
	return n
}
