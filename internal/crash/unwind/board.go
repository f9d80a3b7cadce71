package unwind

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/target"
)

// board is a Process that runs firmware, where one segment may hold vectors, code and data alike.
type board struct {
	Process
	processor *arch.Processor
}

// IsCode goes by the file's sections, and by its symbols for functions that are copied with the data.
func (b board) IsCode(address uint64) bool {
	p, bias, _ := b.ProgramAt(address)
	if p == nil || len(p.File.Sections) == 0 {
		return b.Process.IsCode(address) || isInROM(b.Process, address)
	}
	if p.CodeSectionAt(address-bias) != nil {
		return true
	}
	_, isNamed := functionAt(b.Process, address)
	return isNamed
}

// isInROM knows a chip's ROM, which the file has only the addresses of, by a crowd of absolute symbols at or below an address.
func isInROM(process Process, address uint64) bool {
	const lowest, largestROM, crowd = 1 << 20, 512 << 10, 100
	symbols, _ := symbolsAt(process, process.Entry())
	if symbols == nil || address < lowest || process.IsInModule(address) {
		return false
	}
	absolute := symbols.Absolute()
	first := sort.Search(len(absolute), func(i int) bool { return absolute[i].Address >= address-largestROM })
	return first+crowd <= len(absolute) && absolute[first+crowd-1].Address <= address+largestROM && absolute[first].Address <= address
}

// StripSignature removes the Thumb bit, but not from the values by which a handler returns.
func (b board) StripSignature(address uint64) uint64 {
	if b.processor.MayBeCortexM && address >= functionReturn {
		return address
	}
	return address &^ b.processor.CodeBit()
}

// setsAt returns the instruction sets that the code at an address may be in, the likeliest first.
func setsAt(process Process, p *arch.Processor, address uint64) []*insn.Set {
	if p.PlainSet == nil || !p.MayHavePlain {
		return []*insn.Set{p.Set}
	}
	symbols, bias := symbolsAt(process, address)
	s, isNamed := functionAt(process, address)
	switch hasMappings := symbols != nil && symbols.HasMappings; {
	case hasMappings && symbols.Plain.Holds(address-bias), !hasMappings && s.IsPlain:
		return []*insn.Set{p.PlainSet}
	case hasMappings, isNamed:
		return []*insn.Set{p.Set}
	case looksPlain(process, p, address):
		return []*insn.Set{p.PlainSet, p.Set}
	}
	return []*insn.Set{p.Set, p.PlainSet}
}

// looksPlain reports whether most of the words at an address have the condition "always", as A32's do and few of Thumb's.
func looksPlain(process Process, p *arch.Processor, address uint64) bool {
	const sample, always = 8, 0xe
	count := 0
	for i := range uint64(sample) {
		if word, _ := target.ReadWord(process, p, address&^3+4*i); word>>28 == always {
			count++
		}
	}
	return count >= sample/2
}

// SetAt returns the instruction set that the code at an address is in.
func (u *Unwinder) SetAt(address uint64) *insn.Set { return setsAt(u.process, u.processor, address)[0] }

// fitsSet reports whether a word has the Thumb bit that a return address to there would have.
func (u *Unwinder) fitsSet(word uint64) bool {
	bit := u.processor.CodeBit()
	return bit == 0 || slices.ContainsFunc(setsAt(u.process, u.processor, word&^bit-1), func(s *insn.Set) bool { return s.CodeBit == word&bit })
}

// describeSets marks the literals and the A32 code in a part. Firmware runs where it was linked.
func (c processCode) describeSets(part *frame.Part) {
	end := part.Start + uint64(len(part.Code))
	symbols, _ := symbolsAt(c.process, part.Start)
	switch sets := setsAt(c.process, c.processor, part.Start); {
	case symbols != nil && symbols.HasMappings:
		part.Data = symbols.Data.Overlapping(part.Start, end)
		if c.processor.MayHavePlain {
			part.Plain = symbols.Plain.Overlapping(part.Start, end)
		}
	case sets[0] == c.processor.PlainSet:
		part.IsSetGuessed, part.Plain = true, []frame.Range{{Start: part.Start, End: end}}
	}
}

// padsOf returns where C++'s exceptions land in a function, which no jump leads to.
func (c processCode) padsOf(entry uint64) (pads []frame.Pad) {
	p, _, _ := c.process.ProgramAt(entry)
	if p == nil {
		return nil
	}
	table, _ := p.CallFrames()
	listed, _ := table.LandingPads(entry)
	for _, pad := range listed {
		pads = append(pads, frame.Pad{Range: frame.Range{Start: pad.Start, End: pad.End}, Landing: pad.Pad})
	}
	return pads
}

// startsFor is entriesFor that allows for code with no symbol, and for assembly, whose functions may have a label and no size.
func (u *Unwinder) startsFor(address uint64) []uint64 {
	const mostLabels = 4
	p, _, _ := u.process.ProgramAt(address)
	symbols, _ := symbolsAt(u.process, address)
	entries := entriesFor(u.process, address)
	if entries != nil || symbols == nil {
		return entries
	}
	if fde, _ := p.FDEAt(address); fde != nil {
		return []uint64{fde.Start}
	}
	sizeless := slices.DeleteFunc(slices.Concat(symbols.CodeLabels(), symbols.Functions()), func(s program.Symbol) bool {
		return s.Address > address || address-s.Address >= namelessSize
	})
	slices.SortStableFunc(sizeless, func(a, b program.Symbol) int { return cmp.Compare(b.Address, a.Address) })
	for _, s := range sizeless {
		// A label at the end of a section starts nothing.
		if s.Size != 0 || len(entries) == mostLabels || !u.process.IsCode(s.Address) {
			break
		}
		entries = append(entries, s.Address)
	}
	slices.Reverse(entries) // a label that an earlier one runs into is no entry
	return slices.Compact(entries)
}

// startsStack knows the code that runs after a reset.
func (u *Unwinder) startsStack(f *Frame) bool {
	address := f.Address()
	s, _ := functionAt(u.process, address)
	if s.Name == "_start" || s.Name == "Reset_Handler" {
		return true
	}
	entry := u.process.Entry()
	if s.Size != 0 {
		return u.IsInResetCode(address)
	}
	if starts := u.startsFor(address); starts != nil {
		return slices.Contains(starts, entry)
	}
	return !f.Interrupted && address-entry < longestStart && u.walker.pathTo(address, entry).layout != nil
}

// instructionsOf yields what can be decoded of a part, in order.
func (u *Unwinder) instructionsOf(part frame.Part) iter.Seq2[uint64, *insn.Inst] {
	return func(yield func(uint64, *insn.Inst) bool) {
		var in insn.Inst
		set := u.SetAt(part.Start)
		for at := part.Start; at-part.Start < uint64(len(part.Code)); {
			if program.Ranges(part.Data).Holds(at) || !set.Decode(&in, part.Code[at-part.Start:], at, 0) {
				at += uint64(set.Alignment)
				continue
			}
			if !yield(at, &in) {
				return
			}
			at += uint64(in.Len)
		}
	}
}

// isCalled reports whether some function calls the one around an address directly, which none does with a task's.
func (u *Unwinder) isCalled(address uint64) bool { return u.callsOf(address) != nil }

// callsOf returns the return address of each direct call of the function around an address.
func (u *Unwinder) callsOf(address uint64) []uint64 {
	starts := u.startsFor(address)
	if starts == nil {
		return nil
	}
	if u.called == nil {
		u.called = map[uint64][]uint64{}
		symbols, _ := symbolsAt(u.process, address)
		for _, caller := range symbols.Functions() {
			part, _ := u.walker.code.Part(caller.Address)
			for at, in := range u.instructionsOf(part) {
				// A function is met once for each of its names.
				if after := at + uint64(in.Len); in.Flow == insn.Call && in.Via == insn.None && !slices.Contains(u.called[in.Target], after) {
					u.called[in.Target] = append(u.called[in.Target], after)
				}
			}
		}
	}
	return u.called[starts[len(starts)-1]]
}
