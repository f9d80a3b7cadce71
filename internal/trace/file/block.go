package file

import (
	"encoding/binary"
	"hash/crc32"
)

// A file is its magic, its version in four bytes, and blocks.
const (
	magic    = "\x89INNARDS-TRACE\r\n"
	version  = 2 // a reader of version 1 would take the figures of a filtered trace for whole ones
	fileHead = len(magic) + 4
)

// A block is its marker, the checksum of all that follows, the length of the
// payload, its kind and the payload. The marker lets a reader find the next
// block after a damaged one.
const (
	blockMarker = "\xb1\x0c\x1a\xe7"
	checksumAt  = len(blockMarker)
	lengthAt    = checksumAt + 4
	kindAt      = lengthAt + 4
	blockHead   = kindAt + 1
)

// The kinds of block.
const (
	recordsBlock = 1
	eventsBlock  = 2
	endBlock     = 3
)

// beginBlock starts a block in buffer, ready for its payload to be appended.
func beginBlock(buffer []byte, kind byte) []byte {
	buffer = append(buffer[:0], blockMarker...)
	return append(buffer, 0, 0, 0, 0, 0, 0, 0, 0, kind)
}

// sealBlock fills in the length and the checksum.
func sealBlock(block []byte) []byte {
	binary.LittleEndian.PutUint32(block[lengthAt:], uint32(len(block)-blockHead))
	binary.LittleEndian.PutUint32(block[checksumAt:], crc32.ChecksumIEEE(block[lengthAt:]))
	return block
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

func appendStrings(b []byte, strings ...string) []byte {
	for _, s := range strings {
		b = append(binary.AppendUvarint(b, uint64(len(s))), s...)
	}
	return b
}
