package owners

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/symname"
)

// landingPadSize is that of endbr64 and bti, which may come before the jump of a wrapper.
const landingPadSize = 4

// addWrappers finds the functions that GCC has reduced to a call of their twin.
func (t *Table) addWrappers() {
	isCalled := t.FindCalled()
	for id := range graph.ID(len(t.graph.Functions)) {
		f := &t.graph.Functions[id]
		if len(f.Calls) != 1 || len(f.Sites) > 0 {
			continue
		}
		call := f.Calls[0]
		callee := &t.graph.Functions[call.To]
		if callee.Source == graph.External || isStub(f, callee) {
			continue
		}
		_, isDescribed := t.build.Definitions[symname.Stem(callee.Name)]
		switch {
		case t.build.Definitions[f.Name].IsBodiless || isRecordedWrapper(f, callee):
			t.redirect(id, call.To)
		case !isDescribed && isBareJump(f) && f.Unit == "" && callee.Unit == "": // GCC needs a wrapper only for two globals
			s := t.sharingOf(call.To)
			s.suspects = append(s.suspects, id)
			if !isCalled[id] {
				s.unused = append(s.unused, id)
			}
		}
	}
}

// FindCalled returns, by function, whether it is a root, or any call or table leads to it.
func (t *Table) FindCalled() []bool {
	isCalled := make([]bool, len(t.graph.Functions))
	for i := range t.graph.Functions {
		f := &t.graph.Functions[i]
		isCalled[i] = isCalled[i] || f.Name == "main"
		for _, call := range f.Calls {
			isCalled[call.To] = true
		}
	}
	for _, id := range slices.Concat(slices.Concat(t.graph.Sets...), t.graph.Entries, t.handlers()) {
		isCalled[id] = true
	}
	return isCalled
}

func (t *Table) handlers() (ids []graph.ID) {
	if t.graph.Vectors != nil {
		for _, vector := range t.graph.Vectors.Vectors {
			ids = append(ids, vector.Handler)
		}
	}
	return ids
}

func (t *Table) redirect(owner, function graph.ID) {
	s := t.sharingOf(function)
	s.redirected = append(s.redirected, owner)
	t.destinations[owner] = append(t.destinations[owner], function)
}

// isStub knows what tools put on the way to a function: the head of a split one, a veneer, a C++ or Ada thunk.
func isStub(f, callee *graph.Function) bool {
	return symname.Stem(f.Name) == symname.Stem(callee.Name) || strings.HasPrefix(f.Name, "_ZT") || strings.HasPrefix(f.Name, "sub_") ||
		(strings.HasPrefix(f.Name, "__") && strings.Contains(f.Name, callee.Name)) || (f.Ada && strings.Contains(f.Name, "__T"))
}

// isRecordedWrapper knows a wrapper in a .ci, where its call has no place in the source.
func isRecordedWrapper(f, callee *graph.Function) bool {
	return f.Source == graph.FromCompiler && f.Calls[0].At == graph.Place{} && f.Place.Line > 0 && f.Place.File == callee.Place.File
}

func isBareJump(f *graph.Function) bool {
	call := f.Calls[0]
	return call.Tail && call.At.InCode && f.Place.InCode && call.At.Address-f.Place.Address <= landingPadSize
}

// addDropped adds the twins whose wrappers the link dropped. Only the debug information has a trace of
// them, and it does not say what they were folded into, so each goes with all that it looks like.
func (t *Table) addDropped() {
	if len(t.build.Definitions) == 0 {
		return
	}
	linked := map[string]bool{}
	for i := range t.Unfolded.Functions {
		owner := &t.Unfolded.Functions[i]
		linked[symname.Stem(owner.Name)] = true
		for _, alias := range owner.Aliases {
			linked[symname.Stem(alias)] = true
		}
	}
	dropped := map[string]graph.ID{}
	for id := range graph.ID(len(t.graph.Functions)) {
		for _, name := range t.build.Definitions[symname.Stem(t.graph.Functions[id].Name)].Lookalikes {
			if linked[name] {
				continue
			}
			if _, found := dropped[name]; !found {
				dropped[name] = t.add(graph.NoFunction, graph.Function{Name: name})
			}
			t.redirect(dropped[name], id)
		}
	}
}

// addFoldedAway adds the twins that the linker folded, and whose symbols it dropped.
func (t *Table) addFoldedAway() {
	if t.graph.DroppedTwins == nil || !t.build.LinkerMayFold {
		return
	}
	for id := range graph.ID(len(t.graph.Functions)) {
		if f := &t.graph.Functions[id]; f.Place.InCode {
			for _, name := range t.graph.DroppedTwins(f.Place.Address) {
				t.redirect(t.add(graph.NoFunction, graph.Function{Name: name.Link, Unit: name.Unit}), id)
			}
		}
	}
}
