package calls

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
)

// subprogram is a function of the machine code, as in DWARF: what has a frame, and holds inlined functions.
type subprogram struct {
	module *Module
	body   frame.Function
	calls  []branch // those of the first part come first
	jumps  []branch // those that may leave it, or start it again

	walk      *frame.Result // nil until call frame information falls short
	alignment int64         // that its prologue rounds the stack pointer to, or 0

	frame, total uint64 // the most stack that it was seen to use: itself, and with its callees

	own   uint64          // the function whose hook opens its frame, once that has been seen
	fixed map[uint64]bool // see isFixedCall

	exitJumps     int    // see nextExitJump
	leadsToSwitch answer // see callsSwitch
	isSwitch      answer // see handsOver

	isFrameless  bool // its own function is hookless in it
	isFragment   bool // a cold part whose owner is not known
	isEntered    bool // one of its entry hooks has been seen
	isTraced     bool // and was its own, so each of its frames should have an open call
	catches      bool // control may come back to it, past frames that never return
	switches     bool // it calls swapcontext
	throws       bool // it calls longjmp, or throws an exception
	hasHooks     bool
	savesContext bool // it calls setjmp or getcontext
	wasParked    bool // its thread has gone from it to another stack
	wasLeft      bool // a call in its frame has ended without its exit
}

// subprogramAt returns the function that holds an address, or nil.
func (m *Module) subprogramAt(address uint64) *subprogram {
	part := m.partAt(address)
	if part.Code == nil {
		return nil
	}
	if sub := m.subprograms[part.Start]; sub != nil {
		return sub
	}
	sub := &subprogram{module: m}
	m.subprograms[part.Start] = sub
	sub.body.Parts = m.withOtherHalf(part)
	sub.body.Entry = sub.body.Parts[0].Start
	offset, known := m.cfiOffset(sub.body.Entry)
	sub.isFragment = m.frames.Find(sub.body.Entry) != nil && (!known || offset != m.machine.Pushed())
	for i := range sub.body.Parts {
		m.subprograms[sub.body.Parts[i].Start] = sub
		sub.survey(&sub.body.Parts[i])
	}
	if sub.catches {
		m.catchers = append(m.catchers, sub)
	}
	return sub
}

// partAt returns the code around an address, as a symbol or else an FDE bounds it.
func (m *Module) partAt(address uint64) frame.Part {
	var start, size uint64
	if s, ok := m.symbolAt(address); ok && s.Size > 0 {
		start, size = s.Address, s.Size
	} else if fde := m.frames.Find(address); fde != nil {
		start, size = fde.Start, fde.End-fde.Start
	}
	code := m.bytesAt(start)
	if size == 0 || size > uint64(len(code)) {
		return frame.Part{}
	}
	return frame.Part{Start: start, Code: code[:size], IsSized: true}
}

// withOtherHalf returns a function's body and then its cold part, given either.
func (m *Module) withOtherHalf(part frame.Part) []frame.Part {
	body, cold, found := m.halvesAt(part.Start)
	if !found {
		return []frame.Part{part}
	}
	halves := []frame.Part{m.partAt(body), m.partAt(cold)}
	if halves[0].Code == nil || halves[1].Code == nil {
		return []frame.Part{part}
	}
	return halves
}

// halvesAt returns the starts of a body and of its cold part, given either, if they are sure to belong together.
func (m *Module) halvesAt(start uint64) (body, cold uint64, found bool) {
	if m.code == nil {
		return 0, 0, false
	}
	symbols := m.code.Symbols()
	cold = start
	if parts := symbols.ColdPartsOf(start); len(parts) == 1 {
		cold = parts[0]
	}
	owners := symbols.OwnersOf(cold)
	if len(owners) != 1 || len(symbols.ColdPartsOf(owners[0])) != 1 {
		return 0, 0, false
	}
	return owners[0], cold, true
}

// survey finds the calls and the landing pads of a part.
func (sub *subprogram) survey(part *frame.Part) {
	m := sub.module
	pads, err := m.frames.LandingPads(part.Start)
	part.IsAllCode = err != nil
	for _, p := range pads {
		part.Pads = append(part.Pads, frame.Pad{Range: frame.Range{Start: p.Start, End: p.End}, Landing: p.Pad})
	}
	sub.catches = sub.catches || m.isAnonymous() || (!m.onlyGCC && (len(pads) > 0 || err != nil))
	named := map[uint64]bool{0: true}
	// All that shows of __builtin_setjmp is that it stores the address of a label.
	noteStore := func(address uint64) { sub.catches = sub.catches || (address != sub.body.Entry && sub.holds(address)) }
	for b := range branches(m.machine, part.Code, part.Start, noteStore) {
		if !b.isCall {
			if b.isIndirect || b.target == sub.body.Entry || !sub.holds(b.target) {
				sub.jumps = append(sub.jumps, b)
			}
			continue
		}
		sub.calls = append(sub.calls, b)
		if !named[b.target] {
			named[b.target] = true
			name := m.nameOf(b.target)
			sub.catches = sub.catches || isCatcher(name)
			sub.savesContext = sub.savesContext || savesContext(name)
			sub.hasHooks = sub.hasHooks || name == entryHook
			sub.switches = sub.switches || strings.HasSuffix(name, "swapcontext")
			sub.throws = sub.throws || isThrower(name)
		}
	}
}

func (sub *subprogram) holds(address uint64) bool {
	return slices.ContainsFunc(sub.body.Parts, func(p frame.Part) bool { return address-p.Start < uint64(len(p.Code)) })
}

// jumpAfter returns the jump by which the code at an address leaves the function with no further call, or nil.
func (sub *subprogram) jumpAfter(address uint64) *branch {
	const mostSteps = 200
	var in insn.Inst
	pending := []uint64{address}
	for step := 0; step < mostSteps && len(pending) > 0 && len(sub.jumps) > 0; step++ {
		at := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if !sub.holds(at) || !sub.module.machine.Decode(&in, sub.module.bytesAt(at), at, 0) {
			continue
		}
		if in.Flow == insn.Jump {
			if i := slices.IndexFunc(sub.jumps, func(b branch) bool { return b.at == at }); i >= 0 {
				return &sub.jumps[i]
			}
			pending = append(pending, in.Target)
		}
		if in.Flow == insn.Next || in.When != insn.Always {
			pending = append(pending, at+uint64(in.Len))
		}
	}
	return nil
}

// callBefore returns the index of the call that returns to an address, or -1.
func (sub *subprogram) callBefore(address uint64) int {
	return slices.IndexFunc(sub.calls, func(b branch) bool { return b.next == address })
}

// opensFrame reports whether the entry hook that returns to an address is the first that the subprogram calls.
func (sub *subprogram) opensFrame(address, function uint64) bool {
	i := sub.callBefore(address)
	if i < 0 || sub.isFragment {
		return false
	}
	return i == 0 || (function == sub.body.Entry && !slices.ContainsFunc(sub.calls[:i], func(b branch) bool { return b.target == sub.calls[i].target }))
}
