package value

import (
	"maps"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/format/cfi"
)

// mostFlowSteps limits the instructions that are followed in one function.
const mostFlowSteps = 1 << 20

// slot is an address on the stack. It counts from the stack pointer at the function's entry if base is 0,
// and otherwise from what the instruction at base left in it, by aligning it or by alloca.
type slot struct {
	base   uint64
	offset int64
}

// access is a load or store of a function's stack.
type access struct {
	slot
	size int64
}

func (a access) covers(s slot) bool {
	return a.base == s.base && a.offset <= s.offset && s.offset < a.offset+a.size
}

// flowStep is an instruction.
type flowStep struct {
	before        map[insn.Reg]slot // the registers that point into the stack on every path; shared, so never changed
	after         map[insn.Reg]slot // likewise
	loads, stores []access
	handed        []slot // to a callee or a string instruction, which may fill what is there
	escapes       []slot // whose addresses it puts where they are not followed
	isCall        bool
	isIndexed     bool // it writes or points to the stack at a distance that is not known
	mode          insn.Mode
	ops           []insn.Op
	next, prior   []*flowStep
}

// frameFlow is a function's control flow, with what each instruction does to the stack.
type frameFlow struct {
	entry *flowStep
	steps map[uint64]*flowStep
	taken map[slot]bool // whose address is computed or indexed, so that not all accesses are seen
}

// flowOf follows a function from its entry. It gives no steps if there are too many.
func (m *module) flowOf(start uint64, machine *insn.Machine) *frameFlow {
	if f := m.flows[start]; f != nil {
		return f
	}
	p, _ := m.Program() // which the function is from
	f := &frameFlow{entry: &flowStep{before: map[insn.Reg]slot{machine.SP: {}}}, taken: map[slot]bool{}}
	f.steps, m.flows[start] = map[uint64]*flowStep{start: f.entry}, f
	end, labels := m.labelsOf(start, machine)
	var in insn.Inst
	for work, left := []uint64{start}, mostFlowSteps; len(work) > 0; left-- {
		at := work[len(work)-1]
		work = work[:len(work)-1]
		if left == 0 {
			f.steps = nil
			break
		}
		step := f.steps[at]
		if !machine.Decode(&in, p.File.ReadOnlyFrom(at), at, step.mode) {
			continue
		}
		after := f.run(step, &in, at, machine)
		if in.Guard != insn.Always && in.Flow != insn.Next && in.Flow != insn.Call { // as in popeq {r4, pc}
			after, in.When = step.before, in.Guard
		}
		step.after = after
		var targets []uint64
		switch hasFrame := after[machine.SP] != (slot{}); {
		case in.Flow == insn.Jump && in.Via != insn.None && hasFrame:
			targets = labels
		case in.Flow == insn.Jump && in.Via == insn.None && (hasFrame || (start <= in.Target && in.Target < end)):
			targets = []uint64{in.Target}
		}
		if next := at + uint64(in.Len); next != end && in.MayFallThrough() {
			targets = append(targets[:len(targets):len(targets)], next)
		}
		isLinked := step.next != nil
		for _, to := range targets {
			if f.reach(to, after, machine.SP) {
				work, f.steps[to].mode = append(work, to), in.NextMode
			}
			if next := f.steps[to]; !isLinked {
				step.next, next.prior = append(step.next, next), append(next.prior, step)
			}
		}
	}
	return f
}

// labelsOf returns a function's end, and the places that a jump table is taken to lead to: those that nothing else does.
func (m *module) labelsOf(start uint64, machine *insn.Machine) (end uint64, labels []uint64) {
	fde := m.fdeAt(start)
	if fde == nil {
		return 0, nil
	}
	var in insn.Inst
	var heads []uint64
	p, _ := m.Program() // which the FDE is from
	isTarget, isFallenInto := map[uint64]bool{}, true
	for at := start; at < fde.End && machine.Decode(&in, p.File.ReadOnlyFrom(at), at, 0); at += uint64(in.Len) {
		if in.Padding {
			continue
		} else if !isFallenInto {
			heads = append(heads, at)
		}
		isTarget[in.Target] = true
		isFallenInto = in.MayFallThrough()
	}
	for _, at := range heads {
		if !isTarget[at] {
			labels = append(labels, at)
		}
	}
	return fde.End, labels
}

func (m *module) fdeAt(address uint64) *cfi.FDE {
	p, err := m.Program()
	if err != nil {
		return nil
	}
	table, err := p.CallFrames()
	if err != nil {
		return nil
	}
	return table.Find(address)
}

// reach joins a path to those that lead to an address, and reports whether that changes anything.
// The stack pointer stays as it was first seen: it differs only in a loop that probes, or after a call that never returns.
func (f *frameFlow) reach(at uint64, registers map[insn.Reg]slot, sp insn.Reg) (isChanged bool) {
	step := f.steps[at]
	if step == nil {
		f.steps[at] = &flowStep{before: registers}
		return true
	}
	for r, old := range step.before {
		if now, isKnown := registers[r]; r != sp && (!isKnown || now != old) {
			step.before, isChanged = maps.Clone(step.before), true
			delete(step.before, r)
		}
	}
	return isChanged
}

// run notes an instruction's accesses, and returns the registers after it.
func (f *frameFlow) run(step *flowStep, in *insn.Inst, at uint64, machine *insn.Machine) map[insn.Reg]slot {
	const extended, paddedExtended = 10, 16 // the sizes of x87's long double
	registers := step.before
	set := func(r insn.Reg, to slot, isOnStack bool) {
		if _, was := registers[r]; r == insn.None || (!was && !isOnStack) {
			return
		}
		registers = maps.Clone(registers)
		delete(registers, r)
		if isOnStack {
			registers[r] = to
		} else if r == machine.SP {
			registers[r] = slot{base: at}
		}
	}
	step.loads, step.stores, step.handed, step.isCall = nil, nil, nil, in.Flow == insn.Call
	step.escapes, step.isIndexed = nil, false
	for r, place := range registers {
		isOffered := (step.isCall || in.Trap) && !machine.Preserved.Has(r) // to the kernel, or for a result, as in x8
		if isOffered || (in.Uses.Has(r) && r != machine.SP) {
			step.escapes = append(step.escapes, place)
		}
	}
	step.ops = append(step.ops[:0], in.Ops...)
	for _, op := range in.Ops {
		if op.Kind == insn.Add && op.A == insn.None && op.Shift == 0 {
			op.A, op.B = op.B, insn.None
		}
		place, isOnStack := registers[op.A]
		if op.Kind == insn.Sub {
			op.Kind, op.Imm = insn.Add, -op.Imm
		}
		place.offset += op.Imm
		if op.Size == extended {
			op.Size = paddedExtended
		}
		isExact := op.B == insn.None && (op.Size > 0 || op.Kind == insn.Add)
		if isOnStack && ((op.Kind == insn.Add && op.Dst != machine.SP && op.Dst < insn.T0) || (op.Kind == insn.Load && !isExact)) {
			f.taken[place] = true
		}
		if kept, isAddress := registers[op.Dst]; isAddress && op.Kind == insn.Store {
			step.escapes = append(step.escapes, kept)
		}
		for _, r := range []insn.Reg{op.A, op.B} {
			isFollowed := op.Kind == insn.Add || op.Kind == insn.Load || op.Kind == insn.Store || op.Kind == insn.Compare
			if used, isAddress := registers[r]; isAddress && !isFollowed && op.Dst != machine.SP {
				step.escapes = append(step.escapes, used)
			}
		}
		if _, isIndex := registers[op.B]; (isIndex || (isOnStack && !isExact)) && (op.Kind == insn.Add || op.Kind == insn.Store) {
			step.isIndexed = true
		}
		switch {
		case op.Kind == insn.Compare || op.Kind == insn.ClobberFlags || (op.Kind == insn.Store && !isOnStack):
		case op.Kind == insn.Store && isExact:
			step.stores = append(step.stores, access{place, int64(op.Size)})
		case op.Kind == insn.Store:
			step.handed = append(step.handed, place)
		default:
			if op.Kind == insn.Load && isOnStack && isExact {
				step.loads = append(step.loads, access{place, int64(op.Size)})
			}
			set(op.Dst, place, op.Kind == insn.Add && isOnStack && isExact)
		}
	}
	for r, place := range registers {
		if step.isCall && machine.ArgumentSet().Has(r) {
			step.handed = append(step.handed, place)
		}
		if r >= insn.T0 || (step.isCall && !machine.Preserved.Has(r)) {
			set(r, slot{}, false)
		}
	}
	return registers
}
