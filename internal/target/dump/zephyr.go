package dump

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
)

// Zephyr's dump is a header and then blocks, packed and little-endian:
//
//	"ZE", u16 version, u16 processor, u8 log2 of a pointer's bits, u8 flags, u32 reason
//	'A', u16 version, u16 length, registers
//	'T', u16 version, u16 length, the kernel's own record of its threads
//	'M', u16 version, start, end, memory

const zephyrFormat = "Zephyr dump"

func isZephyr(data []byte) bool {
	return len(data) >= 4 && bytes.HasPrefix(data, []byte("ZE")) && data[3] == 0
}

func parseZephyr(data []byte, p *arch.Processor) (*Dump, error) {
	const newest = 2
	r := binio.Reader{Data: data, Order: binio.Little}
	r.Uint16()
	version, processor, pointerBits := r.Uint16(), r.Uint16(), 1<<r.Uint8()
	r.Uint8()
	reason := r.Uint32()
	switch {
	case r.Err != nil:
		return nil, errors.New("the Zephyr dump is truncated within its header")
	case !isZephyr(data):
		return nil, errors.New("the start of the Zephyr dump is missing")
	case version > newest:
		return nil, fmt.Errorf("version %d of Zephyr's dumps is not supported", version)
	case processor != p.Board().ZephyrTarget || pointerBits != 8*p.WordSize:
		return nil, fmt.Errorf("the Zephyr dump is from %w (%d) than the firmware's, %s", errOtherProcessor, processor, p.Name)
	}
	d := &Dump{Format: zephyrFormat, Special: map[string]uint64{}}
	d.setZephyrReason(reason, p)
	// A block is borne out by the header of the next. If that is none, bytes were lost, and there is no telling where.
	for sure := *d; r.Len() > 0 && r.Err == nil; {
		before, at := *d, len(data)-r.Len()
		if len(bytes.TrimLeft(data[at:], "\xff")) == 0 { // the rest of a partition
			break
		}
		if !d.readZephyrBlock(&r, p) {
			sure.warn("the Zephyr dump is damaged before byte %d, so some of its memory or registers are not used", at)
			return &sure, nil
		}
		sure = before
	}
	if r.Err != nil {
		d.warn("the Zephyr dump is truncated, at %d bytes, so memory or registers are missing", len(data))
	}
	return d, nil
}

// readZephyrBlock reports whether what is there can be the start of one.
func (d *Dump) readZephyrBlock(r *binio.Reader, p *arch.Processor) bool {
	const mostVersions = 16
	kind := r.Uint8()
	if version := r.Uint16(); r.Err == nil && version-1 >= mostVersions {
		kind = 0
	}
	switch kind {
	case 'A', 'T':
		if contents := r.Bytes(uint64(r.Uint16())); kind == 'A' && r.Err == nil {
			d.readZephyrRegisters(contents, p)
		}
	case 'M':
		start, end := r.Uint(p.WordSize), r.Uint(p.WordSize)
		if r.Err == nil && end < start {
			return false
		}
		if r.Err == nil {
			held := r.Data[len(r.Data)-r.Len():][:min(end-start, uint64(r.Len()))]
			d.Memory = append(d.Memory, Block{start, held, end - start - uint64(len(held))})
		}
		r.Bytes(end - start)
	default:
		return false
	}
	return true
}

func (d *Dump) readZephyrRegisters(block []byte, p *arch.Processor) {
	layouts, skipped := p.Board().ZephyrRegisters, p.Board().ZephyrPrefix
	block = block[min(skipped, len(block)):]
	i := slices.IndexFunc(layouts, func(names string) bool { return len(strings.Fields(names))*p.WordSize == len(block) })
	if i < 0 {
		d.warn("the Zephyr dump has %d bytes of registers, in a layout that is not known", len(block))
		return
	}
	registers := words(strings.Fields(layouts[i]), block, p)
	// What was not collected is zero.
	for _, group := range [][]string{{"sp"}, {"r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11"}} {
		if !slices.ContainsFunc(group, func(name string) bool { return registers[name] != 0 }) {
			for _, name := range group {
				delete(registers, name)
			}
		}
	}
	d.Threads = append(d.Threads, Thread{Registers: registers, IsStacked: true})
}

// setZephyrReason takes an enum k_fatal_error_reason. Cortex-M's own values each stand for a bit of CFSR.
func (d *Dump) setZephyrReason(reason uint32, p *arch.Processor) {
	const firstOfProcessor, none = 16, -1
	common := []string{"CPU exception", "unhandled interrupt", "stack overflow", "kernel oops", "kernel panic"}
	bits := []int{none, 4, 3, 1, 0, 5, none, 12, 11, 9, 10, 8, 13, none, 25, 24, 20, 19, 18, 17, 16}
	d.Reason = common[0]
	if reason < uint32(len(common)) {
		d.Reason = common[reason]
	} else if i := reason - firstOfProcessor; i < uint32(len(bits)) && bits[i] != none && p.MayBeCortexM {
		d.Special["cfsr"] = 1 << bits[i]
	}
}
