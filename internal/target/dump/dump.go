// Package dump reads what is left of a microcontroller's state: cores, the dumps of Zephyr and ESP-IDF, and logs.
package dump

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// Dump is what one input says. Its blocks may share that input's memory.
type Dump struct {
	Format  string // as people know it
	Threads []Thread
	// Special has the registers that were worked out from words or codes, by the names of arch.Board.
	Special map[string]uint64
	Memory  []Block
	// Reason is what the firmware itself said went wrong, or "".
	Reason string
	// Running is the control block of the task that it said was current, or 0, and RunningName is that task's name, or "".
	Running     uint64
	RunningName string
	// Hash is the start of the SHA-256 of the ELF file, in hex, or "".
	Hash string
	// Warnings tell of what is missing or damaged.
	Warnings []string
}

// Thread is one set of registers.
type Thread struct {
	Task      uint64            // the address of its control block, or 0
	Registers map[string]uint64 // by the names of arch.Board
	// IsStacked says that they are those of the code that an exception interrupted, and not its handler's.
	IsStacked bool
}

// Block is a run of memory.
type Block struct {
	Address uint64
	Data    []byte
	// Lost is how many more bytes there would be, had the input not been cut short.
	Lost uint64
}

// errOtherProcessor is a dump that is sound, but not of this firmware.
var errOtherProcessor = errors.New("another kind of processor")

// FormatOf names the format of a binary dump, or returns "" for any other data, such as the core of a process.
func FormatOf(data []byte) string {
	switch {
	case isCore(data):
		return coreFormat
	case isZephyr(data), isZephyr(withoutFlashHeader(data)):
		return zephyrFormat
	case isESP(data):
		return espFormat
	}
	return ""
}

// withoutFlashHeader returns the dump in a partition that Zephyr wrote. Its header starts with "CD", a version and the size.
func withoutFlashHeader(data []byte) []byte {
	const header = 16
	if len(data) < header || string(data[:2]) != "CD" {
		return data
	}
	size := uint64(binary.LittleEndian.Uint32(data[4:]))
	for at := header; at <= min(len(data), 16*header); at *= 2 { // it is padded to the flash's unit of writing
		if isZephyr(data[at:]) {
			return data[at:][:min(size, uint64(len(data)-at))]
		}
	}
	return data
}

// Parse reads a binary dump from firmware for a processor that has an arch.Board.
func Parse(data []byte, p *arch.Processor) (*Dump, error) {
	switch format := FormatOf(data); {
	case format == zephyrFormat:
		return parseZephyr(withoutFlashHeader(data), p)
	case format == espFormat:
		return parseESP(data, p)
	case elffile.IsELF(data):
		return parseCore(data, p)
	}
	return nil, errors.New("not an ELF core, nor a dump from Zephyr or ESP-IDF (text goes after --log, and raw memory after --memory)")
}

func (d *Dump) warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}
