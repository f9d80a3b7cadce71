package unwind

import (
	"iter"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/target"
)

// States unwinds a thread again, and returns the state of those frames of its stack that are wanted, and nil for the
// others. The stack is from Frames and AddTailCalls, and the process must not have run since.
func (u *Unwinder) States(thread *target.Thread, stack []Position, isWanted func(depth int) bool) []*target.Frame {
	states := make([]*target.Frame, len(stack))
	next, stop := iter.Pull2(u.checkedFrames(thread))
	defer stop()
	var inner *target.Frame // the last that is on the stack
	var carried carry
	for depth, p := range stack {
		state := target.Frame{Thread: thread, Address: p.Address(), PC: p.PC, Interrupted: p.Interrupted, Code: u}
		if p.Evidence != TailCall {
			f, _, _ := next()
			state.IsScanned = f.Evidence >= Scanned
			if !state.IsScanned {
				carried = u.fill(&state, &f, carried, depth == 0)
			}
			if sp, isKnown := state.Registers.Get(u.linux.SP); isKnown && inner != nil && !inner.HasCFA && !p.Interrupted {
				inner.CFA, inner.HasCFA = sp, true
			}
			inner = nil
		}
		if !isWanted(depth) {
			continue
		}
		states[depth] = new(state)
		if p.Evidence != TailCall {
			inner = states[depth]
		}
		if depth > 0 && states[depth-1] != nil && u.findCallee(states[depth], p) {
			states[depth-1].Caller = states[depth]
		}
	}
	return states
}

// carry is what a frame tells of its caller's registers, beyond those that the caller's Frame has.
type carry struct {
	vectors  target.Vectors
	leftover *target.Frame
	cfa      uint64 // of firmware
}

func (u *Unwinder) fill(state *target.Frame, f *Frame, from carry, isInnermost bool) carry {
	if u.isFirmware {
		from.vectors = u.floatsOf(state.Thread, f, from, isInnermost)
	} else if isInnermost {
		from.vectors = target.DecodeVectors(u.linux.Vectors, []byte(state.Thread.VectorSet))
	}
	state.Registers, state.Vectors, state.Leftover = f.Registers, from.vectors, from.leftover
	if u.isFirmware && f.Interrupted {
		state.Rewritten = u.rewrittenBeforeTrap(f)
		if !isInnermost || state.Thread.IsStacked || state.Thread.IsSwitchedOut() { // a debugger stops between instructions
			state.Registers.Keep(^u.partlyLoaded(f))
		}
	}
	s := u.identify(f)
	if s.isTrampoline {
		return carry{vectors: u.vectorsInSignalFrame(f)}
	}
	if s.rules == nil || (s.goRole != notGo && s.goRole != goOrdinary) {
		return carry{}
	}
	cfa, err := u.findCFA(f, s.rules.CFA)
	if err != nil {
		return carry{}
	}
	state.CFA, state.HasCFA = cfa, true
	if f.Interrupted {
		from.leftover = &target.Frame{Registers: state.Registers, Vectors: from.vectors}
		from.leftover.Registers.Keep(^u.calleeSaved()) // a caller that lacks one of these has lost it
		for number := range state.Rewritten {
			from.leftover.Registers.Forget(number)
		}
	}
	if u.unsavedAt(f.Address(), s.rules).floats {
		from.vectors = nil
		if from.leftover != nil {
			from.leftover = &target.Frame{Registers: from.leftover.Registers}
		}
	}
	if u.isFirmware {
		return carry{u.restoreFloats(from.vectors, s.rules, cfa), u.withoutSaved(from.leftover, s.rules), cfa}
	}
	return carry{vectors: u.restoreVectors(from.vectors, s.rules, cfa), leftover: u.withoutSaved(from.leftover, s.rules)}
}

// partlyLoaded returns the registers that a load of several may have changed before an exception stopped it.
// The processor puts back those that form the address, so that the instruction can run again.
func (u *Unwinder) partlyLoaded(f *Frame) insn.RegSet {
	var in insn.Inst
	if f.IsInSystemCall || f.isAstray || !u.SetAt(f.PC).Decode(&in, u.walker.code.from(f.PC), f.PC, 0) {
		return 0
	}
	loads, loaded, kept := 0, insn.RegSet(0), insn.Regs(u.machine.SP)
	for _, op := range in.Ops {
		if op.Kind == insn.Load {
			loads, loaded = loads+1, loaded|insn.Regs(op.Dst)
		}
		kept |= insn.Regs(op.A, op.B)
	}
	if loads < 2 {
		return 0
	}
	return loaded &^ kept
}

// restoreVectors returns those that a call preserves, as the caller has them.
func (u *Unwinder) restoreVectors(vectors target.Vectors, r *rules, cfa uint64) (restored target.Vectors) {
	size := u.processor.Registers.PreservedBytes
	for _, number := range u.processor.Registers.PreservedVectors {
		if restored == nil {
			restored = target.Vectors{}
		}
		switch rule := r.Rule(number); rule.Kind {
		case cfi.Unspecified, cfi.SameValue:
			restored[number] = vectors[number][:min(size, len(vectors[number]))]
		case cfi.AtOffset:
			if saved := make([]byte, size); u.process.ReadMemory(saved, cfa+uint64(rule.Offset)) == nil {
				restored[number] = saved
			}
		}
	}
	return restored
}

// withoutSaved drops the registers that a function saves though it need not, since it does so in order to use them.
func (u *Unwinder) withoutSaved(leftover *target.Frame, r *rules) *target.Frame {
	for _, rule := range r.Rules {
		if leftover == nil {
			break
		}
		if _, isKnown := leftover.Registers.Get(rule.Register); isKnown || leftover.Vectors[rule.Register] != nil {
			leftover = &target.Frame{Registers: leftover.Registers, Vectors: leftover.Vectors.With(rule.Register, nil)}
			leftover.Registers.Forget(rule.Register)
		}
	}
	return leftover
}

func (u *Unwinder) vectorsInSignalFrame(f *Frame) target.Vectors {
	layout := u.linux.Vectors
	address, err := f.register(u.linux.SP)
	address += layout.InSignal
	if err == nil && layout.IsIndirect {
		address, err = u.readWord(address)
	}
	set := make([]byte, layout.Size)
	if err != nil || u.process.ReadMemory(set, address) != nil {
		return nil
	}
	return target.DecodeVectors(layout, set)
}

// findCallee reports whether a frame is surely at a call or jump, and notes where that went.
func (u *Unwinder) findCallee(state *target.Frame, p Position) bool {
	switch {
	case p.Interrupted || p.Trampoline || p.IsVague || p.Evidence == Scanned || p.Evidence == BeyondScan:
		return false
	case p.Evidence != TailCall:
		if entry, isKnown := u.tails().calledFrom(p.PC); isKnown {
			state.Callee = entry
		}
		return true
	}
	e, isKnown := u.tails().exitsByEnd[p.PC]
	state.Jump, state.Callee = e.at, e.target
	return isKnown
}

// MayReenter reports whether tail calls could lead from a function's entry back to it.
func (u *Unwinder) MayReenter(entry uint64) bool {
	t := u.tails()
	return slices.ContainsFunc(t.exitsOf(entry), func(e exit) bool {
		return e.target == unknownTarget || t.entriesThatMayReach(e.target, []uint64{entry})[e.target]
	})
}

// IsFrameBase goes by call frame information. The frame pointer is the base while the CFA is counted from it, and the
// stack pointer while it is as far from the CFA as it is in most of the code that has a frame.
func (u *Unwinder) IsFrameBase(register uint32, address uint64) bool {
	key := [2]uint64{uint64(register), address}
	is, isKnown := u.frameBases[key]
	if !isKnown {
		is = u.isFrameBase(register, address)
		u.frameBases[key] = is
	}
	return is
}

func (u *Unwinder) isFrameBase(register uint32, address uint64) bool {
	p, bias, _ := u.process.ProgramAt(address)
	if p == nil {
		return true
	}
	fde, _ := p.FDEAt(address - bias)
	if fde == nil {
		return true
	}
	var here cfi.CFA
	var rows cfi.Rows
	isEverUsed, lengths := false, map[int64]uint64{}
	for rows.Reset(fde); rows.Next(); {
		if rows.Start <= address-bias && address-bias < rows.End {
			here = rows.CFA
		}
		if rows.CFA.Expression == nil && rows.CFA.Register == register {
			isEverUsed = true
			lengths[rows.CFA.Offset] += rows.End - rows.Start
		}
	}
	switch {
	case register != u.linux.SP:
		return !isEverUsed || here.Register == register
	case here.Register != register: // the frame is aligned beyond what the ABI gives, so its size is not recorded
		return true
	case len(lengths) > 1:
		delete(lengths, u.machine.Pushed())
	}
	for _, length := range lengths {
		if length > lengths[here.Offset] {
			return false
		}
	}
	return true
}
