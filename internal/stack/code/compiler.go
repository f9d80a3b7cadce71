package code

import (
	"cmp"
	"path"
	"slices"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// compilerMatch joins the compiler's graph to the routines.
type compilerMatch struct {
	*builder
	theirs map[*routine]*graph.Function
	ours   map[graph.ID]graph.ID // by their ID
}

func (m *compilerMatch) of(r *routine) *graph.Function { return m.theirs[r] }

// matchCompiler joins by address where the compiler's graph has one, else by name and source file. In doubt it does not join.
func (b *builder) matchCompiler(functions []*routine) *compilerMatch {
	m := &compilerMatch{builder: b, theirs: map[*routine]*graph.Function{}, ours: map[graph.ID]graph.ID{}}
	if b.Compiler == nil {
		return m
	}
	named := map[string][]*routine{}
	for _, r := range functions {
		for _, s := range r.names {
			if list := named[s.Name]; !slices.Contains(list, r) {
				named[s.Name] = append(list, r)
			}
		}
	}
	claims := map[*routine]int{} // how many of the compiler's functions match each
	for id := range b.Compiler.Functions {
		f := &b.Compiler.Functions[id]
		r := b.routineOf(f, named[f.Name])
		if r == nil {
			continue
		}
		m.ours[graph.ID(id)] = r.id
		claims[r]++
		if f.Source == graph.FromCompiler {
			m.theirs[r] = f
			mine := &b.graph.Functions[r.id]
			mine.Ada, mine.Task = f.Ada, f.Task
			if f.Ada {
				mine.Label = f.Label
			}
		}
	}
	for r, f := range m.theirs {
		if claims[r] > 1 && f.Unit != "" {
			delete(m.theirs, r)
		}
	}
	return m
}

func (b *builder) routineOf(f *graph.Function, namesakes []*routine) *routine {
	if r := b.byEntry[f.Place.Address]; f.Place.InCode && r != nil && r.id >= 0 {
		return r
	}
	if len(namesakes) > 1 {
		namesakes = slices.DeleteFunc(slices.Clone(namesakes), func(r *routine) bool { return path.Base(r.names[0].File) != path.Base(f.Unit) })
	}
	if len(namesakes) != 1 {
		return nil
	}
	return namesakes[0]
}

// counterpart returns our function for one of the compiler's, which is an external if the file has none.
func (m *compilerMatch) counterpart(theirs graph.ID) graph.ID {
	id, known := m.ours[theirs]
	if !known {
		name := m.Compiler.Functions[theirs].Name
		if m.HasExternal(name) {
			id = m.idOf(m.AddExternal(program.External{Name: name}) &^ m.codeBit)
		} else {
			id = m.graph.Add(graph.Function{Name: name})
		}
		m.ours[theirs] = id
	}
	return id
}

func (m *compilerMatch) targetsOf(sites ...graph.Site) graph.SetID {
	var targets []graph.ID
	for _, site := range sites {
		for _, id := range m.Compiler.Set(site.Targets) {
			targets = append(targets, m.counterpart(id))
		}
	}
	slices.Sort(targets)
	return m.graph.AddSet(slices.Compact(targets))
}

// takeClasses gives a site the targets of the compiler's dispatching calls, if it can only be one of those.
// It may be any indirect call that the compiler has on the same line or, failing that, in the whole function.
func (m *compilerMatch) takeClasses(r *routine, theirs *graph.Function) {
	byClass := func(s graph.Site) bool { return s.Rule == graph.ByClass }
	if !slices.ContainsFunc(theirs.Sites, byClass) {
		return
	}
	for i, site := range m.graph.Functions[r.id].Sites {
		at := m.graph.Resolve(site.At)
		candidates := slices.DeleteFunc(slices.Clone(theirs.Sites), func(s graph.Site) bool {
			return s.At.Line != at.Line || path.Base(s.At.File) != path.Base(at.File)
		})
		if len(candidates) == 0 {
			candidates = theirs.Sites
		}
		if site.Rule == graph.Unresolved && !slices.ContainsFunc(candidates, func(s graph.Site) bool { return !byClass(s) }) {
			site.Rule, site.Targets, site.Detail = graph.ByClass, m.targetsOf(candidates...), candidates[0].Detail
			// The compiler's site is deeper than its frame by that of any thunk on the way.
			deepest := slices.MaxFunc(candidates, func(a, b graph.Site) int { return cmp.Compare(a.Depth, b.Depth) })
			site.Depth += max(deepest.Depth-theirs.Frame, 0)
			m.graph.Functions[r.id].Sites[i] = site
		}
	}
}
