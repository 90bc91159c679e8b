package gpu

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"hipstress/hipc"
)

// This file wraps one target's code in the container that each vendor's compiler embeds in a program.

// The first words of the struct that points to the container.
const (
	hipWrapperMagic  = 0x48495046
	cudaWrapperMagic = 0x466243b1
)

// padded appends zeros up to a multiple of a size.
func padded(data []byte, multiple int) []byte {
	return append(data, make([]byte, (multiple-len(data)%multiple)%multiple)...)
}

// offloadBundle makes what clang-offload-bundler does: a list of entries, here an empty one for the host and the code
// object, which starts on a page of its own.
func offloadBundle(image *hipc.Image) []byte {
	const codeAt = 4096
	entries := []struct {
		id   string
		size int
	}{{"host-x86_64-unknown-linux-gnu-", 0}, {"hipv4-amdgcn-amd-amdhsa--" + image.Target, len(image.Code)}}
	bundle := binary.LittleEndian.AppendUint64([]byte("__CLANG_OFFLOAD_BUNDLE__"), uint64(len(entries)))
	for _, entry := range entries {
		for _, word := range []int{codeAt, entry.size, len(entry.id)} {
			bundle = binary.LittleEndian.AppendUint64(bundle, uint64(word))
		}
		bundle = append(bundle, entry.id...)
	}
	return append(padded(bundle, codeAt), image.Code...)
}

// fatBinaryHeader is the start of a fat binary that holds one PTX text. NVIDIA does not document the layout; a test
// compares it with what its fatbinary tool writes.
type fatBinaryHeader struct {
	Magic               uint32
	Version, HeaderSize uint16
	EntriesSize         uint64

	Kind, EntryVersion uint16
	EntryHeaderSize    uint32
	TextSize           uint64
	_                  uint32
	OptionsAt          uint32
	PTXMinor, PTXMajor uint16
	SM                 uint32
	_                  uint64
	Flags              uint64
	_                  [2]uint64
	OptionsTextAt      uint32
	_                  [3]uint32
}

func cudaFatBinary(image *hipc.Image) []byte {
	const (
		headerSize, entryHeaderSize = 16, 80
		kindPTX                     = 1
		for64BitLinux               = 0x11
		forOneArchitecture          = 0x100000
	)
	text := padded(bytes.Clone(image.Code), 8)
	header := fatBinaryHeader{
		Magic:           0xba55ed50,
		Version:         1,
		HeaderSize:      headerSize,
		EntriesSize:     entryHeaderSize + uint64(len(text)),
		Kind:            kindPTX,
		EntryVersion:    0x101,
		EntryHeaderSize: entryHeaderSize,
		TextSize:        uint64(len(text)),
		OptionsAt:       entryHeaderSize - 16,
		Flags:           for64BitLinux,
		OptionsTextAt:   entryHeaderSize - 8,
	}
	// Both are there in all of hipstress's PTX. The runtime refuses a binary in which they are zero.
	_, afterKeyword, _ := bytes.Cut(text, []byte(".version "))
	_, _ = fmt.Sscanf(string(afterKeyword), "%d.%d", &header.PTXMajor, &header.PTXMinor)
	_, _ = fmt.Sscanf(image.Target, "sm_%d", &header.SM)
	if strings.HasSuffix(image.Target, "a") {
		header.Flags |= forOneArchitecture
	}
	encoded, _ := binary.Append(nil, binary.LittleEndian, header) // It has only fields of fixed size.
	return append(encoded, text...)
}
