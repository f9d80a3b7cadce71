package dump

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/elffile"
)

const coreFormat = "ELF core"

// isCore reports whether data is an ELF core of firmware, and not of a process.
func isCore(data []byte) bool {
	const auxiliaryVector = 6
	h, err := elffile.ParseHeaders(data)
	if err != nil || h.Type != elf.ET_CORE || arch.For(h.Machine, h.Target).Board() == nil {
		return false
	}
	return !slices.ContainsFunc(notes(data, h), func(n elffile.Note) bool { return n.Owner == "CORE" && n.Type == auxiliaryVector })
}

// contents returns what a file still holds of a segment.
func contents(data []byte, s *elffile.Segment) []byte {
	rest := data[min(s.Offset, uint64(len(data))):]
	return rest[:min(s.Size, uint64(len(rest)))]
}

func notes(data []byte, h *elffile.Headers) (all []elffile.Note) {
	for s := range h.SegmentsOfType(elf.PT_NOTE) {
		all = slices.AppendSeq(all, elffile.Notes(h.Reader("notes", contents(data, s)), 4))
	}
	return all
}

// parseCore reads an ELF core of firmware.
func parseCore(data []byte, p *arch.Processor) (*Dump, error) {
	h, err := elffile.ParseHeaders(data)
	if err != nil {
		return nil, err
	}
	if h.Type != elf.ET_CORE {
		return nil, errors.New("not a core file (a program goes after -e)")
	}
	if own := arch.For(h.Machine, h.Target); own.Name != p.Name || own.Target != p.Target {
		return nil, fmt.Errorf("it is from %s (%v), but the firmware is for %s (%v)", own.Name, own.Target, p.Name, p.Target)
	}
	d := &Dump{Format: coreFormat, Special: map[string]uint64{}}
	for s := range h.SegmentsOfType(elf.PT_LOAD) {
		held := contents(data, s)
		d.Memory = append(d.Memory, Block{s.Address, held, s.Size - uint64(len(held))})
	}
	all := notes(data, h)
	for _, note := range all {
		if note.Owner == "CORE" && note.Type == uint32(elf.NT_PRSTATUS) {
			d.readStatus(note.Data, p)
		} else if len(d.Threads) > 0 {
			d.Threads[len(d.Threads)-1].readFloats(note, p)
		}
	}
	d.readESPNotes(all, p)
	if d.Format == coreFormat && len(d.Threads) > 1 {
		d.warn("the core has %d threads, and the registers of only the first are read", len(d.Threads))
		d.Threads = d.Threads[:1]
	}
	if end := h.SegmentsEnd(); end > uint64(len(data)) {
		d.warn("the core is truncated, at %d of %d bytes, so memory or registers are missing", len(data), end)
	}
	return d, nil
}

// readStatus reads Linux's struct elf_prstatus, which the writers of these cores have borrowed.
func (d *Dump) readStatus(status []byte, p *arch.Processor) {
	taskAt, registersAt := 16+2*p.WordSize, 32+10*p.WordSize
	if len(status) > registersAt {
		d.Threads = append(d.Threads, Thread{Task: p.Order.Uint(status[taskAt:][:4]), Registers: words(p.Board().Core, status[registersAt:], p)})
	}
}

// readFloats reads Arm's NT_ARM_VFP or RISC-V's NT_FPREGSET. Each has 32 registers, and then a status.
func (t *Thread) readFloats(note elffile.Note, p *arch.Processor) {
	const armVFP = 0x400
	var names []string
	switch {
	case note.Owner == "LINUX" && note.Type == armVFP:
		names = p.Board().Floats[arch.FirstDouble]
	case note.Owner == "CORE" && note.Type == uint32(elf.NT_FPREGSET):
		names = p.Board().Floats[arch.FirstF]
	}
	if size := len(note.Data) / arch.FloatCount; size == 4 || size == 8 {
		for i, name := range names {
			t.Registers[name] = p.Order.Uint(note.Data[i*size:][:size])
		}
	}
}

// words gives a name to each word of some data, for as long as both last. It leaves out those named "-".
func words(names []string, data []byte, p *arch.Processor) map[string]uint64 {
	registers := map[string]uint64{}
	for i, name := range names[:min(len(names), len(data)/p.WordSize)] {
		if name != "-" {
			registers[name] = p.Order.Uint(data[i*p.WordSize:][:p.WordSize])
		}
	}
	return registers
}
