package amd64

// form describes an opcode: an action, an immediate and a width, with any of the flags below.
// Zero is an opcode that is not known.
type form uint64

// The actions. The zero action does only what the flags of its form say.
const (
	group form = iota + 1 // the ModRM byte chooses another form
	idle
	halt
	systemCall // and calls of a hypervisor
	padding
	arithmetic // add, or, adc, sbb, and, sub, xor, cmp, chosen by the opcode
	arithmeticImmediate
	test
	increment
	negate
	shift
	multiply
	move
	moveImmediate
	moveAbsolute
	moveIf
	setFromFlags
	zeroExtend
	signExtend
	extendAccumulator
	loadAddress
	exchange
	push
	pop
	pushAll
	popAll
	enter
	leave
	stringOp
	hiddenAccess // of memory that no operand names
	x87
	jumpIf
	loop
	transaction
	jump
	call
	ret
	farJump
	farReturn
	trap
	breakpoint

	actionMask form = 1<<6 - 1
)

// The immediates.
const (
	imm8 form = (iota + 1) << 6
	imm16
	imm24
	imm32
	immUpTo32 // of the operand size, but at most four bytes
	immUpTo64
	immAddress

	immediateMask form = 7 << 6
)

// The widths of a memory operand. The zero width is the operand size.
const (
	m1 form = (iota + 1) << 9
	m2
	m4
	m8
	m16
	m32
	m64
	full // of the vector
	half
	quarter
	eighth
	m4or8      // by the W bit
	m1or2      // by the W bit
	halfOrFull // by EVEX's W bit
	duplicated // movddup: one double for a short vector, or else the whole
	packed4or8 // up to a whole vector, with displacements counted in elements
	packed1or2
	unsized

	widthMask form = 31 << 9
)

// The flags.
const (
	modRM form = 1 << (iota + 14)
	memoryOnly
	registerOnly
	inOpcode    // the low bits of the opcode stand in for ModRM's register operand
	byteSized   // the operand size is one byte
	vectorRM    // as a register, the r/m operand is not a general one
	vectorIndex // the index gives many addresses: a gather, a scatter or the rows of a tile

	readsRM
	writesRM
	writesReg
	writesExtra // the register in a VEX prefix
	flags
	intercepted // see insn.Inst

	legacy
	vex
	evex
)

// The high bits are an insn.RegSet of the registers that are overwritten without being named.
const (
	clobberShift = 32

	ax  form = 1 << (clobberShift + rax)
	bx  form = 1 << (clobberShift + rbx)
	cx  form = 1 << (clobberShift + rcx)
	dx  form = 1 << (clobberShift + rdx)
	x11 form = 1 << (clobberShift + r11)
	// guest is what a virtual machine or its host may change.
	guest form = (1<<(r15+1) - 1<<rax - 1<<rsp) << clobberShift
)

// Common combinations.
const (
	reads    = modRM | readsRM
	writes   = modRM | writesRM
	updates  = reads | writesRM
	computes = reads | writesReg
)

func (f form) has(flag form) bool { return f&flag != 0 }

// memorySize returns the bytes of the memory operand, or 0 if they vary.
func (d *decoder) memorySize() uint8 {
	switch width := d.form & widthMask; width {
	case 0:
		return d.size
	case m1, m2, m4, m8, m16, m32, m64:
		return 1 << ((width - m1) / m1)
	case m4or8:
		return 4 << d.wide()
	case m1or2:
		return 1 << d.wide()
	case unsized:
		return 0
	default:
		return d.vectorSize(width)
	}
}

func (d *decoder) vectorSize(width form) uint8 {
	whole := uint8(16) << d.vectorLength
	switch {
	case d.broadcast:
		return 4 << d.wide()
	case width == half, width == halfOrFull && (d.encoding != evex || d.wide() == 0), width == duplicated && whole == 16:
		return whole / 2
	case width == quarter:
		return whole / 4
	case width == eighth:
		return whole / 8
	}
	return whole
}

// displacementUnit returns what EVEX multiplies a one-byte displacement by.
func (d *decoder) displacementUnit() int64 {
	switch d.form & widthMask {
	case packed4or8:
		return 4 << d.wide()
	case packed1or2:
		return 1 << d.wide()
	}
	return int64(d.memorySize())
}
