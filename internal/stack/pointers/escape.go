package pointers

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/symname"
)

// Code that is not in the file may do anything with the pointers that it is given. They have escaped: the functions are
// called, the objects are read and written, and the token outside stands for any of them. A node that has too many
// locations lets the rest escape too.
//
// So does a pointer that is written to memory which is not in the file, such as a peripheral or a heap that the linker
// script leaves open. A pointer to that, or a word from it, is the token device. It is mostly a number, so it makes a
// guess of a call only if it gets there exactly, and not as the neighbour of a word that was read with an index.

func (s *solver) watchEscapes() {
	s.watch(s.escaped, func(elements set) {
		for e := range elements.between(firstFunction, s.firstLocation).all() {
			s.enterFromOutside(&s.functions[s.functionOf(e)], true)
		}
		for e := range elements.from(s.firstLocation).all() {
			s.lose(s.locationOf(e).object)
		}
	})
}

func (s *solver) noteDescent(tokens uint64, by lift.Term) {
	isDown := (by.Offset < 0 && by.Offset%s.word == 0) || (by.Flags&lift.Down != 0 && int64(by.Stride)%s.word == 0)
	s.descends = s.descends || (isDown && tokens&(1<<outside) != 0)
}

// loseArraysByTheirEnds allows for an address that has escaped being meant as the end of the array before it.
func (s *solver) loseArraysByTheirEnds() {
	if !s.descends {
		return
	}
	// Once an object is lost, its other locations become outside without passing through escaped.
	ends := slices.Clone(s.escaped.has.from(s.firstLocation))
	for i := range s.locations {
		if p := s.locations[i].position; p.isLost() && p.offset == p.object.start {
			ends.insert(setOf(s.elements[p])[0])
		}
	}
	for e := range ends.all() {
		if before := s.endingAt(s.locationOf(e).position); before != nil {
			s.lose(before)
		}
	}
}

// lose lets an object escape. That is the whole of a frame, since a pointer to a member may be moved to those before it.
func (s *solver) lose(o *object) {
	if o.isLost {
		return
	}
	s.read(position{object: o, offset: o.start, stride: 1}, 1, s.escaped)
	o.isLost = true
	if o.isReadOnly {
		return
	}
	s.put(s.cell(o, s.whole(o), false), outside)
	for _, e := range o.locations {
		s.lost.add(e)
	}
}

// enterHandler allows for what a handler leaves in the registers that the processor saved above its frame.
func (s *solver) enterHandler(f *function) {
	s.put(s.enterUnseen(f), device)
	if f.Code.ExposesArguments {
		s.read(position{object: s.frameOf(f.shared), stride: 1}, 1, s.escaped)
	}
}

// enterUnseen has a function called with a node's elements in every parameter.
func (s *solver) enterUnseen(f *function) *node {
	in := s.shared(f)
	if in.unseen == nil {
		in.unseen = s.newNode()
		s.put(in.unseen, doubt)
		for _, p := range in.parameters {
			s.link(in.unseen, p.node)
		}
		if f.Code.ExposesArguments {
			s.write(position{object: s.frameOf(in).direct, stride: 1}, s.word, in.unseen)
		}
		for _, heir := range in.heirs {
			s.write(position{object: s.frameOf(heir).direct, stride: 1}, s.word, in.unseen)
		}
	}
	return in.unseen
}

func (s *solver) enterFromOutside(f *function, usesResults bool) {
	if f.Code == nil {
		return
	}
	s.put(s.enterUnseen(f), outside)
	if usesResults {
		f.isCalledUnseen = true
	}
}

// loseResults lets escape what the functions return that are called in ways which are not seen. Most leave only
// stray pointers in the result registers, so each register waits until such a call is found that may read it.
func (s *solver) loseResults() {
	isRead := [lift.ResultCount]bool{s.hasOutsideCode}
	for _, c := range s.sites {
		if c.goesOutside || c.isLost || c.pointer.has.holds(device) {
			isRead[0] = isRead[0] || c.results[0] != nil
			for i := 1; i < len(isRead); i++ {
				isRead[i] = isRead[i] || (c.results[i] != nil && !c.leavesResult[i] && s.usesLaterResult(c, i))
				c.leavesResult[i] = c.results[i] != nil && !isRead[i]
			}
		}
	}
	for id := range s.functions {
		f := &s.functions[id]
		for i := range isRead {
			if isRead[i] && f.isCalledUnseen && !f.hasLostResult[i] {
				f.hasLostResult[i] = true
				s.link(s.result(f.shared, i), s.escaped)
			}
		}
	}
}

// usesLaterResult reports whether the caller does more with a result register after the first than to leave it as it is for others.
func (s *solver) usesLaterResult(c *call, index int) bool {
	code, register := c.caller.Code, lift.Place(s.resultRegisters[index])
	isSeen := make([]bool, len(code.Vars))
	var isResult func(t lift.Term) bool
	isResult = func(t lift.Term) bool {
		if t.From < lift.FirstVar || isSeen[t.From] {
			return false
		}
		isSeen[t.From] = true
		d := &code.Vars[t.From]
		return (d.Kind == lift.Result && int(d.Index) == c.index && int(d.Place) == index) || slices.ContainsFunc(d.Terms, isResult)
	}
	isMoved := func(a lift.Argument) bool { return !a.IsDoubtful && a.Place != register && isResult(a.Term) }
	return isResult(code.Results[0]) ||
		slices.ContainsFunc(code.Vars, func(d lift.Definition) bool { return d.Kind == lift.Load && isResult(d.Address) }) ||
		slices.ContainsFunc(code.Stores, func(s lift.Store) bool { return isResult(s.Address) || isResult(s.Value) }) ||
		slices.ContainsFunc(code.Calls, func(other lift.Call) bool {
			return isResult(other.Pointer) || slices.ContainsFunc(other.Arguments, isMoved)
		})
}

// start has code outside the file call some functions with an argument, and do nothing else with that.
func (s *solver) start(functions, argument *node) {
	s.watch(functions, func(elements set) {
		for _, id := range s.functionsIn(nil, elements) {
			if f := &s.functions[id]; f.Code != nil {
				f.isStarted, f.hasKnownCaller = true, true
				s.link(argument, s.enterUnseen(f))
			} else {
				f.hasKnownCaller = true
				s.link(argument, s.escaped)
			}
		}
		if elements.holds(outside) || elements.holds(device) {
			s.link(argument, s.escaped)
		}
	})
}

func startsMain(name string) bool {
	name = symname.Unversioned(name)
	return name == "__libc_start_main" || name == "__uClibc_main"
}

// startMain is for the C library's call of main. It stores that address nowhere, so no call in the file can get it back.
func (s *solver) startMain(c *call) {
	unknown := s.newNode()
	s.put(unknown, outside)
	for _, a := range c.Arguments {
		if a.Place == s.registers[0] {
			s.start(s.nodeOf(c.caller, a.Term), unknown)
		} else if !a.IsDoubtful && a.Term != s.argument(c, 1) {
			s.flow(c.caller, a.Term, s.escaped)
		}
	}
	s.give(c, outside)
}

func (s *solver) callOutside(c *call) {
	if !c.goesOutside {
		c.goesOutside = true
		s.passAll(c, s.escaped)
		s.give(c, outside)
	}
}

func (s *solver) callDevice(c *call) {
	s.passAll(c, s.escaped)
	s.give(c, device)
}

func (s *solver) storeThrough(tokens uint64, value *node) {
	if tokens&(both(outside)|both(device)) != 0 {
		s.link(value, s.escaped)
	}
}

// enterTasks is for the functions that a context switch enters. It loads their arguments from where it finds their
// address, so they get whatever is stored through the same pointer as that:
//
//	top[-2] = entry;  top[-8] = argument;
func (s *solver) enterTasks() {
	for i := range s.functions {
		for _, in := range s.functions[i].instances {
			for j := range in.Code.Stores {
				s.enterStoredTasks(in, &in.Code.Stores[j])
			}
		}
	}
}

func (s *solver) enterStoredTasks(in *instance, store *lift.Store) {
	if store.IsDirect || store.Address.From < lift.FirstVar || int64(store.Size) != s.word {
		return
	}
	for _, id := range s.storedFunctions(in, store.Value) {
		f, key := &s.functions[id], taskKey{in, store, id}
		if f.Code == nil || (f.isReached && !f.NeverReturns) || s.started[key] {
			continue
		}
		s.started[key], f.isStarted = true, true
		to := s.enterUnseen(f)
		for _, other := range in.Code.Stores {
			if !other.IsDirect && other.Address.From == store.Address.From && other.Value != store.Value {
				s.flow(in, other.Value, to)
			}
		}
	}
}

type taskKey struct {
	in    *instance
	store *lift.Store
	entry graph.ID
}

func (s *solver) storedFunctions(in *instance, t lift.Term) (ids []graph.ID) {
	switch {
	case t.From == lift.Constant && s.mayBeAddress(s.Unsigned(t.Offset), t.Flags&lift.IsAddress != 0):
		if id, isFunction := s.FunctionAt(s.Unsigned(t.Offset) | s.Program.Processor.CodeBit()); isFunction {
			ids = append(ids, id)
		} else if id, isFunction := s.FunctionAt(s.Unsigned(t.Offset)); isFunction {
			ids = append(ids, id)
		}
	case t.From >= lift.FirstVar && in.vars[t.From] != nil && t.IsPlain():
		for e := range in.vars[t.From].has.between(firstFunction, s.firstLocation).all() {
			if e == e.plain() {
				ids = append(ids, s.functionOf(e))
			}
		}
	}
	return ids
}

// enterUncalled gives the token device to the functions that nothing has been seen to call or to start.
func (s *solver) enterUncalled() {
	isLost := false // whether a call may go to any function whose address is taken
	for _, c := range s.sites {
		if s.reachesAnyTaken(c) && !c.isLost {
			c.isLost = true
			s.callDevice(c)
		}
		isLost = isLost || c.isLost
	}
	for i := range s.functions {
		f := &s.functions[i]
		if f.Code == nil || (f.shared != nil && f.shared.unseen != nil && !isLost) {
			continue
		}
		if f.instances == nil || (f.IsTaken && (isLost || !f.isReached) && f.model == nil) {
			s.put(s.enterUnseen(f), device)
			f.isCalledUnseen = f.isCalledUnseen || isLost
		}
	}
}
