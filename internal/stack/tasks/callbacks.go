package tasks

import (
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/symname"
)

// dropUnsetCallbacks takes the guessed targets from a kernel's call through a member, if the program has no code that sets that.
// To the analysis of pointers, such a member looks like one whose value was lost on its way.
// LTO leaves no record of an inlined setter, if either file was compiled without -g.
func (f *finder) dropUnsetCallbacks() {
	for _, kernel := range f.kernels {
		for _, callback := range kernel.Callbacks {
			var sites []*graph.Site
			for id := range f.Graph.Functions {
				for i := range f.Graph.Functions[id].Sites {
					s := &f.Graph.Functions[id].Sites[i]
					if s.Member == callback.Member && s.Rule == graph.ByType && len(f.Graph.Set(s.Targets)) > 0 && len(f.Graph.Set(s.Sure)) == 0 {
						sites = append(sites, s)
					}
				}
			}
			if sites != nil && !f.hasSetter(kernel, callback) && !f.Symbols.MayHaveLTO(rtos.TimerTask) {
				for _, s := range sites {
					s.Targets = f.Graph.AddSet(nil)
				}
			}
		}
	}
}

// hasSetter also counts one that was inlined. The program has DWARF, since that named the member.
func (f *finder) hasSetter(kernel *rtos.Kernel, callback rtos.Callback) bool {
	byName := map[string]*creator{}
	for _, name := range callback.Setters {
		byName[name] = &creator{kernel: kernel}
	}
	isSetter := func(function graph.Function) bool { return byName[symname.Stem(function.Name)] != nil }
	return slices.ContainsFunc(f.Graph.Functions, isSetter) || len(f.readInstances(byName)) > 0
}
