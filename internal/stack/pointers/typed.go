package pointers

import (
	"math"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
)

// typedSolver follows functions through the members of structs, where the flow of pointers to those structs is lost.
// This is the idea of Lu and Hu's type analysis (CCS 2019). A member is one node, whichever object it is in:
//
//	pcb->recv = f;       {f} -> tcp_pcb.recv
//	other->recv(arg);    tcp_pcb.recv -> the call
//
// Variables and parameters are nodes as in the points-to analysis, but hold only functions, and the token outside
// for a value of which nothing is known. What does not keep to its type is allowed for in three ways:
//
//   - A load that has no type gives what the points-to analysis found for it.
//   - A function that is stored with no type is loose, and may be in any member.
//   - A pointer that is passed as another type than it has joins the members of the two (casts.go).
type typedSolver struct {
	network
	*layout
	flow      *solver
	registers []lift.Place
	index     *members.Index
	bodies    []*body // by ID

	cells   map[*members.Member]*node
	globals map[*area]*node
	// loose may be in any member. foreign were stored by code that has no types, so they may be in those of the structs that it is given.
	loose, foreign *node
	isShared       map[ctype.ID]bool
	isHandedOn     map[*area]bool
	casts          map[cast]bool
	vtables        vtables
	ifNoClass      []func() // see loadByClasses
	// anyCall has, by place, what is passed by the calls that may go to any function that has escaped.
	anyCall map[lift.Place]*node
	// taken has every function whose address is taken, and summed only that token.
	taken, summed *node
	fitting       map[fit]*node

	// These are for routes.go. The unlisted edges are those that watchers stand for.
	origins  map[element][]origin
	unlisted [][2]*node
}

const (
	// notCode is the token for a value that is declared as no function. It counts only at a call that nothing else reaches.
	notCode = anyNumber
	// summed is the token for a sum, which is a function if it is of an entry of a relative table.
	summed = inert
	// encoded is the token for arithmetic on the address of a function.
	encoded = computed
)

// isLost reports whether a call through a pointer with some elements may go to other functions than those.
func (t *typedSolver) isLost(elements set) bool {
	hasFunctions := len(elements.between(firstFunction, t.firstLocation)) > 0
	return elements.tokens()&^both(notCode) != 0 || (elements.tokens() != 0 && !hasFunctions)
}

// body is the nodes of one function.
type body struct {
	*typing
	vars, mangled []*node
	parameters    []parameter
	results       [lift.ResultCount]*node
	// callResults are by call, and callPointers too.
	callResults  [][lift.ResultCount]*node
	callPointers []*node
	isEntered    bool
}

func (s *solver) followTypes() *typedSolver {
	t := &typedSolver{
		network: network{firstLocation: s.firstLocation, budget: math.MaxInt64}, layout: s.layout, flow: s, registers: s.registers,
		index: members.New(s.Types.Types), bodies: make([]*body, len(s.functions)), anyCall: map[lift.Place]*node{},
		cells: map[*members.Member]*node{}, globals: map[*area]*node{}, isShared: map[ctype.ID]bool{}, casts: map[cast]bool{},
		isHandedOn: map[*area]bool{}, fitting: map[fit]*node{}, origins: map[element][]origin{},
	}
	t.loose, t.foreign, t.taken, t.summed = t.newNode(), t.newNode(), t.newNode(), t.newNode()
	t.put(t.summed, summed)
	for _, id := range t.Hidden {
		t.take(id, origin{kind: graph.Relative, node: t.loose})
	}
	for i := range s.functions {
		if f := &s.functions[i]; f.IsTaken && !f.IsHandler {
			t.take(f.id, origin{kind: graph.Fits, node: t.taken})
		}
	}
	for i := range s.functions {
		if f := &s.functions[i]; f.Code != nil {
			t.bodies[i] = t.newBody(f)
		}
	}
	for _, address := range t.Shared {
		t.isHandedOn[t.areaAt(address)] = true
	}
	t.findVTables()
	t.addData()
	for _, b := range t.bodies {
		if b != nil {
			b.addEffects()
		}
	}
	t.solve()
	for _, b := range t.bodies {
		if b != nil && b.hasUnseenCaller() {
			for _, p := range b.parameters {
				if b.mayTakeCode(b.function, p.place) {
					t.put(p.node, outside)
				}
			}
		}
	}
	for t.solve(); len(t.ifNoClass) > 0; t.solve() {
		last := t.ifNoClass
		t.ifNoClass = nil
		for _, do := range last {
			do()
		}
	}
	return t
}

func (t *typedSolver) newBody(f *function) *body {
	code := f.Code
	b := &body{
		typing: t.newTyping(f), vars: make([]*node, len(code.Vars)), mangled: make([]*node, len(code.Vars)),
		callResults: make([][lift.ResultCount]*node, len(code.Calls)), callPointers: make([]*node, len(code.Calls)),
	}
	for v, d := range code.Vars {
		if d.Kind == lift.Parameter {
			b.vars[v] = t.newNode()
			b.parameters = append(b.parameters, parameter{d.Place, b.vars[v]})
		}
	}
	const mostPassedOn = 8 // words
	for i := int64(0); i < mostPassedOn && slices.ContainsFunc(code.Calls, func(c lift.Call) bool { return c.IsTail }); i++ {
		if place := lift.OnStack + lift.Place(i*t.word); b.parameterAt(place) == nil {
			b.parameters = append(b.parameters, parameter{place, t.newNode()})
		}
	}
	for i := range b.results {
		b.results[i] = t.newNode()
	}
	b.findHandedOn()
	b.addCasts()
	return b
}

func (b *body) parameterAt(place lift.Place) *node {
	if i := slices.IndexFunc(b.parameters, func(p parameter) bool { return p.place == place }); i >= 0 {
		return b.parameters[i].node
	}
	return nil
}

// hasUnseenCaller reports false for a function whose address is only kept, which is never called at all.
func (b *body) hasUnseenCaller() bool {
	isEntry := b.IsExported || b.IsHandler || (!b.IsCalled && !b.IsTaken)
	return isEntry || (b.Image.IsHosted && b.hasEscaped()) || (b.isStarted && (!b.isEntered || b.NeverReturns))
}

func (b *body) hasEscaped() bool { return b.element != 0 && b.flow.escaped.has.holds(b.element) }

func (b *body) hasTypes() bool { return b.Declared != nil && len(b.Declared.Routines) > 0 }

func (b *body) addEffects() {
	for i := range b.Code.Calls {
		b.addCall(i)
	}
	for i, result := range b.Code.Results {
		b.flowInto(result, b.results[i])
	}
	if b.model != nil && !b.model.isText {
		return
	}
	untyped := b.loose
	if !b.hasTypes() {
		untyped = b.foreign
	}
	for _, store := range b.Code.Stores {
		value := b.nodeOf(store.Value)
		if words, _ := b.wordsAt(store.Address); len(b.vtables.points) > 0 && len(words) == 1 && words[0].Member != nil && words[0].Kind == members.Code {
			b.passClasses(store.Value, b.cell(words[0].Member))
		}
		switch {
		case value == nil:
		case store.IsPush && store.Value.From >= lift.FirstVar && b.Code.Vars[store.Value.From].Kind == lift.Parameter:
		case store.IsDirect && !b.mayBeVariable(store.Address.Offset, store.IsPush):
		case int64(store.Size) < b.word:
			if store.Value.Flags&lift.Mangled != 0 && !store.IsDirect {
				b.storePiece(store.Address)
			}
		default:
			b.store(store.Address, value, untyped)
		}
	}
	for _, c := range b.Code.Copies {
		b.addCopy(c.To, c.From, c.Size)
	}
}
