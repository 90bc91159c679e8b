package export

import (
	"fmt"
	"slices"
	"strings"

	"hipstress/hipc"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
)

// calls holds the expression that makes each kind's runtime call, and plain the statement of each kind
// that makes none. A word in braces stands for one of the operation's values.
var calls = [program.NumKinds]string{
	program.SetDevice:        "hipSetDevice({number})",
	program.EnablePeer:       "unless(hipErrorPeerAccessAlreadyEnabled, hipDeviceEnablePeerAccess({number}, 0))",
	program.DeviceSync:       "hipDeviceSynchronize()",
	program.StreamCreate:     "hipStreamCreateWithFlags(&{stream}, {stream flags})",
	program.StreamDestroy:    "hipStreamDestroy({stream})",
	program.StreamSync:       "hipStreamSynchronize({stream})",
	program.StreamPoll:       "POLL(hipStreamQuery({stream}))",
	program.StreamQuery:      "unless({pending}, hipStreamQuery({stream}))",
	program.EventCreate:      "hipEventCreateWithFlags(&{event}, {event flags})",
	program.EventDestroy:     "hipEventDestroy({event})",
	program.Record:           "hipEventRecord({event}, {stream})",
	program.Wait:             "hipStreamWaitEvent({stream}, {event}, 0)",
	program.EventSync:        "hipEventSynchronize({event})",
	program.EventPoll:        "POLL(hipEventQuery({event}))",
	program.EventQuery:       "unless({pending}, hipEventQuery({event}))",
	program.EventElapsed:     "([&] { float ms; return hipEventElapsedTime(&ms, {since}, {event}); }())",
	program.Malloc:           "hipMalloc(&{buffer}, {size})",
	program.MallocPinned:     "hipHostMalloc(&{buffer}, {size})",
	program.Free:             "hipFree({buffer})",
	program.MallocAsync:      "hipMallocAsync((void**)&{buffer}, {size}, {stream})",
	program.FreeAsync:        "hipFreeAsync({buffer}, {stream})",
	program.Register:         "hipHostRegister({buffer}, {bytes}, hipHostRegisterPortable)",
	program.Unregister:       "hipHostUnregister({buffer})",
	program.PoolCreate:       "create_pool({device}, &{pool})",
	program.PoolDestroy:      "hipMemPoolDestroy({pool})",
	program.PoolThreshold:    "threshold({pool}, {device}, {size})",
	program.Copy:             "hipMemcpy({buffer}, {source}, {bytes}, {direction})",
	program.CopyAsync:        "hipMemcpyAsync({buffer}, {source}, {bytes}, {direction}, {stream})",
	program.Memset:           "hipMemset({buffer}, {number}, {bytes})",
	program.MemsetAsync:      "hipMemsetAsync({buffer}, {number}, {bytes}, {stream})",
	program.Fill:             "LAUNCH({kernel}({buffer}, {words}, {data}, {delay}))",
	program.Transform:        "LAUNCH({kernel}({buffer}, {source}, {words}, {addend}, {delay}))",
	program.Check:            "LAUNCH({kernel}(CHECK_ARGS({cell}, {runs}, {buffer}, {words}, {data}), {delay}))",
	program.Spin:             "LAUNCH({kernel}({delay}))",
	program.FlagWait:         "LAUNCH({kernel}(&{flag}, {delay}))",
	program.HostFunc:         "hipLaunchHostFunc({stream}, run_task, {task})",
	program.CaptureMode:      "capture_mode({mode})",
	program.CaptureBegin:     "hipStreamBeginCapture({stream}, {mode})",
	program.CaptureEnd:       "hipStreamEndCapture({stream}, &{graph})",
	program.GraphInstantiate: "hipGraphInstantiateWithFlags(&{exec}, {graph}, 0)",
	program.GraphDestroy:     "hipGraphDestroy({graph})",
	program.GraphLaunch:      "hipGraphLaunch({exec}, {stream})",
	program.ExecDestroy:      "hipGraphExecDestroy({exec})",
}

var plain = [program.NumKinds]string{
	program.MallocPageable: "{buffer} = pageable({size});",
	program.ModuleLoad:     "{load}",
	program.ModuleUnload:   "// The runtime API cannot unload a module.",
	program.HostFill:       "host_fill({buffer}, {words}, {data});",
	program.HostCheck:      "host_check({buffer}, {words}, {data}, __LINE__);",
	program.FlagSet:        "{flag}.set = 1;",
	program.FlagClear:      "{flag}.set = 0;",
	program.Stamp:          "run_task(TASK({cell}, 0));",
	program.Sleep:          "sleep_ns({delay});",
	program.MemoryMark:     "{mark} = {used};",
	program.MemoryCheck:    "GROWTH({used} - {mark}, {size});",
	program.Barrier:        "{barrier}.meet({threads});",
}

// form returns the statement for one execution, with its values still to be filled in.
func (w *writer) form(step *oracle.Step) string {
	op := step.Op
	call := calls[op.Kind]
	switch {
	case op.Kind == program.Free && step.Memory == oracle.PageableMemory:
		return "std::free({buffer});"
	case op.Kind == program.Free && step.Memory == oracle.PinnedMemory:
		call = "hipHostFree({buffer})"
	case op.Kind == program.StreamCreate && op.Number != 0:
		call = "hipStreamCreateWithPriority(&{stream}, {stream flags}, {number})"
	case op.Kind == program.MallocAsync && op.Ref(program.Pool).Named():
		call = "hipMallocFromPoolAsync((void**)&{buffer}, {size}, {pool}, {stream})"
	case op.Kind == program.Copy && step.Direction == hipc.PeerToPeer:
		call = "hipMemcpyPeer({buffer}, {to}, {source}, {from}, {bytes})"
	case step.Direction == hipc.PeerToPeer:
		call = "hipMemcpyPeerAsync({buffer}, {to}, {source}, {from}, {bytes}, {stream})"
	case op.Kind == program.Copy || op.Kind == program.CopyAsync:
		direction := [...]string{"HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice"}[step.Direction]
		call = strings.Replace(call, "{direction}", "hipMemcpy"+direction, 1)
	case call == "" && plain[op.Kind] == "":
		return "#error hipstress cannot export " + op.Kind.String()
	case call == "":
		return plain[op.Kind]
	}
	switch {
	case op.Expect != 0:
		return fmt.Sprintf("REFUSED(%d, %s);", op.Expect, call)
	case w.Program.MaxLatency > 0 && step.Prompt():
		return "PROMPT(" + call + ");"
	default:
		return "CALL(" + call + ");"
	}
}

func (w *writer) statement(s *site) {
	// A name can be device memory for one copy of a thread and pinned memory for another.
	var forms []string
	which := s.series(func(step *oracle.Step) uint32 {
		form := w.form(step)
		if !slices.Contains(forms, form) {
			forms = append(forms, form)
		}
		return uint32(slices.Index(forms, form))
	})
	for i := range forms {
		forms[i] = w.fill(s, forms[i])
		if len(forms) > 1 {
			forms[i] = fmt.Sprintf("if (%s == %d) %s", which, i, forms[i])
		}
	}
	if len(s.tables) > 0 {
		forms = slices.Concat([]string{"{"}, s.tables, forms, []string{"}"})
	}
	for _, line := range forms {
		w.linef("%s", line)
	}
}

// fill replaces each word in braces.
func (w *writer) fill(s *site, form string) (text string) {
	for {
		before, rest, found := strings.Cut(form, "{")
		text += before
		if !found {
			return text
		}
		if strings.HasPrefix(rest, " ") {
			text = text + "{"
			form = rest
			continue
		}
		word, after, _ := strings.Cut(rest, "}")
		text = text + w.value(s, word)
		form = after
	}
}

func (w *writer) value(s *site, word string) string {
	op := s.op
	if role, ok := map[string]program.Role{"since": program.Since, "source": program.Source}[word]; ok {
		return w.name(s, role)
	}
	for role := range program.NumRoles {
		if role.String() == word {
			return w.name(s, role)
		}
	}
	switch word {
	case "number":
		return fmt.Sprint(op.Number)
	case "size":
		return fmt.Sprint(op.Bytes)
	case "delay":
		return fmt.Sprint(op.Delay.Nanoseconds())
	case "stream flags":
		return [...]string{"hipStreamDefault", "hipStreamNonBlocking"}[op.Flags]
	case "event flags":
		const both = "hipEventBlockingSync | hipEventDisableTiming"
		return [...]string{"hipEventDefault", "hipEventBlockingSync", "hipEventDisableTiming", both}[op.Flags]
	case "task":
		return w.fill(s, "TASK({cell}, {delay}, {buffer}, {source}, {bytes})")
	case "load":
		return w.load(w.modules[op.Ref(program.Module).Name])
	case "mode":
		return "hipStreamCaptureMode" + [...]string{"Global", "ThreadLocal", "Relaxed"}[op.Flags]
	case "mark":
		return fmt.Sprintf("mark[%d]", op.Flags)
	case "used":
		return [...]string{"host_used()", "device_used()"}[op.Flags]
	case "kernel":
		return w.launch(s)
	default:
		return w.predicted(s, word)
	}
}

// predicted returns the values that come from the oracle.
func (w *writer) predicted(s *site, word string) string {
	bit := func(b bool) uint32 { return map[bool]uint32{true: 1}[b] }
	switch word {
	case "words", "bytes":
		return s.size(word == "words")
	case "data":
		return fmt.Sprintf("data(%s, %s)",
			s.series(func(step *oracle.Step) uint32 { return step.Data.Base }),
			s.series(func(step *oracle.Step) uint32 { return step.Data.Slope }))
	case "pending":
		switch done := s.series(func(step *oracle.Step) uint32 { return bit(step.Done) }); done {
		case "0":
			return "hipErrorNotReady"
		case "1":
			return "hipSuccess"
		default:
			return "(" + done + ") ? hipSuccess : hipErrorNotReady"
		}
	}
	return s.series(func(step *oracle.Step) uint32 {
		switch word {
		case "addend":
			return step.Addend
		case "cell":
			return uint32(step.Cell)
		case "runs":
			return bit(step.Runs > 0)
		case "device":
			return uint32(step.Device)
		case "to":
			return uint32(step.To)
		case "from":
			return uint32(step.From)
		case "threads":
			return uint32(w.Barriers[step.Slots[program.BarrierName]])
		default:
			panic("export: no value is named " + word)
		}
	})
}

// size is the length of the site's range, in words or in bytes.
func (s *site) size(inWords bool) string {
	bytes := s.steps[0].Bytes
	if !slices.ContainsFunc(s.steps, func(step *oracle.Step) bool { return step.Bytes != bytes }) {
		if inWords {
			bytes /= program.WordBytes
		}
		return fmt.Sprint(bytes)
	}
	// The largest buffer has 2^32 words, so the series holds one less.
	lastWord := func(step *oracle.Step) uint32 { return uint32(step.Bytes/program.WordBytes - 1) }
	words := "(size_t(" + s.series(lastWord) + ") + 1)"
	if inWords {
		return words
	}
	return "4 * " + words
}

func kernelName(kind program.Kind) string { return strings.ReplaceAll(kind.String(), "-", "_") }

func (w *writer) launch(s *site) string {
	g := s.steps[0].Geometry()
	kernel := fmt.Sprintf("%s<%d>", kernelName(s.op.Kind), w.modules[s.op.Ref(program.Module).Name])
	return fmt.Sprintf("%s<<<%d, %d, 0, %s>>>", kernel, g.Grid.X, g.Block.X, w.name(s, program.Stream))
}

// name returns the expression for the object that has a role.
func (w *writer) name(s *site, role program.Role) string {
	ref := s.op.Ref(role)
	switch ref.Name {
	case "", program.NullStream:
		return "0"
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
	if ref.Offset != 0 {
		text += fmt.Sprint(" + ", ref.Offset/program.WordBytes)
	}
	return text
}
