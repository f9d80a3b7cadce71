package unwind

import (
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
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
		return b.Process.IsCode(address)
	}
	if p.CodeSectionAt(address-bias) != nil {
		return true
	}
	_, isNamed := functionAt(b.Process, address)
	return isNamed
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
	}
	return []*insn.Set{p.Set, p.PlainSet}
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
	case len(sets) > 1:
		part.IsSetGuessed, part.TakesAnySet = true, true
	case sets[0] == c.processor.PlainSet:
		part.IsSetGuessed, part.Plain = true, []frame.Range{{Start: part.Start, End: end}}
	}
}

// startsFor is entriesFor that allows for assembly, whose functions may have a label and no size.
func (u *Unwinder) startsFor(address uint64) []uint64 {
	const mostLabels = 4
	entries := entriesFor(u.process, address)
	symbols, _ := symbolsAt(u.process, address)
	if entries != nil || symbols == nil {
		return entries
	}
	code := symbols.Code()
	for i := sort.Search(len(code), func(i int) bool { return code[i].Address > address }) - 1; i >= 0 && len(entries) < mostLabels; i-- {
		if code[i].Size != 0 || address-code[i].Address >= namelessSize {
			break
		}
		entries = append(entries, code[i].Address)
	}
	slices.Reverse(entries) // a label that an earlier one runs into is no entry
	return entries
}

// startsStack knows the code that runs after a reset, and the functions in which kernels start their tasks.
func (u *Unwinder) startsStack(address uint64) bool {
	p, _, _ := u.process.ProgramAt(address)
	if p == nil {
		return false
	}
	s, _ := functionAt(u.process, address)
	return slices.Contains(u.startsFor(address), p.Entry()&^u.processor.CodeBit()) || slices.Contains([]string{
		"_start", "Reset_Handler", "z_thread_entry", "_tx_thread_shell_entry", "vPortTaskWrapper",
	}, s.Name)
}
