package diff

import (
	"cmp"
	"strconv"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// compareVirtuals compares what two classes reach through their vtables.
func (c *comparer) compareVirtuals(j job) {
	if j.pair[0].Virtuals == nil && j.pair[1].Virtuals == nil {
		return
	}
	var bases, methods [2][]virtual
	for i, t := range j.pair {
		bases[i], methods[i] = virtualsOf(c.sides[i].Types, cmp.Or(t.Virtuals, &ctype.Virtuals{}))
	}
	renameOverloads(methods, func(side int, m virtual) string { return cdecl.Declaration(c.sides[side].Types, m.typ, m.name) })
	renameOverloads(methods, func(_ int, m virtual) string { return m.plainName + m.typ.Source }) // C has no references
	c.compareVirtualLists(j, "base", "vtable offset", bases)
	c.compareVirtualLists(j, "method", "slot", methods)
}

// virtual is a virtual base or method.
type virtual struct {
	name, plainName string
	typ             *ctype.Type
	place           string // in the vtable; empty if it is not known
}

func virtualsOf(g *ctype.Graph, v *ctype.Virtuals) (bases, methods []virtual) {
	for _, b := range v.Bases {
		base := virtual{name: cdecl.Declaration(g, g.Type(b.Type), ""), typ: g.Type(b.Type)}
		if b.OffsetAt != 0 {
			base.place = "-" + strconv.FormatUint(b.OffsetAt, 10)
		}
		bases = append(bases, base)
	}
	for _, m := range v.Methods {
		method := virtual{name: m.Name, plainName: m.Name, typ: g.Type(m.Type)}
		if m.Slot != ctype.NoSlot {
			method.place = strconv.Itoa(m.Slot)
		}
		methods = append(methods, method)
	}
	return bases, methods
}

// renameOverloads replaces each name that several methods have on either side.
func renameOverloads(methods [2][]virtual, longer func(side int, m virtual) string) {
	isOverloaded := map[string]bool{}
	for _, list := range methods {
		seen := map[string]bool{}
		for _, m := range list {
			isOverloaded[m.name], seen[m.name] = isOverloaded[m.name] || seen[m.name], true
		}
	}
	for i, list := range methods {
		for k, m := range list {
			if isOverloaded[m.name] {
				list[k].name = longer(i, m)
			}
		}
	}
}

func (c *comparer) compareVirtualLists(j job, noun, unit string, lists [2][]virtual) {
	waiting := map[string][]virtual{}
	for _, v := range lists[0] {
		waiting[v.name] = append(waiting[v.name], v)
	}
	for _, v := range lists[1] {
		if len(waiting[v.name]) == 0 {
			c.report(j.subject, noun+"-added", v.name, "", c.sides[1].loosen(v.typ), "virtual %s %s added", noun, v.name)
			continue
		}
		old := waiting[v.name][0]
		waiting[v.name] = waiting[v.name][1:]
		if types := (pair{old.typ, v.typ}); !c.same(types, j.owner, inside(j.subject, v.name)) {
			was, is := c.spellBoth(types)
			c.report(j.subject, noun+"-type-changed", v.name, was, is, "virtual %s %s changed type from %s to %s", noun, v.name, was, is)
		}
		if old.place != v.place && old.place != "" && v.place != "" {
			c.report(j.subject, noun+"-moved", v.name, old.place, v.place, "virtual %s %s moved from %s %s to %s", noun, v.name, unit, old.place, v.place)
		}
	}
	for _, v := range lists[0] {
		if len(waiting[v.name]) > 0 {
			c.report(j.subject, noun+"-removed", v.name, c.sides[0].loosen(v.typ), "", "virtual %s %s removed", noun, v.name)
		}
	}
}
