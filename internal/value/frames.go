package value

import (
	"errors"
	"maps"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/codemap/body"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
	"github.com/innards-dev/innards/internal/typeinfo/fromdwarf"
)

// Variable is an argument or a local, in the shape of its JSON. It has a Value, or else an Error.
type Variable struct {
	Name  string `json:"name"`
	Value *Value `json:"value,omitempty"`
	Error string `json:"error,omitempty"`
	// Target is what a pointer that was optimized away would point to, if that is known.
	Target       *Value `json:"target,omitempty"`
	IsArtificial bool   `json:"artificial,omitempty"` // the compiler made it up
	IsShadowed   bool   `json:"shadowed,omitempty"`   // an inner block has one of its name
	// DeclaredLater is the line that declares it, if that is below the frame's. The Value is then only what its place holds.
	DeclaredLater uint64 `json:"declared_later,omitempty"`
}

// Variables is those of a function, or of a call that was inlined.
type Variables struct {
	Arguments, Locals []Variable
}

// Frames reads the variables of a process's frames.
type Frames struct {
	scope                     *scope
	withArguments, withLocals bool
	limits                    Limits
	// inMemory has the values that have been read from there. Each turn of a recursion has the same statics.
	inMemory map[placedType]Variable
	all      []*Value
}

type placedType struct {
	cType
	address uint64
}

// NewFrames reads nothing yet.
func NewFrames(t *target.Target, log status.Log, arguments, locals bool, limits Limits) *Frames {
	return &Frames{scope: newScope(t, log), withArguments: arguments, withLocals: locals, limits: limits, inMemory: map[placedType]Variable{}}
}

func (r *Frames) wants(v *body.Variable) bool {
	return (v.IsParameter && r.withArguments) || (!v.IsParameter && r.withLocals)
}

// Prepare loads what Read will need for frames at some addresses, and reads no memory.
func (r *Frames) Prepare(addresses []uint64) {
	byModule := map[*module][]uint64{}
	for _, address := range addresses {
		if m := r.scope.modules[r.scope.target.ModuleAt(address)]; m != nil {
			byModule[m] = append(byModule[m], address-m.Bias)
		}
	}
	modules := slices.Collect(maps.Keys(byModule))
	// A core that has run out of modules inflates the location lists of one that is still busy with its entries.
	_ = parallel.Each(2*len(modules), func(i int) error {
		m := modules[i%len(modules)]
		if i >= len(modules) {
			if p, err := m.Program(); err == nil {
				p.LoadLocationLists()
			}
			return nil
		}
		slices.Sort(byModule[m])
		var variables []*body.Variable
		for _, address := range slices.Compact(byModule[m]) {
			if f, err := m.FunctionAt(address); err == nil {
				levels, _ := f.VariablesAt(address) // Read reports it
				variables = append(variables, slices.Concat(levels...)...)
			}
		}
		m.convertTypes(slices.DeleteFunc(variables, func(v *body.Variable) bool { return !r.wants(v) }))
		if table, err := m.addresses(); err == nil {
			table.variableAt(0) // which loads what Symbolize needs
		}
		return nil
	})
	for _, m := range modules {
		r.scope.completeTypes(m)
	}
}

// Read returns the variables of each call that was inlined at a frame's address, innermost first, and then of its function.
// Their pointers have no names before Symbolize.
func (r *Frames) Read(f *target.Frame) ([]Variables, error) {
	a, levels, err := r.scope.variablesOf(f)
	if err != nil {
		return nil, err
	}
	all := make([]Variables, len(levels))
	for i, variables := range levels {
		isNamed := map[string]bool{}
		for _, v := range variables {
			if !r.wants(v) {
				continue
			}
			read := r.read(a, v)
			read.Name, read.IsArtificial = v.Name, v.IsArtificial
			if v.IsParameter {
				all[i].Arguments = append(all[i].Arguments, read)
				continue
			}
			isLater := a.function.IsDeclaredLater(v, a.address(), i)
			if isLater && read.Value != nil && !v.IsStatic() {
				read.DeclaredLater = v.Line
			}
			read.IsShadowed = isNamed[v.Name]
			isNamed[v.Name] = read.IsShadowed || !isLater
			all[i].Locals = append(all[i].Locals, read)
		}
	}
	return all, nil
}

func (r *Frames) read(a *activation, v *body.Variable) (read Variable) {
	x, err := a.variable(v)
	if err != nil {
		return Variable{Error: err.Error()}
	}
	memory := r.scope.memory()
	address, _ := x.number(memory) // which is a constant
	key := placedType{x.cType, address}
	if known, isKnown := r.inMemory[key]; isKnown && x.within == nil {
		return known
	}
	read.Value, err = evaluate(x, memory, r.limits)
	if err != nil {
		read.Error = err.Error()
	}
	if pointee, isImplied := x.impliedTarget(memory); isImplied {
		read.Target, _ = evaluate(pointee, memory, r.limits)
	}
	if x.within == nil {
		r.inMemory[key] = read
	}
	r.all = append(r.all, read.Value, read.Target)
	return read
}

// Symbolize names what the pointers that have been read point at. It reads no memory.
func (r *Frames) Symbolize() {
	for _, v := range r.all {
		if v != nil {
			r.scope.symbolize(v)
		}
	}
}

// variablesOf returns those that are in scope in a frame, as body.Function's VariablesAt does.
func (s *scope) variablesOf(f *target.Frame) (*activation, [][]*body.Variable, error) {
	a, err := s.activate(f)
	if err != nil {
		return nil, nil, err
	}
	levels, err := a.function.VariablesAt(a.address())
	return a, levels, err
}

// variable finds one in the frame. That reads memory.
func (a *activation) variable(v *body.Variable) (operand, error) {
	if v.Unit == nil {
		return operand{}, errOptimizedOut
	}
	if _, isConverted := a.module.entryTypes[v.Type]; !isConverted {
		a.module.convertTypes([]*body.Variable{v})
		a.scope.completeTypes(a.module)
	}
	t := a.module.entryTypes[v.Type]
	if t.id == ctype.None {
		return operand{}, errors.New("its type is not one of C or C++, or cannot be read")
	}
	t = a.sized(v, t)
	size, _ := t.size()
	if a.mayBeOfNextTurn(v, size) {
		return operand{}, errNextTurn
	}
	x := a.operandOf(v, t, size)
	if size == 0 && x.within != nil && x.within.gathered.why == nil && t.resolved().Kind == ctype.Array {
		return operand{}, errOptimizedOut
	} else if size == 0 && x.within != nil {
		return x, x.within.gathered.why
	}
	return x, nil
}

// convertTypes reads just the units that have the types of some variables, unless it has done so for all of those types.
func (m *module) convertTypes(variables []*body.Variable) {
	var wanted []body.Entry
	var entries []fromdwarf.Entry
	for _, v := range variables {
		if _, isListed := m.entryTypes[v.Type]; !isListed && v.Unit != nil && v.Type.Unit != nil {
			m.entryTypes[v.Type] = cType{}
			wanted, entries = append(wanted, v.Type), append(entries, fromdwarf.Entry{Unit: v.Type.Unit.Unit, Offset: v.Type.Offset})
		}
	}
	if wanted == nil {
		return
	}
	p, _ := m.Program() // which the variables are from
	debug, _ := p.DWARF()
	graph, ids, err := fromdwarf.ConvertEntries(p.File, debug, entries)
	if err != nil {
		return
	}
	m.abi.defineStrings(graph)
	m.otherGraphs = append(m.otherGraphs, graph)
	for i, e := range wanted {
		m.entryTypes[e] = cType{graph, ids[i]}
	}
	m.uncompleted = append(m.uncompleted, wanted...)
}

// completeTypes finds the classes that a variable's unit only declares, as compilers do for those that another unit must define.
func (s *scope) completeTypes(m *module) {
	for _, e := range m.uncompleted {
		m.entryTypes[e] = s.defined(m.entryTypes[e])
	}
	m.uncompleted = nil
}

func (s *scope) memory() source { return source{s.target, s.abi, s.library} }
