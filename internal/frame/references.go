package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// references gathers the addresses that a function takes.
type references struct {
	*context
	body *body

	found     []uint64
	hasLabels bool // the address of some place inside is taken
	hasGOT    bool // that of the GOT has been formed

	// pending is an address that the last instruction put in a register. The next may show it to be only the upper half of one.
	pending   uint64
	pendingIn insn.Reg

	halves halves
}

func (r *references) reset() {
	r.found, r.pendingIn, r.hasGOT = r.found[:0], insn.None, false
	r.hasLabels = slices.ContainsFunc(r.body.function.Labels, r.body.isLabel)
	r.halves = halves{upper: r.halves.upper[:0]}
}

func (r *references) add(address uint64) {
	r.found = append(r.found, address)
	r.hasLabels = r.hasLabels || r.body.isLabel(address)
}

func (r *references) addIfCode(v value) {
	if v.isConstant() && v.lo != 0 && r.mayBeAddress(v) && r.calleeOf(v.lo).IsEntry {
		r.add(v.lo)
	}
}

// noteWrite looks at a value that an operation puts in a general register.
func (r *references) noteWrite(op *insn.Op, v value) {
	isOwnPlace := op.Dst == r.Link && op.Dst > insn.MostGeneral && op.Address // from which position-independent code counts
	if isOwnPlace || (v.isConstant() && r.noteUpperHalf(op, v)) {
		return
	}
	switch v.kind() {
	case interval, hint:
		if v.lo == v.hi && v.number() == 0 { // a copy has a number, and was noted when it was formed
			r.noteConstant(op.Dst, v)
		}
	case progression:
		// It may be a function's address, with something added that is taken off again.
		if v.has(isAddress) && v.stride == 1 && r.calleeOf(v.lo).IsKnown {
			r.add(v.lo)
		}
	}
}

func (r *references) noteConstant(in insn.Reg, v value) {
	r.hasGOT = r.hasGOT || r.IsGOT(v.lo)
	if r.mayBeAddress(v) {
		r.flush()
		r.pending, r.pendingIn = v.lo, in
	}
	// Code lies before the GOT, so a function's distance from that is negative.
	got := r.GOT
	fromGOT := (got + v.lo) & r.mask
	if got != 0 && fromGOT < got && r.program.MayBeAddress(fromGOT, false) && r.calleeOf(fromGOT).IsKnown && r.fitsCode(fromGOT) {
		r.add(fromGOT)
	}
}

// settle drops the pending address if the next instruction finishes it in its own register, or jumps by it.
func (r *references) settle(next *insn.Inst) {
	in := r.pendingIn
	if next.Flow == insn.Call && next.Link == in && r.pending == r.at+uint64(next.Len) { // it is the return address
		r.pendingIn = insn.None
	}
	for i := range next.Ops {
		op := &next.Ops[i]
		isOffset := op.Kind == insn.Add && op.Imm != 0
		isFinished := op.Dst == in && op.B == insn.None && (op.Kind == insn.Load || isOffset)
		if op.A == in && (isFinished || (op.Dst == next.Via && isOffset)) {
			r.pendingIn = insn.None
		}
	}
	r.flush()
}

// flush takes the pending address for a whole one.
func (r *references) flush() {
	if r.pendingIn != insn.None {
		r.add(r.pending)
		r.pendingIn = insn.None
	}
}

// noteOperands looks for a function's address that is in no register of its own, and that
// something unknown is added to or combined with, which may be taken off again.
func (r *references) noteOperands(op *insn.Op, a, b value) {
	if op.A >= insn.T0 {
		r.addIfCode(a)
	}
	if op.B >= insn.T0 {
		r.addIfCode(b)
	}
	if op.Imm >= pageSize && !op.Address {
		r.addIfCode(constant(uint64(op.Imm), 0))
	}
	// The walk may have lost sight of the GOT's address.
	if r.CountsFromGOT && r.GOT != 0 && op.Kind == insn.Add && op.Imm < 0 && a.isData() {
		r.addIfCode(constant((r.GOT+uint64(op.Imm))&r.mask, isAddress))
	}
}

// noteSlotOfGOT is for a load through an unknown register, which may hold the address of the GOT.
func (r *references) noteSlotOfGOT(op *insn.Op) {
	if !r.hasGOT || op.A == insn.None || op.B != insn.None || op.Dst == r.inst.Via {
		return
	}
	if n, ok := r.program.Constant((r.GOT+uint64(op.Imm))&r.mask, r.WordSize, false); ok && r.calleeOf(n).IsKnown {
		r.addIfCode(constant(n, isAddress))
	}
}

// noteWideLoad adds the addresses that are loaded into a register which is not followed.
func (r *references) noteWideLoad(at value, size uint8) {
	if !at.isConstant() {
		return
	}
	for i := range size / r.word {
		if n, ok := r.program.Constant(at.lo+uint64(i*r.word), r.WordSize, false); ok && r.program.MayBeAddress(n, false) {
			r.add(n)
		}
	}
}

// finish returns all the addresses, sorted. They are good until the next pass.
func (r *references) finish() []uint64 {
	r.addUnreadData()
	r.pairHalves()
	slices.Sort(r.found)
	r.found = slices.Compact(r.found)
	return r.found
}

// addUnreadData adds the addresses in the function's own data that no load was seen to read:
// a table among the code, or a literal that goes to a floating-point register.
func (r *references) addUnreadData() {
	word := uint64(r.word)
	for _, p := range r.body.ownParts() {
		for _, run := range p.Data {
			for at := (max(run.Start, p.Start) + word - 1) &^ (word - 1); at+word <= min(run.End, p.endAddress()); at += word {
				n, ok := r.body.constant(at, r.word, true)
				if ok && !p.has(at, literal) && n != 0 && r.program.MayBeAddress(n, r.HasOnlyDistances) {
					r.add(n)
				}
			}
		}
	}
}

// labels returns the places in the function that data or its code point at.
func (r *references) labels() (labels []uint64) {
	for _, pointer := range slices.Concat(r.body.function.Labels, r.found) {
		if r.body.isLabel(pointer) {
			labels = append(labels, pointer&^r.CodeBit)
		}
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}
