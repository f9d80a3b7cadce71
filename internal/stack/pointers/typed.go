package pointers

import (
	"slices"
	"strings"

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
// Variables and parameters are nodes as in the points-to analysis, but hold only functions and a few tokens.
// What does not keep to its type is allowed for in three ways:
//
//   - A load that has no type gives what the points-to analysis found for it, or else the token outside.
//   - A function that is stored with no type is loose, and may be in any member.
//   - A pointer that is passed as another type than it has joins the members of the two (casts.go).
//
// A function's own element says that it was followed to a node step by step. Its twin says only that it may be there,
// as a loose one may. A twin stops at a pointer that is declared with another prototype (prototypes.go).
type typedSolver struct {
	network
	*layout
	flow      *solver
	registers []lift.Place
	index     *members.Index
	bodies    []*body // by ID

	cells      map[*members.Member]*node
	globals    map[*area]*node
	tableSlots map[int64]*node
	// loose may be in any member. foreign were stored by a library that has no types, so they may be in those of the structs that it is given.
	loose, foreign *node
	// numbers were stored as integers that are in no struct, and may be in any such.
	numbers *node
	// inTables are in variables that are no structs, and whose address is handed on.
	inTables *node
	// taken has every function whose address is taken, and summed only that token.
	taken, summed *node
	// anyCall has, by place, what is passed by the calls that may go to any function whose address is taken.
	anyCall map[lift.Place]*node

	// pieces are the functions whose address is seen to be cut up. Any arithmetic may put one together again.
	pieces             *node
	isOpen             bool // the file calls, or is called by, code that is not in it
	isShared           map[ctype.ID]bool
	isHandedOn         map[*area]bool
	isMostlyNumbers    map[*area]bool // see isAmongNumbers
	casts              map[cast]bool
	copied             map[wordCopy]bool
	isCast             map[graph.ID]bool // see noteCast
	fitting            map[fit]*node
	integers           map[*node]*node // see asNumber
	vtables            vtables
	recasts            recasts
	pointees           pointees
	objects            objects
	isAliased          map[[2]*node]bool // see passAliased
	overlaid           map[overlay]bool
	sharedLevels       map[sharing]int          // how many levels of pointers shareIfAlike has been through
	isWritten          map[*members.Member]bool // see fillEmptyCalls
	leafFinder         leafFinder
	declaredParameters []declaredParameter // by function, then register
	afterFlow          []func()            // what addConstraints has left for run
	hasFlow            bool                // run has started
	ifNoClass          []func()            // what waits for a first solution: see loadByClasses and recast.go

	// These are for routes.go. The unlisted edges are those that watchers stand for.
	origins    map[element][]origin
	unlisted   [][2]*node
	selfPasses []selfPass
}

const (
	// notCode is the token for a value that is declared as no function. It counts only if it is called all the same.
	notCode = anyNumber
	// summed is the token for a sum, which is a function if it is of an entry of a relative table.
	summed = inert
	// someNumber is the token outside, once it has been declared as an integer.
	someNumber = doubt
	// encoded is the token for arithmetic on the address of a function.
	encoded = computed
)

// body is the nodes of one function.
type body struct {
	*typing
	vars, mangled []*node
	parameters    []parameter
	results       [lift.ResultCount]*node
	// callResults are by call, and nil if no Var has them. callPointers are by call too.
	callResults  [][lift.ResultCount]*node
	callPointers []*node
	methodLoads  map[lift.Var][]ctype.ID // see findMethodLoads
	isByClasses  map[lift.Var]bool       // see loadByClasses
	statusWords  []lift.Term             // see isInFirstFrame
	constructed  []lift.Term             // see getsVTable
	classes      map[lift.Term]set       // see passClasses
	isEntered    bool

	// These are for pointees.go.
	arrivals []*node // by Var
	asked    []parameter
	callers  []directCall

	// These are for objects.go.
	objectNodes []*node              // by Var
	others      map[lift.Var][]*node // what a load gets from members that it is not declared as
}

// addConstraints runs beside the points-to analysis, so nothing in it may read what that finds, other than by way of afterFlow.
func (t *typedSolver) addConstraints() {
	t.addBodies()
	t.takeFunctions()
	t.findVTables()
	t.addData()
	t.addThreadLocals()
	t.addLostPlaces()
	for _, b := range t.bodies {
		if b != nil {
			b.addEffects()
		}
	}
	t.runTasks()
}

// typedBudget is many times what real programs take, which is under 100 steps for each value, store and call.
var typedBudget = func(size int) int64 { return 1000*int64(size) + 1<<22 }

// run needs the results of the points-to analysis. It reports false if the budget ran out, which leaves the sets too small.
func (t *typedSolver) run() bool {
	t.hasFlow = true
	for _, do := range t.afterFlow {
		do()
	}
	if !t.solve() {
		return false
	}
	for _, b := range t.bodies {
		switch {
		case b == nil:
		case b.hasUnseenCaller():
			b.enterUnseen(outside)
		case t.flow.hasOutsideCode && t.flow.escaped.has.holds(b.element): // what was not read may pass it any function
			b.enterUnseen(summed)
		}
	}
	for t.solve() && len(t.ifNoClass) > 0 {
		last := t.ifNoClass
		t.ifNoClass = nil
		for _, do := range last {
			do()
		}
	}
	t.addUnreached()
	if !t.solve() {
		return false
	}
	t.fillEmptyCalls()
	return t.solve()
}

func newTypedSolver(s *solver) *typedSolver {
	t := &typedSolver{
		network: network{firstLocation: s.firstLocation, budget: typedBudget(s.size)}, layout: s.layout, flow: s, registers: s.registers,
		index: members.New(s.Types.Types), bodies: make([]*body, len(s.functions)), anyCall: map[lift.Place]*node{},
		cells: map[*members.Member]*node{}, globals: map[*area]*node{}, isShared: map[ctype.ID]bool{}, casts: map[cast]bool{},
		isHandedOn: map[*area]bool{}, isCast: map[graph.ID]bool{}, fitting: map[fit]*node{}, integers: map[*node]*node{},
		declaredParameters: make([]declaredParameter, len(s.functions)*len(s.registers)), isMostlyNumbers: map[*area]bool{},
		origins: map[element][]origin{}, copied: map[wordCopy]bool{}, tableSlots: map[int64]*node{},
		overlaid: map[overlay]bool{}, sharedLevels: map[sharing]int{}, isWritten: map[*members.Member]bool{}, isAliased: map[[2]*node]bool{},
	}
	t.loose, t.foreign, t.numbers, t.taken, t.summed = t.newNode(), t.newNode(), t.newNode(), t.newNode(), t.newNode()
	t.pieces, t.inTables = t.newNode(), t.newNode()
	t.pointees = pointees{
		elements: map[members.Place]element{}, counts: map[ctype.ID]int{}, lost: t.newNode(), found: t.newNode(),
		throughLost: map[*ctype.Type]*node{}, inLost: t.newNode(),
	}
	t.objects = objects{map[ctype.ID]*heldObjects{}, map[members.Place]*node{}, map[ctype.ID]bool{}}
	t.put(t.summed, summed)
	t.recasts = recasts{isNoted: map[cast]bool{}, alike: map[base][]base{}, hasVariable: map[ctype.ID]bool{}}
	for i := range t.Functions {
		t.recasts.isWanted = t.recasts.isWanted || strings.HasPrefix(t.Functions[i].Names[0], "_Z")
		t.isOpen = t.isOpen || t.Functions[i].IsExported || t.Graph.Functions[i].Source == graph.External
	}
	for _, address := range t.Shared {
		t.isHandedOn[t.areaAt(address)] = true
	}
	return t
}

func (t *typedSolver) takeFunctions() {
	for _, id := range t.Hidden {
		t.take(id, origin{kind: graph.Relative, node: t.loose})
	}
	for i := range t.flow.functions {
		if f := &t.flow.functions[i]; f.IsTaken && !f.IsHandler && (f.Code == nil || !t.isLabel(t.Graph.Functions[i].Place.Address)) {
			t.take(f.id, origin{kind: graph.Fits, node: t.taken})
		}
	}
}

// addBodies takes callers first, since they may be all that tells the types of a function's parameters.
func (t *typedSolver) addBodies() {
	order, callers := t.flow.calleesFirst(), make([][]directCall, len(t.bodies))
	for _, f := range order {
		for i, callee := range f.callees {
			if callee != nil {
				callers[callee.id] = append(callers[callee.id], directCall{f.id, &f.Code.Calls[i]})
			}
		}
	}
	for _, f := range slices.Backward(order) {
		b := t.newBody(f)
		b.callers = callers[f.id]
		b.inheritViews(b.callers)
		b.findHandedOn()
		b.addCasts()
		t.bodies[f.id], b.costlyWords = b, map[lift.Term]foundWords{}
	}
}

func (t *typedSolver) newBody(f *function) *body {
	code := f.Code
	b := &body{
		typing: t.newTyping(f), vars: make([]*node, len(code.Vars)), mangled: make([]*node, len(code.Vars)),
		callResults: make([][lift.ResultCount]*node, len(code.Calls)), callPointers: make([]*node, len(code.Calls)),
		classes:     map[lift.Term]set{},
		isByClasses: map[lift.Var]bool{},
	}
	for v, d := range code.Vars {
		if d.Kind == lift.Parameter {
			b.parameters = append(b.parameters, parameter{d.Place, b.newVariable(lift.Var(v))})
		} else if d.Kind == lift.Result && b.callResults[d.Index][d.Place] == nil {
			b.callResults[d.Index][d.Place] = t.newNode()
		}
	}
	const mostPassedOn = 8 // words
	for i := int64(0); i < mostPassedOn && slices.ContainsFunc(code.Calls, func(c lift.Call) bool { return c.IsTail }); i++ {
		if place := lift.OnStack + lift.Place(t.Program.Processor.Machine.Header+i*t.word); b.parameterAt(place) == nil {
			b.parameters = append(b.parameters, parameter{place, t.newNode()})
		}
	}
	for _, offset := range b.passedMembers() {
		if place := lift.OnStack + lift.Place(offset); b.parameterAt(place) == nil {
			b.parameters = append(b.parameters, parameter{place, t.newNode()})
		}
	}
	for i := range code.Results {
		b.results[i] = t.newNode()
	}
	return b
}

// passedMembers returns the offsets in the frame of the members of structs that are passed on the stack, if the function
// reads those through a pointer. Its callers store them with no type, so it stores them again as what they are.
func (b *body) passedMembers() (offsets []int64) {
	if !b.Code.ExposesArguments {
		return nil
	}
	for _, v := range b.views[lift.Frame] {
		for at := max(v.offset, 0); v.isDeclared && at < min(v.offset+v.size, largestCast*b.word); at += b.word {
			words := b.index.Words(members.Place{Type: v.of, Offset: at - v.offset})
			if slices.ContainsFunc(words, func(w members.Word) bool { return isMember(w) && isCode(w) }) {
				offsets = append(offsets, at)
			}
		}
	}
	slices.Sort(offsets)
	return slices.Compact(offsets)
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
	hasEscaped := b.flow.escaped.has.holds(b.element)
	return isEntry || (b.Image.IsHosted && hasEscaped) || (b.isStarted && (!b.isEntered || b.NeverReturns))
}

func (b *body) enterUnseen(token element) {
	for _, p := range b.parameters {
		if b.mayTakeCode(b.function, p.place) {
			b.put(p.node, token)
		} else {
			b.put(p.node, notCode)
		}
	}
}

func (f *function) hasTypes() bool { return f.Declared != nil && len(f.Declared.Routines) > 0 }

func (b *body) addEffects() {
	b.findMethodLoads()
	for i := range b.Code.Calls {
		b.addCall(i)
	}
	for i, result := range b.Code.Results {
		if isTyped := b.resultTypes(b.function) != nil; i == 0 && ((isTyped && b.IsTaken) || (!isTyped && b.mayReturnCode(b.function, i))) {
			b.passClasses(result, b.results[i])
		}
		switch value := b.nodeOf(result); {
		case !b.mayReturnCode(b.function, i):
			b.put(b.results[i], notCode)
			if b.resultTypes(b.function) == nil { // as a thunk may be described
				b.loseClass(b.results[i])
			}
		case value == nil:
		case b.returnsNumber(b.function):
			b.link(b.asNumber(value), b.results[i])
		default:
			b.link(value, b.results[i])
		}
	}
	if (b.IsTaken || b.IsExported) && b.mayReturnPlace(0) {
		b.pointInto(b.Code.Results[0], b.pointees.lost)
	}
	for i := 0; b.IsExported && i < len(b.results) && b.results[i] != nil; i++ { // its caller may store those anywhere
		b.filterInto(b.results[i], b.loose, plainFunctions)
	}
	if b.model != nil && !b.model.isText {
		return
	}
	for _, offset := range b.passedMembers() {
		b.store(lift.Term{From: lift.Frame, Offset: offset}, b.parameterAt(lift.OnStack+lift.Place(offset)), b.loose)
	}
	for i := range b.Code.Stores {
		b.addStore(&b.Code.Stores[i])
	}
	for _, c := range b.Code.Copies {
		b.addCopy(c.To, c.From, c.Size)
	}
	b.addRetypings()
}
