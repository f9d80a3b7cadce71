package addr2line

import (
	"debug/elf"
	"iter"
	"math"
	"slices"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/symname"
)

// resolver turns the numbers and names that the user gives into the map's addresses.
type resolver struct {
	*codemap.Map
	warnings *warnings
	mask     uint64 // the bits of an address

	// relative says that a number is an offset into the first of sections that knows it.
	relative bool
	sections []span

	functions *functionList // nil until a name is asked for that is no symbol
	index     *symname.Index[int]
}

// span is where a section lies in the map.
type span struct{ base, size uint64 }

// query is a request whose symbol has been looked up.
type query struct {
	shown   uint64 // what -a prints
	address uint64
	kind    queryKind
}

type queryKind uint8

const (
	nowhere  queryKind = iota // junk, or a symbol that the program lacks
	absolute                  // address is the map's
	offset                    // address counts from the start of a section
)

func newResolver(m *codemap.Map, section string, w *warnings) (*resolver, error) {
	f := m.File
	p := &resolver{Map: m, warnings: w, mask: math.MaxUint64 >> (64 - 8*f.WordSize), relative: section != "" || f.Type == elf.ET_REL}
	switch {
	case section != "":
		i := slices.IndexFunc(f.Sections, func(s elffile.Section) bool { return s.Name == section })
		if i < 0 {
			return nil, f.Errorf("cannot find section %s", section)
		}
		if f.Sections[i].Loaded() {
			p.sections = []span{{f.Base(i), f.Sections[i].Size}}
		}
	case p.relative:
		// Every section of an object starts at 0, and code is more likely meant than data.
		for _, code := range []elf.SectionFlag{elf.SHF_EXECINSTR, 0} {
			for i := range f.Sections {
				if s := &f.Sections[i]; s.Loaded() && s.Flags&elf.SHF_EXECINSTR == code {
					p.sections = append(p.sections, span{f.Base(i), s.Size})
				}
			}
		}
	}
	return p, nil
}

// places yields the addresses that a query may mean, the likeliest first.
func (p *resolver) places(q query) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		switch q.kind {
		case absolute:
			yield(q.address)
		case offset:
			for _, s := range p.sections {
				if q.address < s.size && !yield(s.base+q.address) {
					return
				}
			}
		}
	}
}

// fits reports whether a number can be one of the file's addresses. Tools for MIPS extend the sign of theirs.
func (p *resolver) fits(number uint64) bool {
	return number <= p.mask || ^number <= p.mask>>1
}

func (p *resolver) resolve(r request) query {
	number := r.number & p.mask
	switch {
	case r.isAddress && p.relative:
		return query{number, number, offset}
	case r.isAddress:
		return query{number, number, absolute}
	}
	symbol, found := p.symbol(string(r.symbol), r.size)
	if !found {
		return query{shown: number}
	}
	address := (symbol.Address + r.offset) & p.mask
	if p.File.Type != elf.ET_REL {
		return query{address, address, absolute}
	}
	// The map lays an object's sections end to end; an offset must not run into the next.
	for i := range p.File.Sections {
		if s, base := &p.File.Sections[i], p.File.Base(i); s.Loaded() && symbol.Address-base < s.Size {
			shown := (address - base) & p.mask
			if shown >= s.Size {
				return query{shown: shown}
			}
			return query{shown, address, absolute}
		}
	}
	return query{}
}
