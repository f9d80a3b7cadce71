package ci

import (
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/symname"
)

// GNAT lists, for each class, the operations that it declares or overrides. A call through
// a slot may reach what the static class has there, or what any descendant does.
//
// One case leaves no record. After "type D is new R and I", an operation that D inherits
// from R may implement one of the interface I, which R knows nothing of. Ada requires the
// two to have one name, so that is how they are matched. A renaming is listed under the name
// of what it renames, so each of those may be the one too.

// hierarchy is the classes of a whole program.
type hierarchy struct {
	*linker
	classes    map[string]*lineage
	thunks     map[graph.ID][]graph.ID // by the function that they call
	unitThunks map[*scope][]*node
	resolved   map[dispatchKey]resolution
}

// lineage is a class with its relatives.
type lineage struct {
	name       string
	scope      *scope // nil if only its descendants or callers are among the inputs
	operations []operation
	primary    *lineage // the parent whose table it extends
	parents    []*lineage
	children   []*lineage
	renamed    map[string]bool // made on first use
}

type dispatchKey struct {
	slot
	static string
}

type resolution struct {
	targets []graph.ID
	thunk   int64  // the most that a thunk on the way to a target uses
	missing string // a class that may supply a target, but whose graph is not among the inputs
}

func newHierarchy(l *linker) *hierarchy {
	h := &hierarchy{
		linker: l, classes: map[string]*lineage{}, resolved: map[dispatchKey]resolution{},
		thunks: map[graph.ID][]graph.ID{}, unitThunks: map[*scope][]*node{},
	}
	for _, s := range l.scopes {
		for i := range s.bodies {
			if isThunk(s.bodies[i].name) {
				h.unitThunks[s] = append(h.unitThunks[s], &s.unit.bodies[i])
			}
		}
		for _, c := range s.classes {
			h.add(s, c)
		}
	}
	for id := range l.graph.Functions {
		if f := &l.graph.Functions[id]; f.Ada && isThunk(f.Name) {
			for _, call := range f.Calls {
				h.thunks[call.To] = append(h.thunks[call.To], graph.ID(id))
			}
		}
	}
	return h
}

func (h *hierarchy) class(name string) *lineage {
	if h.classes[name] == nil {
		h.classes[name] = &lineage{name: name}
	}
	return h.classes[name]
}

func (h *hierarchy) add(s *scope, record class) {
	c := h.class(record.name)
	c.scope, c.operations = s, append(c.operations, record.operations...)
	parents := slices.Clone(record.parents)
	if len(parents) > 0 {
		c.primary = h.class(parents[0])
	}
	// A task or protected type names its interfaces only in what it overrides.
	for _, op := range record.operations {
		for _, overridden := range op.overrides {
			parents = append(parents, overridden.class)
		}
	}
	for _, name := range distinct(parents) {
		parent := h.class(name)
		c.parents, parent.children = append(c.parents, parent), append(parent.children, c)
	}
}

// walk visits c and whatever next leads to, once each. It returns them in that order.
func walk(c *lineage, next func(*lineage) []*lineage) []*lineage {
	found, seen := []*lineage{c}, map[*lineage]bool{c: true}
	for i := 0; i < len(found); i++ {
		for _, relative := range next(found[i]) {
			if !seen[relative] {
				seen[relative], found = true, append(found, relative)
			}
		}
	}
	return found
}

// search is the resolution of one slot for one static class.
type search struct {
	*hierarchy
	resolution
	slot      slot
	names     []string          // of the operation: several where interfaces are combined
	sameTable map[*lineage]bool // the classes in which the slot has the same number
	secondary bool              // some class has the slot in an interface's table, which may hold thunks
}

func (h *hierarchy) resolveSlot(key dispatchKey) resolution {
	r, found := h.resolved[key]
	if !found {
		s := search{hierarchy: h, slot: key.slot, sameTable: map[*lineage]bool{}}
		s.learnSlot()
		s.collect(h.class(key.static))
		r = resolution{distinct(s.targets), s.thunk, s.missing}
		h.resolved[key] = r
	}
	return r
}

func (s *search) learnSlot() {
	owner := s.class(s.slot.class)
	extensions := walk(owner, func(c *lineage) []*lineage {
		return slices.DeleteFunc(slices.Clone(c.children), func(child *lineage) bool { return child.primary != c })
	})
	for _, c := range extensions {
		s.sameTable[c] = true
	}
	walk(owner, func(c *lineage) []*lineage {
		s.sameTable[c] = true
		parents := c.parents
		for _, op := range c.operations {
			if op.number == s.slot.number {
				_, name := simpleName(op.symbol)
				s.names, parents = append(s.names, name), nil
			}
		}
		return parents
	})
}

func (s *search) collect(static *lineage) {
	family := walk(static, func(c *lineage) []*lineage { return c.children })
	inFamily := make(map[*lineage]bool, len(family))
	for _, c := range family {
		inFamily[c], s.secondary = true, s.secondary || !s.sameTable[c]
	}
	for _, c := range family {
		if !s.sameTable[c] && c.scope != nil {
			s.thunk = max(s.thunk, s.thunkFrame(c.scope, s.slot.number < 0))
		}
		settled := s.takeOwn(c)
		for _, parent := range c.parents {
			if !settled && !inFamily[parent] {
				s.takeInherited(c, parent)
			}
		}
	}
}

// takeInherited adds the nearest operations that c can have from a parent.
func (s *search) takeInherited(c, parent *lineage) {
	// Of the other parents, which are interfaces, only those that have the slot can supply a null procedure.
	if parent != c.primary && !s.sameTable[parent] {
		return
	}
	walk(parent, func(c *lineage) []*lineage {
		if s.takeOwn(c) {
			return nil
		}
		return c.parents
	})
}

// takeOwn adds what a class itself declares for the slot, and reports whether that hides all it could inherit.
func (s *search) takeOwn(c *lineage) (settled bool) {
	if c.scope == nil {
		s.missing = c.name
	}
	for _, op := range c.operations {
		_, name := simpleName(op.symbol)
		numbered := op.number == s.slot.number && (s.sameTable[c] || op.number < 0)
		overrides := slices.ContainsFunc(op.overrides, s.isSlot)
		mayImplement := !s.sameTable[c] && op.number > 0 && (slices.Contains(s.names, name) || (s.slot.number > 0 && c.renames(op.symbol)))
		if numbered || overrides || mayImplement {
			s.take(c, op.symbol)
			settled = settled || ((numbered || overrides) && len(s.names) <= 1)
		}
	}
	return settled
}

// isSlot knows the slot under the name of any class that inherits it.
func (s *search) isSlot(other slot) bool {
	return other.number == s.slot.number && s.sameTable[s.classes[other.class]]
}

// renames reports whether the class may have a symbol as an operation of another
// name: it is from another package, or the class or an ancestor lists it again.
func (c *lineage) renames(symbol string) bool {
	if c.renamed == nil {
		listed := map[string]int{}
		for _, ancestor := range walk(c, func(c *lineage) []*lineage { return c.parents }) {
			for _, op := range ancestor.operations {
				listed[op.symbol]++
			}
		}
		c.renamed = map[string]bool{}
		for _, op := range c.operations {
			c.renamed[op.symbol] = listed[op.symbol] > 1 || !samePackage(c.name, op.symbol)
		}
	}
	return c.renamed[symbol]
}

// thunkFrame returns the largest frame among a unit's thunks. One that inlined its operation, or calls it
// by a label such as .LTHUNK0, cannot be matched to it. Those of predefined operations have no place.
func (h *hierarchy) thunkFrame(s *scope, predefined bool) (frame int64) {
	for _, n := range h.unitThunks[s] {
		if predefined == (n.place.Line == 0) {
			frame = max(frame, n.frame)
		}
	}
	return frame
}

func (s *search) take(c *lineage, symbol string) {
	for _, id := range s.bodiesOf(c, symbol) {
		s.targets = append(s.targets, id)
		if s.secondary {
			s.targets = append(s.targets, s.thunks[id]...)
		}
	}
}

// bodiesOf finds an operation's code. An abstract one has none.
func (h *hierarchy) bodiesOf(c *lineage, symbol string) []graph.ID {
	if nested := c.scope.nested(symbol); len(nested) > 0 {
		return nested
	}
	_, isLocal := c.scope.symbols().local(c.scope.title, symbol)
	if isLocal {
		return h.members(h.resolveLocalAlias(c.scope, symbol))
	}
	if h.globals[symbol] == nil && h.program.global(symbol) == nil && samePackage(c.name, symbol) {
		return nil
	}
	return h.members(h.resolveGlobal(symbol))
}

// nested returns the statics that a class or dispatch record means by a name, which lacks their ".N".
func (s *scope) nested(name string) []graph.ID {
	if s.byStem == nil {
		s.byStem = map[string][]graph.ID{}
		for _, d := range s.bodies {
			if d.binding != strong && d.id != graph.NoFunction {
				s.byStem[symname.Stem(d.name)] = append(s.byStem[symname.Stem(d.name)], d.id)
			}
		}
	}
	return s.byStem[name]
}

func (k dispatchKey) String() string { return fmt.Sprintf("%s'Class, slot %d", k.static, k.number) }
