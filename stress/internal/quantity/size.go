package quantity

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

const wantSize = "a size, such as 4096, 1.5MiB or 40GB"

// Size reads a number of bytes from low to high. KiB, Ki and K are 1024 bytes, as in Slurm and ulimit, and KB is 1000.
// The units go on likewise up to EiB. A number without a unit counts bytes. A fraction of a byte is dropped.
func Size(text string, low, high uint64) (uint64, error) {
	n, ok := scan(text)
	factor, known := sizeFactor(n.unit)
	if !ok || !known {
		return 0, expected(wantSize, text)
	}
	exact := n.times(factor)
	if n.unit == "" && (n.mayBeThousands() || !exact.IsInt()) {
		return 0, expected(wantSize, text)
	}
	bytes := new(big.Int).Div(exact.Num(), exact.Denom())
	if !bytes.IsUint64() || bytes.Uint64() < low || bytes.Uint64() > high {
		return 0, outOfRange(text, FormatSize(low), FormatSize(high))
	}
	return bytes.Uint64(), nil
}

// sizeFactor returns the number of bytes in a unit.
func sizeFactor(unit string) (factor uint64, known bool) {
	if unit == "" || unit == "b" {
		return 1, true
	}
	power := strings.IndexByte("kmgtpe", unit[0]) + 1
	switch {
	case power == 0:
		return 0, false
	case unit[1:] == "b":
		return uint64(math.Pow10(3 * power)), true
	case unit[1:] == "" || unit[1:] == "i" || unit[1:] == "ib":
		return 1 << (10 * power), true
	}
	return 0, false
}

// FormatSize writes a size exactly, in the largest unit that divides it: "1536KiB".
func FormatSize(bytes uint64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for bytes != 0 && bytes%1024 == 0 && len(units) > 1 {
		bytes /= 1024
		units = units[1:]
	}
	return strconv.FormatUint(bytes, 10) + units[0]
}

// Portion is a part of some memory. One of its fields is set.
type Portion struct {
	Percent float64
	Bytes   uint64
}

// ShareOrSize reads a share above 0% and up to 100%, or a [Size] of at least leastBytes. A number without a unit is
// refused, as 90 could be either.
func ShareOrSize(text string, leastBytes uint64) (Portion, error) {
	n, ok := scan(text)
	_, isSize := sizeFactor(n.unit)
	switch {
	case !ok || (!isSize && n.unit != "%"):
		return Portion{}, expected("a share such as 90%, or a size such as 40GiB", text)
	case n.unit == "":
		return Portion{}, fmt.Errorf("%s has no unit; write a share such as 90%%, or a size such as 40GiB", clip(text))
	case isSize:
		const mostBytes = 15 << 60
		bytes, err := Size(text, leastBytes, mostBytes)
		return Portion{Bytes: bytes}, err
	case n.value <= 0 || n.value > 100:
		return Portion{}, outOfRange(text, "more than 0% and up", "100%")
	}
	return Portion{Percent: n.value}, nil
}
