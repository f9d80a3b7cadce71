package typeinfo

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/canon"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// Canonical returns the same types, a parent's included, as one graph in the
// form that converting DWARF gives: no two alike, and each spelt one way.
func (info *Info) Canonical() (*Info, error) {
	set := dedup.NewSet(1)
	var unit dedup.Unit
	unit.Reset()
	refOf := unit.AddFamily(set, info.Types.Parent(), info.Types)
	pointerSize := info.Types.PointerSize()
	canon.Respell(set, &unit, pointerSize)
	rewriter := canon.NewRewriter(set)
	rewriter.Start(&unit)
	if err := rewriter.Rewrite(); err != nil {
		return nil, err
	}
	set.NewShaper().Add(0, &unit)
	merged := set.Merge(pointerSize)
	if err := merged.Types.Check(); err != nil {
		return nil, err
	}
	return info.Renumbered(merged.Types, func(id ctype.ID) ctype.ID { return merged.ID(0, rewriter.Final(refOf(id))) }), nil
}

// Renumbered returns a copy of info whose symbols have their types in another graph.
func (info *Info) Renumbered(types *ctype.Graph, newID func(ctype.ID) ctype.ID) *Info {
	moved := *info
	moved.Types, moved.Objects, moved.Functions = types, slices.Clone(info.Objects), slices.Clone(info.Functions)
	for i, id := range moved.Objects {
		moved.Objects[i] = newID(id)
	}
	for i, t := range moved.Functions {
		moved.Functions[i] = Relinked(t, newID)
	}
	moved.Reshaped = slices.Clone(info.Reshaped)
	for i, r := range moved.Reshaped {
		moved.Reshaped[i].Type = newID(r.Type)
	}
	return &moved
}

// Relinked returns a copy of t with each reference replaced.
func Relinked(t ctype.Type, newID func(ctype.ID) ctype.ID) ctype.Type {
	t = t.Clone()
	t.Refs(func(id *ctype.ID) { *id = newID(*id) })
	return t
}

// CompletedBy gives the symbols that have no type those from another source for the same symbols.
func (info *Info) CompletedBy(other *Info) (*Info, error) {
	objects, functions := []int(nil), []int(nil)
	for i, id := range other.Objects {
		if id != ctype.None && info.Objects[i] == ctype.None {
			objects = append(objects, i)
		}
	}
	for i := range other.Functions {
		if info.Functions[i].Kind != ctype.Function && other.Functions[i].Kind == ctype.Function {
			functions = append(functions, i)
		}
	}
	if objects == nil && functions == nil {
		return info, nil
	}
	info.UsesCTF = info.UsesCTF || other.UsesCTF
	shift := info.Types.Last()
	shifted := func(id ctype.ID) ctype.ID {
		if id == ctype.None {
			return id
		}
		return shift + id
	}
	for _, t := range other.Types.All() {
		info.Types.Add(Relinked(*t, shifted))
	}
	for _, i := range objects {
		info.Objects[i] = shifted(other.Objects[i])
	}
	for _, i := range functions {
		info.Functions[i] = Relinked(other.Functions[i], shifted)
	}
	return info.Canonical()
}
