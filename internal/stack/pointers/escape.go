package pointers

import (
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// Two kinds of things are beyond the analysis, and each has a token and a node.
//
// Code that is not in the file may do anything with the pointers that it is given. They have escaped: the functions are
// called, the objects are read and written, and the token outside stands for any of them. A node that has too many
// locations lets the rest escape too.
//
// Memory that is not in the file, such as a peripheral or a heap that the linker script leaves open, only keeps what
// is written to it. A pointer to it, or from it, is the token device. The functions that are written through such a
// pointer may be the target of any call through one, and may be in any object whose address is written there.

func (s *solver) watchEscapes() {
	s.watch(s.escaped, func(elements set) {
		for e := range elements.between(firstFunction, s.firstLocation).all() {
			s.enterFromOutside(&s.functions[s.functionOf(e)], true)
		}
		for e := range elements.from(s.firstLocation).all() {
			s.lose(s.locationOf(e).position)
		}
	})
	stored := s.newNode()
	s.filterInto(s.storedByPointer, stored, functionsOnly)
	s.link(stored, s.written)
	s.watch(s.written, func(elements set) {
		for e := range elements.from(s.firstLocation).all() {
			if p := s.locationOf(e).position; p.object.direct == nil && !p.object.isReadOnly {
				s.link(stored, s.cell(p.object, s.whole(p.object), false))
			}
		}
	})
}

// lose lets an object escape. The part of a frame below the position holds other variables, which stay as they are.
func (s *solver) lose(p position) {
	o := p.object
	if o.direct == nil {
		p.offset = o.start
	}
	if !o.isLost {
		s.read(position{object: o, offset: o.start, stride: 1}, 1, s.escaped)
	} else if p.offset >= o.lostFrom {
		return
	}
	o.isLost, o.lostFrom = true, p.offset
	if r, isInside := s.regionOf(position{object: o, offset: p.offset, stride: 1}, 1); isInside && !o.isReadOnly {
		s.put(s.cell(o, r, false), outside)
	}
	for _, e := range o.locations {
		if s.locationOf(e).isLost() {
			s.lost.add(e)
		}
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
	}
	return in.unseen
}

func (s *solver) enterFromOutside(f *function, usesResults bool) {
	if f.Code == nil {
		return
	}
	s.put(s.enterUnseen(f), outside)
	if usesResults {
		s.link(s.result(f.shared, 0), s.escaped)
	}
}

// start has code outside the file call some functions with an argument, and do nothing else with that.
func (s *solver) start(functions, argument *node) {
	s.watch(functions, func(elements set) {
		for _, id := range s.functionsIn(nil, elements) {
			if f := &s.functions[id]; f.Code != nil {
				f.isStarted = true
				s.link(argument, s.enterUnseen(f))
			} else {
				s.link(argument, s.escaped)
			}
		}
		if elements.holds(outside) || elements.holds(device) {
			s.link(argument, s.escaped)
		}
	})
}

func (s *solver) callOutside(c *call) {
	if !c.goesOutside {
		c.goesOutside = true
		s.passAll(c, s.escaped)
		s.give(c, outside)
	}
}

func (s *solver) callDevice(c *call) {
	s.passAll(c, s.written)
	s.give(c, device)
}

func (s *solver) storeThrough(tokens uint64, value *node) {
	if tokens&both(outside) != 0 {
		s.link(value, s.escaped)
	}
	if tokens&both(device) != 0 {
		s.link(value, s.storedByPointer)
		s.link(value, s.written)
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
	case t.From == lift.Constant && s.mayBeAddress(s.unsigned(t.Offset), t.Flags&lift.IsAddress != 0):
		if id, isFunction := s.FunctionAt(s.unsigned(t.Offset) | s.Program.Processor.CodeBit()); isFunction {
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
		isLost = isLost || s.reachesAnyTaken(c)
	}
	for i := range s.functions {
		f := &s.functions[i]
		if f.Code == nil || (f.shared != nil && f.shared.unseen != nil && !isLost) {
			continue
		}
		if f.instances == nil || (f.IsTaken && (isLost || !f.isReached) && f.model == nil) {
			s.put(s.enterUnseen(f), device)
		}
	}
}
