package pointers

import (
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/symname"
)

// loseResults is for a call of code that is not seen.
func (b *body) loseResults(call int) {
	for _, n := range b.callResults[call] {
		if n != nil {
			b.put(n, outside)
			b.loseClass(n)
		}
	}
}

func (b *body) addCall(index int) {
	c := &b.Code.Calls[index]
	if callee := b.callees[index]; callee == nil || (callee.Code == nil && callee.model == nil) {
		b.losePassed(c)
	}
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
	pointer := b.newNode()
	b.callPointers[index] = pointer
	b.loseClass(b.callResults[index][0]) // a target may not know the class of its result
	if !b.callMethods(b.Code.Calls[index].Pointer, pointer) {
		b.flowInto(b.Code.Calls[index].Pointer, pointer)
	}
	b.afterFlow = append(b.afterFlow, func() { b.bindTargets(index) })
}

// bindTargets binds the functions that both analyses allow. Where either has lost the pointer, the other decides.
func (b *body) bindTargets(index int) {
	pointer, isBound := b.callPointers[index], map[graph.ID]bool{}
	byFlow, isGuess := b.targetsByFlow(index)
	bind := func(id graph.ID) {
		if !isBound[id] && (isGuess || byFlow[id]) {
			isBound[id] = true
			b.bind(index, id)
		}
	}
	b.eachFunction(pointer, func(id graph.ID, _ element) { bind(id) })
	b.watch(pointer, func(elements set) {
		if elements.tokens() == 0 {
			return
		}
		if isGuess {
			b.callAny(index)
			return
		}
		for _, id := range sortedKeys(byFlow) {
			bind(id)
		}
	})
}

// targetsByFlow returns what the points-to analysis found for a call, and whether there may be more.
func (b *body) targetsByFlow(index int) (targets map[graph.ID]bool, isGuess bool) {
	targets = map[graph.ID]bool{}
	for _, in := range b.instances {
		if c := &in.calls[index]; c.pointer != nil {
			isGuess = isGuess || c.goesOutside || b.flow.reachesAnyTaken(c)
			maps.Copy(targets, c.targets)
		}
	}
	return targets, isGuess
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
		b.passArgument(index, callee, p)
	}
	for i, to := range b.callResults[index][:len(callee.Code.Results)] {
		switch {
		case to == nil:
		case c.Kind == lift.Indirect && !callee.hasTypes() && callee.returnsArgument(i):
			b.filterInto(callee.results[i], to, mangle)
		default:
			b.link(callee.results[i], to)
		}
	}
}

// returnsArgument reports whether a function may leave a parameter in a result register, as one does that returns nothing.
func (b *body) returnsArgument(index int) bool {
	return b.anyLeaf(b.Code.Results[index], func(t lift.Term) bool { return b.isOfKind(t, lift.Parameter) })
}

func (b *body) passArgument(index int, callee *body, p parameter) {
	c := &b.Code.Calls[index]
	a := c.Argument(p.place)
	if a != nil && a.IsNull {
		return
	}
	if words, _ := b.parameterWords(callee.function, p.place); a != nil && !a.IsDoubtful && len(words) > 0 {
		if c.Kind != lift.Direct {
			b.hold(a.Term, words)
		}
		if id, isFunction := b.functionIn(a.Term); isFunction && !slices.ContainsFunc(words, isCode) {
			b.flowInto(a.Term, b.loose) // it is passed as a pointer to data
		} else if isFunction && c.Kind == lift.Direct {
			b.noteCast(id, words)
		}
	}
	switch {
	case !b.mayTakeCode(callee.function, p.place):
		b.put(p.node, notCode)
	case a != nil && (!a.IsDoubtful || (c.Kind == lift.Direct && !callee.Code.ExposesArguments) || p.place >= lift.OnStack):
		b.flowInto(a.Term, p.node)
		b.passClasses(a.Term, p.node)
	case passesItself(c, a) && callee.hasTypes() && slices.Contains(b.registers, p.place) && !b.isFromVTable(c.Pointer):
		b.put(p.node, callee.element)
		if b.FindsRoutes {
			b.selfPasses = append(b.selfPasses, selfPass{b.function, index, callee.id, p.node})
		}
	case p.place < lift.OnStack:
	case c.IsTail && b.parameterAt(p.place+lift.Place(c.SP)) != nil:
		b.link(b.parameterAt(p.place+lift.Place(c.SP)), p.node)
	case c.IsTail || c.HasBlock:
		b.put(p.node, outside)
	}
}

// isFromVTable reports whether a pointer is a virtual function, whose address C++ has no way to pass on.
func (b *body) isFromVTable(pointer lift.Term) bool {
	return b.isOfKind(pointer, lift.Load) && !b.anyLeaf(b.Code.Vars[pointer.From].Address, func(slot lift.Term) bool { return b.basesOf(slot.From) == nil })
}

// onlyCallsBack reports whether a function is one of the C library's that store the functions they are given in no struct of the caller's.
func onlyCallsBack(f *function) bool {
	names := []string{"__libc_start_main", "pthread_create", "thrd_create", "pthread_once", "pthread_key_create", "qsort", "qsort_r", "bsearch", "signal"}
	return f != nil && slices.Contains(names, symname.Unversioned(f.Names[0]))
}

func (b *body) callOutside(index int) {
	mayStore, stray := !onlyCallsBack(b.callees[index]), b.foreign
	if b.Code.Calls[index].Kind == lift.Trap && !b.Image.IsHosted { // the program's own handler may fill any of its structs
		stray = b.loose
	}
	for _, a := range b.Code.Calls[index].Arguments {
		if n := b.nodeOf(a.Term); n != nil && !a.IsDoubtful && mayStore {
			b.filterInto(n, stray, plainFunctions)
		}
	}
	b.loseResults(index)
}

// callAny passes a call's arguments to every function whose address is taken.
func (b *body) callAny(index int) {
	for _, a := range b.Code.Calls[index].Arguments {
		if !a.IsDoubtful {
			b.flowInto(a.Term, b.anyArgument(a.Place))
			b.passClasses(a.Term, b.vtables.stray)
		}
	}
	b.loseResults(index)
}

func (t *typedSolver) anyArgument(place lift.Place) *node {
	if t.anyCall[place] != nil {
		return t.anyCall[place]
	}
	n := t.newNode()
	t.anyCall[place] = n
	t.filterInto(n, t.loose, plainFunctions)
	// A value that was not followed stays so, unless the parameter has a prototype to say which functions it may be.
	// As an integer it may still be any function, but is not taken for an object of every class that was stored with no type.
	unknown, unknownNumber := t.newNode(), t.newNode()
	t.watch(n, func(elements set) {
		if tokens := elements.tokens(); tokens != 0 {
			t.add(unknown, chunk{0, tokens})
			t.put(unknownNumber, summed)
		}
	})
	for _, callee := range t.bodies {
		if callee == nil || !callee.IsTaken || callee.parameterAt(place) == nil || !t.mayTakeCode(callee.function, place) {
			continue
		}
		t.link(t.guessesFrom(n, nil), callee.parameterAt(place))
		words, _ := t.parameterWords(callee.function, place)
		switch {
		case prototypesOf(words) != nil:
		case len(words) > 0 && areNumbers(words):
			t.link(unknownNumber, callee.parameterAt(place))
		default:
			t.link(unknown, callee.parameterAt(place))
		}
		for _, prototype := range prototypesOf(words) {
			t.link(t.guessesFrom(t.readAs(n, prototype), nil), callee.parameterAt(place))
		}
	}
	return n
}
