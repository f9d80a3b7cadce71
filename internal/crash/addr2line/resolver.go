package addr2line

import (
	"cmp"
	"debug/elf"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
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

	mangled map[string]string // symbols by their source names; nil until one is asked for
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

// symbol finds a name, mangled or not. A size other than 0 tells namesakes apart.
func (p *resolver) symbol(name string, size uint64) (program.Symbol, bool) {
	// perf follows each address with a comma, which should not cost an index of names.
	if name == "" || name == "," {
		return program.Symbol{}, false
	}
	symbols := p.Symbols().CodeNamed(name)
	if len(symbols) == 0 && strings.ContainsAny(name, ":(") {
		if mangled, ok := p.sourceNames()[name]; ok {
			symbols = p.Symbols().CodeNamed(mangled)
		}
	}
	if len(symbols) == 0 {
		return program.Symbol{}, false
	}
	// The kernel's sizes run to the next symbol, so they include padding.
	if fitting := closestSize(symbols, size); len(fitting) > 0 {
		symbols = fitting
	}
	first := symbols[0]
	if slices.ContainsFunc(symbols, func(s program.Symbol) bool { return s.Address != first.Address }) {
		p.warnings.once(fmt.Sprintf("%s: several symbols are named %s; using the one from %s (give an address to choose)",
			p.File.Name, name, cmp.Or(first.File, fmt.Sprintf("%#x", first.Address))))
	}
	return first, true
}

// closestSize returns the largest of the symbols that fit in size bytes.
func closestSize(symbols []program.Symbol, size uint64) (closest []program.Symbol) {
	for _, s := range symbols {
		switch {
		case size == 0 || s.Size > size:
		case len(closest) == 0 || s.Size == closest[0].Size:
			closest = append(closest, s)
		case s.Size > closest[0].Size:
			closest = append(closest[:0], s)
		}
	}
	return closest
}

func (p *resolver) sourceNames() map[string]string {
	if p.mangled == nil {
		p.mangled = map[string]string{}
		for _, s := range p.Symbols().Code() {
			if name := symname.Demangle(s.Name); name != s.Name && p.mangled[name] == "" {
				p.mangled[name] = s.Name
			}
		}
	}
	return p.mangled
}
