package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// A program from program.Link is read as one. This file has what still depends on which of its files an address is in.

// symbolsAt returns the table whose completeness counts for the code at an address.
func (a *analysis) symbolsAt(address uint64) *program.Symbols {
	if a.program.Members == nil {
		return a.symbols
	}
	return a.program.SymbolsAt(address)
}

// nameAt names code that has no symbol, by its address in its own file.
func (a *analysis) nameAt(address uint64) string {
	if m := a.program.MemberAt(address); m != nil {
		address -= m.Bias
	}
	return addressName(address)
}

// nameFiles says which file each function is from.
func (b *builder) nameFiles() {
	for i := 0; b.program.Members != nil && i < len(b.graph.Functions); i++ {
		f := &b.graph.Functions[i]
		if !f.Place.InCode {
			continue
		}
		f.IsFurther = b.program.IsFurther(f.Place.Address)
		if m := b.program.MemberAt(f.Place.Address); m != nil && len(b.program.Members) > 1 {
			f.Object = m.File.Name
		}
	}
}

// addLazyBindingOfPointers is addLazyBinding for the pointers that lead to a stub, and not straight to their function.
func (b *builder) addLazyBindingOfPointers() {
	var viaStub []graph.ID
	for _, slot := range b.AddressedByStub {
		if id, isFunction := b.functionAt(slot.Value); isFunction && b.lazySlotAt(slot.Address) != nil {
			viaStub = append(viaStub, id)
		}
	}
	if viaStub == nil {
		return
	}
	isViaStub := func(id graph.ID) bool { return slices.Contains(viaStub, id) }
	hasOne := make([]bool, len(b.graph.Sets)+1)
	for i, set := range b.graph.Sets {
		hasOne[i+1] = slices.ContainsFunc(set, isViaStub)
	}
	resolver := b.idOf(b.AddExternal(program.External{Name: program.LazyResolver}) &^ b.codeBit)
	for i := range b.graph.Functions {
		f := &b.graph.Functions[i]
		for _, site := range f.Sites {
			if hasOne[site.Targets] {
				f.Calls = append(f.Calls, graph.Call{To: resolver, Tail: site.Tail, Depth: site.Depth, At: site.At})
			}
		}
	}
}

// dropOthersTasks keeps the tasks that a further file creates only if the first may lead to that.
// A guess at any pointer leads to all of the C library, so there only direct calls count.
func (b *builder) dropOthersTasks(functions []*routine) {
	if len(b.program.Members) < 2 {
		return
	}
	var own []graph.ID
	for _, r := range functions {
		if !b.program.IsFurther(r.entry) {
			own = append(own, r.id)
		}
	}
	isCalled := make([]bool, len(b.graph.Functions))
	for work := slices.Clone(own); len(work) > 0; work = work[1:] {
		for _, call := range b.graph.Functions[work[0]].Calls {
			if !isCalled[call.To] {
				isCalled[call.To], work = true, append(work, call.To)
			}
		}
	}
	isReached := b.reachedFrom(own)
	b.graph.Tasks = slices.DeleteFunc(b.graph.Tasks, func(t graph.Task) bool {
		creator := b.sizedAround(t.At.Address)
		if creator != nil && creator.parent != nil {
			creator = creator.parent
		}
		if creator == nil || creator.id < 0 || !b.program.IsFurther(creator.entry) {
			return false
		}
		m := b.program.MemberAt(creator.entry)
		return !isReached[creator.id] || (m != nil && m.IsRunTime() && !isCalled[creator.id])
	})
}
