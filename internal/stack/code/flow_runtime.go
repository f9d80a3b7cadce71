package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers"
)

// A shared C library is mostly far larger than its program, and following its pointers would be most of the work.
// So of a run-time library that is a further file, only what the other files reach by calls is lifted:
//
//	main -> tfind                     lifted, so its call of a pointer gets what main passes
//	main -> printf -> vfprintf ...    not lifted, since package pointers knows printf by name
//	        clnt_create ...           not lifted, since no call leads there
//
// The rest counts as code outside the file, which has all the library's data, and passes anything to what it calls.
// Its own indirect calls may reach any function whose address is taken. So the choice bears only on precision.

// runTimes returns the memory of the run-time libraries among the further files.
func (b *builder) runTimes() (memory program.Ranges) {
	for i, m := range b.program.Members {
		if i > 0 && m.IsRunTime() {
			memory = append(memory, m.Memory...)
		}
	}
	return program.Merge(memory)
}

// chooseLifted divides the functions into those whose pointers are followed, and the others.
func (b *builder) chooseLifted(functions []*routine, runTimes program.Ranges) (lifted, others []*routine) {
	if len(runTimes) == 0 {
		return functions, nil
	}
	isLifted := make([]bool, len(b.graph.Functions))
	var work []graph.ID
	for _, r := range functions {
		if !runTimes.Holds(r.entry) {
			isLifted[r.id], work = true, append(work, r.id)
		}
	}
	for ; len(work) > 0; work = work[1:] {
		for _, id := range b.knownCallees(work[0]) {
			if !isLifted[id] && !pointers.NeedsNoCode(namesOf(&b.graph.Functions[id])) {
				isLifted[id], work = true, append(work, id)
			}
		}
	}
	for _, r := range functions {
		if isLifted[r.id] {
			lifted = append(lifted, r)
		} else {
			others = append(others, r)
		}
	}
	return lifted, others
}

// knownCallees returns what a function calls directly, or through a table.
func (b *builder) knownCallees(id graph.ID) (callees []graph.ID) {
	f := &b.graph.Functions[id]
	for _, call := range f.Calls {
		callees = append(callees, call.To)
	}
	for _, site := range f.Sites {
		callees = append(callees, b.graph.Set(site.Targets)...)
	}
	return callees
}

// shareRunTimes lets all escape that the functions which are not lifted may come by.
func (b *builder) shareRunTimes(in *pointers.Input, others []*routine, runTimes program.Ranges) {
	in.SharedData = runTimes
	for _, r := range b.Relocations {
		if r.IsKnown && runTimes.Holds(r.Address) && !runTimes.Holds(r.Value) {
			in.Shared = append(in.Shared, r.Value)
		}
	}
	called := slices.DeleteFunc(slices.Clone(b.taken), func(id graph.ID) bool { return !runTimes.Holds(b.graph.Functions[id].Place.Address) })
	for _, r := range others {
		called = append(called, b.knownCallees(r.id)...)
	}
	for _, id := range called {
		in.Functions[id].IsExported = true
	}
}

func namesOf(f *graph.Function) []string { return append([]string{f.Name}, f.Aliases...) }
