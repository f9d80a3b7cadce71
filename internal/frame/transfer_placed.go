package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// Where the Convention has a Placement, addresses are only those that the file was given for the analysis. A value
// that comes from one has the flag isPlaced. It still leads to a callee, a table or a constant, but is no number:
//
//	mov  $SIZE, %eax      eax: 0x5a330010, placed
//	cmp  $4096, %eax      shows nothing, so both ways are walked
//	sub  %eax, %esp       the frame is dynamic
//	and  $3, %eax         eax: 0..3
//
// Two such values can be compared or subtracted only if they move together.

// hasPlacedImmediate reports whether the Imm of one of the current instruction's operations comes from an address.
func (t *transfer) hasPlacedImmediate(op *insn.Op) bool {
	if op.Address && t.Placement.Moves(t.at) {
		return true
	}
	// An instruction of x86 may have other immediates beside the address, such as the step of a push.
	const leastAddress = 4096
	isOther := t.Link == insn.None && max(op.Imm, -op.Imm) < leastAddress
	isBranch := t.inst.StartsLoop || (t.inst.Flow != insn.Next && t.inst.Via == insn.None) // whose relocation is for its target
	return !isOther && !isBranch && t.Placement.IsPatched(t.at, uint64(t.inst.Len))
}

func (t *transfer) isPlaced(v value) bool {
	return v.has(isPlaced) || (v.has(isInlinedReturn) && t.Placement.Moves(t.at))
}

func (t *transfer) moveTogether(a, b value) bool {
	return t.isPlaced(a) && t.isPlaced(b) && a.isSequence() && b.isSequence() && t.Placement.KeepsDistance(a.lo, b.lo)
}

// placed marks a value that has numbers.
func (v value) placed() value {
	if v.kind() == unknown || v.kind() == choice || !v.isData() {
		return v
	}
	return v.with(isPlaced).without(isImmediate)
}

// withPlacement corrects v, which an operation made from a and b as if they were plain numbers.
func (t *transfer) withPlacement(s *state, op *insn.Op, a, b, v value) value {
	if op.Kind == insn.Insert {
		a = s.regs[op.Dst]
	}
	d, isSecondPlaced := t.domain, t.isPlaced(b) || t.hasPlacedImmediate(op)
	switch {
	case !isSecondPlaced && !t.isPlaced(a):
		return v
	case op.Kind == insn.Select:
		return v.placed()
	case op.Kind == insn.Sub && b.kind() == stackAddress: // the distance that a trampoline on the stack jumps
		return v
	case a.kind() == stackAddress:
		return a.with(isInexact | mayBeLower)
	case b.kind() == stackAddress:
		return b.with(isInexact | mayBeLower)
	}
	switch op.Kind {
	case insn.Add, insn.Insert, insn.Or:
		return v.placed()
	case insn.Sub:
		if !isSecondPlaced {
			return v.placed()
		}
		if op.Shift == 0 && t.moveTogether(a, b) {
			return v.without(isPlaced)
		}
	case insn.ShiftRight:
		if s.inlining != 0 && t.CodeBit != 0 && op.Imm <= 2 { // Thumb-1's helpers for a switch align their return address so
			return v
		}
	case insn.And:
		if mask := t.secondOperand(s, op, op.Size); !isSecondPlaced && mask.isConstant() {
			if d.signed(mask.lo) < 0 || mask.lo >= ones(4)-1 { // it is still an address
				return v.placed()
			}
			return d.extend(d.and(value{}, mask), op.Size, op.Signed)
		}
	default:
	}
	return d.extend(value{}, op.Size, op.Signed)
}

// index reads the B of a sum. An address that is scaled, or added to one in the stack, serves as a number.
func (t *transfer) index(s *state, op *insn.Op, size uint8) value {
	v := t.operand(s, op.B, size)
	buildsAddress := op.A == insn.None && op.Shift == 8 && t.CodeBit != 0 // as execute-only Thumb-1 does, byte by byte
	if v.has(isPlaced) && !buildsAddress && (op.Shift != 0 || s.regs[op.A].kind() == stackAddress) {
		return value{}
	}
	return v
}

// dependsOnPlacement reports whether a comparison may go otherwise once the file has its real addresses.
func (t *transfer) dependsOnPlacement(op *insn.Op, c *comparison) bool {
	right := c.right
	if t.hasPlacedImmediate(op) {
		right = right.placed()
		c.right = right
	}
	return (t.isPlaced(c.left) || t.isPlaced(right)) && (c.size < 4 || !t.moveTogether(c.left, right))
}

// loadsPlaced reports whether a constant that was read from an address is one that the linker or the loader writes.
func (t *transfer) loadsPlaced(at, n uint64, size uint8) bool {
	return t.Placement != nil && (t.Placement.IsPatched(at, uint64(size)) || (size == t.word && t.Placement.IsLoaded(at, n)))
}
