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

// liveRoutines returns the routines of the code that is in the file, in order of address.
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
	return SortRoutines(routines)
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
