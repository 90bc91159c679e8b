package collective

import (
	"encoding/binary"
	"slices"

	"hipstress/hipc"
)

// This file stands in for the vendor's library on the emulator. Each rank sends its input to the team's hub, which
// works out every output in the plainest way.

// operand is one rank's part in a built-in operation.
type operand struct {
	Operation hipc.Collective
	Data      []byte
}

// runBuiltIn carries out an operation, and returns when the output is on its way to the device.
func (l *lane) runBuiltIn(operation hipc.Collective, sendBytes uint64) {
	l.Download(l.staging, operation.Send, sendBytes)
	if !l.Sync() {
		return
	}
	result := l.agree(message{Operand: &operand{operation, hipc.View[byte](l.staging, sendBytes)}})
	if l.Err() != nil {
		return
	}
	size := uint64(len(result.Operand.Data))
	copy(hipc.View[byte](l.staging, size), result.Operand.Data)
	// The upload is cut in two, so that a fault of both directions does not strike the same bytes and undo itself.
	l.Upload(operation.Receive, l.staging, 1)
	l.Upload(operation.Receive+1, l.staging+1, size-1)
	l.Sync()
}

// collectiveOf returns each rank's output.
func collectiveOf(operation hipc.Collective, inputs [][]byte) [][]byte {
	part := func(buffer []byte, rank int) []byte {
		return buffer[uint64(rank)*operation.PartBytes:][:operation.PartBytes]
	}
	var whole []byte
	switch operation.Pattern {
	case hipc.AllReduce, hipc.ReduceScatter:
		whole = sumOf(operation.Type, inputs)
	case hipc.AllGather:
		whole = slices.Concat(inputs...)
	case hipc.Broadcast:
		whole = inputs[operation.Root]
	case hipc.AllToAll:
	}
	outputs := make([][]byte, len(inputs))
	for rank := range outputs {
		switch operation.Pattern {
		case hipc.AllReduce, hipc.AllGather, hipc.Broadcast:
			outputs[rank] = whole
		case hipc.ReduceScatter:
			outputs[rank] = part(whole, rank)
		case hipc.AllToAll:
			for _, input := range inputs {
				outputs[rank] = append(outputs[rank], part(input, rank)...)
			}
		}
	}
	return outputs
}

// sumOf rounds after each addition, as a library may.
func sumOf(element hipc.ElementType, inputs [][]byte) []byte {
	width := int(element.Bytes())
	format, isFloat := floatFormats[element]
	total := make([]byte, len(inputs[0]))
	var bytes [4]byte
	for at := 0; at < len(total); at += width {
		var bits uint32
		for _, input := range inputs {
			clear(bytes[:])
			copy(bytes[:width], input[at:])
			next := binary.LittleEndian.Uint32(bytes[:])
			if isFloat {
				bits = format.encode(format.decode(bits) + format.decode(next))
			} else {
				bits += next
			}
		}
		binary.LittleEndian.PutUint32(bytes[:], bits)
		copy(total[at:], bytes[:width])
	}
	return total
}
