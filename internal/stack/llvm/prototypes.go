package llvm

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/symname"
)

// anyType stands for the functions whose type is not known, which any indirect call may reach.
const anyType TypeID = 0

// Decode reads the records of a linked file or an object, less those of code that the linker dropped,
// and less the types that would hide a target: those of folded code, and of a list that may lack a call.
func Decode(p *program.Program) (*Records, error) {
	b, err := buildGraph(p)
	if err != nil {
		return nil, err
	}
	for id, entry := range b.entries {
		r, function := b.records.Functions[entry], &b.graph.Functions[id]
		if r == nil {
			continue
		}
		if b.mayBeFolded(function) {
			r.Type, r.Indirect = anyType, nil
		}
		if b.untyped[entry] || slices.Contains(r.Indirect, anyType) {
			r.Indirect = nil
		}
		r.Indirect = r.indirectTypes()
	}
	return b.records, nil
}

// addSites gives each function a site for each type that it calls through a pointer.
func (b *builder) addSites() {
	targets, sets := b.targetsByType(), map[TypeID]graph.SetID{}
	for id, entry := range b.entries {
		r, f := b.records.Functions[entry], &b.graph.Functions[id]
		if r == nil || len(r.Indirect) == 0 {
			continue
		}
		matching := func(t TypeID, detail string) {
			if sets[t] == 0 {
				sets[t] = b.graph.AddSet(targets[t])
			}
			f.Sites = append(f.Sites, graph.Site{Rule: graph.ByPrototype, Targets: sets[t], Depth: f.Frame, Detail: detail})
		}
		for _, t := range r.indirectTypes() {
			if t != anyType && targets[t] != nil {
				matching(t, t.String())
			} else {
				f.Sites = append(f.Sites, graph.Site{Depth: f.Frame, Detail: "no function has " + t.String()})
			}
		}
		if targets[anyType] != nil {
			matching(anyType, "functions of unknown type")
		}
		if b.File.Type == elf.ET_REL && !slices.ContainsFunc(f.Sites, func(s graph.Site) bool { return s.Rule == graph.Unresolved }) {
			f.Sites = append(f.Sites, graph.Site{Depth: f.Frame, Detail: "other objects may hold targets"})
		}
	}
}

func (b *builder) targetsByType() map[TypeID][]graph.ID {
	targets := map[TypeID][]graph.ID{}
	for i, entry := range b.entries {
		r, id := b.records.Functions[entry], graph.ID(i)
		if r == nil {
			continue
		}
		if r.target {
			targets[r.Type] = append(targets[r.Type], id)
		}
		if b.mayBeFolded(&b.graph.Functions[id]) && (!r.target || r.Type != anyType) {
			targets[anyType] = append(targets[anyType], id)
		}
	}
	return targets
}

// mayBeFolded reports whether the code may stand for functions of other types: a linker that
// folds identical code keeps the record of only one. The forms of a C++ constructor count as one name.
func (b *builder) mayBeFolded(f *graph.Function) bool {
	return b.File.Type != elf.ET_REL &&
		slices.ContainsFunc(f.Aliases, func(alias string) bool { return symname.Demangle(alias) != symname.Demangle(f.Name) })
}
