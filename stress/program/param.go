package program

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"hipstress/hipc"
)

// A param is an argument or an option. It indexes [params].
type param uint8

const (
	pStream param = iota
	pEvent
	pSince
	pBuffer
	pRange
	pDst
	pSrc
	pTo
	pFrom
	pPool
	pFromPool
	pModule
	pInModule
	pGraph
	pExec
	pFlag
	pMeeting
	pSize
	pBound
	pBytes
	pDevice
	pPriority
	pByte
	pCount
	pTime
	pDelay
	pNonBlocking
	pBlockingSync
	pNoTiming
	pMode
	pSide
	pExpect
)

// A form is the type of a parameter's value, which decides the field of [Op] that holds it.
type form uint8

const (
	formName form = iota
	formRange
	formSize
	formNumber
	formTime
	formSwitch
	formChoice
	formExpect
)

type paramSpec struct {
	form form
	// key is an option's name, and hint stands for the value in a usage line.
	key, hint string
	role      Role
	min, max  int64
	bit       uint32
}

// An allocation may ask for more than [MaxBytes], but only in order to be refused.
const maxSize = 1 << 60

var params = [...]paramSpec{
	pStream:       {form: formName, hint: "STREAM", role: Stream},
	pEvent:        {form: formName, hint: "EVENT", role: Event},
	pSince:        {form: formName, hint: "EARLIER", role: Since},
	pBuffer:       {form: formName, hint: "BUFFER", role: Buffer},
	pRange:        {form: formRange, hint: "BUFFER", role: Buffer},
	pDst:          {form: formRange, hint: "TO", role: Buffer},
	pSrc:          {form: formRange, hint: "FROM", role: Source},
	pTo:           {form: formRange, key: "to", hint: "BUFFER", role: Buffer},
	pFrom:         {form: formRange, key: "from", hint: "BUFFER", role: Source},
	pPool:         {form: formName, hint: "POOL", role: Pool},
	pFromPool:     {form: formName, key: "pool", hint: "POOL", role: Pool},
	pModule:       {form: formName, hint: "MODULE", role: Module},
	pInModule:     {form: formName, key: "module", hint: "MODULE", role: Module},
	pGraph:        {form: formName, hint: "GRAPH", role: Graph},
	pExec:         {form: formName, hint: "EXEC", role: Exec},
	pFlag:         {form: formName, hint: "FLAG", role: Flag},
	pMeeting:      {form: formName, hint: "NAME", role: Meeting},
	pSize:         {form: formSize, hint: "SIZE", min: WordBytes, max: maxSize},
	pBound:        {form: formSize, hint: "SIZE", max: maxSize},
	pBytes:        {form: formSize, key: "bytes", hint: "SIZE", min: WordBytes, max: MaxBytes},
	pDevice:       {form: formNumber, hint: "DEVICE", max: MaxDevices - 1},
	pPriority:     {form: formNumber, key: "priority", hint: "N", min: -100, max: 100},
	pByte:         {form: formNumber, hint: "BYTE", max: 255},
	pCount:        {form: formNumber, hint: "COUNT", min: 1, max: MaxSteps},
	pTime:         {form: formTime, hint: "TIME"},
	pDelay:        {form: formTime, key: "delay", hint: "TIME"},
	pNonBlocking:  {form: formSwitch, key: "nonblocking", bit: hipc.StreamNonBlocking},
	pBlockingSync: {form: formSwitch, key: "blocking-sync", bit: hipc.EventBlockingSync},
	pNoTiming:     {form: formSwitch, key: "no-timing", bit: hipc.EventDisableTiming},
	// The position of a choice is its value.
	pMode:   {form: formChoice, hint: "global|thread-local|relaxed"},
	pSide:   {form: formChoice, hint: "host|device"},
	pExpect: {form: formExpect, key: "expect", hint: "error|N", min: 1, max: 9999},
}

// option writes the parameter as an option with a value.
func (p *paramSpec) option(value string) string {
	if p.form == formSwitch {
		return p.key
	}
	return p.key + "=" + value
}

// set parses text into op.
func (p *paramSpec) set(op *Op, text string) (err error) {
	switch p.form {
	case formName, formRange:
		op.Refs[p.role], err = parseRef(text, p.role, p.form == formRange)
	case formSize:
		op.Bytes, err = parseSize(text, uint64(p.min), uint64(p.max))
	case formNumber:
		op.Number, err = parseNumber(text, p.min, p.max)
	case formTime:
		op.Delay, err = parseTime(text)
	case formSwitch:
		if text != "" {
			return fmt.Errorf("%s takes no value", p.key)
		}
		op.Flags |= p.bit
	case formChoice:
		i := slices.Index(strings.Split(p.hint, "|"), text)
		if i < 0 {
			return fmt.Errorf("%q is not one of %s", text, p.hint)
		}
		op.Flags = uint32(i)
	case formExpect:
		op.Expect = AnyError
		if text != "error" {
			op.Expect, err = parseNumber(text, p.min, p.max)
		}
	}
	return err
}

// get prints the parameter's value in op, and reports whether it differs from an option's default.
func (p *paramSpec) get(op *Op) (text string, set bool) {
	switch p.form {
	case formName, formRange:
		return op.Refs[p.role].String(), op.Refs[p.role].Name != ""
	case formSize:
		return FormatSize(op.Bytes), op.Bytes != 0
	case formNumber:
		return strconv.Itoa(op.Number), op.Number != 0
	case formTime:
		return formatTime(op.Delay), op.Delay != 0
	case formSwitch:
		return "", op.Flags&p.bit != 0
	case formChoice:
		return strings.Split(p.hint, "|")[op.Flags], true
	default:
		if op.Expect == AnyError {
			return "error", true
		}
		return strconv.Itoa(op.Expect), op.Expect != 0
	}
}

func parseNumber(text string, lo, hi int64) (int, error) {
	base := 10
	if strings.HasPrefix(text, "0x") {
		base = 0
	}
	n, err := strconv.ParseInt(text, base, 64)
	if err != nil || n < lo || n > hi {
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, lo, hi)
	}
	return int(n), nil
}

var sizeUnits = [...]string{"B", "KiB", "MiB", "GiB", "TiB"}

func parseSize(text string, lo, hi uint64) (uint64, error) {
	digits := strings.TrimRight(text, "bgikmt")
	unit := slices.IndexFunc(sizeUnits[:], func(u string) bool { return strings.EqualFold(u, text[len(digits):]) })
	if digits == text {
		unit = 0
	}
	n, err := strconv.ParseUint(digits, 10, 64)
	switch {
	case err != nil || unit < 0:
		return 0, fmt.Errorf("%q is not a size: write a whole number of B, KiB, MiB, GiB or TiB, such as 64MiB", text)
	case n > hi>>(10*unit) || n<<(10*unit) < lo:
		return 0, fmt.Errorf("the size %q is not from %s to %s", text, FormatSize(lo), FormatSize(hi))
	case unit == 0 && n%WordBytes != 0:
		return 0, fmt.Errorf("the size %q is not a multiple of %d bytes", text, WordBytes)
	}
	return n << (10 * unit), nil
}

// FormatSize writes a size exactly, in the largest unit that divides it.
func FormatSize(n uint64) string {
	unit := 0
	for ; n != 0 && n%1024 == 0 && unit < len(sizeUnits)-1; unit++ {
		n /= 1024
	}
	return strconv.FormatUint(n, 10) + sizeUnits[unit]
}

func parseTime(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > MaxDelay {
		return 0, fmt.Errorf("%q is not a time of at most %v, such as 200us or 50ms", text, MaxDelay)
	}
	return d, nil
}

func formatTime(d time.Duration) string { return strings.Replace(d.String(), "µ", "u", 1) }

// checkName keeps names to what is also an identifier in C++.
func checkName(name string) error {
	const letters, maxLength = "abcdefghijklmnopqrstuvwxyz", 32
	if name == "" || len(name) > maxLength || !strings.Contains(letters, name[:1]) ||
		strings.Trim(name, letters+"0123456789_") != "" {
		return fmt.Errorf(
			"%q is not a name: use a letter, then up to %d letters, digits or underscores",
			name,
			maxLength-1,
		)
	}
	return nil
}

// parseRef reads NAME, NAME[3], NAME[i] or NAME[i+1], and after it the +OFFSET of a range.
func parseRef(text string, role Role, ranged bool) (ref Ref, err error) {
	if text == NullStream || text == PerThreadStream {
		if role != Stream {
			return ref, fmt.Errorf("%s is a stream, and this place takes the name of a %s", text, role)
		}
		return Ref{Name: text}, nil
	}
	if plus := strings.LastIndexByte(text, '+'); ranged && plus > strings.LastIndexByte(text, ']') {
		if ref.Offset, err = parseSize(text[plus+1:], 0, MaxBytes); err != nil {
			return ref, err
		}
		text = text[:plus]
	}
	name, index, indexed := strings.Cut(text, "[")
	ref.Name = name
	if !indexed {
		return ref, checkName(name)
	}
	index, closed := strings.CutSuffix(index, "]")
	ref.Indexing = Fixed
	if index == "i" {
		index = "i+0"
	}
	if step, ok := strings.CutPrefix(index, "i+"); ok {
		ref.Indexing = ByCopy
		index = step
	}
	if ref.Index, err = parseNumber(index, 0, MaxThreads-1); err != nil || !closed {
		return ref, fmt.Errorf("%q has a bad index: write s[i], s[i+1] or s[3], below %d", text, MaxThreads)
	}
	if !ref.Named() {
		return ref, errors.New("the null and per-thread streams take no index")
	}
	return ref, checkName(name)
}
