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

// calls holds the expression that makes each kind's runtime call, and plain the statement of each kind
// that makes none. A word in braces stands for one of the operation's objects or [values].
var calls = [program.NumKinds]string{
	program.SetDevice:  "hipSetDevice({number})",
	program.EnablePeer: "unless(hipErrorPeerAccessAlreadyEnabled, hipDeviceEnablePeerAccess({number}, 0))",
	program.DeviceSync: "hipDeviceSynchronize()",

	program.StreamCreate:  "hipStreamCreateWithFlags(&{stream}, {stream flags})",
	program.StreamDestroy: "hipStreamDestroy({stream})",
	program.StreamSync:    "hipStreamSynchronize({stream})",
	program.StreamPoll:    "POLL(hipStreamQuery({stream}))",
	program.StreamQuery:   "{query}hipStreamQuery({stream}))",

	program.EventCreate:  "hipEventCreateWithFlags(&{event}, {event flags})",
	program.EventDestroy: "hipEventDestroy({event})",
	program.Record:       "hipEventRecord({event}, {stream})",
	program.Wait:         "hipStreamWaitEvent({stream}, {event}, 0)",
	program.EventSync:    "hipEventSynchronize({event})",
	program.EventPoll:    "POLL(hipEventQuery({event}))",
	program.EventQuery:   "{query}hipEventQuery({event}))",
	program.EventElapsed: "([&] { float ms; return hipEventElapsedTime(&ms, {since}, {event}); }())",

	program.Malloc:        "hipMalloc(&{buffer}, {room})",
	program.MallocPinned:  "hipHostMalloc(&{buffer}, {size})",
	program.Free:          "hipFree({buffer})",
	program.MallocAsync:   "hipMallocAsync((void**)&{buffer}, {room}, {stream})",
	program.FreeAsync:     "hipFreeAsync({buffer}, {stream})",
	program.Register:      "hipHostRegister({buffer}, {bytes}, hipHostRegisterPortable)",
	program.Unregister:    "hipHostUnregister({buffer})",
	program.PoolCreate:    "create_pool({device}, &{pool})",
	program.PoolDestroy:   "hipMemPoolDestroy({pool})",
	program.PoolThreshold: "threshold({pool}, {device}, {size})",

	program.Copy:        "hipMemcpy({buffer}, {source}, {bytes}, {direction})",
	program.CopyAsync:   "hipMemcpyAsync({buffer}, {source}, {bytes}, {direction}, {stream})",
	program.Copy2D:      "hipMemcpy2DAsync({rows}, {direction}, {stream})",
	program.CopyBatch:   "copy_batch({rows}, {stream})",
	program.Memset:      "hipMemset({buffer}, {number}, {bytes})",
	program.MemsetAsync: "hipMemsetAsync({buffer}, {number}, {bytes}, {stream})",

	program.Fill:           launchForm,
	program.Transform:      launchForm,
	program.Check:          launchForm,
	program.Spin:           launchForm,
	program.FlagWait:       launchForm,
	program.StandIn:        launchForm,
	program.Launch:         launchForm,
	program.HostFunc:       "hipLaunchHostFunc({stream}, run_task, {task})",
	program.StreamCallback: "hipStreamAddCallback({stream}, run_callback, {task}, 0)",
	program.WriteValue:     "write_value({stream}, &{flag}, {value})",
	program.WaitValue:      "wait_value({stream}, &{flag}, {value}, {delay}, __LINE__)",

	program.CaptureMode:      "capture_mode({mode})",
	program.CaptureBegin:     "hipStreamBeginCapture({stream}, {mode})",
	program.CaptureEnd:       "hipStreamEndCapture({stream}, &{graph})",
	program.GraphInstantiate: "hipGraphInstantiateWithFlags(&{exec}, {graph}, 0)",
	program.GraphDestroy:     "hipGraphDestroy({graph})",
	program.GraphLaunch:      "hipGraphLaunch({exec}, {stream})",
	program.ExecDestroy:      "hipGraphExecDestroy({exec})",

	program.GraphCreate:   "hipGraphCreate(&{graph}, 0)",
	program.NodeFill:      nodeForm,
	program.NodeTransform: nodeForm,
	program.NodeCheck:     nodeForm,
	program.NodeSpin:      nodeForm,
	program.NodeCopy:      "hipGraphAddMemcpyNode1D({position}, {buffer}, {source}, {bytes}, {direction})",
	program.NodeMemset:    "add_memset({position}, {buffer}, {number}, {bytes})",
	program.NodeHost:      "add_host({position}, {task})",
	program.NodeEmpty:     "hipGraphAddEmptyNode({position})",
	program.NodeChild:     "hipGraphAddChildGraphNode({position}, {child})",
	program.NodeMalloc:    "add_malloc({position}, {device}, {room}, &{buffer})",
	program.NodeFree:      "hipGraphAddMemFreeNode({position}, {buffer})",
	program.NodeEdge:      "add_edge({graph}, {after}, {node})",
	program.NodeDisable:   "hipGraphNodeSetEnabled({exec}, {node}, 0)",
	program.NodeEnable:    "hipGraphNodeSetEnabled({exec}, {node}, 1)",
	program.ExecUpdate:    "update({exec}, {graph})",

	program.AddressReserve:  "vm_reserve(&{addresses}, {size})",
	program.AddressFree:     "vm_free({addresses}, {bytes})",
	program.PhysicalCreate:  "vm_create(&{physical}, {device}, {size}, {switch})",
	program.PhysicalRelease: "vm_release({physical})",
	program.Map:             "vm_map({buffer} = {addresses}, {bytes}, {physical})",
	program.Unmap:           "vm_unmap({buffer}, {bytes})",
	program.SetAccess:       "vm_set_access({buffer}, {bytes}, {device}, {switch})",

	program.PhysicalExport: "export_physical({handle}, {physical})",
	program.PhysicalImport: "import_physical(&{physical}, {handle})",
	program.IPCExport:      "hipIpcGetMemHandle(&{handle}.memory, {buffer})",
	program.IPCOpen:        "hipIpcOpenMemHandle((void**)&{buffer}, {handle}.memory, hipIpcMemLazyEnablePeerAccess)",
	program.IPCClose:       "hipIpcCloseMemHandle({buffer})",
	program.IPCExportEvent: "hipIpcGetEventHandle(&{handle}.event, {event})",
	program.IPCOpenEvent:   "hipIpcOpenEventHandle(&{event}, {handle}.event)",
}

// In these, [writer.form] fills in the kernel and its arguments.
const (
	launchForm = "LAUNCH({kernel}<<<{shape}, {stream}>>>({arguments}))"
	nodeForm   = "add_kernel({position}, {shape}, {kernel}, {arguments})"
)

var plain = [program.NumKinds]string{
	program.MallocPageable: "{buffer} = pageable({size});",
	program.ModuleLoad:     "{load}",
	program.ModuleUnload:   "// The runtime API cannot unload a module.",
	program.HostFill:       "host_fill({buffer}, {words}, {data});",
	program.HostCheck:      "host_check({buffer}, {words}, {data}, __LINE__);",
	program.FlagSet:        "{flag}.set = {value};",
	program.FlagClear:      "clear_flag(&{flag});",
	program.Stamp:          "run_task(TASK({cell}, 0));",
	program.Sleep:          "sleep_ns({delay});",
	program.MemoryMark:     "{mark} = {used};",
	program.MemoryCheck:    "GROWTH({used} - {mark}, {size});",
	program.Barrier:        "{barrier}.meet({threads});",
	program.Signal:         "{signal}.send();",
	program.Await:          "{signal}.await();",
	program.IdleCheck:      "idle_check({device}, {delay}, {number}, __LINE__);",
}

// kernelOf returns the name and the arguments of the kernel that a step launches.
func (w *writer) kernelOf(step *oracle.Step) (name, arguments string) {
	const checkArgs = "CHECK_ARGS({cell}, {runs}, {buffer}, "
	switch kind := step.Op.Kind.Work(); {
	case kind == program.Fill && step.InWords():
		return "fill", "{buffer}, {words}, {data}, {delay}"
	case kind == program.Fill:
		return "fill_bytes", "{buffer}, {bytes}, {data}, {delay}"
	case kind == program.Transform:
		return "transform", "{buffer}, {source}, {words}, {addend}, {delay}"
	case kind == program.Check && !step.InWords():
		return "check_bytes", checkArgs + "{bytes}, {data}), {phase}, {delay}"
	case kind == program.Check && w.Replays[step] != nil:
		return "check_replayed", checkArgs + "{words}, {data}), logs + {log}, {launches}, {delay}"
	case kind == program.Check:
		return "check", checkArgs + "{words}, {data}), {delay}"
	case kind == program.Spin:
		return "spin", "{delay}"
	case kind == program.FlagWait:
		return "flag_wait", "&{flag}, {delay}, {strict}"
	case kind == program.StandIn:
		return "stand_in", "marks, STAND_IN({cell}, {runs}), {earlier}, {delay}"
	case kind == program.Launch:
		return oracle.BuiltInKernel, "{given}"
	}
	panic("export: no kernel does " + step.Op.Kind.String())
}

// special returns the call or the statement of a step that its kind's row does not fit.
func (w *writer) special(step *oracle.Step) (call, statement string) {
	op := step.Op
	fromFile := w.files[op.Ref(program.Module).Name]
	switch kind := op.Kind; {
	case kind == program.Free && step.Memory == oracle.PageableMemory:
		statement = "std::free({buffer});"
	case kind == program.Free && step.Memory == oracle.PinnedMemory:
		call = "hipHostFree({buffer})"
	case kind == program.StreamCreate && op.Number != 0:
		call = "hipStreamCreateWithPriority(&{stream}, {stream flags}, {number})"
	case kind == program.MallocAsync && op.Ref(program.Pool).Named():
		call = "hipMallocFromPoolAsync((void**)&{buffer}, {room}, {pool}, {stream})"
	case kind == program.Copy && step.Direction == hipc.PeerToPeer:
		call = "hipMemcpyPeer({buffer}, {to}, {source}, {from}, {bytes})"
	case step.Direction == hipc.PeerToPeer:
		call = "hipMemcpyPeerAsync({buffer}, {to}, {source}, {from}, {bytes}, {stream})"
	case kind == program.HostCheck && step.Unchecked:
		statement = "// What the range holds cannot be predicted."
	case kind == program.HostCheck && !step.InWords():
		statement = "host_check_bytes({buffer}, {bytes}, {data}, {phase}, __LINE__);"
	case kind == program.HostFill && !step.InWords():
		statement = "host_fill_bytes({buffer}, {bytes}, {data});"
	case kind == program.ModuleLoad && fromFile:
		call = "load_file(&{module}, {text})"
	case kind == program.ModuleUnload && fromFile:
		call = "unload_file({module})"
	case kind == program.Launch && fromFile:
		call = "launch_by_name({module}, {text}, {shape}, {stream}, { {given words} })"
	}
	return call, statement
}

// form returns the statement for one execution, with its values still to be filled in.
func (w *writer) form(step *oracle.Step) string {
	op := step.Op
	call, statement := w.special(step)
	if call == "" && statement == "" {
		call = calls[op.Kind]
		statement = plain[op.Kind]
	}
	if call == "" {
		return cmp.Or(statement, "#error hipstress cannot export "+op.Kind.String())
	}
	if call == launchForm || call == nodeForm {
		name, arguments := w.kernelOf(step)
		call = strings.Replace(call, "{kernel}", name+"<{module number}>", 1)
		call = strings.Replace(call, "{arguments}", arguments, 1)
	}
	if op.Kind.Copies() && step.Direction != hipc.PeerToPeer {
		direction := [...]string{"HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice"}[step.Direction]
		call = strings.Replace(call, "{direction}", "hipMemcpy"+direction, 1)
	}
	if op.Expect == program.Success {
		call = "must_fit(" + call + ", __LINE__)"
	}
	switch within := op.Detail().Within; {
	case op.MustFail():
		return fmt.Sprintf("REFUSED(%d, %s);", op.Expect, call)
	case within > 0:
		return fmt.Sprintf("WITHIN(%d, %s);", within, call)
	case w.Program.MaxLatency > 0 && step.Prompt():
		return "WITHIN(kMaxLatencyNs, " + call + ");"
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
		if len(forms) > 1 && !strings.HasPrefix(forms[i], "//") {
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

// fill replaces each word in braces. A brace with a space after it is C++'s own.
func (w *writer) fill(s *site, form string) (text string) {
	for {
		before, rest, found := strings.Cut(form, "{")
		text += before
		if !found {
			return text
		}
		if strings.HasPrefix(rest, " ") {
			text += "{"
			form = rest
			continue
		}
		word, after, _ := strings.Cut(rest, "}")
		text += w.value(s, word)
		form = after
	}
}
