package code

import (
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
)

// 32-bit Arm has two instruction sets: Thumb, whose pointers have the CodeBit, and the plain one, A32. The evidence
// for the set of a routine is, from the best down: its symbol, the mapping symbols, a call to it, a pointer to it,
// and how its first bytes read. The last two are guesses, which a call overrules.

// findPlainSet gives the walks the second set, if the file may have code in it.
func (a *analysis) findPlainSet() {
	processor := a.program.Processor
	if processor.PlainSet != nil && (a.namesPlainCode() || (!a.symbols.HasMappings && processor.MayHavePlain)) {
		a.convention.PlainSet = processor.PlainSet
		// Most such distances are multiples of four, and so would pass for pointers to plain code.
		changesCode := func(r program.Relocation) bool { return a.isInCodeSection(r.Address) }
		a.convention.HasOnlyDistances = a.IsMovable && !slices.ContainsFunc(a.Relocations, changesCode)
	}
}

func (a *analysis) namesPlainCode() bool {
	return slices.ContainsFunc(a.symbols.Functions(), func(s program.Symbol) bool { return s.IsPlain }) ||
		slices.ContainsFunc(a.symbols.Plain, func(r program.Range) bool { in := a.SectionAt(r.Start); return in != nil && !in.IsPLT() })
}

// dropPlainSet takes back the guesses, once the file has proved to be for a processor that has only Thumb.
func (a *analysis) dropPlainSet() {
	if a.namesPlainCode() {
		return
	}
	a.convention.PlainSet, a.convention.HasOnlyDistances = nil, false
	for _, r := range a.routines {
		r.settleSet(false)
	}
}

func (a *analysis) setOf(isPlain bool) *insn.Set {
	if isPlain {
		return a.convention.PlainSet
	}
	return a.convention.Set
}

// isPlainAt says which set the code at an address is in.
func (a *analysis) isPlainAt(address uint64) (isPlain, isKnown bool) {
	if a.convention.PlainSet == nil {
		return false, true
	}
	r := a.byEntry[address]
	switch {
	case r != nil:
		return r.isPlain, !r.isSetGuessed
	case a.symbolsAt(address).HasMappings:
		return a.symbols.Plain.Holds(address), true
	}
	return false, address%uint64(a.convention.PlainSet.Alignment) != 0
}

// setAt is isPlainAt, with a guess where that has no answer.
func (a *analysis) setAt(address uint64) *insn.Set {
	isPlain, isKnown := a.isPlainAt(address)
	if isKnown {
		return a.setOf(isPlain)
	}
	if r := a.routineAround(address); r != nil {
		return a.setOf(r.isPlain)
	}
	return a.setOf(a.startsLikePlain(address, true))
}

// fitsCode reports whether a pointer's CodeBit suits the code that it leads to.
func (a *analysis) fitsCode(pointer uint64) bool {
	address, hasBit := pointer&^a.codeBit, pointer&a.codeBit == a.codeBit
	if a.convention.PlainSet == nil {
		return hasBit
	}
	in := a.SectionAt(address)
	if in == nil || in.IsPLT() {
		return hasBit || a.throughStub(address) != address
	}
	if isPlain, isKnown := a.isPlainAt(address); isKnown {
		return hasBit != isPlain && (hasBit || address%uint64(a.convention.PlainSet.Alignment) == 0)
	}
	if r := a.sizedAround(address); r != nil && r.entry != address {
		return hasBit != r.isPlain
	}
	return hasBit || a.startsLikePlain(address, false)
}

// pointerTo returns the pointer to the function at an address.
func (a *analysis) pointerTo(address uint64) uint64 {
	if r := a.byEntry[address]; r != nil && r.isPlain {
		return address
	}
	return address | a.codeBit
}

// absoluteAt returns the symbols of no section that may name a function at an address.
func (a *analysis) absoluteAt(address uint64) program.List {
	names := a.symbols.Absolute().At(address | a.codeBit)
	if len(names) == 0 && a.convention.PlainSet != nil {
		return a.symbols.Absolute().At(address)
	}
	return names
}

// startsLikePlain reports whether a function of the plain set could start at an address. Nothing is known of the flags on entry,
// so no function tests them before it sets them. Nearly all other words do, if they are read as A32.
// To be strict is to want only known instructions, and no branch out of the file.
func (a *analysis) startsLikePlain(address uint64, isStrict bool) bool {
	const enough = 8
	set, s := a.convention.PlainSet, a.SectionAt(address)
	var in insn.Inst
	for i := 0; i < enough && address < s.End; i, address = i+1, address+uint64(in.Len) {
		isKnown := set.Decode(&in, s.From(address), address, 0)
		switch {
		case in.Guard != insn.Always || in.When != insn.Always:
			return false
		case !isKnown:
			return !isStrict && i > 0
		case in.Flow == insn.Jump || in.Flow == insn.Call:
			return !isStrict || in.Via != insn.None || a.isInCodeSection(in.Target)
		case in.Flow != insn.Next, in.SetsFlags():
			return true
		}
	}
	return true
}

// guessSet is for a routine that is not yet in byEntry.
func (a *analysis) guessSet(r *routine) {
	isPlain, isKnown := a.isPlainAt(r.entry)
	r.isPlain, r.isSetGuessed = isPlain || (!isKnown && a.startsLikePlain(r.entry, true)), !isKnown
}

func (r *routine) settleSet(isPlain bool) {
	r.walked = r.walked && r.isPlain == isPlain
	r.isPlain, r.isSetGuessed = isPlain, false
}

// noteSymbol leaves out those from GSYM, which have no CodeBit and no section.
func (a *analysis) noteSymbol(r *routine, s *program.Symbol) {
	if a.convention.PlainSet != nil && s.Section != elffile.SectionUndefined {
		r.settleSet(s.IsPlain)
	}
}

// notePointer takes in a pointer that fits. One with no CodeBit wins, since the bytes there were seen to read as plain code.
func (a *analysis) notePointer(r *routine, pointer uint64) {
	if r.isSetGuessed && r.isSpeculative && !r.isPlain && pointer&a.codeBit == 0 {
		r.isPlain, r.walked = true, false
	}
}

// noteEntry holds a call against the set of its callee.
func (a *analysis) noteEntry(caller *routine, call frame.Call, callee *routine) {
	switch found := &caller.result; {
	case a.convention.PlainSet == nil || callee.entry != call.Target:
	case callee.isSetGuessed:
		callee.settleSet(call.IsPlain)
	case callee.isPlain != call.IsPlain && !found.Has(frame.Undecodable):
		detail := "it enters " + a.setOf(callee.isPlain).Name + " code as " + a.setOf(call.IsPlain).Name
		found.Returns, found.Problems = true, append(found.Problems, frame.Problem{Kind: frame.Undecodable, At: call.At, Detail: detail})
	}
}

// describeSets says which runs of a routine's part are plain. The routine itself overrules mapping symbols, which an object may lack.
func (a *analysis) describeSets(part *frame.Part, r *routine) {
	if a.convention.PlainSet == nil {
		return
	}
	var first insn.Inst
	part.IsSetGuessed = !a.symbolsAt(r.entry).HasMappings || a.symbols.Plain.Holds(r.entry) != r.isPlain
	switch {
	case !part.IsSetGuessed:
		part.Plain = a.symbols.Plain.Overlapping(r.entry, r.end)
		a.takeInReturn(part)
		return
	case r.isPlain:
		part.Plain = []frame.Range{{Start: r.entry, End: r.end}}
	case a.convention.Decode(&first, part.Code, r.entry, 0) && first.Flow == insn.Jump && first.Foreign: // a veneer's "bx pc"
		part.Plain = []frame.Range{{Start: first.Target, End: r.end}}
	}
	part.IsAllCode = false
}

// takeInReturn allows for newlib's assembly, which ends in "bx lr" written as a word of data, so that it assembles for ARMv4.
func (a *analysis) takeInReturn(part *frame.Part) {
	var in insn.Inst
	if len(part.Plain) == 0 || len(part.Data) == 0 {
		return
	}
	code, data := part.Plain[len(part.Plain)-1], part.Data[len(part.Data)-1]
	offset := data.Start - part.Start
	if code.End != data.Start || offset >= uint64(len(part.Code)) || !a.convention.PlainSet.Decode(&in, part.Code[offset:], data.Start, 0) {
		return
	}
	if in.Flow == insn.Return && in.Exchanges && len(in.Ops) == 0 && in.Guard == insn.Always {
		part.Plain, part.Data = slices.Clone(part.Plain), slices.Clone(part.Data)
		part.Plain[len(part.Plain)-1].End += uint64(in.Len)
		part.Data[len(part.Data)-1].Start += uint64(in.Len)
	}
}

// takeInTraps allows for undefined instructions that are written as data, as Linux's BUG is. A literal is no worse for
// being read as one of A32's. Thumb's are short enough to be two entries of a switch's table, so the kernel must list them.
func (a *analysis) takeInTraps(part *frame.Part, r *routine) {
	if a.codeBit == 0 || r.inData || len(part.Data) == 0 || (!r.isPlain && len(a.patches.traps) == 0) {
		return
	}
	var in insn.Inst
	var traps, data []frame.Range
	set, end := a.setOf(r.isPlain), part.Start+uint64(len(part.Code))
	step := uint64(set.Alignment)
	for _, run := range part.Data {
		for at := binio.AlignUp(max(run.Start, part.Start), step); at+step <= min(run.End, end); at += step {
			_, isListed := slices.BinarySearch(a.patches.traps, at)
			if (r.isPlain || isListed) && at >= run.Start && set.Decode(&in, part.Code[at-part.Start:], at, 0) && in.Flow == insn.Stop {
				next := at + uint64(in.Len)
				traps, data = append(traps, frame.Range{Start: at, End: next}), append(data, frame.Range{Start: run.Start, End: at})
				run.Start = next
			}
		}
		data = append(data, run)
	}
	part.Data = slices.DeleteFunc(data, func(run frame.Range) bool { return run.Start >= run.End })
	if r.isPlain && len(traps) > 0 {
		part.Plain = program.Merge(append(traps, part.Plain...))
	}
}

// nextIndexed returns the first function from an address on that Arm's unwinding index lists, or noPlace.
// That stands in for symbols. Linkers merge entries that are alike, so it does not list them all.
func (a *analysis) nextIndexed(address uint64) uint64 {
	if a.convention.PlainSet == nil || a.symbolsAt(address).Table.IsFull() {
		return noPlace
	}
	index := a.unwind.ARMIndex
	if i := sort.Search(len(index), func(i int) bool { return index[i].Start >= address }); i < len(index) {
		return index[i].Start
	}
	return noPlace
}

// isBareThunk knows the lone "bx r3", with no name, by way of which the Thumb of ARMv4T calls through a pointer.
func (a *analysis) isBareThunk(r *routine) bool {
	if !a.program.Processor.MayHavePlain || a.vectors != nil || r.isPlain || len(r.names) > 0 {
		return false
	}
	var in insn.Inst
	return a.convention.Decode(&in, a.SectionAt(r.entry).From(r.entry), r.entry, 0) && in.IsThunk()
}
