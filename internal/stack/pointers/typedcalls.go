package pointers

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
)

func (b *body) resultOfCall(call, index int) *node {
	if b.callResults[call][index] == nil {
		b.callResults[call][index] = b.newNode()
	}
	return b.callResults[call][index]
}

func (b *body) addCall(index int) {
	c := &b.Code.Calls[index]
	switch known, isKnown := b.knownTargets(b.id, c.At); {
	case c.Kind == lift.Direct:
		b.bind(index, b.callees[index].id)
	case c.Kind != lift.Indirect:
		b.callOutside(index)
	case isKnown:
		for _, id := range known {
			b.bind(index, id)
		}
	default:
		b.addIndirectCall(index)
	}
}

func (b *body) addIndirectCall(index int) {
	pointer, bound := b.newNode(), map[graph.ID]bool{}
	b.callPointers[index] = pointer
	if methods, isMethod := b.methodsOf(&b.Code.Calls[index]); isMethod {
		for _, id := range methods {
			b.take(id, origin{kind: graph.Method, node: pointer})
		}
	} else {
		b.flowInto(b.Code.Calls[index].Pointer, pointer)
	}
	found, isGuess := map[graph.ID]bool{}, false // by the points-to analysis
	for _, in := range b.instances {
		if c := &in.calls[index]; c.pointer != nil {
			isGuess = isGuess || c.goesOutside || b.flow.reachesAnyTaken(c)
			for id := range c.targets {
				found[id] = true
			}
		}
	}
	bind := func(id graph.ID) {
		if !bound[id] && (isGuess || found[id]) {
			bound[id] = true
			b.bind(index, id)
		}
	}
	b.watch(pointer, func(elements set) {
		for _, id := range b.flow.functionsIn(nil, elements) {
			bind(id)
		}
		if elements.tokens()&^both(notCode) == 0 {
			return
		}
		for _, id := range sortedKeys(found) {
			bind(id)
		}
		if isGuess {
			b.callAny(index)
		}
	})
}

func (b *body) bind(index int, id graph.ID) {
	c, callee := &b.Code.Calls[index], b.bodies[id]
	if m := b.flow.functions[id].model; m != nil {
		if m.to != 0 {
			b.addCopy(argumentOf(c, b.registers[m.to-1]), argumentOf(c, b.registers[m.from-1]), argumentOf(c, b.registers[m.size-1]))
		}
		return
	}
	if callee == nil {
		b.callOutside(index)
		return
	}
	callee.isEntered = true
	for _, p := range callee.parameters {
		switch a := c.Argument(p.place); {
		case !b.mayTakeCode(callee.function, p.place):
			b.put(p.node, notCode)
			if a != nil && !a.IsDoubtful && a.From == lift.Constant && b.isDeclaredIn(callee.function, p.place) && b.nodeOf(a.Term) != nil {
				b.link(b.nodeOf(a.Term), b.loose)
			}
		case a != nil && (!a.IsDoubtful || (c.Kind == lift.Direct && !callee.Code.ExposesArguments) || p.place >= lift.OnStack):
			b.flowInto(a.Term, p.node)
			b.passClasses(a.Term, p.node)
		case p.place < lift.OnStack:
		case c.IsTail && b.parameterAt(p.place+lift.Place(c.SP)) != nil:
			b.link(b.parameterAt(p.place+lift.Place(c.SP)), p.node)
		case c.IsTail || c.HasBlock:
			b.put(p.node, outside)
		}
	}
	for i, result := range callee.results {
		b.link(result, b.resultOfCall(index, i))
	}
}

func (b *body) callOutside(index int) {
	for _, a := range b.Code.Calls[index].Arguments {
		if n := b.nodeOf(a.Term); n != nil && !a.IsDoubtful {
			b.filterInto(n, b.foreign, plainFunctions)
		}
	}
	for i := range lift.ResultCount {
		b.put(b.resultOfCall(index, i), outside)
	}
}

// callAny passes a call's arguments to every function whose address is taken.
func (b *body) callAny(index int) {
	for _, a := range b.Code.Calls[index].Arguments {
		if a.IsDoubtful {
			continue
		}
		if b.anyCall[a.Place] == nil {
			b.anyCall[a.Place] = b.newNode()
			for _, callee := range b.bodies {
				for i := 0; callee != nil && callee.IsTaken && i < len(callee.parameters); i++ {
					if p := callee.parameters[i]; p.place == a.Place && b.mayTakeCode(callee.function, p.place) {
						b.filterInto(b.anyCall[a.Place], p.node, functionsOnly)
					}
				}
			}
		}
		b.flowInto(a.Term, b.anyCall[a.Place])
	}
	for i := range lift.ResultCount {
		b.put(b.resultOfCall(index, i), outside)
	}
}

// mayTakeCode reports false for a register that a function's prototype has no parameter in, or none that can hold a function.
func (t *typedSolver) mayTakeCode(f *function, place lift.Place) bool {
	index := slices.Index(t.registers, place)
	if f.Declared == nil || len(f.Declared.Routines) == 0 || index < 0 {
		return true
	}
	for i := range f.Declared.Routines {
		r := &f.Declared.Routines[i]
		if !t.isOnePerRegister(r, min(index+1, len(r.Parameters))) || (index >= len(r.Parameters) && r.Variadic) {
			return true
		}
		if index < len(r.Parameters) && slices.ContainsFunc(t.index.Words(members.Place{Type: r.Parameters[index]}), isCode) {
			return true
		}
	}
	return false
}

func (t *typedSolver) isDeclaredIn(f *function, place lift.Place) bool {
	return t.prototypeAt(&f.Declared.Routines[0], place) != ctype.None
}
