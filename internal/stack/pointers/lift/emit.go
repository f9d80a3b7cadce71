package lift

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
)

// emit writes the effects of the last pass in terms.
func (e *evaluator) emit() *Function {
	e.reset()
	f := e.out
	f.FrameSize, f.IsPartial = e.RedZone-e.deepest, e.graph.LandsAnywhere
	f.Stores = make([]Store, 0, len(e.stores))
	f.Passing = e.graph.Passing(e.Machine)
	for _, s := range e.stores {
		e.emitStore(s)
	}
	for _, c := range e.copies {
		f.Copies = append(f.Copies, Copy{c.at, e.operand(c.to), e.operand(c.from), e.operand(c.size)})
	}
	e.emitCalls()
	f.Results = make([]Term, len(e.results))
	for i, values := range e.returned[:len(e.results)] {
		var terms []Term
		for _, v := range values {
			terms = append(terms, e.termsOf(v)...)
		}
		f.Results[i] = e.single(e.shorten(terms))
	}
	e.finishVars(FirstVar)
	e.emitDistances()
	f.Displaced = slices.Clone(e.displaced)
	e.findExposed()
	e.emitSightings()
	e.definitions, f.Vars = f.Vars, slices.Clone(f.Vars)
	return f
}

func (e *evaluator) reset() {
	count := len(e.nodes)
	e.out = &Function{Vars: frame.Zeroed(e.definitions, int(FirstVar))}
	e.memo, e.progress, e.vars = frame.Zeroed(e.memo, count), frame.Zeroed(e.progress, count), frame.Zeroed(e.vars, count)
	e.room, e.pending, e.again = e.room[:0], e.pending[:0], nil
	e.operands, e.unions, e.isSeen = frame.Emptied(e.operands), frame.Emptied(e.unions), frame.Emptied(e.isSeen)
}

func (e *evaluator) emitStore(s store) {
	isDirect := s.address.id == frameBase
	if isDirect && !e.isExposed && !e.returnsTwice && s.address.offset < 0 {
		return
	}
	terms := e.termsOf(s.value)
	// A size that is narrower than this is not followed.
	if s.size < 4 && !slices.ContainsFunc(terms, e.mayBeAddress) {
		return
	}
	v := e.operand(s.value)
	if step, isCursor := e.stepOfCursor(s, terms); isCursor {
		v = e.single(step)
	}
	e.out.Stores = append(e.out.Stores, Store{
		At: s.at, Address: e.operand(s.address), Value: v, Size: s.size, IsDirect: isDirect, IsPush: s.isPush, IsNull: s.isNull,
	})
}

// stepOfCursor knows "s->next += 4", which can be done any number of times.
func (e *evaluator) stepOfCursor(s store, terms []Term) (stepped []Term, isCursor bool) {
	n := &e.nodes[s.value.id]
	if n.kind != load || n.a != s.address || s.value.offset == 0 || len(terms) != 1 {
		return nil, false
	}
	step := Term{Stride: magnitude(s.value.offset), Flags: Up}
	if s.value.offset < 0 {
		step.Flags = Down
	}
	return e.list(Term{From: terms[0].From}.moved(step)), true
}

// emitDistances lists those whose result is put to any use.
func (e *evaluator) emitDistances() {
	isAddress := func(t Term) bool { return t.Flags&Mangled == 0 && e.mayBeAddress(t) }
	first := Var(len(e.out.Vars))
	for _, d := range e.distances {
		e.out.Distances = append(e.out.Distances, Distance{e.operand(d[0]), e.operand(d[1])})
	}
	for id := range e.nodes {
		n := &e.nodes[id]
		if n.kind == sum && n.n == -1 && e.progress[id] == finished && slices.ContainsFunc(e.termsOf(n.a), isAddress) && slices.ContainsFunc(e.termsOf(n.b), isAddress) {
			e.out.Distances = append(e.out.Distances, Distance{e.operand(n.a), e.operand(n.b)})
		}
	}
	e.finishVars(first)
}

func (e *evaluator) emitCalls() {
	arguments := make([]Argument, len(e.arguments))
	for i, a := range e.arguments {
		arguments[i] = Argument{e.operand(a.value), a.place, a.isDoubtful, a.isNull}
	}
	e.out.Calls = make([]Call, len(e.calls))
	for i, c := range e.calls {
		c.Arguments = arguments[c.first:c.end:c.end]
		if c.Kind == Indirect {
			c.Pointer = e.operand(c.pointer)
		}
		e.out.Calls[i] = c.Call
	}
}

// operand returns a value as one term.
func (e *evaluator) operand(v value) Term {
	terms := e.termsOf(v)
	if len(terms) == 1 {
		return public(terms[0])
	}
	t, isKnown := e.operands[v]
	if !isKnown {
		t = e.single(terms)
		e.operands[v] = t
	}
	return t
}

// single leaves out zero, which leads nowhere.
func (e *evaluator) single(terms []Term) Term {
	if i := slices.Index(terms, Term{}); i >= 0 {
		terms = slices.Delete(e.list(terms...), i, i+1)
	}
	switch len(terms) {
	case 0:
		return Term{}
	case 1:
		return public(terms[0])
	}
	return e.union(terms)
}

func public(t Term) Term {
	t.Flags, t.gain = t.Flags&^(shadow|scaled), 0
	if t.Stride == 0 {
		t.Flags &^= motion
	}
	return t
}

// union returns a term for any of some others.
func (e *evaluator) union(terms []Term) Term {
	if len(terms) == 1 && terms[0].IsPlain() && terms[0].From >= FirstVar {
		return terms[0]
	}
	return Term{From: e.addVar(Definition{Kind: Union, Terms: slices.Clone(terms)})}
}

func (e *evaluator) addVar(d Definition) Var {
	e.out.Vars = append(e.out.Vars, d)
	return Var(len(e.out.Vars) - 1)
}

func (e *evaluator) varOf(id name) Var {
	if e.vars[id] != 0 {
		return e.vars[id]
	}
	n := &e.nodes[id]
	d := Definition{At: n.at, Size: n.size}
	switch n.kind {
	case parameter:
		d.Kind, d.Place = Parameter, Place(n.n)
	case result:
		d.Kind, d.Index, d.Place = Result, int32(n.n), Place(n.size)
	case slot:
		d.Kind, d.Address = Slot, Term{From: Frame, Offset: n.n}
		if e.returnsTwice {
			d.Kind = Load
		}
	default:
		d.Kind, e.pending = Load, append(e.pending, id)
	}
	e.vars[id] = e.addVar(d)
	return e.vars[id]
}

// finishVars does what must wait until no phi is being evaluated. Each step may add more to do.
func (e *evaluator) finishVars(first Var) {
	for v := first; int(v) < len(e.out.Vars) || len(e.pending) > 0; {
		if last := len(e.pending) - 1; last >= 0 {
			id := e.pending[last]
			e.pending = e.pending[:last]
			address := e.operand(e.nodes[id].a)
			e.out.Vars[e.vars[id]].Address = address
			continue
		}
		terms := e.out.Vars[v].Terms
		if slices.ContainsFunc(terms, e.isExpandable) {
			terms = e.expand(nil, terms)
		}
		for i := range terms {
			terms[i] = public(terms[i])
		}
		e.out.Vars[v].Terms = terms
		v++
	}
}

// EachTerm visits every operand, less the addresses of direct accesses to the frame and the Sightings.
func (f *Function) EachTerm(visit func(t *Term)) {
	for i := range f.Vars {
		d := &f.Vars[i]
		if d.Kind == Load {
			visit(&d.Address)
		}
		for j := range d.Terms {
			visit(&d.Terms[j])
		}
	}
	for i := range f.Stores {
		if !f.Stores[i].IsDirect {
			visit(&f.Stores[i].Address)
		}
		visit(&f.Stores[i].Value)
	}
	for i := range f.Copies {
		visit(&f.Copies[i].To)
		visit(&f.Copies[i].From)
	}
	for i := range f.Calls {
		visit(&f.Calls[i].Pointer)
		for j := range f.Calls[i].Arguments {
			visit(&f.Calls[i].Arguments[j].Term)
		}
	}
	for i := range f.Results {
		visit(&f.Results[i])
	}
}

func (e *evaluator) findExposed() {
	f := e.out
	f.EachTerm(func(t *Term) {
		if t.From == Frame {
			f.Exposed = append(f.Exposed, t.Offset)
		}
	})
	slices.Sort(f.Exposed)
	f.Exposed = slices.Compact(f.Exposed)
	if len(f.Exposed) == 0 {
		return
	}
	// A variadic function may push its registers right below the arguments on the stack.
	pushesArguments := slices.ContainsFunc(e.stores, func(s store) bool {
		return s.address == value{frameBase, -e.word} && e.nodes[s.value.id].kind == parameter
	})
	f.ExposesArguments = pushesArguments || f.Exposed[len(f.Exposed)-1] >= 0 || slices.Contains(f.Exposed, e.VarargsOffset)
	for i := range f.Calls {
		c := &f.Calls[i]
		end := c.SP
		for _, a := range c.Arguments {
			if a.Place >= OnStack && !a.IsDoubtful {
				end = c.SP + int64(a.Place-OnStack) + e.word
			}
		}
		next, _ := slices.BinarySearch(f.Exposed, c.SP-int64(len(e.Arguments))*e.word)
		c.HasBlock = next < len(f.Exposed) && f.Exposed[next] <= end+e.word
	}
}

// emitSightings keeps those that are of use, because the function does something with their Var.
func (e *evaluator) emitSightings() {
	if e.probes.all == nil {
		return
	}
	f, count := e.out, Var(len(e.out.Vars))
	e.seen = e.seen[:0]
	for i := 0; len(e.fallThroughs) > 0 && i < len(e.sightings); i++ {
		e.termsOf(e.sightings[i].value)
	}
	isMerged := e.madeFrom(e.findStrays())
	for _, s := range e.sightings {
		key := s
		if s.probe != InSlot {
			key.at = 0
		}
		if e.isSeen[key] {
			continue
		}
		e.isSeen[key] = true
		terms := e.termsOf(s.value)
		for _, t := range terms {
			if f.IsStray(t) && isMerged[s.id] && slices.ContainsFunc(terms, func(other Term) bool { return other.origin() != t.origin() }) {
				continue
			}
			if t.From >= 0 && t.From < count && t.Flags&Mangled == 0 && e.mayBeAddress(t) {
				e.seen = append(e.seen, Sighting{public(t), s.probe, s.slot, s.at})
			}
		}
	}
	f.Vars, f.Sightings = f.Vars[:count], slices.Clone(e.seen)
	for r, v := range e.bases {
		if v.id == frameBase {
			if f.Bases == nil {
				f.Bases = map[insn.Reg]int64{}
			}
			f.Bases[insn.Reg(r)] = v.offset
		}
	}
}
