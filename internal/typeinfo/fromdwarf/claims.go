package fromdwarf

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// A linker keeps the entries of the code that it discards, and gives them the address 0, 1
// or -1. In firmware 0 is flash too. And gold adds each function's offset in its section, so a
// discarded section with f at 0 and g at 0x40 claims whatever is really at 0x40.
//
// So a claim is believed if a symbol has its address and size, and at 0 its name too. Without
// a symbol, it is believed only if it lies in code, and nothing in its unit was left at 0.

// codeSymbols is the symbols of functions, by address.
type codeSymbols map[uint64][]*ctfelf.Symbol

// liveRoutines returns the routines of the code that is in the file.
func (c *conversion) liveRoutines(merged *dedup.Result, symbols *ctfelf.Symbols, log status.Log) []Routine {
	at := make(codeSymbols, len(symbols.Functions))
	for i := range symbols.Functions {
		if address, ok := c.file.Address(&symbols.Functions[i].Symbol); ok {
			at[address] = append(at[address], &symbols.Functions[i])
		}
	}
	var routines []Routine
	var lost faults
	for slot, o := range c.outcomes {
		lost.add(o.lostLocals)
		hasDiscarded := map[uint32]bool{}
		for i := range o.claims {
			if claim := &o.claims[i]; claim.Entry <= 1 && !c.hasSymbol(claim, at) {
				hasDiscarded[claim.unit] = true
			}
		}
		for i := range o.claims {
			claim := &o.claims[i]
			if !c.hasSymbol(claim, at) && (hasDiscarded[claim.unit] || !c.isInCode(claim)) {
				continue
			}
			if slices.ContainsFunc(at[claim.Entry], isClone) {
				claim.Parameters, claim.HasPrototype, claim.Variadic = nil, false, false
			}
			claim.renumber(func(id ctype.ID) ctype.ID { return merged.ID(slot, dedup.Ref(id)) })
			routines = append(routines, claim.Routine)
		}
	}
	if lost.count > 0 {
		log.Warnf(c.file.Name, "passed over the local variables of %s: %v", status.Count(lost.count, "unit"), lost.first)
	}
	return routines
}

// addPrototypes adds a routine without locals for each function whose entry does not have its address. That
// is what gcc and lld leave of one that they fold into a twin, whose variables may be of other types.
func (m *matcher) addPrototypes(routines []Routine, prototypes []ctype.Type) []Routine {
	claimed := make(map[uint64]bool, len(routines))
	for i := range routines {
		claimed[routines[i].Entry] = true
	}
	for i, def := range m.found[len(m.symbols.Objects):] {
		entry, placed := m.file.Address(&m.symbols.Functions[i].Symbol)
		if def == nil || !placed {
			continue
		}
		isOwn := def.flags&isLocated != 0 || (entry == 0 && def.size != 0) // no entry at 0 counts as located
		if !claimed[entry] || (!isOwn && !m.isVariantAt(entry, def)) {
			routines = append(routines, RoutineOf(entry, &prototypes[i]))
		}
	}
	return routines
}

// isVariantAt reports whether def is only another name for a constructor or destructor at an
// address. In a class without virtual bases, the variants "C1" and "C2" are one function.
func (m *matcher) isVariantAt(entry uint64, def *definition) bool {
	name := m.set.Text(def.name)
	for _, other := range from(m.located, entry, 0) {
		if other.address != entry {
			break
		}
		otherName, i := m.set.Text(other.name), 0
		for i < min(len(name), len(otherName)) && name[i] == otherName[i] {
			i++
		}
		differsOnce := i > 0 && i < len(name) && len(name) == len(otherName) && name[i+1:] == otherName[i+1:]
		if differsOnce && (name[i-1] == 'C' || name[i-1] == 'D') && m.sameType(def, other) && symname.Demangle(name) == symname.Demangle(otherName) {
			return true
		}
	}
	return false
}

// RoutineOf returns a routine without locals. Its prototype may be the zero Type.
func RoutineOf(entry uint64, prototype *ctype.Type) Routine {
	return Routine{
		Entry: entry, Result: prototype.Ref, Parameters: prototype.Params,
		HasPrototype: prototype.Kind == ctype.Function, Variadic: prototype.Variadic,
	}
}

func isClone(s *ctfelf.Symbol) bool {
	return symname.IsClone(s.Name) || strings.HasPrefix(s.Name, vectorClonePrefix)
}

func (c *conversion) hasSymbol(claim *claim, at codeSymbols) bool {
	name := c.set.Text(claim.name)
	return slices.ContainsFunc(at[claim.Entry], func(s *ctfelf.Symbol) bool {
		if s.Size != claim.size || claim.Entry > 1 {
			return s.Size == claim.size
		}
		// gcc gives no linkage name to a static function of C++.
		return symname.Stem(s.Name) == name || (name != "" && strings.HasPrefix(s.Name, "_Z") && strings.Contains(s.Name, name))
	})
}

func (c *conversion) isInCode(claim *claim) bool {
	return slices.ContainsFunc(c.file.Sections, func(s elffile.Section) bool {
		offset := claim.Entry - c.file.Base(s.Index)
		return s.Flags&elf.SHF_EXECINSTR != 0 && offset < s.Size && claim.size > 0 && claim.size <= s.Size-offset
	})
}

func (r *Routine) renumber(newID func(ctype.ID) ctype.ID) {
	r.Result = newID(r.Result)
	for i, id := range r.Parameters {
		r.Parameters[i] = newID(id)
	}
	for i := range r.Locals {
		r.Locals[i].Type = newID(r.Locals[i].Type)
	}
}

// SortRoutines puts routines in order of address, and drops repeats, as of an inline function that many units describe.
func SortRoutines(routines []Routine) []Routine {
	slices.SortStableFunc(routines, func(a, b Routine) int {
		if a.Entry != b.Entry {
			return cmp.Compare(a.Entry, b.Entry)
		}
		return cmp.Or(cmp.Compare(a.Result, b.Result), slices.Compare(a.Parameters, b.Parameters), cmp.Compare(len(a.Locals), len(b.Locals)))
	})
	return slices.CompactFunc(routines, func(a, b Routine) bool {
		return a.Entry == b.Entry && a.Result == b.Result && a.HasPrototype == b.HasPrototype && a.Variadic == b.Variadic &&
			slices.Equal(a.Parameters, b.Parameters) && slices.Equal(a.Locals, b.Locals)
	})
}
