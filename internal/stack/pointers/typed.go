package pointers

import (
	"cmp"
	"math"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
	"github.com/innards-dev/innards/internal/typeinfo"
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

func (t *typedSolver) cell(m *members.Member) *node {
	if t.cells[m] == nil {
		t.cells[m] = t.newNode()
	}
	return t.cells[m]
}

// addData stores the functions that the file's variables start with.
func (t *typedSolver) addData() {
	everywhere := &body{typing: &typing{typedSolver: t, views: make([][]view, lift.FirstVar)}}
	for _, at := range t.pointers {
		a := t.areaAt(at)
		if a == nil || a.section == nil || a.isCode || a.section.IsGOT() || a.section.IsFunctionArray() || t.vtables.holds(a) || t.IsVector(at) {
			continue
		}
		n, _, isKnown := t.wordAt(a.section, at)
		id, isFunction := t.FunctionAt(n)
		if !isFunction && isKnown {
			continue
		}
		value := t.newNode()
		if isFunction {
			t.take(id, origin{data: at, node: value})
		} else {
			t.put(value, outside)
		}
		address := lift.Term{Offset: int64(at), Flags: lift.IsAddress}
		switch {
		case a.isGap:
			t.filterInto(value, t.loose, plainFunctions)
		case t.isDeclared(a):
			everywhere.store(address, value, t.newNode())
		default:
			t.link(value, t.global(a))
			t.filterInto(value, t.foreign, plainFunctions)
		}
	}
}

func (t *typedSolver) isDeclared(a *area) bool {
	_, isFound := slices.BinarySearchFunc(t.Types.Variables, a.Start, func(v typeinfo.Variable, start uint64) int { return cmp.Compare(v.Address, start) })
	return isFound
}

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

// mayBeVariable tells a slot that a pointer may reach from one that only holds a register for a while.
func (b *body) mayBeVariable(offset int64, isPushed bool) bool {
	const largest = 256 // of a struct that has no name
	if words, _ := b.wordsAt(lift.Term{From: lift.Frame, Offset: offset}); len(words) > 0 {
		return slices.ContainsFunc(words, func(w members.Word) bool { return w.Member != nil }) || slices.Contains(b.Code.Exposed, offset)
	}
	i, isExposed := slices.BinarySearch(b.Code.Exposed, offset)
	if isExposed || isPushed || i == 0 {
		return isExposed && !isPushed
	}
	start, isTyped := b.Code.Exposed[i-1], false
	b.placesOf(lift.Term{From: lift.Frame, Offset: start}, func(members.Place, bool) { isTyped = true })
	return !isTyped && offset-start < largest
}

// store puts a value in the members at an address. If the address has no type, its functions go to the node untyped.
func (b *body) store(address lift.Term, value, untyped *node) {
	words, isWhole := b.wordsAt(address)
	fits := false
	for _, w := range words {
		if w.Member != nil && w.Kind != members.Data {
			b.link(value, b.cell(w.Member))
		}
		fits = fits || (w.Member != nil && w.Kind != members.Data) || w.IsNumber
	}
	if a := b.variableAt(address); a != nil && !slices.ContainsFunc(words, func(w members.Word) bool { return w.Member != nil }) {
		b.link(value, b.global(a))
		// One function that is kept alone may be copied anywhere, but a table is read where it is.
		if fits, isWhole = b.isPrivate(a) || (len(words) > 0 && a.End-a.Start > uint64(b.word)), true; fits {
			return
		}
	}
	if !fits || !isWhole {
		b.filterInto(value, untyped, plainFunctions)
	}
}

// storePiece is for a part of a pointer that may be stored in a member.
func (b *body) storePiece(address lift.Term) {
	words, _ := b.wordsAt(address)
	for _, w := range words {
		if w.Member != nil && w.Kind == members.Code {
			b.put(b.cell(w.Member), outside)
		}
	}
}

// isPrivate reports whether a variable is accessed only by its name.
func (t *typedSolver) isPrivate(a *area) bool { return a.isOrdinary && !a.isInData && !t.isHandedOn[a] }

// findHandedOn notes the variables whose address the function stores, returns or passes. An address that is left in a register does not count.
func (b *body) findHandedOn() {
	note := func(t lift.Term) {
		b.eachLeaf(t, func(leaf lift.Term) {
			if a := b.variableAt(leaf); a != nil {
				b.isHandedOn[a] = true
			}
		})
	}
	for _, store := range b.Code.Stores {
		note(store.Value)
	}
	for _, c := range b.Code.Copies {
		note(c.To)
		note(c.From)
	}
	note(b.Code.Results[0])
	for i, c := range b.Code.Calls {
		for _, a := range c.Arguments {
			if callee := b.callees[i]; !a.IsDoubtful && (callee == nil || !b.isBeyondParameters(callee, a.Place)) {
				note(a.Term)
			}
		}
	}
	// An address that is chosen among several is not seen where it is used.
	for _, d := range b.Code.Vars {
		if d.Kind == lift.Load && d.Address.From != lift.Constant {
			note(d.Address)
		}
	}
	for _, store := range b.Code.Stores {
		if store.Address.From != lift.Constant {
			note(store.Address)
		}
	}
}

func (t *typedSolver) isBeyondParameters(f *function, place lift.Place) bool {
	index := slices.Index(t.registers, place)
	return f.Declared != nil && len(f.Declared.Routines) > 0 && !slices.ContainsFunc(f.Declared.Routines, func(r typeinfo.Routine) bool {
		return r.Variadic || index < len(r.Parameters) || !t.isOnePerRegister(&r, len(r.Parameters))
	})
}

// variableAt returns the global at a constant address, or nil.
func (t *typedSolver) variableAt(address lift.Term) *area {
	if a := t.areaAt(t.unsigned(address.Offset)); address.From == lift.Constant && a != nil && !a.isGap {
		return a
	}
	return nil
}

func (t *typedSolver) global(a *area) *node {
	if t.globals[a] == nil {
		t.globals[a] = t.newNode()
	}
	return t.globals[a]
}

// nodeOf returns nil for a term that is no function.
func (b *body) nodeOf(t lift.Term) *node {
	switch {
	case t.From >= lift.FirstVar && t.Offset >= -1 && t.Offset <= 1 && t.Stride == 0 && t.Flags&lift.Mangled == 0:
		return b.variable(t.From)
	case t.From == lift.Frame:
		return nil
	}
	switch {
	case t.From == lift.Constant:
		n := b.unsigned(t.Offset)
		id, isFunction := b.FunctionAt(n)
		if !isFunction || !b.mayBeAddress(n, t.Flags&lift.IsAddress != 0) {
			return nil
		}
		value := b.newNode()
		b.take(id, origin{function: b.function, node: value})
		return value
	case t.From >= lift.FirstVar && t.Flags&(lift.Mangled|lift.Summand) == lift.Mangled:
		return b.decoded(t.From)
	case t.From != lift.Hardware:
		return b.summed
	}
	n := b.newNode()
	b.put(n, outside)
	return n
}

// decoded returns a node for arithmetic on a Var. If that may be a function, the result may be any.
func (b *body) decoded(v lift.Var) *node {
	if b.mangled[v] == nil {
		n := b.newNode()
		b.mangled[v] = n
		b.put(n, notCode)
		b.watch(b.variable(v), func(elements set) {
			if len(elements.between(firstFunction, b.firstLocation)) > 0 || elements.holds(encoded) {
				b.put(n, encoded)
			}
		})
	}
	return b.mangled[v]
}

func (b *body) flowInto(t lift.Term, to *node) {
	if from := b.nodeOf(t); from != nil {
		b.link(from, to)
	}
}

func (b *body) variable(v lift.Var) *node {
	if b.vars[v] == nil {
		b.vars[v] = b.newNode()
		b.later(func() { b.define(v) })
	}
	return b.vars[v]
}

func (b *body) define(v lift.Var) {
	n := b.vars[v]
	switch d := &b.Code.Vars[v]; d.Kind {
	case lift.Union:
		for _, t := range d.Terms {
			if !b.isPadding(t, d.Terms) {
				b.flowInto(t, n)
			}
		}
	case lift.Result:
		b.link(b.resultOfCall(int(d.Index), int(d.Place)), n)
	case lift.Slot:
		if b.mayBeVariable(d.Address.Offset, false) {
			b.load(v, n)
		}
	default:
		b.load(v, n)
	}
}

// isPadding knows a parameter that was pushed only to make room for a struct, one of whose members is among some terms.
func (b *body) isPadding(t lift.Term, terms []lift.Term) bool {
	return slices.ContainsFunc(terms, func(slot lift.Term) bool {
		if t.From < lift.FirstVar || slot.From < lift.FirstVar || b.Code.Vars[t.From].Kind != lift.Parameter || b.Code.Vars[slot.From].Kind != lift.Slot {
			return false
		}
		address := b.Code.Vars[slot.From].Address
		words, _ := b.wordsAt(address)
		return len(words) > 0 && words[0].Member != nil &&
			slices.ContainsFunc(b.Code.Stores, func(s lift.Store) bool { return s.IsPush && s.Address == address && s.Value == t })
	})
}

func (b *body) load(v lift.Var, to *node) {
	d := &b.Code.Vars[v]
	if int64(d.Size) < b.word {
		b.put(to, notCode)
		return
	}
	if targets, isVirtual := b.overrides(d.Address); isVirtual {
		for _, id := range targets {
			b.take(id, origin{kind: graph.Overrides, node: to})
		}
		return
	}
	words, isWhole := b.wordsAt(d.Address)
	if len(words) == 0 && b.loadByClasses(v, to) {
		return
	}
	if a := b.variableAt(d.Address); a != nil && b.isPrivate(a) && (len(words) > 0 || a.End-a.Start == uint64(b.word)) {
		b.link(b.global(a), to)
		isWhole = !slices.ContainsFunc(words, func(w members.Word) bool { return w.Member != nil })
		if isWhole {
			return
		}
	}
	for _, w := range words {
		isWhole = isWhole && w.Member != nil
	}
	if !isWhole || !slices.ContainsFunc(words, isCode) {
		if isWhole { // it is declared as a pointer to data
			b.put(to, notCode)
		} else {
			b.loadAsFlow(v, to, len(words) > 0)
		}
		return
	}
	for _, w := range words {
		if w.Kind != members.Code {
			continue
		}
		b.link(b.contents(w), to)
		b.link(b.thoseThatFit(b.loose, w.Prototype), to)
		if b.isShared[w.Owner] {
			b.link(b.thoseThatFit(b.foreign, w.Prototype), to)
		}
	}
}

// contents returns what a member holds. In a pointer to a function, a value of which nothing is known is any function that fits.
func (t *typedSolver) contents(w members.Word) *node {
	cell := t.cell(w.Member)
	if w.Prototype == nil {
		return cell
	}
	key := fit{cell, w.Prototype}
	if t.fitting[key] == nil {
		n := t.newNode()
		t.fitting[key] = n
		t.filterInto(cell, n, functionsOnly)
		t.watch(cell, func(elements set) {
			if elements.holds(outside) || elements.holds(encoded) {
				t.link(t.thoseThatFit(t.taken, w.Prototype), n)
			}
		})
	}
	return t.fitting[key]
}

type fit struct {
	*node
	prototype *ctype.Type
}

// thoseThatFit returns the functions of a node that are not known to have another prototype than one, which may be nil.
// They are twins, so that they are not made loose by being stored again.
func (t *typedSolver) thoseThatFit(all *node, prototype *ctype.Type) *node {
	key := fit{all, prototype}
	if t.fitting[key] != nil {
		return t.fitting[key]
	}
	n := t.newNode()
	t.fitting[key] = n
	t.noteEdge(all, n)
	t.watch(all, func(elements set) {
		for e := range elements.from(firstFunction).all() {
			if t.fits(t.flow.functionOf(e), prototype) {
				t.put(n, e|1)
			}
		}
	})
	return n
}

func (t *typedSolver) fits(id graph.ID, prototype *ctype.Type) bool {
	d := t.flow.functions[id].Declared
	return prototype == nil || prototype.Variadic || d == nil || len(d.Routines) == 0 ||
		slices.ContainsFunc(d.Routines, func(r typeinfo.Routine) bool { return !r.HasPrototype || t.index.Fits(r.Parameters, prototype) })
}

// loadAsFlow gives a node what the points-to analysis found for a Var. What has no type is only a part of a copy,
// so it gives twins, which are not made loose by being stored again.
func (b *body) loadAsFlow(v lift.Var, to *node, hasType bool) {
	if len(b.viewsOf(v)) > 0 { // it is used as a pointer to data
		b.put(to, notCode)
		return
	}
	isFollowed := false
	for _, in := range b.instances {
		if n := in.vars[v]; n != nil {
			isFollowed = true
			if n.has.tokens()&(both(outside)|both(device)|both(computed)) != 0 {
				isFollowed = false
				break
			}
		}
	}
	if !isFollowed {
		b.put(to, outside)
		return
	}
	e := edge{to, mangle}
	if hasType {
		e.filter = unmangle
	}
	for _, in := range b.instances {
		if n := in.vars[v]; n != nil {
			b.pass(n.has.between(firstFunction, b.firstLocation), e)
			b.noteEdge(n, to)
		}
	}
}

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

func isCode(w members.Word) bool { return w.Kind == members.Code }

// narrow takes out of an answer the targets that types rule out. It keeps those that were seen to reach
// the call exactly and have its prototype, since a struct may have been cast by way of a void pointer.
func (t *typedSolver) narrow(c *call, a answer) answer {
	b := t.bodies[c.caller.id]
	pointer := b.callPointers[c.index]
	isVirtual := false
	var prototype *ctype.Type
	if c.Pointer.From >= lift.FirstVar && b.Code.Vars[c.Pointer.From].Kind == lift.Load {
		address := b.Code.Vars[c.Pointer.From].Address
		_, isVirtual = b.overrides(address)
		if words, isWhole := b.wordsAt(address); isWhole && len(words) == 1 && words[0].Member != nil {
			a.member, prototype = words[0].Name, words[0].Prototype
		}
	}
	if t.isLost(pointer.has) || b.Code.IsPartial {
		return a
	}
	exact := slices.DeleteFunc(t.flow.functionsIn(nil, c.exact), func(id graph.ID) bool { return isVirtual || !t.fits(id, prototype) })
	targets := sortedSet(t.flow.functionsIn(exact, pointer.has))
	if a.rule != graph.Unresolved {
		targets = slices.DeleteFunc(targets, func(id graph.ID) bool {
			_, isFound := slices.BinarySearch(a.targets, id)
			return !isFound
		})
	}
	isForeign := c.exact.tokens()&both(device) != 0 && len(targets) == 0
	if (!a.rule.IsGuess() && len(targets) == len(a.targets)) || isForeign {
		return a
	}
	a.rule, a.targets, a.likely = graph.ByType, targets, targets
	if isVirtual {
		a.rule = graph.ByVTable
	}
	return a
}
