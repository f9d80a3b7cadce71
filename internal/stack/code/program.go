package code

import (
	"cmp"
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/format/elffile"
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

	routines  []*routine // by entry
	byEntry   map[uint64]*routine
	stubs     map[uint64]uint64 // where each entry of a PLT leads
	stubSlots map[uint64]uint64 // the slot of the GOT that each reads
	pointers  []pointer         // in data
	unaligned []pointer         // those that count only if they lead to a known function
	labels    []uint64          // the pointers that lead into the middle of a routine, sorted
	vectors   *vectorTable

	unread           unreadData
	foreignVariables map[uint64]bool // those that are given an address from outside the file
	starts           []uint64        // of all that is referred to, sorted; nil until a walk needs the end of a table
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
		callee.Entry, callee.Listed, callee.Nameless, callee.A32 = r.parent == nil, !r.isRefuted, len(r.names) == 0, r.a32
		return callee
	}
	target := p.throughStub(address)
	switch l := p.linkAt(target); {
	case l != nil:
		callee.NoReturn, callee.GivesForeign = neverReturns(l.name), looksUpSymbols(l.name)
		callee.ReturnsTwice, callee.A32 = l.name != "", true
	case target != address:
		own := p.Callee(target)
		callee.NoReturn, callee.ReturnsTwice, callee.A32 = own.NoReturn, own.ReturnsTwice, true
	case p.sectionAt(address) == nil:
		callee.Entry = address != 0 // in ROM, say
		callee.ReturnsTwice, callee.A32 = true, true
	default:
		callee.Entry = p.mayBeEntry(address) && !p.isPadding(address)
		callee.IsLoose = callee.Entry && p.symbols.whole
		callee.A32 = len(overlapping(p.symbols.a32, address, address+1)) > 0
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
	if in := p.sectionAt(address); in == nil || !in.isCode() || p.symbols.objectAt(address) != nil {
		return frame.Part{}, false
	}
	return p.partOf(&routine{entry: address, end: p.endOfUnsized(address, p.routines[p.firstAfter(address):])}), true
}

// longestInstruction is that of x86-64.
const longestInstruction = 15

func (p *program) partOf(r *routine) frame.Part {
	in := p.sectionAt(r.entry)
	part := frame.Part{Start: r.entry, Code: in.data[r.entry-in.Address : min(r.end, in.end())-in.Address], Sized: r.sized}
	part.Overhang = int(min(longestInstruction, in.end()-min(r.end, in.end())))
	switch {
	case r.a32, r.inData && in.life == changing:
		part.Data = []frame.Range{{Start: r.entry, End: r.end}}
	case !r.inData:
		part.Data = overlapping(p.symbols.notCode, r.entry, r.end)
		// Thumb code has data among it, which only mapping symbols tell from code that no path reaches.
		part.AllCode = r.sized && (p.codeBit == 0 || p.symbols.hasMappings)
	}
	pads, err := p.unwind.LandingPads(r.entry)
	part.AllCode = part.AllCode || err != nil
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
	*f = frame.Function{Entry: r.entry, Parts: f.Parts[:0], Labels: f.Labels[:0]}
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

// findGOT lets walks see the addresses that are counted from the GOT, whose own address may be in any register.
func (p *program) findGOT() {
	base, found := p.symbols.valueOf("_GLOBAL_OFFSET_TABLE_")
	if s := cmp.Or(p.file.Section(".got.plt"), p.file.Section(".got")); !found && s != nil {
		base = s.Address
	}
	p.convention.GOT = base
}
