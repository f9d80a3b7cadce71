package backtrace

import (
	"cmp"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/target"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/value"
)

// place is what is known of an address in code.
type place struct {
	module *target.Module  // nil if it is in none
	calls  []call          // at least one; all but the last are inlined
	frames []codemap.Frame // that the calls were made from
}

// call is a line in a function. What is not known is empty.
type call struct {
	function, prototype string
	file                string
	line                uint32
	address             uint64 // as it was linked
	foldedInto          *call  // whose code it shares, and whose lines are the only ones known
}

// placeOf gives a twin its own lines, and a vague frame its function and file alone.
func (r *report) placeOf(f unwind.Position, folding codemap.Folding) *place {
	p := r.places[f.Address()]
	if folding.Called != "" {
		calls := newCalls(f.Address()-p.module.Bias, p.module.Code().FramesOfTwin(f.Address()-p.module.Bias, folding, p.frames))
		if len(calls) == 0 {
			calls = []call{{function: folding.Called, foldedInto: &p.calls[len(p.calls)-1]}}
		}
		p = &place{module: p.module, calls: calls}
	}
	if !f.IsVague {
		return p
	}
	outer := p.calls[len(p.calls)-1]
	outer.line = 0
	return &place{module: p.module, calls: []call{outer}}
}

// locate looks up every address of the stacks once.
func locate(t *target.Target, stacks []stack, withPrototypes bool, log status.Log) map[uint64]*place {
	places, addresses := map[uint64]*place{}, map[*target.Module][]uint64{}
	for _, stack := range stacks {
		for _, f := range stack.frames {
			if at := f.Address(); places[at] == nil {
				m := t.ModuleAt(at)
				places[at] = &place{module: m, calls: []call{{}}}
				if m != nil {
					addresses[m] = append(addresses[m], at-m.Bias)
				}
			}
		}
	}
	problems := make([]error, len(t.Modules))
	_ = parallel.Each(len(t.Modules), func(i int) error {
		if m := t.Modules[i]; len(addresses[m]) > 0 && m.Code() != nil {
			problems[i] = locateIn(m, addresses[m], places, withPrototypes, m == t.Program)
		}
		return nil
	})
	for _, err := range problems {
		if err != nil {
			log.Warn(err)
		}
	}
	return places
}

// locateIn fills in the places of a module's link-time addresses, as far as it can, and returns the first problem.
func locateIn(m *target.Module, addresses []uint64, places map[uint64]*place, withPrototypes, isProgram bool) (problem error) {
	code := m.Code()
	var types *typeinfo.Info
	if withPrototypes {
		var err error
		// Libraries mostly come without types, which is not worth a warning.
		types, err = typeinfo.Open(code.File.Name, typeinfo.Options{DebugDirs: m.DebugDirs()})
		if isProgram {
			problem = err
		}
	}
	code.Prepare(addresses)
	for _, address := range addresses {
		frames, err := code.AppendFrames(nil, address)
		problem = cmp.Or(problem, err)
		if len(frames) == 0 {
			continue
		}
		p := places[address+m.Bias]
		p.frames, p.calls = frames, newCalls(address, frames)
		if outer := len(frames) - 1; types != nil {
			p.calls[outer].prototype = value.Prototype(code.Program, types, address, frames[outer].Name)
		}
	}
	return problem
}

func newCalls(address uint64, frames []codemap.Frame) []call {
	calls := make([]call, len(frames))
	for i, f := range frames {
		calls[i].address, calls[i].function = address, symname.Source(f.Name, f.Ada)
		if !f.NoLines {
			calls[i].file, calls[i].line = f.File, f.Line
		}
	}
	return calls
}
