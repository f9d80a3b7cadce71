package diff

import (
	"maps"
	"slices"
	"strconv"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// compareRegisters finds the struct parameters that arrive in another sort of register though their types look the same,
// as an unnamed bit-field can make them. Which register of a sort is no evidence, since "a = b" may need no code.
// Nor need a location hold at the entry under clang. So the evidence is that gcc has floating-point data in an integer register.
func (c *comparer) compareRegisters() {
	machine := c.sides[0].Machine
	if c.usesCTF() || c.sides[0].form != library || !c.haveOneForm() || machine != c.sides[1].Machine {
		return
	}
	var arrivals [2]map[uint64][]typeinfo.Arrival
	for i, s := range c.sides {
		entries := map[uint64]bool{}
		for _, e := range c.exports[i] {
			if s.passesAggregate(e.typ) && len(e.typ.Params) > 0 && !s.isFolded(e.elf) {
				entries[e.elf.Value] = true
			}
		}
		if len(entries) == 0 {
			return
		}
		arrivals[i] = typeinfo.Arrivals(s.path, s.debugDirs, entries)
	}
	for i, a := range c.exports[0] {
		b := c.exports[1][i]
		old, now := arrivals[0][a.elf.Value], arrivals[1][b.elf.Value]
		if len(old) != len(a.typ.Params) || len(now) != len(old) {
			continue
		}
		for n, id := range a.typ.Params {
			if g := c.sides[0].Types; !cdecl.IsAggregate(g.Type(g.Resolve(id))) {
				continue
			}
			for _, offset := range slices.Sorted(maps.Keys(old[n])) {
				register, isKnown := now[n][offset]
				before, after := arch.ArgumentSort(machine, old[n][offset]), arch.ArgumentSort(machine, register)
				if !isKnown || before == after || before == "" || after == "" {
					continue
				}
				byClang := c.sides[0].byClang
				if after == arch.IntegerSort {
					byClang = c.sides[1].byClang
				}
				if !byClang && c.sides[0].hasOnlyFloats(id, 0, offset&^7, 0) {
					c.report(subjectOf(a, b), "abi-changed", strconv.Itoa(n+1), before, after, "parameter %d moved from %s to %s registers", n+1, before, after)
				}
			}
		}
	}
}

// hasOnlyFloats reports whether a type at an offset puts nothing but floating-point numbers in the 8 bytes at word.
func (s *side) hasOnlyFloats(id ctype.ID, offset, word uint64, depth int) bool {
	const deepest = 8
	size, _ := s.Types.Size(id)
	t := s.Types.Type(s.Types.Resolve(id))
	switch {
	case t == nil, depth > deepest:
		return false
	case offset >= word+8, offset+size <= word, t.Kind == ctype.Float:
		return true
	case t.Kind == ctype.Array:
		element := s.Types.Type(s.Types.Resolve(t.Ref))
		return element != nil && element.Kind == ctype.Float
	}
	isOther := func(m ctype.Member) bool { return !s.hasOnlyFloats(m.Type, offset+m.Offset/8, word, depth+1) }
	return cdecl.IsAggregate(t) && !slices.ContainsFunc(t.Members, isOther)
}
