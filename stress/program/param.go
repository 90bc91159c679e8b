package program

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hipstress/hipc"
	"hipstress/stress/internal/quantity"
)

// A param is an argument or an option of an operation.
type param struct {
	// key is an option's name, and hint stands for the value in a usage line. A switch has no hint.
	key, hint string
	// role is the part that the object plays, if the parameter names one.
	role Role
	// made is set if the operation creates that object, and ended if it releases it.
	made, ended bool
	keepsCase   bool
	// parse stores the parameter's text in an operation.
	parse func(op *Op, text string) error
	// format is the inverse of parse. It also reports whether the value differs from an option's default.
	format func(op *Op) (text string, set bool)
}

// maxSize is far more than any device has, so that a program can ask in order to be refused.
const maxSize = 1 << 60

var (
	pStream    = nameParam("STREAM", Stream)
	pEvent     = nameParam("EVENT", Event)
	pSince     = nameParam("EARLIER", Since)
	pBuffer    = nameParam("BUFFER", Buffer)
	pPool      = nameParam("POOL", Pool)
	pModule    = nameParam("MODULE", Module)
	pGraph     = nameParam("GRAPH", Graph)
	pExec      = nameParam("EXEC", Exec)
	pFlag      = nameParam("FLAG", Flag)
	pBarrier   = nameParam("NAME", BarrierName)
	pSignal    = nameParam("NAME", SignalName)
	pNode      = nameParam("NODE", Node)
	pEarlier   = nameParam("EARLIER", After)
	pChild     = nameParam("CHILD", Child)
	pAddresses = nameParam("ADDRESSES", Addresses)
	pPhysical  = nameParam("PHYSICAL", Physical)
	pHandle    = nameParam("HANDLE", Handle)
	pAfter     = nameParam("NODE", After).keyed("after")
	pFromPool  = pPool.keyed("pool")
	pInModule  = pModule.keyed("module")

	pRange = rangeParam("BUFFER", Buffer)
	pDst   = rangeParam("TO", Buffer)
	pSrc   = rangeParam("FROM", Source)
	pPlace = rangeParam("ADDRESSES", Addresses)
	pTo    = pRange.keyed("to")
	pFrom  = rangeParam("BUFFER", Source).keyed("from")

	pSize  = sizeParam("SIZE", 0)
	pWidth = sizeParam("WIDTH", 1)

	pDevice   = numberParam("DEVICE", 0, MaxDevices-1)
	pPriority = numberParam("N", -100, 100).keyed("priority")
	pByte     = numberParam("BYTE", 0, 255)
	pValue    = numberParam("N", 1, MaxValue).keyed("value")
	pBusy     = numberParam("PERCENT", 1, 99).keyed("busy")
	pCount    = numberParam("COUNT", 1, MaxSteps)

	pTime     = timeParam()
	pDelay    = pTime.keyed("delay")
	pDeadline = pTime.keyed("deadline")

	pNonBlocking  = switchParam("nonblocking", hipc.StreamNonBlocking)
	pBlockingSync = switchParam("blocking-sync", hipc.EventBlockingSync)
	pNoTiming     = switchParam("no-timing", hipc.EventDisableTiming)
	pInterprocess = switchParam("interprocess", hipc.EventInterprocess)
	pShareable    = switchParam("shareable", hipc.MemShareable)
	pForHost      = switchParam("host", hipc.AccessHost)
	pExclusive    = switchParam("exclusive", Exclusive)

	pMode = choiceParam("global", "thread-local", "relaxed")
	pSide = choiceParam("host", "device")

	pExpect = &param{key: "expect", hint: "OUTCOME", parse: parseExpect, format: formatExpect}
)

// keyed returns the parameter as an option.
func (p param) keyed(key string) *param {
	p.key = key
	return &p
}

// made marks the parameter that names what an operation creates.
func made(p *param) *param {
	p = new(*p)
	p.made = true
	return p
}

// ended marks the parameter that names what an operation releases.
func ended(p *param) *param {
	p = new(*p)
	p.ended = true
	return p
}

// option writes the parameter as an option with a value.
func (p *param) option(value string) string {
	if p.hint == "" {
		return p.key
	}
	return p.key + "=" + value
}

func nameParam(hint string, role Role) *param { return refParam(hint, role, false) }

// rangeParam is like nameParam, for a buffer's name that an offset may follow.
func rangeParam(hint string, role Role) *param { return refParam(hint, role, true) }

func refParam(hint string, role Role, ranged bool) *param {
	return &param{
		hint: hint,
		role: role,
		parse: func(op *Op, text string) error {
			ref, err := parseRef(text, role, ranged)
			op.Set(role, ref)
			return err
		},
		format: func(op *Op) (string, bool) { return op.Ref(role).String(), op.Has(role) },
	}
}

func sizeParam(hint string, least uint64) *param {
	return &param{
		hint: hint,
		parse: func(op *Op, text string) (err error) {
			op.Bytes, err = quantity.Size(text, least, maxSize)
			return err
		},
		format: func(op *Op) (string, bool) { return quantity.FormatSize(op.Bytes), op.Bytes != 0 },
	}
}

func numberParam(hint string, least, most int) *param {
	return &param{
		hint: hint,
		parse: func(op *Op, text string) (err error) {
			op.Number, err = quantity.Whole(text, least, most)
			return err
		},
		format: func(op *Op) (string, bool) { return strconv.Itoa(op.Number), op.Number != 0 },
	}
}

func timeParam() *param {
	return &param{
		hint: "TIME",
		parse: func(op *Op, text string) (err error) {
			op.Delay, err = quantity.Time(text, 0, MaxDelay)
			return err
		},
		format: func(op *Op) (string, bool) { return quantity.FormatTime(op.Delay), op.Delay != 0 },
	}
}

// switchParam is an option with no value, which sets a bit of [Op.Flags].
func switchParam(key string, bit uint32) *param {
	return &param{
		key: key,
		parse: func(op *Op, text string) error {
			if text != "" {
				return fmt.Errorf("%s takes no value", key)
			}
			op.Flags |= bit
			return nil
		},
		format: func(op *Op) (string, bool) { return "", op.Flags&bit != 0 },
	}
}

// choiceParam is one of some words. The position of the word is the value of [Op.Flags].
func choiceParam(choices ...string) *param {
	hint := strings.Join(choices, "|")
	return &param{
		hint: hint,
		parse: func(op *Op, text string) error {
			position := slices.Index(choices, text)
			if position < 0 {
				return fmt.Errorf("%q is not one of %s", text, hint)
			}
			op.Flags = uint32(position)
			return nil
		},
		format: func(op *Op) (string, bool) { return choices[op.Flags], true },
	}
}
