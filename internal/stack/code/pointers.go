package code

import (
	"debug/elf"
	"iter"
	"slices"
	"strings"
)

// pointer is a word of data that holds the address of code or of a constant.
type pointer struct{ at, to uint64 }

// noPlace is where a pointer is said to be if no word of the file holds it.
const noPlace = ^uint64(0)

// findPointersInData needs nothing but the image. A number that only looks like an address adds a target, and hides none.
func (p *program) findPointersInData() {
	for _, to := range p.unmodelled {
		p.addPointer(noPlace, to)
	}
	for _, r := range p.relocations {
		if in := p.sectionAt(r.address); r.known && !r.forCalls && in != nil && !in.isGOT() {
			p.addPointer(r.address, r.value)
		}
	}
	for i := range p.sections {
		if s := &p.sections[i]; !s.isCode() && p.holdsPlainPointers(s) {
			p.scan(s, s.Address, s.end())
		}
	}
}

// holdsPlainPointers reports whether a section may have addresses that no relocation lists.
func (p *program) holdsPlainPointers(s *section) bool {
	return s.mayHoldPointers() && (!p.movable || (p.packed && s.life != fixed))
}

// findPointersInCode reads what lies between the routines, and then lists the pointers that lead into one.
func (p *program) findPointersInCode() {
	for i := range p.sections {
		if s := &p.sections[i]; s.isCode() && p.holdsPlainPointers(s) {
			p.eachGap(s, p.scan)
		}
	}
	p.addUnalignedPointers()
	p.addA32Addresses()
	for _, found := range p.pointers {
		if to := found.to &^ p.codeBit; found.to&p.codeBit == p.codeBit && p.sizedAround(to) != nil && p.byEntry[to] == nil {
			p.labels = append(p.labels, to)
		}
	}
	slices.Sort(p.labels)
	p.labels = slices.Compact(p.labels)
}

func (s *section) mayHoldPointers() bool {
	switch s.Type {
	case elf.SHT_REL, elf.SHT_RELA, sectionRELR, sectionAndroidRELR, elf.SHT_DYNAMIC, elf.SHT_DYNSYM, elf.SHT_SYMTAB, elf.SHT_STRTAB,
		elf.SHT_HASH, elf.SHT_GNU_HASH, elf.SHT_GNU_VERSYM, elf.SHT_GNU_VERDEF, elf.SHT_GNU_VERNEED, elf.SHT_NOTE, sectionUnwind:
		return false
	}
	isUnwinding := strings.HasPrefix(s.Name, ".eh_frame") || s.Name == ".gcc_except_table" || s.Name == ".ARM.extab" || s.Name == ".sframe"
	isPatchList := s.Name == "__patchable_function_entries" || s.Name == "__mcount_loc"
	return !s.isGOT() && !s.isStubs() && !isUnwinding && !isPatchList
}

// sectionUnwind is the type of .ARM.exidx, and on x86-64 that of .eh_frame.
const sectionUnwind elf.SectionType = 0x70000001

// eachDataRange visits all that may hold pointers.
func (p *program) eachDataRange(visit func(s *section, start, end uint64)) {
	for i := range p.sections {
		if s := &p.sections[i]; s.mayHoldPointers() {
			p.eachGap(s, visit)
		}
	}
}

// eachGap visits a section, less its routines. A walk finds the addresses in their literal pools.
func (p *program) eachGap(s *section, visit func(s *section, start, end uint64)) {
	at := s.Address
	for _, r := range p.routines[max(p.firstAfter(s.Address)-1, 0):p.firstAfter(s.end()-1)] {
		if r.sized && r.entry >= s.Address {
			if at < r.entry {
				visit(s, at, r.entry)
			}
			at = max(at, r.end)
		}
	}
	if at < s.end() {
		visit(s, at, s.end())
	}
}

func (p *program) scan(s *section, start, end uint64) {
	// A packed structure may hold a pointer anywhere, but unaligned bytes often look like a small number.
	const smallest = 1 << 16
	low, span, misaligned := p.low, p.high-p.low, uint64(p.word-1)
	drop := uint(64 - 8*p.word)
	var window uint64 // the last eight bytes
	for i, b := range s.data[start-s.Address : end-s.Address] {
		window = window>>8 | uint64(b)<<56
		if n := window >> drop; n-low < span && n != 0 && uint64(i) >= misaligned {
			at := start + uint64(i) - misaligned
			switch {
			case p.relocationAt(at, p.word) != nil:
			case at&misaligned == 0 || (n >= smallest && !s.isCode()):
				p.addPointer(at, n)
			default:
				p.unaligned = append(p.unaligned, pointer{at, n})
			}
		}
	}
}

// addUnalignedPointers keeps those of the doubtful pointers that may be in an object, and lead to the start of a routine.
func (p *program) addUnalignedPointers() {
	for _, found := range p.unaligned {
		isEntry := found.to&p.codeBit == p.codeBit && p.byEntry[found.to&^p.codeBit] != nil
		if isEntry && (!p.symbols.whole || p.symbols.objectAt(found.at) != nil) {
			p.addPointer(found.at, found.to)
		}
	}
	p.unaligned = nil
}

// addA32Addresses reads the pairs of movw and movt in A32 code, which is not otherwise decoded.
func (p *program) addA32Addresses() {
	const mask, movw, movt = 0x0ff0_0000, 0x0300_0000, 0x0340_0000
	for _, r := range p.symbols.a32 {
		in := p.sectionAt(r.Start)
		var low [16]uint32 // by register
		for at := r.Start; in != nil && at+4 <= min(r.End, in.end()); at += 4 {
			word := p.order.Uint32(in.data[at-in.Address:])
			switch half, register := word>>4&0xf000|word&0xfff, word>>12&15; word & mask {
			case movw:
				low[register] = half
			case movt:
				p.addPointer(noPlace, uint64(half<<16|low[register]))
			}
		}
	}
}

func (p *program) addPointer(at, to uint64) {
	if p.Holds(to, false) {
		p.pointers = append(p.pointers, pointer{at, to})
	}
}

func (p *program) pointersInData() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, found := range p.pointers {
			if !yield(found.to) {
				return
			}
		}
	}
}

// referencesOf yields the addresses that some routines form.
func referencesOf(routines []*routine) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, r := range routines {
			for _, address := range r.result.References {
				if !yield(address) {
					return
				}
			}
		}
	}
}

// references returns every address that data holds or code forms, sorted, less those that only the vector table has.
func (p *program) references() []uint64 {
	all := make([]uint64, 0, 2*len(p.pointers))
	for _, found := range p.pointers {
		if !p.vectors.holds(found.at) {
			all = append(all, found.to)
		}
	}
	all = slices.AppendSeq(all, referencesOf(p.routines))
	slices.Sort(all)
	return slices.Compact(all)
}

// learnOfTables tells the walks that asked where tables end, once it is known what else is referred to. It reports whether any did.
func (p *program) learnOfTables() (again bool) {
	for _, r := range p.routines {
		if r.result.NeedsTableEnds && p.starts == nil {
			r.walked, again = false, true
		}
	}
	if again {
		p.starts = append(p.references(), noPlace)
	}
	return again
}

// TableEnd returns the first address after start at which something else begins, once that is known.
func (p *program) TableEnd(start uint64) (uint64, bool) {
	if p.starts == nil {
		return 0, false
	}
	return p.endOfTable(start, p.starts), true
}

// endOfTable is the end of the object at an address. If there is none, it is the next that is referred to or named.
func (p *program) endOfTable(start uint64, referenced []uint64) uint64 {
	if object := p.symbols.objectAt(start); object != nil {
		return object.end()
	}
	in := p.sectionAt(start)
	if in == nil {
		return start
	}
	end := in.end()
	if i, _ := slices.BinarySearch(referenced, start+1); i < len(referenced) {
		end = min(end, referenced[i])
	}
	if i := firstFrom(p.symbols.objects, start+1); i < len(p.symbols.objects) {
		end = min(end, p.symbols.objects[i].address)
	}
	return end
}
