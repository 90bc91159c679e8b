package ledger

import (
	"bufio"
	"encoding/json"
	"io"

	"hipstress/hipc"
)

// line is a call or a range as [Print] writes it.
type line struct {
	Type   string `json:"type"`
	PID    int    `json:"pid"`
	TID    int    `json:"tid"`
	Thread string `json:"thread"`
	Order  int    `json:"order,omitempty"`
	Name   string `json:"name"`
	Start  int64  `json:"start_ns"`
	End    int64  `json:"end_ns,omitempty"`
	Error  int    `json:"error,omitempty"`

	Device *int `json:"device,omitempty"`
	Stream int  `json:"stream,omitempty"`
	Event  int  `json:"event,omitempty"`
	Graph  int  `json:"graph,omitempty"`
	After  int  `json:"after,omitempty"`

	Kernel    string   `json:"kernel,omitempty"`
	Grid      []uint32 `json:"grid,omitempty"`
	Block     []uint32 `json:"block,omitempty"`
	Cluster   uint32   `json:"cluster,omitempty"`
	Dynamic   uint32   `json:"dynamic_shared_bytes,omitempty"`
	Duration  int64    `json:"duration_ns,omitempty"`
	Bytes     uint64   `json:"bytes,omitempty"`
	Direction string   `json:"direction,omitempty"`
	Peers     []int    `json:"peers,omitempty"`

	*KernelFacts
	Overlaps bool `json:"start_stop,omitempty"`
}

// Print writes a ledger as JSON Lines: each process, then its calls, then its ranges and pauses.
func Print(w io.Writer, processes []*Process) error {
	out := bufio.NewWriter(w)
	enc := json.NewEncoder(out)
	for _, p := range processes {
		head := struct {
			Type    string `json:"type"`
			Version int    `json:"version"`
			Process
		}{"process", linesVersion, *p}
		head.Ops = nil
		if err := enc.Encode(head); err != nil {
			return err
		}
		for c := range p.Calls() {
			if err := enc.Encode(callLine(p, c)); err != nil {
				return err
			}
		}
		for _, t := range p.Threads {
			for _, l := range rangeLines(p, t) {
				if err := enc.Encode(l); err != nil {
					return err
				}
			}
		}
	}
	return out.Flush()
}

func rangeLines(p *Process, t *Thread) (lines []line) {
	add := func(kind string, r Range) {
		l := line{Type: kind, PID: p.PID, TID: t.TID, Thread: t.Name, Name: r.Name, Start: r.Start, End: r.End}
		l.Overlaps = r.Overlaps
		lines = append(lines, l)
	}
	for _, r := range t.Ranges {
		add("range", r)
	}
	for _, r := range t.Pauses {
		add("pause", r)
	}
	return lines
}

func callLine(p *Process, c *Call) line {
	l := line{
		Type: "call", PID: p.PID, TID: c.Thread.TID, Thread: c.Thread.Name, Order: c.Order, Name: c.Op.String(),
		Start: c.Start, End: c.End, Error: int(c.Code),
		Device: &c.Device, Stream: c.Stream, Event: c.Event, Graph: c.Graph, After: c.After,
		Kernel: c.Kernel, Cluster: c.Cluster, Duration: int64(c.Duration), Bytes: c.Bytes, KernelFacts: c.Facts,
	}
	if c.Op == hipc.OpLaunch {
		l.Grid = []uint32{c.Grid.X, c.Grid.Y}
		l.Block = []uint32{c.Block.X, c.Block.Y}
		l.Dynamic = c.SharedBytes
	}
	if c.GridZ > 1 || c.BlockZ > 1 {
		l.Grid = append(l.Grid, c.GridExtent()[2])
		l.Block = append(l.Block, c.BlockExtent()[2])
	}
	if c.IsCopy() {
		l.Direction = c.Kind.String()
	}
	if c.Kind == hipc.PeerToPeer {
		l.Peers = []int{c.SrcDevice, c.DstDevice}
	}
	return l
}
