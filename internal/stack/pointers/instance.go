package pointers

import (
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// instance is a function as it runs for some of its callers. Its nodes are made when they are first needed.
type instance struct {
	*function
	// parent is the caller of a clone, if it has only that one.
	parent  *instance
	isClone bool

	vars       []*node
	parameters []parameter
	results    [lift.ResultCount]*node
	frame      *object
	calls      []call
	callers    []*call
	// heirs are what it jumps to that take the address of their arguments on the stack, which are its own.
	heirs []*instance
	// unseen, if not nil, is what every parameter gets from callers that are not seen.
	unseen *node
}

type parameter struct {
	place lift.Place
	*node
}

func (s *solver) newInstance(f *function) *instance {
	in := &instance{function: f, vars: make([]*node, len(f.Code.Vars)), calls: make([]call, len(f.Code.Calls))}
	f.instances = append(f.instances, in)
	s.work += int64(len(in.vars) + 8*len(in.calls))
	for i := range in.calls {
		in.calls[i] = call{Call: &f.Code.Calls[i], caller: in, index: i}
	}
	s.later(func() { s.addEffects(in) })
	return in
}

// shared returns the instance for all the callers that have no clone.
func (s *solver) shared(f *function) *instance {
	if f.shared == nil {
		f.shared = s.newInstance(f)
	}
	return f.shared
}

func (s *solver) addEffects(in *instance) {
	for i := range in.calls {
		s.addCall(&in.calls[i])
	}
	if in.model != nil && !in.model.isText {
		s.addOwnHooks(in)
		return
	}
	for i := range in.Code.Stores {
		if store := &in.Code.Stores[i]; !store.IsDirect {
			s.addStore(in, store.Address, s.nodeOf(in, store.Value), int64(store.Size))
		} else if store.Address.Offset >= 0 && (in.SwitchesStack || in.IsHandler) {
			s.flow(in, store.Value, s.escaped) // into the frame that an exception left
		}
	}
	for _, c := range in.Code.Copies {
		s.addCopy(in, c.To, c.From, c.Size)
	}
	for _, d := range in.Code.Distances {
		s.addDistance(in, d)
	}
}

func (s *solver) addStore(in *instance, address lift.Term, value *node, size int64) {
	var seen uint64
	s.accessBytes(in, address, size, func(p position) { s.write(p, size, value) }, func(tokens uint64) {
		s.storeThrough(tokens&^seen, value)
		seen |= tokens
	})
}

// accessBytes is access for a load or store. If that is of a word, an index that seems to count bytes may count words.
func (s *solver) accessBytes(in *instance, address lift.Term, size int64, visit func(position), visitTokens func(uint64)) {
	s.access(in, address, visit, visitTokens)
	isOpen := (address.From == lift.Constant && address.Flags&lift.Indexed != 0) || address.Flags&lift.Down != 0
	if isOpen && address.Span == 0 && int64(address.Stride) < size && size == s.word {
		address.Stride = uint32(size)
		s.access(in, address, visit, visitTokens)
	}
}

// access visits the positions that an address may stand for, and its tokens. A mangled address that is used has been made whole.
func (s *solver) access(in *instance, address lift.Term, visit func(position), visitTokens func(uint64)) {
	switch address.From {
	case lift.Constant:
		s.accessConstant(address, visit, visitTokens)
	case lift.Frame:
		if p, isInside := s.moved(position{object: s.frameOf(in)}, address); isInside {
			visit(p)
		}
	case lift.Hardware:
		visitTokens(1 << device)
	default:
		s.watch(s.variable(in, address.From), func(elements set) {
			if tokens := elements.tokens(); tokens != 0 {
				visitTokens(tokens)
				s.noteDescent(tokens, address)
			}
			if s.mayNameVariable(elements) {
				visitTokens(1 << outside)
			}
			for e := range elements.from(s.firstLocation).all() {
				s.work += 2
				s.accessMoved(s.locationOf(e).position, address, visit, visitTokens)
			}
		})
	}
}

// loadedThrough returns the tokens that a load gives, for those of its address.
func loadedThrough(tokens uint64) (loaded uint64) {
	tokens = (tokens | tokens>>1) & plainBits
	loaded = tokens & (1<<outside | 1<<device)
	if tokens&(1<<inert|1<<device) != 0 {
		loaded |= 1 << anyNumber
	}
	if tokens != 0 {
		loaded |= 1 << doubt
	}
	return loaded
}

// mostArguments is how many bytes of arguments on the stack a pointer is followed to.
const mostArguments = 1 << 16

func (s *solver) frameOf(in *instance) *object {
	if in.frame != nil {
		return in.frame
	}
	const lowest = -1 << 31
	end := int64(0)
	if in.Code.ExposesArguments {
		end = mostArguments
	}
	direct := &object{start: lowest, end: end, owner: in}
	in.frame = &object{start: lowest, end: end, depth: in.Code.FrameSize, owner: in, direct: direct}
	direct.fill = func() {
		for _, store := range in.Code.Stores {
			if store.IsDirect {
				s.write(position{object: direct, offset: store.Address.Offset}, int64(store.Size), s.nodeOf(in, store.Value))
			}
		}
	}
	return in.frame
}

// variable returns the node of a Var.
func (s *solver) variable(in *instance, v lift.Var) *node {
	if in.vars[v] != nil {
		return in.vars[v]
	}
	switch d := &in.Code.Vars[v]; d.Kind {
	case lift.Parameter:
		in.vars[v] = s.parameter(in, d.Place)
	case lift.Result:
		in.vars[v] = s.resultOfCall(&in.calls[d.Index], int(d.Place))
	default:
		in.vars[v] = s.newNode()
		s.later(func() { s.define(in, d, in.vars[v]) })
	}
	return in.vars[v]
}

func (s *solver) define(in *instance, d *lift.Definition, n *node) {
	switch d.Kind {
	case lift.Union:
		for _, t := range d.Terms {
			s.flow(in, t, n)
		}
	case lift.Slot:
		s.readSlot(in, d.Address.Offset, int64(d.Size), n)
	default:
		s.accessBytes(in, d.Address, int64(d.Size), func(p position) {
			s.read(p, int64(d.Size), n)
			if !s.isOnlyNamed(p, d.Address) {
				s.put(n, doubt)
			}
		}, func(tokens uint64) {
			if d.Address.From == lift.Constant {
				tokens &^= numberBits
			}
			s.add(n, chunk{0, loadedThrough(tokens)})
		})
	}
}

// readSlot has a node take what pointers write to a slot.
func (s *solver) readSlot(in *instance, offset, size int64, to *node) {
	if len(in.Code.Exposed) == 0 {
		return
	}
	if r, isInside := s.regionOf(position{object: s.frameOf(in), offset: offset}, size); isInside {
		s.link(s.cell(in.frame, r, true), to)
	}
	s.put(to, doubt)
}

// isOnlyNamed reports whether all that is ever at a position is seen to be put there: it is a constant,
// or a variable of one word whose address is never taken.
func (s *solver) isOnlyNamed(p position, address lift.Term) bool {
	a := p.object.area
	switch {
	case a == nil || p.stride != 0:
		return false
	case p.object.isReadOnly:
		return true
	}
	return address.From == lift.Constant && a.isOrdinary && !a.isAddressed && p.object.end-p.object.start == s.word
}

// nodeOf returns a node with the values of a term.
func (s *solver) nodeOf(in *instance, t lift.Term) *node {
	if t.From >= lift.FirstVar && t.IsPlain() {
		return s.variable(in, t.From)
	}
	n := s.newNode()
	s.flow(in, t, n)
	return n
}

// flow has a node take the values of a term.
func (s *solver) flow(in *instance, t lift.Term, to *node) {
	isMangled := element(0)
	if t.Flags&lift.Mangled != 0 {
		isMangled = 1
	}
	switch {
	case t.From == lift.Constant:
		s.putConstant(t, to, origin{in: in})
	case t.From == lift.Frame:
		p, _ := s.moved(position{object: s.frameOf(in)}, t)
		s.put(to, s.intern(p)+isMangled)
	case t.From == lift.Hardware:
		s.put(to, device+isMangled)
	case t.IsPlain():
		s.link(s.variable(in, t.From), to)
	case t == lift.Term{From: t.From, Flags: lift.Mangled}:
		s.filterInto(s.variable(in, t.From), to, mangle)
	default:
		s.addMove(s.variable(in, t.From), t, to)
	}
}

func (s *solver) putConstant(t lift.Term, to *node, from origin) {
	isMangled := element(0)
	if t.Flags&lift.Mangled != 0 {
		isMangled = 1
	}
	function, tokens := s.constant(t, func(p position) { s.put(to, s.intern(p)+isMangled) })
	if function != 0 {
		s.put(to, function+isMangled)
		from.node = to
		s.origins[function] = append(s.origins[function], from)
	}
	for _, id := range s.taggedIn(t) {
		e := s.functionElement(id)
		s.put(to, e+1)
		from.node = to
		s.origins[e] = append(s.origins[e], from)
		if t.Stride == 0 {
			tokens &^= 1 << computed
		}
	}
	s.add(to, chunk{0, tokens << isMangled})
}
