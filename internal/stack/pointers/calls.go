package pointers

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// call is a call in one instance.
type call struct {
	*lift.Call
	caller *instance
	index  int

	pointer *node // of an indirect call whose targets the code does not show
	// exact is what the pointer had before any word was taken for its neighbour.
	exact   set
	targets map[graph.ID]bool
	callees []*instance
	results [lift.ResultCount]*node
	// given is what the results have besides the callees' own.
	given       *node
	goesOutside bool
}

func (s *solver) addCall(c *call) {
	switch c.Kind {
	case lift.Direct:
		s.bind(c, c.caller.callees[c.index])
	case lift.Indirect:
		s.addIndirectCall(c)
	case lift.Trap:
		if !s.Image.IsHosted { // the handler reads the registers from where the processor saved them
			s.callDevice(c)
			return
		}
		s.callOutside(c)
	case lift.Unread:
		s.callOutside(c)
	}
}

func (s *solver) addIndirectCall(c *call) {
	s.give(c, doubt)
	if known, isKnown := s.knownTargets(c.caller.id, c.At); isKnown {
		for _, id := range known {
			s.bind(c, &s.functions[id])
		}
		return
	}
	c.pointer, c.targets = s.nodeOf(c.caller, c.Pointer), map[graph.ID]bool{}
	s.sites = append(s.sites, c)
	s.watch(c.pointer, func(elements set) {
		for e := range elements.between(firstFunction, s.firstLocation).all() {
			s.reach(c, s.functionOf(e))
		}
		if elements.tokens()&both(outside) != 0 {
			s.callOutside(c)
		}
		if elements.tokens()&both(device) != 0 {
			s.callDevice(c)
		}
	})
}

// reach makes a function a target of an indirect call.
func (s *solver) reach(c *call, id graph.ID) {
	if !c.targets[id] {
		c.targets[id], s.functions[id].isReached = true, true
		s.bind(c, &s.functions[id])
	}
}

// bind passes a call's arguments to a function, and its results back.
func (s *solver) bind(c *call, f *function) {
	switch {
	case f.model != nil && (f.model.stream == 0 || f.Code == nil):
		s.applyModel(c, f.model)
		if f.Code != nil {
			s.shared(f)
		}
		return
	case f.model != nil:
		s.flow(c.caller, s.argument(c, f.model.stream), s.parameter(s.shared(f), s.registers[f.model.stream-1]))
		s.applyModel(c, f.model)
		return
	case f.Code == nil:
		s.callOutside(c)
		return
	case f.SwitchesStack:
		s.callDevice(c)
	}
	callee := s.instanceFor(c, f)
	c.callees, callee.callers = append(c.callees, callee), append(callee.callers, c)
	for _, p := range callee.parameters {
		s.passArgument(c, p)
	}
	for i, n := range c.results {
		if n != nil {
			s.link(s.result(callee, i), n)
		}
	}
	if f.Code.ExposesArguments {
		s.passBlock(c, callee)
	}
}

func (s *solver) parameter(in *instance, place lift.Place) *node {
	if i := slices.IndexFunc(in.parameters, func(p parameter) bool { return p.place == place }); i >= 0 {
		return in.parameters[i].node
	}
	p, callers := parameter{place, s.newNode()}, in.callers
	in.parameters = append(in.parameters, p)
	if in.IsTaken {
		s.put(p.node, doubt)
	}
	if in.unseen != nil {
		s.link(in.unseen, p.node)
	}
	s.later(func() {
		for _, c := range callers {
			s.passArgument(c, p)
		}
	})
	return p.node
}

func (s *solver) passArgument(c *call, p parameter) {
	a := c.Argument(p.place)
	knowsCallee := c.Kind == lift.Direct && !c.caller.callees[c.index].Code.ExposesArguments
	if a != nil && (!a.IsDoubtful || knowsCallee || p.place >= lift.OnStack || s.isStaticChain(p.place)) {
		s.flow(c.caller, a.Term, p.node)
	}
	if p.place < lift.OnStack {
		return
	}
	offset := c.SP + int64(p.place-lift.OnStack)
	const farthest = 64 // words, since a cycle of jumps that each pop something would ask for ever further ones
	if a == nil && c.SP > 0 && offset > farthest*s.word {
		s.put(p.node, outside)
	} else if a == nil && offset >= 0 { // a tail call leaves it where it was
		s.link(s.parameter(c.caller, lift.OnStack+lift.Place(offset)), p.node)
	}
	if a == nil || c.HasBlock {
		s.readSlot(c.caller, offset, s.word, p.node)
	}
}

// isStaticChain reports whether a register is none of the usual ones for arguments, so that a callee which reads it has a convention of its own.
func (s *solver) isStaticChain(place lift.Place) bool { return !slices.Contains(s.registers, place) }

// passBlock puts the arguments on the stack where a callee's pointers to them will find them.
func (s *solver) passBlock(c *call, callee *instance) {
	to := s.frameOf(callee).direct
	for _, a := range c.Arguments {
		if a.Place >= lift.OnStack && !a.IsDoubtful {
			s.write(position{object: to, offset: int64(a.Place - lift.OnStack)}, s.word, s.nodeOf(c.caller, a.Term))
		}
	}
	const mostPassedOn = 8 // words
	for i := int64(0); c.IsTail && i < mostPassedOn; i++ {
		s.write(position{object: to, offset: i * s.word}, s.word, s.parameter(c.caller, lift.OnStack+lift.Place(max(c.SP, 0)+i*s.word)))
	}
	if c.HasBlock {
		// Only what was copied there can be an argument, so the caller's own stores are left out.
		copier := &copier{solver: s, destinations: []position{{object: to}}}
		copier.grow(to.end)
		s.eachWrittenByPointer(s.frameOf(c.caller), func(written cell) {
			if r, isCopied := copier.distances(position{offset: c.SP}, written.region); isCopied {
				s.link(written.node, s.cell(copier.buffer, r, false))
			}
		})
	}
}

func (s *solver) result(in *instance, index int) *node {
	if in.results[index] == nil {
		n := s.newNode()
		in.results[index] = n
		s.later(func() { s.flow(in, in.Code.Results[index], n) })
	}
	return in.results[index]
}

func (s *solver) resultOfCall(c *call, index int) *node {
	if c.results[index] != nil {
		return c.results[index]
	}
	n := s.newNode()
	c.results[index] = n
	for _, callee := range c.callees {
		s.link(s.result(callee, index), n)
	}
	if c.given != nil {
		s.link(c.given, n)
	}
	return n
}

// givenTo returns the node for what a call returns, other than by a callee's code.
func (s *solver) givenTo(c *call) *node {
	if c.given == nil {
		c.given = s.newNode()
		for _, n := range c.results {
			if n != nil {
				s.link(c.given, n)
			}
		}
	}
	return c.given
}

func (s *solver) give(c *call, e element) { s.put(s.givenTo(c), e) }

// passAll has a node take every argument of a call.
func (s *solver) passAll(c *call, to *node) {
	for _, a := range c.Arguments {
		if !a.IsDoubtful {
			s.flow(c.caller, a.Term, to)
		}
	}
}
