package program

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"hipstress/hipc"
	"hipstress/stress/internal/quantity"
)

// These parameters keep their values in an operation's [Detail].
var (
	pWithin = &param{key: "within", hint: "TIME", parse: parseWithin, format: formatWithin}
	pBytes  = &param{key: "bytes", hint: "SIZE", parse: parseBytes, format: formatBytes}
	// pRoom is the size of an allocation on a device.
	pRoom = &param{hint: "SIZE", parse: parseRoom, format: formatRoom}

	pRows      = &param{hint: "COUNT", parse: parseRows, format: formatRows}
	pToPitch   = detailSize("to-pitch", MaxPitch, func(d *Detail) *uint64 { return &d.Rows.ToPitch })
	pFromPitch = detailSize("from-pitch", MaxPitch, func(d *Detail) *uint64 { return &d.Rows.FromPitch })

	pGrid   = extentParam("grid", Extent{math.MaxInt32, math.MaxUint16, math.MaxUint16}, gridOf)
	pBlock  = extentParam("block", Extent{MaxBlockThreads, MaxBlockThreads, 64}, blockOf)
	pShared = detailSize("shared", MaxSharedBytes, func(d *Detail) *uint64 { return &d.Shape.SharedBytes })

	pKernel = textParam("KERNEL")
	pFile   = textParam("PATH").keyed("file")
	pArgs   = &param{key: "args", hint: "A,B,...", parse: parseArgs, format: formatArgs}
)

// MaxValue bounds the value of a flag.
const MaxValue = 1 << 30

// Limits on a copy of rows.
const (
	MaxRows  = 1 << 16
	MaxPitch = 1 << 30
)

func parseWithin(op *Op, text string) (err error) {
	op.Edit().Within, err = quantity.Time(text, time.Nanosecond, MaxDelay)
	return err
}

func formatWithin(op *Op) (string, bool) {
	within := op.Detail().Within
	return quantity.FormatTime(within), within != 0
}

func parseBytes(op *Op, text string) (err error) {
	op.Bytes, err = quantity.Size(text, 0, maxSize)
	if op.Bytes == 0 {
		op.Edit().Empty = true
	}
	return err
}

func formatBytes(op *Op) (string, bool) {
	return quantity.FormatSize(op.Bytes), op.Bytes != 0 || op.Detail().Empty
}

var percentOfDevice = quantity.Unit{Signs: "%", Example: "90%"}

func parseRoom(op *Op, text string) (err error) {
	spared, ofFree := strings.CutPrefix(text, "free-")
	switch {
	case ofFree:
		op.Edit().Share.OfFree = true
		op.Bytes, err = quantity.Size(spared, 0, maxSize)
	case strings.HasSuffix(text, "%"):
		op.Edit().Share.Percent, err = quantity.Number(text, percentOfDevice, 0.001, 1000)
	default:
		op.Bytes, err = quantity.Size(text, 0, maxSize)
	}
	return err
}

func formatRoom(op *Op) (string, bool) {
	share := op.Detail().Share
	switch {
	case share.OfFree:
		return "free-" + quantity.FormatSize(op.Bytes), true
	case share.Percent != 0:
		return strconv.FormatFloat(share.Percent, 'f', -1, 64) + "%", true
	default:
		return quantity.FormatSize(op.Bytes), true
	}
}

func parseRows(op *Op, text string) (err error) {
	op.Edit().Rows.Count, err = quantity.Whole[uint64](text, 1, MaxRows)
	return err
}

func formatRows(op *Op) (string, bool) { return strconv.FormatUint(op.Detail().Rows.Count, 10), true }

func detailSize(key string, most uint64, field func(*Detail) *uint64) *param {
	return &param{
		key:  key,
		hint: "SIZE",
		parse: func(op *Op, text string) (err error) {
			*field(op.Edit()), err = quantity.Size(text, 0, most)
			return err
		},
		format: func(op *Op) (string, bool) {
			size := *field(op.Detail())
			return quantity.FormatSize(size), size != 0
		},
	}
}

func gridOf(d *Detail) *Extent  { return &d.Shape.Grid }
func blockOf(d *Detail) *Extent { return &d.Shape.Block }

func extentParam(key string, most Extent, field func(*Detail) *Extent) *param {
	return &param{
		key:  key,
		hint: "XxYxZ",
		parse: func(op *Op, text string) (err error) {
			extent := Extent{1, 1, 1}
			for axis, part := range strings.SplitN(text, "x", len(extent)) {
				if extent[axis], err = quantity.Whole(part, 1, most[axis]); err != nil {
					return err
				}
			}
			*field(op.Edit()) = extent
			return nil
		},
		format: func(op *Op) (string, bool) {
			e := field(op.Detail())
			if e[0] == 0 {
				return "", false
			}
			text := fmt.Sprintf("%dx%dx%d", e[0], e[1], e[2])
			return strings.TrimSuffix(strings.TrimSuffix(text, "x1"), "x1"), true
		},
	}
}

func textParam(hint string) *param {
	return &param{
		hint:      hint,
		keepsCase: true,
		parse: func(op *Op, text string) error {
			if text == "" || strings.ContainsFunc(text, unicode.IsControl) {
				return fmt.Errorf("%q is no %s", text, hint)
			}
			op.Edit().Text = text
			return nil
		},
		format: func(op *Op) (string, bool) { return op.Detail().Text, op.Detail().Text != "" },
	}
}

func parseArgs(op *Op, text string) error {
	var args []Arg
	for word := range strings.SplitSeq(text, ",") {
		if word == "" || !unicode.IsLetter(rune(word[0])) {
			number, err := parseArgNumber(word)
			if err != nil {
				return err
			}
			args = append(args, Arg{Number: number})
			continue
		}
		ref, err := parseRef(word, Argument, true)
		if err != nil {
			return err
		}
		op.AddArgument(ref)
		args = append(args, Arg{IsBuffer: true})
	}
	if len(args) > hipc.MaxArgs {
		return errors.New("a kernel takes at most 12 arguments")
	}
	op.Edit().Args = args
	return nil
}

// parseArgNumber returns the bits of an integer, of a float such as 1.5f, or of a double such as 1.5d.
func parseArgNumber(word string) (uint64, error) {
	if !strings.HasPrefix(word, "0x") && strings.ContainsAny(word, "fd") {
		number, err := strconv.ParseFloat(word[:len(word)-1], 64)
		switch {
		case err != nil:
			return 0, fmt.Errorf("%q is no number: write a float as 1.5f, and a double as 1.5d", word)
		case strings.HasSuffix(word, "f"):
			return uint64(math.Float32bits(float32(number))), nil
		default:
			return math.Float64bits(number), nil
		}
	}
	if strings.HasPrefix(word, "-") {
		number, err := quantity.Whole[int64](word, math.MinInt64, 0)
		return uint64(number), err
	}
	return quantity.Whole[uint64](word, 0, math.MaxUint64)
}

func formatArgs(op *Op) (string, bool) {
	var words []string
	for arg, buffer := range op.Arguments() {
		if arg.IsBuffer {
			words = append(words, buffer.String())
		} else {
			words = append(words, strconv.FormatUint(arg.Number, 10))
		}
	}
	return strings.Join(words, ","), words != nil
}
