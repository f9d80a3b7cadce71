package pointers

import (
	"fmt"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
	"github.com/innards-dev/innards/internal/symname"
)

// label says what a node stands for: a value in a function, or else memory.
type label struct {
	kind graph.HopKind // of the hop that leads to it, or "" if that is not worth telling

	function *function
	in       *instance  // nil in the typed solver
	v        lift.Var   // Constant for the target's address itself, and for a parameter that is only passed on
	place    lift.Place // of a parameter

	object *object
	region region
	member *members.Member
	area   *area
}

func (r *routeFinder) labelFlow() {
	for i := range r.functions {
		for _, in := range r.functions[i].instances {
			r.labelValues(label{function: in.function, in: in}, in.vars, in.parameters, in.results[:])
		}
	}
	for key, n := range r.cells {
		r.labels[n] = label{kind: graph.Stored, object: key.object, region: key.region, area: key.object.area}
	}
	for _, m := range r.moves {
		r.unlisted[m.from] = append(r.unlisted[m.from], edge{to: m.to})
	}
}

func (r *routeFinder) labelTyped() {
	t := r.typed
	for _, b := range t.bodies {
		if b != nil {
			r.labelValues(label{function: b.function}, b.vars, b.parameters, b.results[:])
		}
	}
	for m, n := range t.cells {
		r.labels[n] = label{kind: graph.Stored, member: m}
	}
	for a, n := range t.globals {
		r.labels[n] = label{kind: graph.Stored, area: a}
	}
	r.labels[t.loose], r.labels[t.foreign] = label{kind: graph.Untyped}, label{kind: graph.Untyped}
	for _, e := range t.unlisted {
		r.unlisted[e[0]] = append(r.unlisted[e[0]], edge{to: e[1]})
	}
}

func (r *routeFinder) labelValues(owner label, vars []*node, parameters []parameter, results []*node) {
	for _, p := range parameters {
		l := owner
		l.kind, l.place = graph.Passed, p.place
		r.labels[p.node] = l
	}
	for _, n := range results {
		l := owner
		l.kind = graph.Returned
		r.labels[n] = l
	}
	for v, n := range vars {
		l := owner
		l.v = lift.Var(v)
		switch d := &owner.function.Code.Vars[v]; d.Kind {
		case lift.Parameter:
			l.kind, l.place = graph.Passed, d.Place
		case lift.Load:
			l.kind = graph.Loaded
		default:
		}
		r.labels[n] = l
	}
	delete(r.labels, nil)
}

// firstHop returns where an address is taken, and what holds it there.
func (r *routeFinder) firstHop(o origin) (graph.Hop, label) {
	switch {
	case o.in != nil:
		return graph.Hop{Kind: graph.Taken, Function: o.in.id}, label{function: o.in.function, in: o.in}
	case o.function != nil:
		return graph.Hop{Kind: graph.Taken, Function: o.function.id}, label{function: o.function}
	case o.kind == graph.Initial:
		return graph.Hop{Kind: o.kind, Function: graph.NoFunction, Name: "a thread-local variable"}, label{}
	case o.data != 0:
		a := r.areaAt(o.data)
		return graph.Hop{Kind: graph.Initial, Function: graph.NoFunction, Name: r.nameInArea(a, o.data, true)}, label{area: a}
	}
	return graph.Hop{Kind: o.kind, Function: graph.NoFunction}, label{}
}

// hopBetween returns a hop of no kind if there is nothing to tell.
func (r *routeFinder) hopBetween(from, to label) graph.Hop {
	hop := graph.Hop{Kind: to.kind, Function: graph.NoFunction}
	if to.function != nil {
		hop.Function = to.function.id
	}
	switch {
	case to.kind == graph.Loaded && from.kind == graph.Loaded && from.function == to.function && from.v == to.v: // in the other solver
		hop.Kind = ""
	case to.kind == graph.Loaded:
		hop.At = graph.At(to.function.Code.Vars[to.v].At)
	case to.kind == graph.Passed:
		hop.At = r.callBetween(from, to)
	case to.function != nil:
	case from.function != nil:
		hop.Name, hop.At = r.nameOf(to), r.storeBetween(from, to)
	case to.kind == graph.Untyped:
	case to.object.isBuffer() || (to.object != nil && to.object == from.object) || (to.member == nil && to.area != nil && to.area == from.area):
		hop.Kind = ""
	case from.object.isBuffer():
		hop.Kind, hop.Name = graph.Copied, r.nameOf(to)
		if from.object.at != 0 {
			hop.At = graph.At(from.object.at)
		}
	case from.member != nil:
		hop.Kind, hop.Name = graph.Cast, r.nameOf(to)
	case to.member != nil: // the first hop has named it
		hop.Kind = ""
	default:
		hop.Name = r.nameOf(to)
	}
	return hop
}

// isBuffer reports whether an object is a copier's. It may be nil.
func (o *object) isBuffer() bool { return o != nil && o.area == nil && o.owner == nil }

// carries reports whether a term of a holder's function has the holder's value.
func (r *routeFinder) carries(holder label, t lift.Term) bool {
	if t.From != lift.Constant || holder.v != lift.Constant {
		return t.From == holder.v
	}
	id, isFunction := r.FunctionAt(r.Unsigned(t.Offset))
	return (isFunction && id == r.target) || slices.Contains(r.taggedIn(t), r.target)
}

// callBetween returns the call that passes a value as a parameter, or no place if several might.
func (r *routeFinder) callBetween(from, to label) (at graph.Place) {
	if from.function == nil {
		return at
	}
	var indirect []graph.Place
	for i := range from.function.Code.Calls {
		c := &from.function.Code.Calls[i]
		switch a := c.Argument(to.place); {
		case a == nil || !r.carries(from, a.Term):
		case from.in != nil && to.in != nil:
			if slices.Contains(from.in.calls[i].callees, to.in) {
				return graph.At(c.At)
			}
		case from.function.callees[i] == to.function:
			return graph.At(c.At)
		case c.Kind == lift.Indirect:
			indirect = append(indirect, graph.At(c.At))
		}
	}
	if len(indirect) == 1 {
		return indirect[0]
	}
	return at
}

// storeBetween returns the store that puts a value in some memory, or no place.
func (r *routeFinder) storeBetween(from, to label) graph.Place {
	for _, store := range from.function.Code.Stores {
		if r.carries(from, store.Value) && r.mayWrite(from, store, to) {
			return graph.At(store.At)
		}
	}
	return graph.Place{}
}

func (r *routeFinder) mayWrite(from label, store lift.Store, to label) bool {
	if from.in == nil {
		b := r.typed.bodies[from.function.id]
		words, isWhole := b.wordsAt(store.Address)
		switch {
		case to.member != nil:
			return slices.ContainsFunc(words, func(w members.Word) bool { return w.Member == to.member })
		case to.area != nil:
			return b.variableAt(store.Address) == to.area
		}
		return !store.IsPush && (!isWhole || !slices.ContainsFunc(words, isCode))
	}
	isFound := false
	check := func(p position) {
		written, isInside := r.regionOf(p, int64(store.Size))
		isFound = isFound || (isInside && p.object == to.object && written.overlaps(to.region))
	}
	switch address := store.Address; {
	case address.From == lift.Constant:
		_, tokens := r.constant(address, check)
		return isFound || (to.object == nil && tokens&both(device) != 0)
	case address.From == lift.Frame:
		return to.object != nil && to.object.owner == from.in && (address.Stride != 0 || (address.Offset >= to.region.start && address.Offset < to.region.end))
	case address.From < lift.FirstVar || from.in.vars[address.From] == nil:
		return false
	}
	pointer := from.in.vars[store.Address.From].has
	for e := range pointer.from(r.firstLocation).all() {
		if p, isInside := r.moved(r.locationOf(e).position, store.Address); isInside {
			check(p)
		}
	}
	return isFound || (to.object == nil && pointer.holds(device))
}

func (r *routeFinder) nameOf(l label) string {
	switch {
	case l.member != nil:
		return l.member.Name
	case l.kind == graph.Untyped || l.object.isBuffer():
		return ""
	case l.area != nil:
		return r.nameInArea(l.area, uint64(l.region.start), l.object != nil && l.region.stride == 0)
	case l.object == nil:
		return "memory that the file does not describe"
	case l.object.at != 0:
		return "a block allocated in " + symname.Demangle(l.object.owner.Names[0])
	}
	return "the frame of " + symname.Demangle(l.object.owner.Names[0])
}

// nameInArea returns "eth0", and for a single word "netif.output of eth0" or else "eth0+12".
func (r *routeFinder) nameInArea(a *area, address uint64, isOneWord bool) string {
	name := symname.Demangle(a.name)
	switch {
	case !isOneWord || address < a.Start:
		return name
	case r.memberAt(address) != nil:
		return r.memberAt(address).Name + " of " + name
	case address == a.Start:
		return name
	}
	return fmt.Sprintf("%s+%d", name, address-a.Start)
}

// memberAt returns the member of a variable that a word is, or nil.
func (r *routeFinder) memberAt(address uint64) *members.Member {
	if r.typed == nil {
		return nil
	}
	variables := r.Types.Variables
	i := sort.Search(len(variables), func(i int) bool { return variables[i].Address > address }) - 1
	if i < 0 || address-variables[i].Address >= variables[i].Size {
		return nil
	}
	if words := r.typed.index.Words(members.Place{Type: variables[i].Type, Offset: int64(address - variables[i].Address)}); len(words) == 1 {
		return words[0].Member
	}
	return nil
}
