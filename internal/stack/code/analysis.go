package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
)

// analysis is what is known of a program's code, and the frame.Program of its walks. While they run, nothing but their results changes.
type analysis struct {
	*program.Image
	overlay    *program.Section // any one, or nil
	program    *program.Program
	order      binio.Order
	word       int    // bytes in a pointer
	codeBit    uint64 // what a pointer to code has set besides the address: the Thumb bit, or 0
	log        status.Log
	convention frame.Convention
	symbols    *program.Symbols
	objects    program.List
	listEdges  []uint64 // see findListEdges
	unwind     *cfi.Table
	sources    *codemap.Maps
	walkers    walkerPool

	routines  []*routine // by entry
	byEntry   map[uint64]*routine
	stubs     map[uint64]uint64 // where each entry of a PLT leads
	pointers  []pointer         // in data
	unaligned []pointer         // those that count only if they lead to a known function
	labels    []uint64          // the pointers that lead into the middle of a routine, sorted
	vectors   *vectorTable
	banks     *bankedVectors // nil unless it has the vector table of an Arm processor with modes
	kernel    *rtos.Port     // nil without an RTOS
	patches   patches
	// isPartlyRead says that some routines are dormant.
	isPartlyRead bool

	stored           program.Ranges  // what should be constant but is seen to change
	rom              map[uint64]bool // the addresses outside the file that its symbols name
	unread           unreadData
	foreignVariables map[uint64]bool // those that are given an address from outside the file
	tableStarts      []uint64        // of all that is referred to, sorted; nil until a walk needs the end of a table
}

func (a *analysis) ordinaryCallee() frame.Callee {
	return frame.Callee{IsEntry: true, Preserves: a.convention.Preserved}
}

// Callee says what is known of a place that control is passed to.
func (a *analysis) Callee(address uint64) frame.Callee {
	callee := a.ordinaryCallee()
	if r := a.byEntry[address]; r != nil {
		callee = r.callee
		callee.IsEntry = r.parent == nil
		callee.IsKnown = !r.isKnownFalse
		callee.IsNameless = len(r.names) == 0
		callee.StartsWithoutFrame = callee.StartsWithoutFrame || a.nextIndexed(address) == address
		callee.TakesOtherSet, callee.NeedsOtherSet = r.isPlain || r.isSetGuessed, r.isPlain
		callee.GivesForeign = r.looksUpSymbols
		return callee
	}
	target := a.throughStub(address)
	switch l := a.ExternalAt(target); {
	case l != nil:
		callee.NoReturn, callee.GivesForeign = neverReturns(l.Name), symname.LooksUpSymbols(l.Name)
		callee.ReturnsTwice = l.Name != "" // an import's code is not seen, so it may be setjmp; an IFUNC has no name
		callee.TakesOtherSet = true
		if l.Name != "" && l.Name == a.program.Processor.PoppingHook {
			callee = a.asPoppingHook(callee)
		}
	case target != address:
		own := a.Callee(target)
		callee.NoReturn, callee.ReturnsTwice, callee.TakesOtherSet = own.NoReturn, own.ReturnsTwice, true
		callee.GivesForeign = own.GivesForeign
		callee.Pops, callee.KnowsPops = own.Pops, own.KnowsPops
		if own.PopsLink {
			callee = a.asPoppingHook(callee)
		}
	case a.kernelHelperAt(address) != nil:
		callee.Preserves, callee.TakesOtherSet = ^a.kernelHelperAt(address).Writes, true
	case a.SectionAt(address) == nil:
		callee.IsEntry = address != 0 // in ROM, say
		callee.ReturnsTwice, callee.TakesOtherSet = true, true
	default:
		callee.IsEntry = a.mayBeEntry(address) && !a.isPadding(address)
		callee.IsUnclaimed = callee.IsEntry && a.symbolsAt(address).Table.IsFull()
		callee.StartsWithoutFrame = a.nextIndexed(address) == address
		isPlain, isKnown := a.isPlainAt(address)
		callee.TakesOtherSet, callee.NeedsOtherSet = isPlain || !isKnown, isPlain
	}
	return callee
}

func (a *analysis) isPadding(address uint64) bool {
	var in insn.Inst
	s := a.SectionAt(address)
	isPlain, isKnown := a.isPlainAt(address)
	isPlain = isPlain || (!isKnown && a.startsLikePlain(address, false))
	return a.setOf(isPlain).Decode(&in, s.Data[address-s.Start:], address, 0) && in.Padding
}

// Part returns the stretch of code that holds an address.
func (a *analysis) Part(address uint64) (frame.Part, bool) {
	part, isCode := a.partAround(address)
	if end := part.Start + uint64(len(part.Code)); a.unappliedIn(part.Start, end) != nil {
		part.Data = []frame.Range{{Start: part.Start, End: end}}
	}
	return part, isCode
}

func (a *analysis) partAround(address uint64) (frame.Part, bool) {
	if r, isAlternative := a.patches.replacements[address]; isAlternative {
		part := a.partOf(&routine{entry: address, end: r.end, isSized: true})
		part.Resume = r.resume
		return part, true
	}
	if r := a.byEntry[address]; r != nil {
		return a.partOf(r), true
	}
	if r := a.sizedAround(address); r != nil {
		return a.partOf(r), true
	}
	if in := a.SectionAt(address); in == nil || !in.IsCode || a.objects.Around(address) != nil {
		return frame.Part{}, false
	}
	isPlain, isKnown := a.isPlainAt(address)
	part := a.partOf(&routine{entry: address, end: a.endOfUnsized(address, a.routines[a.firstAfter(address):]), isPlain: isPlain})
	part.TakesAnySet = !isKnown
	return part, true
}

// longestInstruction is that of x86-64.
const longestInstruction = 15

func (a *analysis) partOf(r *routine) frame.Part {
	in := a.SectionAt(r.entry)
	part := frame.Part{Start: r.entry, Code: in.Data[r.entry-in.Start : min(r.end, in.End)-in.Start], IsSized: r.isSized}
	part.Overhang = int(min(longestInstruction, in.End-min(r.end, in.End)))
	switch {
	case r.inData && in.Mutability == program.Writable, in.Flags&a.program.Processor.UnreadCode.Flag != 0:
		part.Data = []frame.Range{{Start: r.entry, End: r.end}}
	case !r.inData:
		part.Data = a.symbols.Data.Overlapping(r.entry, r.end)
		// Arm's code has data among it, which only mapping symbols tell from code that no path reaches.
		part.IsAllCode = r.isSized && (a.codeBit == 0 || a.symbolsAt(r.entry).HasMappings)
	}
	a.describeSets(&part, r)
	a.takeInTraps(&part, r)
	part.Detours = a.patches.detoursWithin(r.entry, r.end)
	pads, err := a.unwind.LandingPads(r.entry)
	part.IsAllCode = part.IsAllCode || err != nil
	for _, pad := range pads {
		part.Pads = append(part.Pads, frame.Pad{Range: frame.Range{Start: pad.Start, End: pad.End}, Landing: pad.Pad})
	}
	return part
}

// describe fills f with the input for a walk of r. It reuses f's slices.
func (a *analysis) describe(f *frame.Function, r *routine) {
	add := func(piece *routine) {
		first, _ := slices.BinarySearch(a.labels, piece.entry)
		count, _ := slices.BinarySearch(a.labels[first:], piece.end)
		f.Parts = append(f.Parts, a.partOf(piece))
		f.Labels = append(f.Labels, a.labels[first:first+count]...)
	}
	*f = frame.Function{Entry: r.entry, Parts: f.Parts[:0], Labels: f.Labels[:0], OwnGOT: a.program.GOTAt(r.entry)}
	f.StartsTask = a.kernel != nil && r.isNamed(a.kernel.Starters...)
	f.PopsLink = a.isPoppingHook(r)
	add(r)
	for _, piece := range r.cold {
		add(piece)
	}
}

// PushedArguments is what the unwinder pops before it resumes the call at an address.
func (a *analysis) PushedArguments(call uint64) int64 {
	if d := a.unwind.Find(call); d != nil && a.convention.Link == insn.None {
		if row, err := d.RowAt(call); err == nil {
			return int64(row.ArgsSize)
		}
	}
	return 0
}

// findGlobalPointers lets walks follow the addresses that linkers shorten to offsets from a register.
func (a *analysis) findGlobalPointers() {
	a.convention.GlobalBases = map[insn.Reg]uint64{}
	processor := a.program.Processor
	for r, name := range processor.GlobalPointers {
		var base uint64
		if symbol := a.symbols.Find(name); symbol != nil {
			base = symbol.Address
		} else if processor.FindGlobalBase != nil {
			base = processor.FindGlobalBase(r)
		}
		if base != 0 {
			a.convention.GlobalPointers |= insn.Regs(r)
			a.convention.GlobalBases[r] = base
		}
	}
}

// findGOT lets walks see the addresses that are counted from the GOT, whose own address may be in any register.
func (a *analysis) findGOT() {
	a.convention.GOT = a.program.First().GOT()
}
