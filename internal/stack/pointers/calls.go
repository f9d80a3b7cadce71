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
	// leavesResult says that usesLaterResult has been found false.
	leavesResult [lift.ResultCount]bool
	isLost       bool // it may reach any function whose address is taken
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
		s.hasOutsideCode = true
		s.callOutside(c)
	}
}

func (s *solver) addIndirectCall(c *call) {
	s.give(c, doubt)
	if known, isKnown := s.knownTargets(c.caller.id, c.At); isKnown {
		for _, id := range known {
			s.functions[id].hasKnownCaller = true
			s.bind(c, &s.functions[id])
		}
		return
	}
	c.pointer, c.targets = s.nodeOf(c.caller, c.Pointer), map[graph.ID]bool{}
	s.sites = append(s.sites, c)
	s.watch(c.pointer, func(elements set) {
		if elements.tokens()&both(outside) != 0 {
			s.callOutside(c)
		}
		for e := range elements.between(firstFunction, s.firstLocation).all() {
			s.reach(c, s.functionOf(e))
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
		// A call that goes outside already passes all that it has to the functions that have escaped.
		if !c.goesOutside || !s.escaped.has.holds(s.functionElement(id)) {
			s.bind(c, &s.functions[id])
		}
	}
}

// bind passes a call's arguments to a function, and its results back.
func (s *solver) bind(c *call, f *function) {
	if f.divides {
		s.passDividend(c)
	}
	s.passJumpValue(c, f)
	if f.IsReplaceable && f.model == nil {
		s.hasOutsideCode = true
		s.callOutside(c)
	}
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
	case f.Code == nil && slices.ContainsFunc(f.Names, startsMain):
		s.hasOutsideCode = true
		s.startMain(c)
		return
	case f.Code == nil:
		s.hasOutsideCode = true
		s.callOutside(c)
		return
	case f.SwitchesStack:
		s.callDevice(c)
	}
	callee := s.instanceFor(c, f)
	c.callees, callee.callers = append(c.callees, callee), append(callee.callers, c)
	for _, p := range callee.parameters {
		s.passArgument(c, callee, p)
	}
	s.loseFarArguments(c, f)
	for i, n := range c.results {
		if n != nil {
			s.link(s.result(callee, i), n)
		}
	}
	if f.Code.ExposesArguments {
		s.passBlock(c, callee)
	}
	for _, heir := range callee.heirs {
		s.passBlock(c, heir)
	}
}

func (s *solver) parameter(in *instance, place lift.Place) *node {
	if i := slices.IndexFunc(in.parameters, func(p parameter) bool { return p.place == place }); i >= 0 {
		return in.parameters[i].node
	}
	s.work += int64(len(in.parameters))
	p, callers := parameter{place, s.newNode()}, in.callers
	in.parameters = append(in.parameters, p)
	if in.IsTaken || in.model != nil {
		s.put(p.node, doubt)
	}
	if in.unseen != nil {
		s.link(in.unseen, p.node)
	}
	s.later(func() {
		for _, c := range callers {
			s.passArgument(c, in, p)
		}
	})
	return p.node
}

// passesItself reports whether an argument is the pointer that is called. It is doubtful, since it has to be in some register.
// Each callee then gets only its own address, which does no harm if that was not meant.
func passesItself(c *lift.Call, a *lift.Argument) bool {
	return a != nil && c.Kind == lift.Indirect && a.Term == c.Pointer
}

func (s *solver) passArgument(c *call, callee *instance, p parameter) {
	a := c.Argument(p.place)
	knowsCallee := c.Kind == lift.Direct && !c.caller.callees[c.index].Code.ExposesArguments
	if a != nil && (!a.IsDoubtful || knowsCallee || p.place >= lift.OnStack || s.isStaticChain(p.place)) {
		s.flow(c.caller, a.Term, p.node)
	} else if passesItself(c.Call, a) {
		s.put(p.node, s.functionElement(callee.id))
		if s.FindsRoutes {
			s.selfPasses = append(s.selfPasses, selfPass{c.caller.function, c.index, callee.id, p.node})
		}
	}
	if p.place < lift.OnStack {
		return
	}
	offset := c.SP + int64(p.place-lift.OnStack)
	const farthest = 64 // words, since a cycle of jumps that each pop something would ask for ever further ones
	if a == nil && c.IsTail && c.SP > 0 && offset > farthest*s.word {
		s.put(p.node, outside)
	} else if a == nil && c.IsTail && offset >= 0 { // a tail call leaves it where it was
		s.link(s.parameter(c.caller, lift.OnStack+lift.Place(offset)), p.node)
	}
	if a == nil && len(c.caller.Code.Exposed) > 0 {
		s.read(position{object: s.frameOf(c.caller), offset: offset}, s.word, p.node)
	}
	if a == nil || a.IsDoubtful || c.HasBlock {
		s.readSlot(c.caller, offset, s.word, p.node)
	}
}

// isStaticChain reports whether a register is none of the usual ones for arguments, so that a callee which reads it has a convention of its own.
func (s *solver) isStaticChain(place lift.Place) bool { return !slices.Contains(s.registers, place) }

type blockKey struct {
	*call
	callee *instance
}

// passBlock puts the arguments on the stack where a callee's pointers to them will find them.
func (s *solver) passBlock(c *call, callee *instance) {
	if s.blocksPassed[blockKey{c, callee}] {
		return
	}
	s.blocksPassed[blockKey{c, callee}] = true
	to := s.frameOf(callee).direct
	for _, a := range c.Arguments {
		if a.Place >= lift.OnStack {
			s.write(position{object: to, offset: int64(a.Place - lift.OnStack)}, s.word, s.nodeOf(c.caller, a.Term))
		}
	}
	if in := c.caller; c.IsTail && !slices.Contains(in.heirs, callee) {
		in.heirs = append(in.heirs, callee)
		for _, earlier := range in.callers {
			s.later(func() { s.passBlock(earlier, callee) })
		}
		if in.unseen != nil {
			s.write(position{object: to, stride: 1}, s.word, in.unseen)
		}
	}
	if c.HasBlock {
		s.write(position{object: to, stride: 1}, s.word, s.blockOf(c))
	}
}

// blockOf returns what pointers have written to where a call's arguments on the stack are, and above.
func (s *solver) blockOf(c *call) *node {
	frame := s.frameOf(c.caller)
	if r, isInside := s.regionOf(position{object: frame, offset: c.SP, stride: 1}, 1); isInside {
		return s.cell(frame, r, true)
	}
	return s.newNode()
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

// mostPassedOn is how many words on the stack a jump is taken to leave for a function that is not known.
const mostPassedOn = 8

// loseFarArguments lets escape those beyond mostPassedOn, if a callee may leave them for a function that is not known.
func (s *solver) loseFarArguments(c *call, f *function) {
	jumpsOn := func(c lift.Call) bool { return c.IsTail && c.Kind == lift.Indirect }
	for _, a := range c.Arguments {
		if int64(a.Place-lift.OnStack) >= mostPassedOn*s.word && !a.IsDoubtful && slices.ContainsFunc(f.Code.Calls, jumpsOn) {
			s.flow(c.caller, a.Term, s.escaped)
		}
	}
}

// passAll has a node take every argument of a call.
func (s *solver) passAll(c *call, to *node) {
	for _, a := range c.Arguments {
		if !a.IsDoubtful || (c.HasBlock && a.Place >= lift.OnStack) {
			s.flow(c.caller, a.Term, to)
		}
	}
	if c.HasBlock {
		s.link(s.blockOf(c), to)
	}
	for i := int64(0); c.IsTail && c.Kind == lift.Indirect && i < mostPassedOn; i++ {
		s.link(s.parameter(c.caller, lift.OnStack+lift.Place(s.Program.Processor.Machine.Header+i*s.word)), to)
	}
}
