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
	WrongThread         Cause = "wrong-thread"
	WrongDevice         Cause = "wrong-device"
	NoCorrelation       Cause = "no-correlation"
	WrongCorrelation    Cause = "wrong-correlation"
	RepeatedCorrelation Cause = "repeated-correlation"
	FallingCorrelation  Cause = "falling-correlation"
	OvertakesInStream   Cause = "overtakes-in-stream"
	OvertakesEvent      Cause = "overtakes-event"
	MalformedTimes      Cause = "malformed-times"
	StartsTooEarly      Cause = "starts-too-early"
	EndsTooLate         Cause = "ends-too-late"
	RangeLeavesOutCalls Cause = "range-leaves-out-calls"
	WrongClockRate      Cause = "wrong-clock-rate"
	ImpossibleDuration  Cause = "impossible-duration"
	WrongDuration       Cause = "wrong-duration"
	WrongCounter        Cause = "wrong-counter"
)

// causes gives the check that each cause's findings go under, unless they are about a marker.
var causes = map[Cause]struct{ check checkID }{
	EmptyTrace:          {checkSameRun},
	AnotherRun:          {checkSameRun},
	UntracedProcess:     {checkSameRun},
	NoRecord:            {checkMissing},
	RepeatedRecord:      {checkDoubled},
	UnknownRecord:       {checkInvented},
	WrongName:           {checkName},
	WrongGeometry:       {checkGeometry},
	WrongSize:           {checkSize},
	WrongStream:         {checkStream},
	WrongThread:         {checkThread},
	WrongDevice:         {checkDevice},
	NoCorrelation:       {checkCorrelation},
	WrongCorrelation:    {checkCorrelation},
	RepeatedCorrelation: {checkCorrelation},
	FallingCorrelation:  {checkCorrelation},
	OvertakesInStream:   {checkStreamOrder},
	OvertakesEvent:      {checkEventOrder},
	MalformedTimes:      {checkTimestamps},
	StartsTooEarly:      {checkTimestamps},
	EndsTooLate:         {checkTimestamps},
	RangeLeavesOutCalls: {checkMarkers},
	WrongClockRate:      {checkTimestamps},
	ImpossibleDuration:  {checkDurations},
	WrongDuration:       {checkDurations},
	WrongCounter:        {checkCounters},
}
