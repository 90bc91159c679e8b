package gemm

import (
	"math"
	"math/big"

	"hipstress/hipc"
)

// This file is a matrix library for the emulator. It shares no code with the workload: it reads the matrices from
// memory, goes by the types in the call, and lets math/big do the rounding.

// floatTypes has the bits of each type's exponent and fraction, and its bias.
//
//exhaustive:ignore // The other types are integers.
var floatTypes = map[hipc.Number][3]int{
	hipc.Float16: {5, 10, 15}, hipc.BFloat16: {8, 7, 127}, hipc.Float32: {8, 23, 127}, hipc.Float64: {11, 52, 1023},
	hipc.E4M3: {4, 3, 7}, hipc.E5M2: {5, 2, 15}, hipc.E4M3FNUZ: {4, 3, 8}, hipc.E5M2FNUZ: {5, 2, 16},
	hipc.E2M3: {2, 3, 1}, hipc.E2M1: {2, 1, 1},
}

func readElement(matrix hipc.Ptr, n hipc.Number, index uint64) float64 {
	layout, isFloat := floatTypes[n]
	if !isFloat {
		return float64(hipc.View[int8](matrix+index, 1)[0])
	}
	at := index * uint64(1+layout[0]+layout[1])
	take := func(bits int) (value uint64) {
		for bit := range bits {
			value |= uint64(hipc.View[byte](matrix+at/8, 1)[0]>>(at%8)&1) << bit
			at++
		}
		return value
	}
	fraction := math.Ldexp(float64(take(layout[1])), -layout[1])
	field := int(take(layout[0]))
	sign := 1 - 2*float64(take(1))
	if field == 0 {
		return sign * math.Ldexp(fraction, 1-layout[2])
	}
	return sign * math.Ldexp(1+fraction, field-layout[2])
}

func writeElement(matrix hipc.Ptr, n hipc.Number, index uint64, value float64) {
	rounded := func(bits uint) uint32 {
		nearest, _ := big.NewFloat(value).SetPrec(bits).Float32()
		return math.Float32bits(nearest)
	}
	//exhaustive:ignore // No other type is a result's.
	switch n {
	case hipc.Float64:
		hipc.View[float64](matrix+8*index, 1)[0] = value
	case hipc.Float32:
		hipc.View[float32](matrix+4*index, 1)[0] = float32(value)
	case hipc.Int32:
		hipc.View[int32](matrix+4*index, 1)[0] = int32(value)
	case hipc.BFloat16:
		hipc.View[uint16](matrix+2*index, 1)[0] = uint16(rounded(8) >> 16)
	case hipc.Float16:
		single := rounded(11)
		half := uint16(single>>31<<15 | (single&0x7fffffff-(127-15)<<23)>>13)
		if value == 0 {
			half = 0
		}
		hipc.View[uint16](matrix+2*index, 1)[0] = half
	}
}

func readOperand(g *hipc.Gemm, matrix hipc.Ptr, n hipc.Number) []float64 {
	values := make([]float64, g.Size*g.Size)
	for i := range g.Size * g.Size {
		values[i] = readElement(matrix, n, i)
		switch g.Scaling {
		case hipc.Unscaled:
		case hipc.E4M3Per16:
			values[i] *= readElement(g.Scales, hipc.E4M3, i/16)
		case hipc.E8M0Per32:
			values[i] = math.Ldexp(values[i], int(hipc.View[byte](g.Scales+i/32, 1)[0])-127)
		}
	}
	return values
}

// library carries out the calls for a matrix library, and passes the others on.
func library(next hipc.Doer, c *hipc.Call) error {
	if c.Gemm == nil {
		return next.Do(c)
	}
	g := c.Gemm
	g.Library = "the test's library"
	if c.Op != hipc.OpGemm {
		return nil
	}
	if err := next.Do(&hipc.Call{Op: hipc.OpStreamSync, Stream: c.Stream}); err != nil {
		return err
	}
	a := readOperand(g, g.A, g.TypeA)
	b := readOperand(g, g.B, g.TypeB)
	for index := range g.Size * g.Size {
		column := b[index/g.Size*g.Size:]
		sum := 0.0
		for k, value := range a[index%g.Size*g.Size:][:g.Size] {
			sum += value * column[k]
		}
		writeElement(g.D, g.TypeD, index, sum)
	}
	return nil
}
