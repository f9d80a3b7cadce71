package pointers

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
)

// A pointer into a struct does not lose its type by being passed or returned as a void pointer, an integer or a pointer
// to one word. Its place in the struct goes with it, as an element of nodes that hold nothing else:
//
//	struct ops { F open, close; } s;
//	void copy(void *to, int n) { *(F *)to = *(F *)((char *)to + n); }
//	copy(&s, 4);       to gets {ops+0}, so the store is to ops.open. The load is at {ops+0, in steps of 1}: either member.
//
// One void pointer in memory serves many objects, as does the parameter of a callback. So a place that is stored, or
// passed in an indirect call, is lost, and a pointer that comes from there has the token outside (aliases.go).
// Few pointers matter, so a node is made only when something asks for it.

// pointees is the state of that.
type pointees struct {
	places   []members.Place // by element
	elements map[members.Place]element
	counts   map[ctype.ID]int
	// lost has the places that are no longer followed, and found those that a pointer with the token outside is taken for.
	lost, found *node
	throughLost map[*ctype.Type]*node // by prototype
	// inLost has twins of the functions in the structs that are lost.
	inLost *node
}

func (b *body) mayPoint(t lift.Term) bool {
	return t.Flags&lift.Mangled == 0 && t.From != lift.Hardware && !b.isNumber(t)
}

// putPlace makes a place vaguer once its type has many, as it gets from a pointer that recursion moves.
func (t *typedSolver) putPlace(n *node, p members.Place) {
	const mostOfOneType = 256
	if !t.index.LeadsToCode(p.Type) {
		return
	}
	e, isKnown := t.pointees.elements[p]
	if !isKnown {
		reduced, isOfUse := t.index.Reduce(p)
		if t.pointees.counts[reduced.Type] > mostOfOneType && t.pointees.elements[reduced] == 0 {
			reduced.Offset, reduced.Stride = 0, 1
		}
		e = t.pointees.elements[reduced]
		if !isOfUse {
			e = 0
		} else if e == 0 {
			e = firstFunction + element(len(t.pointees.places))
			t.pointees.places, t.pointees.elements[reduced] = append(t.pointees.places, reduced), e
			t.pointees.counts[reduced.Type]++
		}
		t.pointees.elements[p] = e
	}
	if e != 0 {
		t.put(n, e)
	}
}

// eachPlace tells of the places of a node as they come. It calls ifLost, which may be nil, if the node gets the token outside.
func (t *typedSolver) eachPlace(n *node, visit func(members.Place), ifLost func()) {
	t.watch(n, func(elements set) {
		for e := range elements.from(firstFunction).all() {
			visit(t.pointees.places[e-firstFunction])
		}
		if ifLost != nil && elements.tokens() != 0 {
			ifLost()
		}
	})
}

// pointeesOf returns a node with the places that a term may point to.
func (b *body) pointeesOf(t lift.Term) *node {
	n := b.newNode()
	b.pointInto(t, n)
	return n
}

func (b *body) pointInto(t lift.Term, to *node) {
	if !b.mayPoint(t) {
		return
	}
	b.placesOf(t, func(p members.Place, isDeclared bool) {
		if b.index.LeadsToCode(p.Type) && (isDeclared || !b.isByChance(t, p)) {
			b.putPlace(to, p)
		}
	})
	if t.From < lift.FirstVar || b.isDeclaredStruct(t.From) || (t.Flags&lift.Summand != 0 && b.isNumberParameter(t) && b.hasPointerParameter()) {
		return
	}
	switch d := &b.Code.Vars[t.From]; {
	case d.Kind == lift.Load && int64(d.Size) < b.word:
	case d.Kind == lift.Load:
		b.put(to, outside)
	case t.Offset == 0 && t.Stride == 0:
		b.link(b.arriving(t.From), to)
	default:
		b.eachPlace(b.arriving(t.From), func(p members.Place) {
			b.putPlace(to, members.Place{Type: p.Type, Offset: p.Offset + t.Offset, Stride: frame.GCD(p.Stride, t.Stride)})
		}, func() { b.put(to, outside) })
	}
}

// isByChance reports whether a place comes from a variable that only shares a register with a term. The term
// then lies outside that type, or steps through it though it is also known as a pointer to single words.
func (b *body) isByChance(t lift.Term, p members.Place) bool {
	if p.Stride == 0 {
		return p.Offset < 0 || (p.Offset >= b.index.SizeOf(p.Type) && !b.index.IsOpenEnded(p.Type))
	}
	return b.index.IsStruct(p.Type) && slices.ContainsFunc(b.views[t.From], func(v view) bool { return !b.index.LeadsToCode(v.of) && !b.index.IsStruct(v.of) })
}

// hasPointerParameter tells whether an integer that is added to something is more likely the index than the address.
func (b *body) hasPointerParameter() bool {
	return slices.ContainsFunc(b.parameters, func(p parameter) bool {
		words, _ := b.parameterWords(b.function, p.place)
		return !areNumbers(words)
	})
}

// isDeclaredStruct reports whether a Var is defined as a pointer to a struct, which then stands for whatever was cast to it.
func (b *body) isDeclaredStruct(v lift.Var) bool {
	if d := &b.Code.Vars[v]; d.Kind == lift.Parameter && d.Place < lift.OnStack {
		return slices.ContainsFunc(b.parameterTypes(b.function, d.Place), b.index.IsStruct)
	}
	return slices.ContainsFunc(b.viewsOf(v), func(seen view) bool { return seen.isDeclared && b.index.IsStruct(seen.of) })
}

// arriving returns a node with the places that the definition of a Var gives it, whatever it is then used as.
func (b *body) arriving(v lift.Var) *node {
	d := &b.Code.Vars[v]
	if d.Kind == lift.Parameter {
		return b.arrivingAt(d.Place)
	}
	if b.arrivals == nil {
		b.arrivals = make([]*node, len(b.Code.Vars))
	}
	if b.arrivals[v] != nil {
		return b.arrivals[v]
	}
	n := b.newNode()
	b.arrivals[v] = n
	b.later(func() {
		switch {
		case d.Kind == lift.Union:
			for _, t := range d.Terms {
				b.pointInto(t, n)
			}
		case d.Kind == lift.Result:
			b.returnInto(int(d.Index), int(d.Place), n)
		case d.Kind == lift.Load || b.mayBeVariable(d.Address.Offset, false):
			b.put(n, outside)
		}
	})
	return n
}

func (b *body) returnInto(call, result int, to *node) {
	f := b.callees[call]
	switch {
	case f != nil && f.model != nil && f.model.returns != 0:
		b.pointInto(argumentOf(&b.Code.Calls[call], b.registers[f.model.returns-1]), to)
	case f != nil && f.model != nil:
	case f == nil || b.bodies[f.id] == nil:
		b.put(to, outside)
	case result < len(f.Code.Results) && b.bodies[f.id].mayReturnPlace(result):
		b.bodies[f.id].pointInto(f.Code.Results[result], to)
	}
}

func (b *body) mayReturnPlace(result int) bool {
	return b.mayReturnCode(b.function, result) || (result == 0 && b.resultTypes(b.function) != nil)
}

func (b *body) arrivingAt(place lift.Place) *node {
	if i := slices.IndexFunc(b.asked, func(p parameter) bool { return p.place == place }); i >= 0 {
		return b.asked[i].node
	}
	n := b.newNode()
	b.asked = append(b.asked, parameter{place, n})
	if b.IsTaken || b.IsExported {
		b.put(n, outside)
	}
	b.later(func() {
		for _, c := range b.callers {
			caller := b.bodies[c.caller]
			switch a := c.Argument(place); {
			case a != nil && !a.IsNull:
				caller.pointInto(a.Term, n)
			case a == nil && c.IsTail && place >= lift.OnStack && caller.parameterAt(place+lift.Place(c.SP)) != nil:
				b.link(caller.arrivingAt(place+lift.Place(c.SP)), n)
			}
		}
	})
	return n
}

// losePassed is for a call whose callee is not told what it is given.
func (b *body) losePassed(c *lift.Call) {
	for _, a := range c.Arguments {
		if !a.IsDoubtful && !a.IsNull && !b.isLeftFromLoad(c, a.Term) {
			b.pointInto(a.Term, b.pointees.lost)
		}
	}
}

// isLeftFromLoad knows the pointer that the callee was loaded by, which is still in a register though the callee takes no pointer.
func (b *body) isLeftFromLoad(c *lift.Call, argument lift.Term) bool {
	if !b.isOfKind(c.Pointer, lift.Load) || b.Code.Vars[c.Pointer.From].Address.From != argument.From {
		return false
	}
	w, isOnly := b.onlyCodeAt(b.Code.Vars[c.Pointer.From].Address)
	return isOnly && w.Prototype != nil && !w.Prototype.Variadic && !slices.ContainsFunc(w.Prototype.Params, func(id ctype.ID) bool {
		_, parameter := b.index.Bare(id)
		return parameter == nil || parameter.Kind == ctype.Pointer
	})
}

// loseStored is for a pointer that is put in some words. One that is stored as a pointer to a struct keeps its type.
func (b *body) loseStored(value lift.Term, words []members.Word, isWhole bool) {
	if !isWhole || slices.ContainsFunc(words, func(w members.Word) bool { return !b.index.IsStruct(w.Target) }) {
		b.pointInto(value, b.pointees.lost)
	}
}
