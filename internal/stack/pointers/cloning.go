package pointers

import (
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// A function that stores, returns or calls what it is given would mix up its callers: after set(&a, f) and set(&b, g),
// both variables would hold both functions. So if it is small, each call gets a clone of it. Its size counts the
// clones that it needs in turn, so a chain of wrappers is cloned down to the memcpy or the allocator at its end.

// The largest function that is cloned, in variables, stores and calls.
const (
	largestClone       = 300
	largestCallerClone = 3000 // for one that calls a parameter, such as qsort
	largestTinyClone   = 12   // for one that passes on only pieces of what it is given
)

// places is a set of parameters: a bit for each register, and one for all those on the stack.
type places uint64

const (
	ownMemory places = 1 // the instance's frame, or a block that it allocates
	onStack   places = 1 << 63
)

func placeOf(p lift.Place) places {
	if p >= lift.OnStack {
		return onStack
	}
	return 1 << p
}

// habits is what a function does with its parameters.
type habits struct {
	// keeps are those that it stores, copies or returns, or something that they lead to. uses also has those that it stores through.
	keeps, uses places
	// returns are those that its result depends on, and calls those that it calls just as they are.
	returns, calls places
	size           int
	isCloned       bool
	// lendsFrame says that it passes its own memory to a function that is not cloned, which would have that of every clone.
	lendsFrame bool
	// dependsOnCaller says, by call, whether each clone needs its own clone of the callee.
	dependsOnCaller []bool
}

// chooseClones studies the functions, callees first. It clones fewer where all would take more than a budget.
func (s *solver) chooseClones(budget int) {
	order := s.calleesFirst()
	for limit := largestClone; ; limit /= 4 {
		total := 0
		for _, f := range order {
			if f.model == nil {
				f.habits = habits{}
			}
		}
		for _, f := range order {
			s.study(f, limit)
			total += f.size
		}
		if total <= budget || limit == 0 {
			return
		}
	}
}

func (s *solver) calleesFirst() (order []*function) {
	type visit struct {
		*function
		next int
	}
	seen := make([]bool, len(s.functions))
	var path []visit
	enter := func(f *function) {
		if f != nil && f.Code != nil && !seen[f.id] {
			seen[f.id], path = true, append(path, visit{function: f})
		}
	}
	for i := range s.functions {
		for enter(&s.functions[i]); len(path) > 0; {
			top := &path[len(path)-1]
			if top.next == len(top.callees) {
				order, path = append(order, top.function), path[:len(path)-1]
				continue
			}
			top.next++
			enter(top.callees[top.next-1])
		}
	}
	return order
}

// dependence finds which parameters the values of one function come from.
type dependence struct {
	*function
	of     []places // by Var
	isSeen []bool
}

func (d *dependence) ofTerm(t lift.Term) places {
	switch {
	case t.Flags&lift.Mangled != 0:
		return 0
	case t.From == lift.Frame:
		return ownMemory
	case t.From < lift.FirstVar:
		return 0
	case !d.isSeen[t.From]:
		d.isSeen[t.From] = true
		d.of[t.From] = d.ofDefinition(&d.Code.Vars[t.From])
	}
	return d.of[t.From]
}

func (d *dependence) ofDefinition(v *lift.Definition) (found places) {
	switch v.Kind {
	case lift.Parameter:
		return placeOf(v.Place)
	case lift.Result:
		callee := d.callees[v.Index]
		if callee == nil || v.Place != 0 {
			return 0
		}
		return d.ofArguments(&d.Code.Calls[v.Index], callee.returns) | callee.returns&ownMemory
	case lift.Union:
		for _, t := range v.Terms {
			found |= d.ofTerm(t)
		}
		return found
	}
	return d.ofTerm(v.Address)
}

func (d *dependence) ofArguments(c *lift.Call, wanted places) (found places) {
	for _, a := range c.Arguments {
		if placeOf(a.Place)&wanted != 0 && (!a.IsDoubtful || a.Place < lift.OnStack) {
			found |= d.ofTerm(a.Term)
		}
	}
	return found
}

// unchanged returns the parameters that a term may be, with no load between.
func (d *dependence) unchanged(t lift.Term, depth int) (found places) {
	if t.From < lift.FirstVar || !t.IsPlain() || depth == 0 {
		return 0
	}
	v := &d.Code.Vars[t.From]
	if v.Kind == lift.Parameter {
		return placeOf(v.Place)
	}
	for _, inner := range v.Terms {
		found |= d.unchanged(inner, depth-1)
	}
	return found
}

func (s *solver) study(f *function, limit int) {
	if f.model != nil {
		return
	}
	code, h := f.Code, &f.habits
	d := dependence{function: f, of: make([]places, len(code.Vars)), isSeen: make([]bool, len(code.Vars))}
	h.size, h.dependsOnCaller = len(code.Vars)+len(code.Stores)+len(code.Calls), make([]bool, len(code.Calls))
	h.returns = d.ofTerm(code.Results[0])
	h.keeps = h.returns
	for _, store := range code.Stores {
		if int64(store.Size) < s.word {
			store.Value.Flags &^= lift.Mangled
		}
		if !store.IsDirect {
			h.keeps, h.uses = h.keeps|d.ofTerm(store.Value), h.uses|d.ofTerm(store.Address)
		}
	}
	for _, c := range code.Copies {
		h.keeps |= d.ofTerm(c.To) | d.ofTerm(c.From)
	}
	inClones := 0
	for i := range code.Calls {
		inClones += s.studyCall(&d, i)
	}
	h.size += inClones
	h.uses |= h.keeps
	isTiny := h.size <= min(largestTinyClone, limit) && len(code.Vars) > int(lift.FirstVar)
	isPolymorphic := h.keeps&^ownMemory != 0 || h.returns != 0 || (h.keeps != 0 && h.uses&^ownMemory != 0)
	h.isCloned = (isTiny || (isPolymorphic && h.size <= limit)) && !h.lendsFrame && !f.NeverReturns
	if s.mostLocations == 0 { // only what is stored at a constant address is followed
		h.isCloned = false
	}
	h.isCloned = h.isCloned || (h.calls != 0 && h.size <= limit*largestCallerClone/largestClone)
}

// studyCall returns the size of the clone that each instance needs for a call.
func (s *solver) studyCall(d *dependence, index int) (size int) {
	const depth = 3
	c, callee, h := &d.Code.Calls[index], d.callees[index], &d.habits
	if callee == nil {
		h.calls |= d.unchanged(c.Pointer, depth)
		h.keeps |= d.ofTerm(c.Pointer)
		h.uses |= d.ofArguments(c, ^places(0))
		return 0
	}
	if callee == d.function {
		return 0
	}
	for _, a := range c.Arguments {
		if placeOf(a.Place)&callee.calls != 0 && callee.isCloned {
			h.calls |= d.unchanged(a.Term, depth)
		}
	}
	passed := d.ofArguments(c, callee.uses)
	h.uses |= passed
	if callee.model != nil {
		h.keeps |= passed | callee.keeps&ownMemory
	}
	h.lendsFrame = h.lendsFrame || (passed&ownMemory != 0 && !callee.isCloned && callee.model == nil)
	if !callee.isCloned || (passed == 0 && callee.returns&ownMemory == 0) {
		return 0
	}
	h.keeps |= d.ofArguments(c, callee.keeps) &^ ownMemory
	if d.ofArguments(c, callee.keeps)&ownMemory != 0 { // what it was given may be in its frame
		h.keeps |= passed
	}
	h.dependsOnCaller[index] = true
	return callee.size
}

// habitsOf returns the habits that a model stands for.
func (s *solver) habitsOf(m *model) (h habits) {
	argument := func(number int) places {
		if number == 0 {
			return 0
		}
		return placeOf(s.registers[number-1])
	}
	h.returns = argument(m.returns) | argument(m.returnsInside)
	if m.allocates {
		h.returns |= ownMemory
	}
	h.keeps = argument(m.to) | argument(m.from) | argument(m.size) | argument(m.allocatesInto)
	if m.allocatesInto != 0 {
		h.keeps |= ownMemory
	}
	h.uses = h.keeps
	return h
}

// instanceFor returns the instance of a function that a call runs.
func (s *solver) instanceFor(c *call, f *function) *instance {
	for in := c.caller; in != nil; in = in.parent {
		if in.function == f && (in.isClone || !f.isCloned) {
			return in
		}
	}
	isWorthIt := c.Kind == lift.Direct || f.calls != 0 || f.returns&ownMemory != 0
	if !f.isCloned || !isWorthIt || s.cloned > s.mostCloned {
		return s.shared(f)
	}
	key := cloneKey{c.caller.function, c.index, f}
	isOwn := c.Kind == lift.Direct && c.caller.model == nil && c.caller.dependsOnCaller[c.index]
	if in := s.clones[key]; in != nil && !isOwn {
		return in
	}
	in := s.newInstance(f)
	in.isClone = true
	s.cloned += len(in.vars) + len(in.calls)
	if isOwn {
		in.parent = c.caller
	} else {
		s.clones[key] = in
	}
	return in
}

// cloneKey is a call whose clone all the instances of its function share.
type cloneKey struct {
	caller *function
	call   int
	callee *function
}
