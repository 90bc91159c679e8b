package check

// Cause is a kind of difference. Its value is stable, so that programs can tell findings apart without their text.
type Cause string

// The causes.
const (
	EmptyTrace          Cause = "empty-trace"
	AnotherRun          Cause = "another-run"
	UntracedProcess     Cause = "untraced-process"
	NoRecord            Cause = "no-record"
	RepeatedRecord      Cause = "repeated-record"
	UnknownRecord       Cause = "unknown-record"
	WrongName           Cause = "wrong-name"
	WrongGeometry       Cause = "wrong-geometry"
	WrongSize           Cause = "wrong-size"
	WrongStream         Cause = "wrong-stream"
	ClusterOnNullStream Cause = "cluster-on-null-stream"
	WrongThread         Cause = "wrong-thread"
	WrongDevice         Cause = "wrong-device"
	NoCorrelation       Cause = "no-correlation"
	WrongCorrelation    Cause = "wrong-correlation"
	RepeatedCorrelation Cause = "repeated-correlation"
	FallingCorrelation  Cause = "falling-correlation"
	OvertakesInStream   Cause = "overtakes-in-stream"
	OvertakesInGraph    Cause = "overtakes-in-graph"
	OvertakesEvent      Cause = "overtakes-event"
	MalformedTimes      Cause = "malformed-times"
	StartsTooEarly      Cause = "starts-too-early"
	EndsTooLate         Cause = "ends-too-late"
	RangeLeavesOutCalls Cause = "range-leaves-out-calls"
	WrongClockRate      Cause = "wrong-clock-rate"
	ImpossibleDuration  Cause = "impossible-duration"
	WrongDuration       Cause = "wrong-duration"
	SteadyDurationError Cause = "steady-duration-error"
	WrongCounter        Cause = "wrong-counter"
	WrongSharedBytes    Cause = "wrong-shared-bytes"
	WrongScratchBytes   Cause = "wrong-scratch-bytes"
	WrongDispatchID     Cause = "wrong-dispatch-id"
	RecordedWhilePaused Cause = "recorded-while-paused"
)

// causeInfo is what all findings of a cause share.
type causeInfo struct {
	// check is the check that the findings go under, unless they are about a marker.
	check checkID
	// title heads their group. KINDS in it stands for the kind of record, in the plural.
	title  string
	advice string
}

var causes = map[Cause]causeInfo{
	EmptyTrace:      {checkSameRun, "an empty trace", ""},
	AnotherRun:      {checkSameRun, "a trace of another run", ""},
	UntracedProcess: {checkSameRun, "processes without a trace", ""},
	NoRecord: {checkMissing, "KINDS with no record",
		"What a filter, a delay or a limit on the tracer's buffers leaves out counts as missing."},
	RepeatedRecord: {checkDoubled, "KINDS recorded twice", ""},
	UnknownRecord:  {checkInvented, "KINDS that the run did not make", ""},
	WrongName:      {checkName, "KINDS with a wrong name", ""},
	WrongGeometry:  {checkGeometry, "KINDS with a wrong grid or block", ""},
	WrongSize:      {checkSize, "KINDS with a wrong size", ""},
	WrongStream: {checkStream, "KINDS on a wrong stream",
		"If a few numbers stand for many streams, the tracer may be giving the hardware queue as the stream."},
	ClusterOnNullStream: {checkStream, "cluster launches recorded on stream 0",
		"rocprofiler-sdk learns a launch's stream only from a plain argument, and hipDrvLaunchKernelEx has it in a " +
			"struct. The kernels ran on the right stream; the trace is wrong."},
	WrongThread:         {checkThread, "KINDS on a wrong thread", ""},
	WrongDevice:         {checkDevice, "KINDS on a wrong device", ""},
	NoCorrelation:       {checkCorrelation, "KINDS without a correlation id", ""},
	WrongCorrelation:    {checkCorrelation, "KINDS without the correlation id of their call", ""},
	RepeatedCorrelation: {checkCorrelation, "KINDS with the correlation id of another call", ""},
	FallingCorrelation:  {checkCorrelation, "KINDS whose correlation ids fall within a thread", ""},
	OvertakesInStream:   {checkStreamOrder, "KINDS that start before earlier work of their stream has ended", ""},
	OvertakesInGraph: {checkStreamOrder, "KINDS that start before the nodes that they depend on have ended",
		"CUPTI now and then ends a node's record a few microseconds late. --order-tolerance 10us looks past that."},
	OvertakesEvent:      {checkEventOrder, "KINDS that start before the event that they wait for", ""},
	MalformedTimes:      {checkTimestamps, "KINDS whose timestamps are missing or reversed", ""},
	StartsTooEarly:      {checkTimestamps, "KINDS that start before their call", ""},
	EndsTooLate:         {checkTimestamps, "KINDS that end after the host saw them end", ""},
	RangeLeavesOutCalls: {checkMarkers, "ranges that do not enclose their calls", ""},
	WrongClockRate:      {checkTimestamps, "a clock that runs fast or slow", ""},
	ImpossibleDuration:  {checkDurations, "KINDS that take no time", ""},
	WrongDuration:       {checkDurations, "KINDS of known duration with another one", ""},
	SteadyDurationError: {checkDurations, "a steady error in the durations of timed kernels",
		"A kernel's start and end take time that a tracer rightly counts. --duration-tolerance says how much."},
	WrongCounter:        {checkCounters, "counters with a wrong value", ""},
	WrongSharedBytes:    {checkResources, "KINDS with a wrong size of shared memory", ""},
	WrongScratchBytes:   {checkResources, "KINDS with a wrong size of scratch memory", ""},
	WrongDispatchID:     {checkDispatch, "KINDS with a wrong dispatch id", ""},
	RecordedWhilePaused: {checkPause, "KINDS recorded while the tracer was paused", ""},
}
