package code

import (
	"debug/elf"
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
)

// pointer is a word of data that holds the address of code or of a constant.
type pointer struct{ at, to uint64 }

// noPlace is where a pointer is said to be if no word of the file holds it.
const noPlace = ^uint64(0)

// findPointersInData needs nothing but the image. A number that only looks like an address adds a target, and hides none.
func (a *analysis) findPointersInData() {
	for _, to := range a.Unmodelled {
		a.addPointer(noPlace, to)
	}
	for _, r := range a.Relocations {
		if in := a.SectionAt(r.Address); r.IsKnown && !r.IsForCalls && in != nil && !in.IsGOT() {
			a.addPointer(r.Address, r.Value)
		}
	}
	for _, s := range a.Contents() {
		if !s.IsCode && a.holdsPlainPointers(s) {
			a.scan(s, s.Start, s.End)
		}
	}
}

// holdsPlainPointers reports whether a section may have addresses that no relocation lists.
func (a *analysis) holdsPlainPointers(s *program.Section) bool {
	return mayHoldPointers(s) && (!a.IsMovable || (a.HasRELR && s.Mutability != program.ReadOnly))
}

// findPointersInCode reads what lies between the routines, and then lists the pointers that lead into one.
func (a *analysis) findPointersInCode() {
	for i := range a.Sections {
		if s := &a.Sections[i]; s.IsCode && a.holdsPlainPointers(s) {
			a.eachGap(s, a.scan)
		}
	}
	a.addUnalignedPointers()
	for _, found := range a.pointers {
		if to := found.to &^ a.codeBit; a.sizedAround(to) != nil && a.byEntry[to] == nil && a.fitsCode(found.to) {
			a.labels = append(a.labels, to)
		}
	}
	slices.Sort(a.labels)
	a.labels = slices.Compact(a.labels)
}

func mayHoldPointers(s *program.Section) bool {
	switch s.Type {
	case elf.SHT_REL, elf.SHT_RELA, elf.SHT_DYNAMIC, elf.SHT_DYNSYM, elf.SHT_SYMTAB, elf.SHT_STRTAB,
		elf.SHT_HASH, elf.SHT_GNU_HASH, elf.SHT_GNU_VERSYM, elf.SHT_GNU_VERDEF, elf.SHT_GNU_VERNEED, elf.SHT_NOTE, sectionUnwind:
		return false
	}
	isUnwinding := strings.HasPrefix(s.Name, ".eh_frame") || s.Name == ".gcc_except_table" || s.Name == ".ARM.extab" || s.Name == ".sframe"
	return !s.IsRELR() && !s.IsGOT() && !s.IsPLT() && !isUnwinding && !program.IsKernelTable(s.Name) && !s.IsOpaque
}

// sectionUnwind is the type of .ARM.exidx, and on x86-64 that of .eh_frame.
const sectionUnwind elf.SectionType = 0x70000001

// eachDataRange visits all that may hold pointers.
func (a *analysis) eachDataRange(visit func(s *program.Section, start, end uint64)) {
	for _, s := range a.Contents() {
		if mayHoldPointers(s) {
			a.eachGap(s, visit)
		}
	}
}

// eachGap visits a section, less its routines. A walk finds the addresses in their literal pools.
func (a *analysis) eachGap(s *program.Section, visit func(s *program.Section, start, end uint64)) {
	at := s.Start
	for _, r := range a.routines[max(a.firstAfter(s.Start)-1, 0):a.firstAfter(s.End-1)] {
		if r.isSized && r.entry >= s.Start {
			if at < r.entry {
				visit(s, at, r.entry)
			}
			at = max(at, r.end)
		}
	}
	if at < s.End {
		visit(s, at, s.End)
	}
}

// scan finds the words that hold an address within the image. It tries every byte offset, by sliding a window.
func (a *analysis) scan(s *program.Section, start, end uint64) {
	// A packed structure may hold a pointer anywhere, but unaligned bytes often look like a small number.
	const smallest = 1 << 16
	low, span := a.Extent.Start, a.Extent.End-a.Extent.Start
	lastByte := uint64(a.word - 1) // of a word; also the mask for its alignment
	drop, isBig := uint(64-8*a.word), a.order == binio.Big
	var window uint64 // the last eight bytes, read as little-endian
	for i, b := range s.Data[start-s.Start : end-s.Start] {
		window = window>>8 | uint64(b)<<56
		n := window >> drop
		if isBig {
			n = bits.ReverseBytes64(window) << drop >> drop
		}
		if n-low < span && n != 0 && uint64(i) >= lastByte {
			at := start + uint64(i) - lastByte
			switch {
			case a.RelocationAt(at, a.word) != nil: // the relocation gives the value, and not these bytes
			case at&lastByte == 0 || (n >= smallest && !s.IsCode):
				a.addPointer(at, n)
			default:
				a.unaligned = append(a.unaligned, pointer{at, n})
			}
		}
	}
}

// addUnalignedPointers keeps those of the doubtful pointers that may be in data, and lead to the start of a routine or an object.
func (a *analysis) addUnalignedPointers() {
	for _, found := range a.unaligned {
		isEntry := a.byEntry[found.to&^a.codeBit] != nil && a.fitsCode(found.to)
		if (isEntry || len(a.objects.At(found.to)) > 0) && a.mayBeData(found.at) {
			a.addPointer(found.at, found.to)
		}
	}
	a.unaligned = nil
}

// mayBeData tells a place that may be in a constant from one in code that has no size.
// It asks for no object, since the first value of a local struct has no symbol.
func (a *analysis) mayBeData(at uint64) bool {
	return !a.symbols.Table.IsFull() || !a.isInCodeSection(at) || a.objects.Around(at) != nil || a.symbols.Data.Holds(at) || a.isPastCode(at)
}

func (a *analysis) addPointer(at, to uint64) {
	if a.MayBeAddress(to, false) {
		a.pointers = append(a.pointers, pointer{at, to})
	}
}

func (a *analysis) pointersInData() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, found := range a.pointers {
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
func (a *analysis) references() []uint64 {
	all := make([]uint64, 0, 2*len(a.pointers))
	for _, found := range a.pointers {
		if !a.vectors.holds(found.at) && !a.banks.holds(found.at) {
			all = append(all, found.to)
		}
	}
	for _, r := range a.routines {
		for _, address := range r.result.References {
			if !a.banks.isOwnReference(r, address) {
				all = append(all, address)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// publishTableEnds tells the walks that asked where tables end, once it is known what else is referred to. It reports whether any did.
func (a *analysis) publishTableEnds() (again bool) {
	for _, r := range a.routines {
		if r.result.DependsOn&frame.TableEnds != 0 && a.tableStarts == nil {
			r.walked, again = false, true
		}
	}
	if again {
		a.tableStarts = append(a.references(), noPlace)
	}
	return again
}

// TableEnd returns the first address after start at which something else begins, once that is known.
func (a *analysis) TableEnd(start uint64) (uint64, bool) {
	if a.tableStarts == nil {
		return 0, false
	}
	return a.endOfTable(start, a.tableStarts), true
}

// endOfTable is the end of the object at an address. If there is none, it is the next that is referred to or named.
func (a *analysis) endOfTable(start uint64, referenced []uint64) uint64 {
	if object := a.objects.Around(start); object != nil {
		return object.End()
	}
	in := a.SectionAt(start)
	if in == nil {
		return start
	}
	end := in.End
	if i, _ := slices.BinarySearch(referenced, start+1); i < len(referenced) {
		end = min(end, referenced[i])
	}
	if objects := a.objects.From(start + 1); len(objects) > 0 {
		end = min(end, objects[0].Address)
	}
	return end
}
