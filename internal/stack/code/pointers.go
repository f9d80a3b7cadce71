package code

import (
	"debug/elf"
	"iter"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// pointer is a word of data that holds the address of code or of a constant.
type pointer struct{ at, to uint64 }

// findPointersInData needs nothing but the image. A number that only looks like an address adds a target, and hides none.
func (p *program) findPointersInData() {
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
	return s.mayHoldPointers() && (!p.movable || p.packed && s.life != fixed)
}

// findPointersInCode reads what lies between the routines, and then lists the pointers that lead into one.
func (p *program) findPointersInCode() {
	for i := range p.sections {
		if s := &p.sections[i]; s.isCode() && p.holdsPlainPointers(s) {
			p.scanSection(s)
		}
	}
	for _, found := range p.pointers {
		if to := found.to &^ p.codeBit; found.to&p.codeBit == p.codeBit && p.sizedAround(to) != nil && p.byEntry[to] == nil {
			p.labels = append(p.labels, to)
		}
	}
	slices.Sort(p.labels)
	p.labels = slices.Compact(p.labels)
}

func (s *section) mayHoldPointers() bool {
	isUnwinding := strings.HasPrefix(s.Name, ".eh_frame") || s.Name == ".gcc_except_table" || s.Name == ".ARM.extab" || s.Name == ".sframe"
	isPatchList := s.Name == "__patchable_function_entries" || s.Name == "__mcount_loc"
	return (s.Type == elf.SHT_PROGBITS || s.isArray()) && !s.isGOT() && !s.isStubs() && !isUnwinding && !isPatchList
}

// scanSection leaves out the routines. A walk finds the addresses in their literal pools.
func (p *program) scanSection(s *section) {
	at := s.Address
	for _, r := range p.routines[max(p.firstAfter(s.Address)-1, 0):p.firstAfter(s.end()-1)] {
		if r.sized && r.entry >= s.Address {
			p.scan(s, at, r.entry)
			at = max(at, r.end)
		}
	}
	p.scan(s, at, s.end())
}

func (p *program) scan(s *section, start, end uint64) {
	// A packed structure may hold a pointer anywhere, but unaligned bytes often look like a small number.
	const smallest = 1 << 16
	if start >= end {
		return
	}
	low, span, misaligned := p.low, p.high-p.low, uint64(p.word-1)
	drop := uint(64 - 8*p.word)
	var window uint64 // the last eight bytes
	for i, b := range s.data[start-s.Address : end-s.Address] {
		window = window>>8 | uint64(b)<<56
		if n := window >> drop; n-low < span && n != 0 && uint64(i) >= misaligned {
			at := start + uint64(i) - misaligned
			if (at&misaligned == 0 || n >= smallest && !s.isCode()) && p.relocationAt(at, p.word) == nil {
				p.addPointer(at, n)
			}
		}
	}
}

// scanRelativeVtables reads the C++ tables that hold 32-bit distances from some earlier place in the table.
func (p *program) scanRelativeVtables() {
	const longest = 1 << 14
	for _, object := range p.symbols.objects {
		if !strings.HasPrefix(object.name, "_ZTV") || object.size > longest || p.word != 8 {
			continue
		}
		for at := object.address; at < object.end(); at += 4 {
			n, life := p.read(at, 4)
			distance := uint64(int64(int32(n)))
			if in := p.sectionAt(at + distance); life != fixed || in == nil || !in.isCode() {
				continue
			}
			for base := object.address; base <= at; base += 4 {
				if to := base + distance; p.byEntry[to] != nil || p.throughStub(to) != to {
					p.addPointer(at, to)
				}
			}
		}
	}
}

func (p *program) addPointer(at, to uint64) {
	if p.Holds(to, false) {
		p.pointers = graph.AppendDoubling(p.pointers, pointer{at, to})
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

// eachReference visits every address that data holds or code forms, less those in the vector table.
func (p *program) eachReference(visit func(address uint64)) {
	for _, found := range p.pointers {
		if p.vectors == nil || found.at < p.vectors.start || found.at >= p.vectors.end {
			visit(found.to)
		}
	}
	for address := range referencesOf(p.routines) {
		visit(address)
	}
}
