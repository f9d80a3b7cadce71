package code

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/status"
)

// program is a linked file, and the frame.Program of its walks. While they run, nothing but their results changes.
type program struct {
	*image
	file       *elffile.File
	debugDirs  []string
	log        status.Log
	convention frame.Convention
	symbols    *symbols
	unwind     *cfi.Table
	sources    *codemap.Map

	routines []*routine // by entry
	byEntry  map[uint64]*routine
	stubs    map[uint64]uint64 // where each entry of a PLT leads
	pointers []pointer         // in data
	labels   []uint64          // the pointers that lead into the middle of a routine, sorted
	vectors  *vectorTable
}

func (p *program) ordinaryCallee() frame.Callee {
	return frame.Callee{Entry: true, Keeps: p.convention.Preserved}
}

// throughStub returns where a call to an address ends up.
func (p *program) throughStub(address uint64) uint64 {
	if target, isStub := p.stubs[address]; isStub {
		return target
	}
	return address
}

// Callee says what is known of a place that control is passed to.
func (p *program) Callee(address uint64) frame.Callee {
	callee := p.ordinaryCallee()
	if r := p.byEntry[address]; r != nil {
		callee = r.callee
		callee.Entry, callee.Listed, callee.Nameless = r.parent == nil, true, len(r.names) == 0
		return callee
	}
	target := p.throughStub(address)
	switch l := p.linkAt(target); {
	case l != nil:
		callee.NoReturn = neverReturns(l.name)
	case target != address:
		callee.NoReturn = p.Callee(target).NoReturn
	case p.sectionAt(address) == nil:
		callee.Entry = address != 0 // in ROM, say
	default:
		callee.Entry = p.mayBeEntry(address) && !p.isPadding(address)
	}
	return callee
}

func (p *program) isPadding(address uint64) bool {
	var in insn.Inst
	s := p.sectionAt(address)
	return p.convention.Decode(&in, s.data[address-s.Address:], address, 0) && in.Padding
}

// Part returns the stretch of code that holds an address.
func (p *program) Part(address uint64) (frame.Part, bool) {
	if r := p.byEntry[address]; r != nil {
		return p.partOf(r), true
	}
	if r := p.sizedAround(address); r != nil {
		return p.partOf(r), true
	}
	if in := p.sectionAt(address); in == nil || !in.isCode() {
		return frame.Part{}, false
	}
	return p.partOf(&routine{entry: address, end: p.endOfUnsized(address, p.routines[p.firstAfter(address):])}), true
}

func (p *program) partOf(r *routine) frame.Part {
	in := p.sectionAt(r.entry)
	part := frame.Part{Start: r.entry, Code: in.data[r.entry-in.Address : min(r.end, in.end())-in.Address], Sized: r.sized}
	part.Data = overlapping(p.symbols.notCode, r.entry, r.end)
	if r.a32 {
		part.Data = []frame.Range{{Start: r.entry, End: r.end}}
	}
	pads, err := p.unwind.LandingPads(r.entry)
	part.HasUnknownPads = err != nil
	for _, pad := range pads {
		part.Pads = append(part.Pads, frame.Pad{Range: frame.Range{Start: pad.Start, End: pad.End}, Landing: pad.Pad})
	}
	return part
}

// describe fills f, and reuses its room.
func (p *program) describe(f *frame.Function, r *routine) {
	add := func(piece *routine) {
		first, _ := slices.BinarySearch(p.labels, piece.entry)
		count, _ := slices.BinarySearch(p.labels[first:], piece.end)
		f.Parts, f.Labels = append(f.Parts, p.partOf(piece)), append(f.Labels, p.labels[first:first+count]...)
	}
	f.Entry, f.Parts, f.Labels = r.entry, f.Parts[:0], f.Labels[:0]
	add(r)
	for _, piece := range r.cold {
		add(piece)
	}
}

// PushedArguments is what the unwinder pops before it resumes the call at an address.
func (p *program) PushedArguments(call uint64) int64 {
	if d := p.unwind.Find(call); d != nil && p.convention.Link == insn.None {
		if row, err := d.RowAt(call); err == nil {
			return int64(row.ArgsSize)
		}
	}
	return 0
}

// findGlobalPointer lets walks follow the addresses that RISC-V linkers shorten to offsets from gp.
func (p *program) findGlobalPointer() {
	const gp = 3
	if p.file.Machine != elf.EM_RISCV {
		return
	}
	if base, found := p.symbols.valueOf("__global_pointer$"); found {
		p.convention.GlobalPointer, p.convention.GlobalBase = gp+1, base
	}
}
