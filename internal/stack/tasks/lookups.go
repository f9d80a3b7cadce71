package tasks

import (
	"bytes"
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
	"github.com/innards-dev/innards/internal/symname"
)

// addLookups adds a task with no entry for each creator that the program may look up by name.
// Where a name is no constant, it may be any that the file has as a string.
func (f *finder) addLookups() {
	if !f.isHosted() {
		return
	}
	sites, hasOthers := f.findLookups()
	if sites == nil {
		return
	}
	kernel := rtos.Kernels()[slices.IndexFunc(rtos.Kernels(), func(k rtos.Kernel) bool { return k.Name == rtos.POSIX })]
	for _, c := range slices.Concat(kernel.Creators, f.Creators) {
		at, isLookedUp := sites[c.Function]
		doubt := c.Function + " is looked up by name"
		if !isLookedUp && hasOthers && c.Companion == "" && f.hasString(c.Function) {
			at, isLookedUp, doubt = sites[""], true, c.Function+" may be looked up by name"
		}
		if isLookedUp && !c.IsInternal {
			f.Graph.Tasks = append(f.Graph.Tasks, f.taskOf(new(unknownCreation(&creator{Creator: c, kernel: &kernel}, at, doubt))))
		}
	}
}

// findLookups returns a call for each name that is looked up. The name "" stands for those that are not known.
func (f *finder) findLookups() (sites map[string]uint64, hasOthers bool) {
	isLookup := map[graph.ID]bool{}
	for id := range graph.ID(len(f.Graph.Functions)) {
		if symname.LooksUpSymbols(f.Graph.Functions[id].Name) {
			isLookup[id] = true
		}
	}
	if len(isLookup) == 0 {
		return nil, false
	}
	sites = map[string]uint64{}
	for id := range graph.ID(len(f.Graph.Functions)) {
		if slices.ContainsFunc(f.Graph.Functions[id].Calls, func(c graph.Call) bool { return isLookup[c.To] }) {
			f.readLookups(id, isLookup, sites)
		}
	}
	_, hasOthers = sites[""]
	if !hasOthers {
		for _, id := range sortedKeys(isLookup) {
			if takers, isShared := f.Takers(id); len(takers) > 0 || (isShared && f.Code(id) == nil) {
				sites[""], hasOthers = f.Program.Entry()&^f.Convention.CodeBit, true
			}
		}
	}
	return sites, hasOthers
}

func (f *finder) readLookups(id graph.ID, isLookup map[graph.ID]bool, sites map[string]uint64) {
	const steps = 20_000
	m, lookup := f.machine(exact.Watcher{}, steps), &creator{Creator: rtos.Creator{Name: rtos.Argument{Number: 2}}}
	m.Call = func(c *exact.Call) {
		if isLookup[c.Callee] {
			name, _ := f.readerOf(m, c, lookup).name()
			sites[name] = c.At
		}
		c.Skip()
	}
	if !m.Run(id) {
		sites[""] = f.Graph.Functions[id].Place.Address
	}
}

func (f *finder) hasString(text string) bool {
	return slices.ContainsFunc(f.Image.Sections, func(s program.Section) bool {
		return s.Type == elf.SHT_PROGBITS && !s.IsCode && bytes.Contains(s.Data, append([]byte(text), 0))
	})
}
