package value

import (
	"cmp"
	"errors"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/codemap/body"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/dwarf/expr"
	"github.com/innards-dev/innards/internal/target"
)

// An argument that a function has overwritten may still be known from its caller:
//
//	callee   n is entry_value(rdi)
//	caller   the call that returns to 0x1105 passes rbx+1 in rdi, and rbx is preserved
//
// That holds only if the call led straight to this run of the callee. So it must have gone to the callee's entry,
// and no tail calls may lead from there back to that entry, with other arguments.

const (
	mostNested = 64      // expressions that wait for one another, as a chain of entry values does
	mostRuns   = 1 << 12 // expressions for one variable
)

var errNotStored = errors.New("not yet stored: the function is in its prologue")

var errScanned = errors.New("not known: the frame was found by a scan of the stack")

var errNoFrame = errors.New("not known here: the frame is being built or taken down, or has grown for a call")

var errRewritten = errors.New("not known: its register was written just before the trap")

// activation is a frame with the function that it runs.
type activation struct {
	*target.Frame
	scope    *scope
	module   *module
	function *body.Function
}

func (s *scope) activate(f *target.Frame) (*activation, error) {
	m := s.modules[s.target.ModuleAt(f.Address)]
	if m == nil {
		return nil, dwarf.ErrNoDebugInfo
	}
	function, err := m.FunctionAt(f.Address - m.Bias)
	return &activation{f, s, m, function}, err
}

// address returns the frame's as it was linked.
func (a *activation) address() uint64 { return a.Address - a.module.Bias }

// operandOf finds a variable. One that is not wholly in memory is gathered at once, up to the given size.
func (a *activation) operandOf(v *body.Variable, t cType, size uint64) operand {
	pieces := a.locate(v, size, &effort{})
	if p := pieces[0]; len(pieces) == 1 && p.Kind == expr.InMemory && p.Shift == 0 && (p.Bits == 0 || p.Bits >= 8*size) {
		return stored(t, constant(p.Address))
	}
	g := gather(pieces, size, a.scope.memory())
	g.in, g.unit, g.home = a, v.Unit, homeOf(pieces, size)
	x := stored(t, constant(0))
	x.within = &reshaped{gathered: g}
	return x
}

// impliedSize returns that of a variable which has no type, and is only some bytes that a pointer would point to.
func (a *activation) impliedSize(v *body.Variable) int { return len(a.locate(v, 0, &effort{})[0].Data) }

func (a *activation) locate(v *body.Variable, size uint64, spent *effort) []expr.Piece {
	if v.Constant != nil {
		return []expr.Piece{pieceOfConstant(v.Constant, size, a.scope.abi.Order)}
	}
	l := dwarf.LocationAt(v.Locations, a.address())
	if a.isAtEntry() {
		l = dwarf.LocationAtEntry(v.Locations, a.address())
	}
	if len(l.Expr) == 0 {
		return []expr.Piece{{Err: errOptimizedOut}}
	}
	e := &evaluation{activation: a, Unit: v.Unit, effort: spent, isLocation: true, isAtHome: a.isHome(v, l, size), slots: a.scope.slots}
	if !l.IsDefault {
		e.since = l.Low + a.module.Bias
	}
	// gcc ends a range inside a call that may change its register. It knows which ones a function of the same file leaves alone.
	e.outlastsCall = !a.Interrupted && !l.IsDefault && l.High > a.address()+1 && v.Unit.IsByGCC()
	pieces := e.context().Locate(l.Expr)
	if a.IsScanned && slices.ContainsFunc(pieces, func(p expr.Piece) bool { return p.Kind == expr.Lost }) {
		return []expr.Piece{{Err: errScanned}}
	}
	// A location for the whole function says nothing of when the prologue fills it. Only the caller's part of the stack is ready.
	isInPrologue := a.Interrupted && a.function.Start <= a.address() && a.address() < a.function.Body
	isInOwnFrame := e.usesStack && (!a.HasCFA || pieces[0].Address < a.CFA || e.readsStack)
	if l.IsDefault && isInPrologue && (isInOwnFrame || a.namesPreserved(l.Expr)) {
		return []expr.Piece{{Err: errNotStored}}
	}
	if l.IsDefault && a.mayBeRestored(l.Expr) {
		return []expr.Piece{{Err: errNoFrame}}
	}
	if a.isStillDouble(v, l, pieces) {
		return []expr.Piece{{Err: errUnwritten}}
	}
	if slots := e.slotsFor(v, l, pieces, size); slots != nil {
		e = &evaluation{activation: a, Unit: v.Unit, effort: spent, isLocation: true, isAtHome: e.isAtHome, outlastsCall: e.outlastsCall, slots: slots}
		pieces = e.context().Locate(l.Expr)
	}
	if isIndirect := len(pieces) == 1 && e.readsStack; e.slots != nil && !isIndirect {
		return e.slots.sift(a, pieces, size)
	}
	return pieces
}

// namesPreserved reports whether a location is a register that at a function's entry is still its caller's.
func (a *activation) namesPreserved(location []byte) bool {
	number, isRegister := expr.RegisterOf(location)
	registers := a.Registers
	registers.Keep(a.scope.abi.Machine.Preserved)
	_, isPreserved := registers.Get(number)
	return isRegister && isPreserved
}

// mayBeRestored reports whether a location is a register that holds the caller's value, as it does after an epilogue
// has restored it. Only where gcc does not optimize does it give such a register for the whole function.
func (a *activation) mayBeRestored(location []byte) bool {
	number, isRegister := expr.RegisterOf(location)
	if !isRegister || !a.Interrupted || a.Caller == nil || !a.function.Unit.IsUnoptimized() {
		return false
	}
	own, _ := a.Registers.Get(number)
	callers, isKnown := a.Caller.Registers.Get(number)
	return isKnown && own == callers
}

func (a *activation) isAtEntry() bool { return a.Interrupted && a.address() == a.function.Start }

// effort keeps the expressions for one variable from calling one another without end.
type effort struct {
	depth, runs int
	shunsMemory bool   // since the process may be running
	inputs      inputs // of a location: see hookloops.go
}

// evaluation is an expr.Scope.
type evaluation struct {
	*activation
	*body.Unit
	*effort
	slots                 *slotCheck // if not nil, what a location is held against
	isLocation            bool       // of a variable, and not an expression that one needs
	argument              insn.Reg   // if not None, the expression gives what a call passes in it
	isAtHome              bool       // see shifted.go
	outlastsCall          bool
	since                 uint64 // the address from which the location holds
	usesStack, readsStack bool   // the expression has done so
	hasStackAddress       bool   // it has taken one from the frame since it last read memory
}

func (e *evaluation) context() expr.Context {
	p := e.scope.abi
	return expr.Context{WordSize: p.WordSize, Order: p.Order, ReadMemory: e.readMemory, Register: e.register, What: "its location", Scope: e}
}

// nested runs an expression that another needs, in some frame.
func (e *evaluation) nested(in *activation, unit *body.Unit, code []byte) ([]byte, error) {
	return e.run(&evaluation{activation: in, Unit: unit}, code)
}

// passedIn is nested for what a frame's call passes in a register.
func (e *evaluation) passedIn(caller *activation, register uint32, code []byte) ([]byte, error) {
	inner := &evaluation{activation: caller, Unit: caller.function.Unit}
	if register < insn.MostGeneral {
		inner.argument = insn.Reg(register + 1)
	}
	return e.run(inner, code)
}

func (e *evaluation) run(inner *evaluation, code []byte) ([]byte, error) {
	if len(code) == 0 || !e.enter() {
		return nil, errOptimizedOut
	}
	defer e.leave()
	inner.effort = e.effort
	return inner.context().Value(code)
}

func (e *effort) enter() bool {
	if e.depth >= mostNested || e.runs >= mostRuns {
		return false
	}
	e.depth, e.runs = e.depth+1, e.runs+1
	return true
}

func (e *effort) leave() { e.depth-- }

func (e *evaluation) readMemory(b []byte, address uint64) error {
	if e.shunsMemory || e.isInCallee(address) {
		return errOptimizedOut
	}
	if slots := e.slots; slots != nil && e.hasStackAddress && !slots.holdsAll(e.activation, address, int64(len(b))) {
		return errUnwritten
	}
	e.inputs.hasOthers = e.inputs.hasOthers || (e.isLocation && e.hasStackAddress)
	e.readsStack, e.hasStackAddress = e.usesStack, false
	memory := e.scope.memory()
	if n := target.ReadPrefix(memory, b, address); n < len(b) {
		return unreadable(memory, address+uint64(n))
	}
	return nil
}

// isInCallee reports whether a slot lies below the stack pointer of a frame that is at a call, where not even a red zone lasts.
// gcc gives such slots for the arguments that a variadic function on Arm passes on.
func (e *evaluation) isInCallee(address uint64) bool {
	const farthest = 4 << 10
	if !e.hasStackAddress || e.isLocation || e.Interrupted || e.scope.abi.Machine == nil {
		return false
	}
	sp, isKnown := e.Registers.Get(e.scope.abi.Machine.SP.DWARF())
	return isKnown && address < sp && sp-address <= farthest
}

func (e *evaluation) register(number uint32) (uint64, error) {
	if number == 0 && e.scope.abi.HasTrapVector { // RISC-V's x0, which no frame saves
		return 0, nil
	}
	if e.mayMeanZero(number) {
		if source, err := e.sourceOf(e.argument); source == insn.None {
			return 0, err
		}
	}
	e.noteInput(number)
	if m := e.scope.abi.Machine; m != nil && number == m.SP.DWARF() {
		e.hasStackAddress = true
	}
	e.usesStack = true                                            // in a prologue, a register that is to hold an address may not yet do so
	if e.isLocation && !e.IsByGCC() && e.lacksFrameBase(number) { // clang's ranges run on into the epilogue
		return 0, errNoFrame
	}
	if at, isRewritten := e.Rewritten[number]; isRewritten && e.isLocation && at >= e.since {
		return 0, errRewritten
	}
	value, isKnown := e.Registers.Get(number)
	if !isKnown && e.outlastsCall && e.Leftover != nil {
		value, isKnown = e.Leftover.Registers.Get(number)
	}
	if isKnown {
		return value, nil
	}
	data, err := e.passedOn(number)
	return e.word(data), err
}

// passedOn returns what a register held at the frame's own call, if that passed it and says how to work it out again.
func (e *evaluation) passedOn(number uint32) ([]byte, error) {
	if e.isLocation && !e.Interrupted && !e.scope.isAtHook {
		if call := e.call(); call != nil {
			return e.passedIn(e.activation, number, call.InRegister(number).Value)
		}
	}
	return nil, errOptimizedOut
}

// call returns the call or jump that the frame is at, or nil if it is not described.
func (a *activation) call() *body.Call {
	bias := a.module.Bias
	if a.Jump != 0 {
		return a.function.Jump(a.Jump-bias, a.PC-bias)
	}
	return a.function.CallBefore(a.PC - bias)
}

func (e *evaluation) RegisterBytes(number uint32) ([]byte, error) {
	e.noteInput(number)
	data := e.Vectors.Get(e.scope.target.Processor, number)
	if len(data) == 0 && e.outlastsCall && e.Leftover != nil {
		data = e.Leftover.Vectors.Get(e.scope.target.Processor, number)
	}
	if len(data) > 0 {
		return data, nil
	}
	usedStack := e.usesStack
	value, err := e.register(number)
	e.usesStack = usedStack
	if name := e.missingFloat(number); name != "" && errors.Is(err, errOptimizedOut) {
		err = errors.New("not in the dump: register " + name)
	}
	data = make([]byte, e.scope.abi.WordSize)
	e.scope.abi.Order.Put(data, value)
	if slots := e.slots; slots != nil && err == nil && number < insn.MostGeneral && e.scope.abi.Order == binio.Little {
		data = data[:slots.widthOf(insn.Reg(number+1), e.scope.abi.Machine)]
	}
	return data, err
}

// missingFloat names a board's floating-point register that still has the frame's value, though the inputs do not. Otherwise it is "".
func (e *evaluation) missingFloat(number uint32) string {
	if e.scope.target.Board == nil {
		return ""
	}
	board, kept := e.scope.target.Processor.Board(), number
	if lower, isPair := arch.Singles(number); isPair {
		kept = lower
	}
	if e.Interrupted || e.outlastsCall || slices.Contains(board.PreservedFloats, kept) {
		return board.FloatName(number)
	}
	return ""
}

func (e *evaluation) FrameBase() (uint64, error) {
	if !e.isAtHome && e.module.hasShiftedSlots(e.function, e.address(), e.scope.abi) {
		return 0, errShifted
	}
	e.usesStack, e.hasStackAddress = true, true
	base := dwarf.LocationAt(e.function.FrameBase, e.address())
	if number, isRegister := expr.RegisterOf(base.Expr); isRegister && e.lacksFrameBase(number) {
		return 0, errNoFrame
	}
	data, err := e.nested(e.activation, e.function.Unit, base.Expr)
	return e.word(data), err
}

// lacksFrameBase reports whether a register is given as the frame base for the whole function, and is not that here.
func (a *activation) lacksFrameBase(register uint32) bool {
	base := dwarf.LocationAt(a.function.FrameBase, a.address())
	number, isRegister := expr.RegisterOf(base.Expr)
	return isRegister && number == register && base.IsDefault && a.Jump == 0 && !a.Code.IsFrameBase(number, a.Address)
}

// word returns the low bits of a stored number.
func (e *evaluation) word(data []byte) uint64 {
	return bitsOf(unsigned(data, e.scope.abi.Order), 0, numberBits).Uint64()
}

func (e *evaluation) CFA() (uint64, error) {
	e.usesStack, e.hasStackAddress = true, true
	if !e.HasCFA {
		return 0, errOptimizedOut
	}
	return e.Frame.CFA, nil
}

// Relocate refuses the addresses that linkers give to what they discard.
func (e *evaluation) Relocate(address uint64) (uint64, error) {
	if highest := ^uint64(0) >> (numberBits - 8*e.scope.abi.WordSize); address == 0 || address >= highest-1 {
		return 0, errOptimizedOut
	}
	return address + e.module.Bias, nil
}

func (e *evaluation) ThreadLocal(offset uint64) (uint64, error) {
	if e.shunsMemory {
		return 0, errOptimizedOut
	}
	return e.scope.target.ThreadLocal(e.Thread, e.module.Module, offset)
}

func (e *evaluation) BaseType(offset uint64) (expr.Type, error) {
	return e.At(e.Offset + dwarf.Offset(offset)).BaseType()
}

func (e *evaluation) ValueOf(entry uint64) (uint64, error) {
	return e.valueOf(e.At(e.Referenced(entry)))
}

func (e *evaluation) valueOf(entry body.Entry) (uint64, error) {
	if !e.enter() {
		return 0, errOptimizedOut
	}
	defer e.leave()
	v, err := e.function.Instance(entry, e.address())
	if err != nil {
		return 0, err
	}
	t, err := v.Type.BaseType()
	if err != nil || t.Size < 1 || 8*t.Size > numberBits {
		return 0, cmp.Or(err, errOptimizedOut)
	}
	data := make([]byte, t.Size)
	err = gather(e.locate(v, uint64(t.Size), e.effort), uint64(t.Size), e.scope.memory()).ReadMemory(data, 0)
	return e.word(data), err
}

func (e *evaluation) Passed(wanted expr.Argument) ([]byte, error) {
	if m := e.scope.abi.Machine; m != nil && int(wanted.Register) >= m.General() && e.function.IsOldStyle() { // gcc reads half of the double as the float
		return nil, errOptimizedOut
	}
	if e.isAtEntry() && wanted.Parameter == 0 && !wanted.IsTarget {
		return e.RegisterBytes(wanted.Register)
	}
	caller, call := e.entering()
	if call == nil {
		return nil, errOptimizedOut
	}
	a := call.InRegister(wanted.Register)
	if wanted.Parameter != 0 {
		a = call.InPlaceOf(e.At(e.Offset + dwarf.Offset(wanted.Parameter)))
	}
	if wanted.IsTarget {
		return e.nested(caller, caller.function.Unit, a.Target)
	}
	return e.passedIn(caller, wanted.Register, a.Value)
}

// entering returns the call that surely passed the frame its arguments, or nil.
func (e *evaluation) entering() (*activation, *body.Call) {
	if e.Caller == nil {
		return nil, nil
	}
	caller, err := e.scope.activate(e.Caller)
	if err != nil {
		return nil, nil
	}
	call := caller.call()
	if call == nil {
		return nil, nil
	}
	callee, entry := caller.Callee, e.function.Start+e.module.Bias
	if callee == 0 {
		callee = e.calleeOf(caller, call)
	}
	if callee != entry || e.mayReenter(entry) {
		return nil, nil
	}
	return caller, call
}

// calleeOf returns where an indirect call went, or 0.
func (e *evaluation) calleeOf(caller *activation, call *body.Call) uint64 {
	data, err := e.nested(caller, caller.function.Unit, call.Target)
	if err != nil {
		return 0
	}
	return e.word(data) &^ e.scope.abi.CodeBit()
}

func (a *activation) mayReenter(entry uint64) bool {
	f := a.function
	if f.ListsTailCalls && f.TailCalls == nil {
		return false
	}
	return slices.ContainsFunc(f.TailCalls, func(t body.TailCall) bool { return t.IsToItself }) || a.Code.MayReenter(entry)
}

// sized gives the arrays of variable length in a variable's type the lengths that they have in the frame.
func (a *activation) sized(v *body.Variable, t cType) cType {
	var path []cType // the pointers and arrays that lead to the element
	hasUnsized := false
	for ; len(path) < maxOperators && (t.resolved().Kind == ctype.Array || t.resolved().Kind == ctype.Pointer); t = t.inner() {
		path = append(path, t)
		hasUnsized = hasUnsized || (t.resolved().Kind == ctype.Array && t.resolved().Count == 0)
	}
	if !hasUnsized {
		return append(path, t)[0]
	}
	bounds, _ := v.Type.Bounds() // without them the lengths stay unknown
	for _, outer := range slices.Backward(path) {
		if outer.resolved().Kind == ctype.Pointer {
			t = t.pointer()
			continue
		}
		count := outer.resolved().Count
		if last := len(bounds) - 1; last >= 0 {
			count, bounds = cmp.Or(count, a.lengthOf(bounds[last])), bounds[:last]
		}
		t = t.array(count)
	}
	return t
}

// lengthOf returns 0 if the length is not known, or is more than a stack could hold.
func (a *activation) lengthOf(b body.Bound) uint64 {
	const longest = 1 << 32
	e := &evaluation{activation: a, Unit: b.Unit, effort: &effort{}}
	data, err := e.nested(a, b.Unit, b.Expr)
	n := e.word(data)
	if b.Variable.Unit != nil {
		n, err = e.valueOf(b.Variable)
	}
	if b.IsLast {
		n++
	}
	if err != nil || n > longest {
		return 0
	}
	return n
}
