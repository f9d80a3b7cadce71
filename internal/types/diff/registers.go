package diff

import (
	"maps"
	"slices"
	"strconv"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// compareRegisters finds the struct parameters that arrive in another sort of register though their types look the same,
// as an unnamed bit-field can make them. Which register of a sort is no evidence, since "a = b" may need no code.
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
				if isKnown && before != after && before != "" && after != "" {
					c.report(subjectOf(a, b), "abi-changed", strconv.Itoa(n+1), before, after, "parameter %d moved from %s to %s registers", n+1, before, after)
				}
			}
		}
	}
}
