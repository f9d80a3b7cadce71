package tasks

import (
	"regexp"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// An object need not keep the class that it was constructed as:
//
//	void Idle::tick() { new (this) Active; }
//
// So a class that is constructed at an unknown address may take the place of any task's argument.

// replacements has, by function, what the survey saw it construct at unknown addresses.
type replacements struct {
	tables       map[graph.ID][]uint64
	constructors map[graph.ID][]graph.ID
	methods      map[graph.ID]bool // of those classes; nil until they are needed
}

func isAnywhere(m *exact.Machine, pointer exact.Value) bool {
	_, isVariable := m.Near(pointer)
	return !isVariable && !pointer.IsLocal()
}

func (v *variables) noteTable(m *exact.Machine, by graph.ID, pointer, value exact.Value) {
	if table, isKnown := m.Uint(value); isKnown && isAnywhere(m, pointer) && v.isVirtualTable(m, value) {
		v.replacements.tables[by] = append(v.replacements.tables[by], table)
	}
}

func (v *variables) noteConstructor(m *exact.Machine, by graph.ID, c *exact.Call) {
	if v.isConstructor(c.Callee) && isAnywhere(m, c.Argument(1)) {
		v.replacements.constructors[by] = append(v.replacements.constructors[by], c.Callee)
	}
}

var destructorName = regexp.MustCompile(`^_Z.*D[012]Ev($|\.)`)

// replacingMethods leaves out what a constructor or destructor does with its own object, unless that is at an unknown address.
func (v *variables) replacingMethods(m *exact.Machine) map[graph.ID]bool {
	r := &v.replacements
	if r.methods != nil {
		return r.methods
	}
	r.methods = map[graph.ID]bool{}
	work := slices.DeleteFunc(slices.Concat(sortedKeys(r.tables), sortedKeys(r.constructors)), func(id graph.ID) bool {
		return v.isConstructor(id) || destructorName.MatchString(v.Graph.Functions[id].Name)
	})
	for isSeen := map[graph.ID]bool{}; len(work) > 0; work = work[1:] {
		if id := work[0]; !isSeen[id] {
			isSeen[id], work = true, append(work, r.constructors[id]...)
			for _, table := range r.tables[id] {
				v.addMethods(table, m.WordSize)
			}
		}
	}
	return r.methods
}

func (v *variables) addMethods(table uint64, word int) {
	object := v.Symbols.Objects().Around(table)
	for at := table; object != nil && at < object.End(); at += uint64(word) {
		pointer, isKnown := v.Constant(at, word)
		if id, isFunction := v.FunctionAt(pointer); isKnown && isFunction {
			v.replacements.methods[id] = true
		}
	}
}

// replacingTargets returns those targets of an indirect call that it may reach once its object has been replaced.
func (f *finder) replacingTargets(m *exact.Machine, s site) (targets []graph.ID) {
	if !f.readVariables() {
		return nil
	}
	methods := f.variables.replacingMethods(m)
	for _, own := range f.Graph.Functions[s.function].Sites {
		if own.At.Address != s.at || len(methods) == 0 {
			continue
		}
		if own.Rule == graph.Unresolved {
			return []graph.ID{graph.NoFunction}
		}
		for _, id := range f.Graph.Set(own.Targets) {
			if methods[id] {
				targets = append(targets, id)
			}
		}
	}
	return targets
}
