package value

import (
	"cmp"
	"errors"
	"slices"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/codemap/body"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/dwarf/expr"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/target"
)

// An instrumented function calls its entry hook before its first statement. So its parameters still have the values
// that were passed, and are wherever its DWARF says that they are during that call: in preserved registers, or in memory.
//
// The process does not wait to be read. It follows a plan (hookplan.go), and hands over a Capture. Each copied byte keeps
// its address, and values are read from the capture as from a core. A poor plan can so lose a value, but never change one.

var (
	errOtherFunction = errors.New("not known: the debug information has the hook in another function")
	errUnproven      = errors.New("not known: the debug information may give a later value")
	errMerged        = errors.New("not known: the compiler may have merged this call with another")
	errUndescribed   = errors.New("not known: the compiler inlined the call into code that it does not describe, such as a thunk")
	errBadAddress    = errors.New("unreadable memory")
)

// HookedModule is a program or library whose functions call an entry hook. It is for one goroutine.
type HookedModule struct {
	excerpt *target.Excerpt
	scope   *scope
	module  *module
}

// NewHookedModule takes over the file.
func NewHookedModule(f *elffile.File, o program.Options) *HookedModule {
	e := target.NewExcerpt(f, o)
	s := newScope(&e.Target, o.Log)
	s.isCore, s.isAtHook = true, true
	return &HookedModule{e, s, s.program[0]}
}

// Processor returns the one that the file is for.
func (m *HookedModule) Processor() *arch.Processor { return m.excerpt.Processor }

// Close releases the file.
func (m *HookedModule) Close() { m.excerpt.Close() }

// HookSite is one call of an entry hook. Its addresses are as they were linked.
type HookSite struct {
	Name     string // of the function that is entered, demangled
	Return   uint64 // where the hook returns to
	Function uint64 // the one that is entered, or 0 if it is in another module
	Caller   uint64 // where the frame returns to, or 0 likewise
	IsMerged bool   // the compiler may have made this one call of the hook serve several inlined calls
}

// Parameter is one of a function's.
type Parameter struct{ Name, Type string }

// Hook reads the arguments at a HookSite.
type Hook struct {
	Parameters []Parameter

	*HookedModule
	site      HookSite
	function  *body.Function
	variables []*body.Variable
	isInlined bool
	isInClone bool
	survey    *survey    // see hookcode.go
	row       cfi.Row    // at the hook's call; its CFA has no register if there is none
	stores    []insn.Op  // see hookstores.go
	slots     *slotCheck // see slots.go
	loops     *loopCheck // see hookloops.go

	uncertain map[int]bool // by parameter; see hookproof.go

	callerRow *cfi.Row // nil unless some value is to be had from the caller
	callee    uint64   // where the caller's call goes, if that is plain to see
}

// Hook fails if nothing is known of the parameters.
func (m *HookedModule) Hook(site HookSite) (*Hook, error) {
	at := site.Return - 1
	function, err := m.module.FunctionAt(at)
	if errors.Is(err, dwarf.ErrNoDebugInfo) {
		if _, err := m.module.FunctionAt(site.Function); site.Function != 0 && err == nil {
			return nil, errUndescribed
		}
		return nil, errors.New("no debug information (compile with -g)")
	} else if err != nil {
		return nil, err
	}
	levels, err := function.VariablesAt(at)
	if err != nil {
		return nil, err
	}
	if !m.isInEntered(site, len(levels)) {
		return nil, errOtherFunction
	}
	h := &Hook{HookedModule: m, site: site, function: function, isInlined: len(levels) > 1, row: m.rowAt(at)}
	h.variables = slices.DeleteFunc(slices.Clone(levels[0]), func(v *body.Variable) bool { return !v.IsParameter })
	h.describeParameters()
	switch {
	case function.Unit.IsByGCC():
		symbol, _ := m.module.Code().SymbolAt(at)
		h.isInClone = symname.Origin(symbol.Name) != symbol.Name
		if !function.Unit.IsUnoptimized() {
			h.slots = newSlotCheck(m.module.flowOf(function.Start, m.scope.abi.Machine), m.scope.abi.Machine, site.Return, false)
			h.slots.isInlined, h.slots.mayBeComputed = h.isInlined, h.isInlined
			if h.isInlined && m.scope.abi.isScheduledEarly(function.Unit) {
				h.loops = newLoopCheck(h.slots.call)
			}
			if !h.isInlined && !function.IsOldStyle() && m.module.hasShiftedSlots(function, at, m.scope.abi) {
				h.relocateSpilled()
			}
		}
	case function.ListsTailCalls: // which clang says only if it optimizes
		h.survey = h.surveyCode()
	default:
		h.stores = h.operationsAfter()
	}
	if site.Caller != 0 && slices.ContainsFunc(h.variables, h.mayNeedCaller) {
		h.callerRow, h.callee = new(m.rowAt(site.Caller-1)), m.calledBefore(site.Caller)
	}
	return h, nil
}

// isInEntered reports whether the innermost of the scopes around a hook's call is the function that the hook is told of.
func (m *HookedModule) isInEntered(site HookSite, levels int) bool {
	around, _ := m.module.Code().AppendFrames(nil, site.Return-1) // with none, the answer is no
	if len(around) != levels {
		return false
	}
	entered, _ := m.module.Code().AppendFrames(nil, site.Function)
	return symname.Source(around[0].Name, around[0].Ada) == site.Name ||
		(site.Function != 0 && len(entered) > 0 && entered[len(entered)-1].Name == around[0].Name)
}

func (h *Hook) describeParameters() {
	var typed []*body.Variable
	for _, v := range h.variables {
		placed := *v
		placed.Unit = h.function.Unit // so that it gets its type even if it was optimized away
		typed = append(typed, &placed)
	}
	h.module.convertTypes(typed)
	h.scope.completeTypes(h.module)
	for _, v := range h.variables {
		p := Parameter{Name: v.Name}
		if t := h.module.entryTypes[v.Type]; t.graph != nil {
			p.Type = t.String()
		}
		h.Parameters = append(h.Parameters, p)
	}
}

func (m *HookedModule) program() *program.Program {
	p, _ := m.module.Program() // an excerpt has its file
	return p
}

func (m *HookedModule) rowAt(address uint64) cfi.Row {
	if fde := m.module.fdeAt(address); fde != nil {
		if row, err := fde.RowAt(address); err == nil {
			return row
		}
	}
	return cfi.Row{State: cfi.State{CFA: cfi.CFA{Register: cfi.NoRegister}}}
}

// calledBefore returns the target of a direct call that ends at an address, or 0.
func (m *HookedModule) calledBefore(address uint64) uint64 {
	var in insn.Inst
	machine := m.scope.abi.Machine
	for _, length := range machine.CallLengths {
		at := address - uint64(length)
		if machine.Decode(&in, m.program().File.ReadOnlyFrom(at), at, 0) && int(in.Len) == length && in.Flow == insn.Call && in.Via == insn.None {
			return in.Target
		}
	}
	return 0
}

func (h *Hook) locationOf(v *body.Variable) dwarf.Location {
	return dwarf.LocationAt(v.Locations, h.site.Return-1)
}

func (h *Hook) mayNeedCaller(v *body.Variable) bool { return expr.MayAskCaller(h.locationOf(v).Expr) }

// activate returns the function's frame, as it is while the hook runs.
func (h *Hook) activate(c *Capture, memory target.Fragments) *activation {
	h.excerpt.Use(c.Bias, memory)
	pc := h.site.Return + c.Bias
	a := &activation{&target.Frame{Address: pc - 1, PC: pc, Registers: c.Registers, Vectors: c.Vectors, Code: h}, h.scope, h.module, h.function}
	a.findCFA(&h.row)
	if h.callerRow != nil && a.HasCFA {
		pc = h.site.Caller + c.Bias
		a.Caller = &target.Frame{Address: pc - 1, PC: pc, Registers: a.registersOfCaller(&h.row), Code: callerCode{h}}
		if h.callee != 0 {
			a.Caller.Callee = h.callee + c.Bias
		}
		(&activation{Frame: a.Caller, scope: h.scope}).findCFA(h.callerRow)
	}
	if h.survey != nil {
		h.survey.restore(a)
	}
	return a
}

func (a *activation) findCFA(row *cfi.Row) {
	if row.CFA.Expression == nil {
		base, isKnown := a.Registers.Get(row.CFA.Register)
		a.CFA, a.HasCFA = base+uint64(row.CFA.Offset), isKnown
		return
	}
	e := &evaluation{activation: a, effort: &effort{}}
	context := e.context()
	context.Scope = nil
	data, err := context.Value(row.CFA.Expression)
	a.CFA, a.HasCFA = e.word(data), err == nil
}

func (a *activation) registersOfCaller(row *cfi.Row) target.Registers {
	registers, machine := a.Registers, a.scope.abi.Machine
	for _, rule := range row.Rules {
		if rule.Kind != cfi.SameValue {
			registers.Forget(rule.Register)
		}
		if rule.Kind == cfi.AtOffset && rule.Register < insn.MostGeneral && machine.Preserved.Has(insn.Reg(rule.Register+1)) {
			if saved, err := target.ReadWord(a.scope.target, a.scope.target.Processor, a.CFA+uint64(rule.Offset)); err == nil {
				registers.Set(rule.Register, saved)
			}
		}
	}
	registers.Set(machine.SP.DWARF(), a.CFA)
	return registers
}

// MayReenter is for [target.Code]. gcc calls the exit hook last, so a function that has hooks jumps to no other.
func (h *Hook) MayReenter(uint64) bool { return h.isInlined || !h.function.Unit.IsByGCC() }

// IsFrameBase is for [target.Code]. A frame is whole wherever it makes a call.
func (*Hook) IsFrameBase(uint32, uint64) bool { return true }

// SetAt is for [target.Code].
func (h *Hook) SetAt(uint64) *insn.Set { return h.scope.abi.Machine.Set }

// callerCode is for a frame whose outgoing arguments may have moved the stack pointer.
type callerCode struct{ *Hook }

func (c callerCode) IsFrameBase(register uint32, _ uint64) bool {
	return register != c.scope.abi.Machine.SP.DWARF()
}

// each gives visit every parameter in turn, with the memory that it is to be read from in place.
func (h *Hook) each(c *Capture, memory target.Fragments, visit func(i int, x operand, err error)) {
	a := h.activate(c, memory)
	if !h.function.Unit.IsByGCC() {
		h.excerpt.Use(c.Bias, h.newLateStores(a, memory))
	}
	h.scope.slots = h.slots
	if _, isRehearsal := memory.(*rehearsal); isRehearsal { // whose addresses cannot be compared
		h.scope.slots = nil
	}
	for i, v := range h.variables {
		if h.slots != nil {
			h.slots.isAggregate = h.module.isAggregate(v)
		}
		x, err := a.variable(v)
		if err == nil && (v.Constant != nil || len(h.locationOf(v).Expr) > 0) {
			err = h.doubt(a, v, x)
		}
		visit(i, x, err)
	}
}

// doubt says why a location may not have the value that was passed, if there is a reason.
func (h *Hook) doubt(a *activation, v *body.Variable, x operand) error {
	code := h.locationOf(v).Expr
	size, _ := x.size()
	switch {
	case h.site.IsMerged:
		return errMerged
	case h.survey != nil:
		return h.doubtClang(a, v, x)
	case h.loops != nil && h.scope.slots != nil && h.loops.doubts(a, v, size):
		return errNextTurn
	case h.slots != nil && h.isInlined && h.sharesRegister(v):
		return errShared
	case h.isInClone && expr.MayUseEntryValue(code): // gcc names the registers of the function that it was cloned from
		return errOptimizedOut
	case x.within == nil && expr.MayAskCaller(code): // a copy that the function does not use, and the caller need not make
		return errOptimizedOut
	}
	return nil
}

// doubtClang is for an optimizer that forgets the value that was passed if the first statement changes it. The location
// is then a constant or a computation. That of an inlined call starts only after its hook, so one that holds during
// the hook may be left from the last turn of a loop.
func (h *Hook) doubtClang(a *activation, v *body.Variable, x operand) error {
	if h.isInlined {
		return errUnproven
	}
	code := h.locationOf(v).Expr
	mayCompute := expr.IsEntryValue(code) || (kindOf(x.resolved()) == Bool && expr.IsMaskedRegister(code))
	size, _ := x.size()
	for _, p := range a.locate(v, size, &effort{}) {
		if (p.IsComputed && !mayCompute) || p.Kind == expr.IsBytes || v.Constant != nil {
			return errUnproven
		}
		from, length := int64(p.Address-a.CFA), int64(cmp.Or(p.Bits/8, size))
		if p.Kind == expr.InMemory && from >= 0 && from < mostPassed && !h.survey.uses(frameSpan{from, from + length}) {
			return errOptimizedOut
		}
	}
	return nil
}
