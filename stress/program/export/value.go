package export

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hipstress/hipc"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
)

// objects holds the role that each word in braces stands for, where that is an object.
var objects = map[string]program.Role{
	"stream":    program.Stream,
	"event":     program.Event,
	"since":     program.Since,
	"buffer":    program.Buffer,
	"source":    program.Source,
	"pool":      program.Pool,
	"module":    program.Module,
	"graph":     program.Graph,
	"child":     program.Child,
	"exec":      program.Exec,
	"node":      program.Node,
	"after":     program.After,
	"flag":      program.Flag,
	"barrier":   program.BarrierName,
	"signal":    program.SignalName,
	"addresses": program.Addresses,
	"physical":  program.Physical,
	"handle":    program.Handle,
}

// values holds those that the operation's line gives.
var values = map[string]func(*program.Op) any{
	"number": func(op *program.Op) any { return op.Number },
	"value":  func(op *program.Op) any { return op.Value() },
	"size":   func(op *program.Op) any { return op.Bytes },
	"delay":  func(op *program.Op) any { return op.Delay.Nanoseconds() },
	"switch": func(op *program.Op) any { return op.Flags != 0 },
	"strict": func(op *program.Op) any { return op.Expect == program.Released },
	"mark":   func(op *program.Op) any { return fmt.Sprintf("mark[%d]", op.Flags) },
	"used":   func(op *program.Op) any { return [...]string{"host_used()", "device_used()"}[op.Flags] },
	"mode": func(op *program.Op) any {
		return "hipStreamCaptureMode" + [...]string{"Global", "ThreadLocal", "Relaxed"}[op.Flags]
	},
	"stream flags": func(op *program.Op) any {
		return [...]string{"hipStreamDefault", "hipStreamNonBlocking"}[op.Flags]
	},
	"event flags": func(op *program.Op) any { return eventFlags(op.Flags) },
	"text":        func(op *program.Op) any { return quote(op.Detail().Text) },
}

func eventFlags(flags uint32) string {
	var names []string
	for bit, name := range []string{"hipEventBlockingSync", "hipEventDisableTiming", "hipEventInterprocess"} {
		if flags&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return cmp.Or(strings.Join(names, " | "), "hipEventDefault")
}

// predictions holds the values that come from the oracle, and so may differ between executions.
var predictions = map[string]func(*writer, *oracle.Step) uint32{
	"addend":   func(_ *writer, step *oracle.Step) uint32 { return step.Addend },
	"cell":     func(_ *writer, step *oracle.Step) uint32 { return uint32(step.Cell) },
	"device":   func(_ *writer, step *oracle.Step) uint32 { return uint32(step.Device) },
	"to":       func(_ *writer, step *oracle.Step) uint32 { return uint32(step.To) },
	"from":     func(_ *writer, step *oracle.Step) uint32 { return uint32(step.From) },
	"base":     func(_ *writer, step *oracle.Step) uint32 { return step.Data.Base },
	"slope":    func(_ *writer, step *oracle.Step) uint32 { return step.Data.Slope },
	"phase":    func(_ *writer, step *oracle.Step) uint32 { return uint32(step.Data.Phase) },
	"runs":     func(_ *writer, step *oracle.Step) uint32 { return bit(step.Runs > 0 && !step.Unchecked) },
	"done":     func(_ *writer, step *oracle.Step) uint32 { return bit(step.Done) },
	"earlier0": func(_ *writer, step *oracle.Step) uint32 { return uint32(step.Earlier[0]) },
	"earlier1": func(_ *writer, step *oracle.Step) uint32 { return uint32(step.Earlier[1]) },
	"earlier2": func(_ *writer, step *oracle.Step) uint32 { return uint32(step.Earlier[2]) },
	"log":      func(w *writer, step *oracle.Step) uint32 { return uint32(w.logs[step]) },
	"launches": func(w *writer, step *oracle.Step) uint32 { return uint32(len(w.Replays[step])) },
	"threads": func(w *writer, step *oracle.Step) uint32 {
		return uint32(w.Barriers[step.Slots[program.BarrierName]])
	},
}

func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

// abbreviations holds the words that stand for several others.
var abbreviations = map[string]string{
	"data":    "data({base}, {slope})",
	"task":    "TASK({cell}, {delay}, {buffer}, {source}, {bytes}, {switch})",
	"earlier": "{earlier0}, {earlier1}, {earlier2}",
}

func (w *writer) value(s *site, word string) string {
	op := s.op
	if role, ok := objects[word]; ok {
		return w.name(s, role, op.Ref(role))
	}
	if value := values[word]; value != nil {
		return fmt.Sprint(value(op))
	}
	if predict := predictions[word]; predict != nil {
		return s.series(func(step *oracle.Step) uint32 { return predict(w, step) })
	}
	if form := abbreviations[word]; form != "" {
		return w.fill(s, form)
	}
	switch word {
	case "words":
		return s.size(program.WordBytes)
	case "bytes":
		return s.size(1)
	case "room":
		return s.room()
	case "query":
		return w.query(s)
	case "shape":
		return shape(s.steps[0].Geometry())
	case "module number":
		return fmt.Sprint(w.modules[op.Ref(program.Module).Name])
	case "load":
		return w.load(w.modules[op.Ref(program.Module).Name])
	case "given":
		return w.given(s, "%s")
	case "given words":
		return w.given(s, "uint64_t(%s)")
	case "rows":
		rows := op.Detail().Rows
		const form = "{buffer}, %d, {source}, %d, {size}, %d"
		return w.fill(s, fmt.Sprintf(form, max(rows.ToPitch, op.Bytes), max(rows.FromPitch, op.Bytes), rows.Count))
	case "position":
		if op.Has(program.After) {
			return w.fill(s, "&{node}, {graph}, after({after}), 1")
		}
		return w.fill(s, "&{node}, {graph}, nullptr, 0")
	}
	panic("export: no value is named " + word)
}

// query opens the call that judges a query's answer.
func (w *writer) query(s *site) string {
	if s.op.Expect == program.Pending {
		return "must_be_pending(__LINE__, "
	}
	switch done := w.value(s, "done"); done {
	case "0":
		return "unless(hipErrorNotReady, "
	case "1":
		return "unless(hipSuccess, "
	default:
		return "unless((" + done + ") ? hipSuccess : hipErrorNotReady, "
	}
}

// size is the length of the site's range, in units of so many bytes.
func (s *site) size(unit uint64) string {
	bytes := s.steps[0].Bytes
	if !slices.ContainsFunc(s.steps, func(step *oracle.Step) bool { return step.Bytes != bytes }) {
		return fmt.Sprint(bytes / unit)
	}
	high := s.series(func(step *oracle.Step) uint32 { return uint32(step.Bytes / unit >> 32) })
	low := s.series(func(step *oracle.Step) uint32 { return uint32(step.Bytes / unit) })
	if high == "0" {
		return "size_t(uint32_t(" + low + "))"
	}
	return "(size_t(" + high + ") << 32 | uint32_t(" + low + "))"
}

// room is the size of an allocation on a device.
func (s *site) room() string {
	switch share := s.op.Detail().Share; {
	case share.OfFree:
		return fmt.Sprintf("free_less(%d, %s)", s.op.Bytes, s.size(1))
	case share.Percent > 0:
		return fmt.Sprintf("percent_of_device(%g, %s)", share.Percent, s.size(1))
	default:
		return fmt.Sprint(s.op.Bytes)
	}
}

func shape(g hipc.Geometry) string {
	extent := func(d hipc.Dim, z uint32) string {
		if d.Y == 1 && z <= 1 {
			return fmt.Sprint(d.X)
		}
		return fmt.Sprintf("dim3(%d, %d, %d)", d.X, d.Y, z)
	}
	return fmt.Sprintf("%s, %s, %d", extent(g.Grid, g.GridZ), extent(g.Block, g.BlockZ), g.SharedBytes)
}

// given lists the arguments of a kernel that is launched by name, each in a format.
func (w *writer) given(s *site, format string) string {
	var words []string
	for arg, buffer := range s.op.Arguments() {
		word := fmt.Sprint(arg.Number, "u")
		if arg.IsBuffer {
			word = w.name(s, program.Argument, buffer)
		}
		words = append(words, fmt.Sprintf(format, word))
	}
	return strings.Join(words, ", ")
}

// name returns the expression for an object.
func (w *writer) name(s *site, role program.Role, ref program.Ref) string {
	switch ref.Name {
	case "", program.NullStream:
		return "nullptr"
	case program.PerThreadStream:
		return "hipStreamPerThread"
	}
	index := fmt.Sprint(ref.For(0, s.copies).Index)
	if ref.Indexing == program.ByCopy && s.copies > 1 {
		index = "i"
		if ref.Index != 0 {
			index = fmt.Sprintf("(i + %d) %% %d", ref.Index, s.copies)
		}
	}
	text := role.String() + "_" + ref.Name
	switch {
	case role == program.Flag:
		return "flags[" + strings.TrimSuffix(fmt.Sprintf("%d + %s", w.flags[ref.Name], index), " + 0") + "]"
	case ref.Indexing != program.Plain:
		text += "[" + index + "]"
	}
	switch {
	case ref.Offset%program.WordBytes != 0:
		return fmt.Sprintf("at_byte(%s, %d)", text, ref.Offset)
	case ref.Offset != 0:
		return fmt.Sprint(text, " + ", ref.Offset/program.WordBytes)
	default:
		return text
	}
}
