package cpu

import (
	"slices"

	"golang.org/x/sync/errgroup"

	"hipstress/hipc"
)

// A node is one operation of a graph.
type node struct {
	run   func() error
	after []int
	// allocates and frees are set for the nodes of memory that the graph owns.
	allocates, frees *region
}

type graph struct {
	nodes []node
	// handles holds those that name its nodes, which end with it.
	handles []hipc.Node
}

type graphExec struct {
	// nodes and disabled are replaced and never changed, so that a launch keeps what it started with.
	nodes    []node
	disabled []bool
	// source is the graph that was instantiated.
	source *graph
	// last is the latest launch, which the next one follows.
	last *task
}

// A capture is a graph that is being recorded.
type capture struct {
	graph
	thread *thread
	mode   uint32
	// streams starts with the one that began the capture.
	streams        []*stream
	invalid, ended bool
}

func (c *capture) record(s *stream, n node) {
	n.after = s.frontier
	c.nodes = append(c.nodes, n)
	s.frontier = []int{len(c.nodes) - 1}
}

func (c *capture) invalidate(code hipc.Code, text string) error {
	c.invalid = true
	return refuse(code, text)
}

// join makes s wait for captured nodes. From then on, the work of s is captured too.
func (c *capture) join(s *stream, nodes []int) error {
	switch {
	case c.ended:
		return errCapturedEvent
	case s == s.device.null || s.capture != nil && s.capture != c:
		return c.invalidate(hipc.CodeCaptureIsolation, "a dependency would cross the capture's boundary")
	case s.capture == nil:
		s.capture = c
		c.streams = append(c.streams, s)
	}
	s.frontier = slices.Concat(s.frontier, nodes)
	return nil
}

var errInvalidated = refuse(hipc.CodeCaptureInvalidated, "operation failed due to a previous error during capture")

func (b *Backend) beginCapture(t *thread, s *stream, mode uint32) error {
	switch {
	case s == s.device.null:
		return refuse(hipc.CodeCaptureUnsupported, "the null stream cannot be captured")
	case s.capture != nil:
		return refuse(hipc.CodeIllegalState, "the stream is capturing already")
	}
	s.capture = &capture{thread: t, mode: mode, streams: []*stream{s}}
	b.captures = append(b.captures, s.capture)
	return nil
}

func (b *Backend) endCapture(t *thread, s *stream) (hipc.Graph, error) {
	c := s.capture
	switch {
	case c == nil:
		return 0, refuse(hipc.CodeIllegalState, "the stream is not capturing")
	case c.streams[0] != s:
		return 0, c.invalidate(hipc.CodeCaptureUnmatched, "the capture was not begun in this stream")
	case c.thread != t && c.mode != hipc.CaptureRelaxed:
		return 0, refuse(hipc.CodeCaptureWrongThread, "the capture was begun by another thread")
	}
	joined := make([]bool, len(c.nodes))
	for _, i := range s.frontier {
		joined[i] = true
	}
	for i, n := range slices.Backward(c.nodes) {
		for _, before := range n.after {
			joined[before] = joined[before] || joined[i]
		}
	}
	for _, member := range c.streams {
		member.capture = nil
		member.frontier = nil
	}
	c.ended = true
	b.captures = slices.DeleteFunc(b.captures, func(o *capture) bool { return o == c })
	switch {
	case c.invalid:
		return 0, errInvalidated
	case slices.Contains(joined, false):
		return 0, refuse(hipc.CodeCaptureUnjoined, "the capture has work that was not joined")
	}
	return register[hipc.Graph](b, &c.graph), nil
}

func (b *Backend) instantiate(handle hipc.Graph) (hipc.GraphExec, error) {
	g, err := lookup[graph](b, handle)
	if err != nil {
		return 0, err
	}
	if hasCycle(g.nodes) {
		return 0, refuse(hipc.CodeInvalidValue, "the graph has a cycle")
	}
	b.countOwners(g.nodes, 1)
	x := &graphExec{nodes: slices.Clone(g.nodes), disabled: make([]bool, len(g.nodes)), source: g}
	return register[hipc.GraphExec](b, x), nil
}

func (b *Backend) destroyGraph(handle hipc.Graph) error {
	g, err := unregister[graph](b, handle)
	if err != nil {
		return err
	}
	for _, handle := range g.handles {
		delete(b.handles, uintptr(handle))
	}
	b.countOwners(g.nodes, -1)
	return nil
}

func (b *Backend) destroyExec(handle hipc.GraphExec) error {
	x, err := unregister[graphExec](b, handle)
	if err == nil {
		b.countOwners(x.nodes, -1)
	}
	return err
}

func (b *Backend) launchGraph(s *stream, handle hipc.GraphExec) error {
	g, err := lookup[graphExec](b, handle)
	if err != nil {
		return err
	}
	var after []*task
	if g.last != nil {
		after = append(after, g.last)
	}
	if err := allocateGraphMemory(g.nodes); err != nil {
		return err
	}
	launched := graphExec{nodes: g.nodes, disabled: g.disabled}
	g.last = b.submit(s, launched.run, after...)
	for _, n := range g.nodes {
		if n.frees != nil {
			b.freeGraphMemory(n.frees)
		}
	}
	return nil
}

// run gives each chain of nodes a goroutine, so that a missing edge shows.
func (g *graphExec) run() error {
	var chains errgroup.Group
	done := make([]chan struct{}, len(g.nodes))
	for i := range done {
		done[i] = make(chan struct{})
	}
	for first := 0; first < len(g.nodes); {
		end := first + 1
		for end < len(g.nodes) && slices.Contains(g.nodes[end].after, end-1) {
			end++
		}
		chain := g.nodes[first:end]
		chainDone := done[first:end]
		disabled := g.disabled[first:end]
		chains.Go(func() (err error) {
			for i, n := range chain {
				for _, before := range n.after {
					<-done[before]
				}
				if err == nil && n.run != nil && !disabled[i] {
					err = n.run()
				}
				close(chainDone[i])
			}
			return err
		})
		first = end
	}
	return chains.Wait()
}
