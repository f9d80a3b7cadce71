package cfi

import (
	"debug/elf"
	"slices"
)

// The DW_CFA instructions. The first three hold an operand in their low six bits.
const (
	opAdvance = 0x40
	opOffset  = 0x80
	opRestore = 0xc0

	opNop             = 0x00
	opSetLocation     = 0x01
	opAdvance1        = 0x02
	opAdvance2        = 0x03
	opAdvance4        = 0x04
	opOffsetExtended  = 0x05
	opRestoreExtended = 0x06
	opUndefined       = 0x07
	opSameValue       = 0x08
	opRegister        = 0x09
	opRememberState   = 0x0a
	opRestoreState    = 0x0b
	opCFA             = 0x0c
	opCFARegister     = 0x0d
	opCFAOffset       = 0x0e
	opCFAExpression   = 0x0f
	opExpression      = 0x10
	opOffsetSigned    = 0x11
	opCFASigned       = 0x12
	opCFAOffsetSigned = 0x13
	opValueOffset     = 0x14
	opValueSigned     = 0x15
	opValueExpression = 0x16
	opAdvance8        = 0x1d
	opToggleSignedPC  = 0x2c
	opToggleSigned    = 0x2d // on SPARC, a new register window
	opArgsSize        = 0x2e
	opOffsetNegated   = 0x2f
)

// Limits that keep a damaged FDE from taking much memory or time. Real ones stay far below.
const (
	maxRules      = 512
	maxRemembered = 1024
)

// step carries out one instruction. One that starts a new row sets End.
func (r *Rows) step() {
	op := r.code.Uint8()
	switch operand := op & 0x3f; op - operand {
	case opAdvance:
		r.advance(uint64(operand))
	case opOffset:
		r.describe(Rule{Register: uint32(operand), Kind: AtOffset, Offset: r.factored()})
	case opRestore:
		r.describe(r.cie.initial.Rule(uint32(operand)))
	default:
		if !r.stepRow(op) && !r.stepCFA(op) && !r.stepRule(op) && !r.stepMachine(op) {
			r.code.Pos--
			r.code.Failf("unknown call frame instruction %#x", op)
		}
	}
}

func (r *Rows) register() uint32      { return uint32(r.code.ULEB()) }
func (r *Rows) factored() int64       { return int64(r.code.ULEB()) * r.cie.dataAlign }
func (r *Rows) signedFactored() int64 { return r.code.SLEB() * r.cie.dataAlign }
func (r *Rows) expression() []byte    { return r.code.Bytes(r.code.ULEB()) }
func (r *Rows) advance(steps uint64)  { r.moveTo(r.Start + steps*r.cie.codeAlign) }

func (r *Rows) moveTo(address uint64) {
	if address < r.Start {
		r.code.Failf("the rows go backwards, from %#x to %#x", r.Start, address)
	}
	r.End = address
}

func (r *Rows) describe(rule Rule) {
	r.set(rule)
	if len(r.Rules) > maxRules {
		r.code.Failf("more than %d registers are described", maxRules)
	}
}

func (r *Rows) stepRow(op uint8) bool {
	switch op {
	case opNop:
	case opSetLocation:
		address, _ := r.code.pointer(r.cie.addressEncoding, r.function.Start)
		r.moveTo(r.code.image.CodeAddress(address))
	case opAdvance1, opAdvance2, opAdvance4:
		r.advance(r.code.Uint(1 << (op - opAdvance1)))
	case opAdvance8:
		r.advance(r.code.Uint64())
	case opRememberState:
		r.remember()
	case opRestoreState:
		r.restore()
	case opArgsSize:
		r.ArgsSize = r.code.ULEB()
	default:
		return false
	}
	return true
}

func (r *Rows) remember() {
	depth := len(r.remembered)
	if depth == maxRemembered {
		r.code.Failf("more than %d states are remembered", maxRemembered)
		return
	}
	// Reslicing, unlike append, keeps the memory of a state that was restored.
	r.remembered = slices.Grow(r.remembered, 1)[:depth+1]
	r.remembered[depth].assign(&r.State)
}

func (r *Rows) restore() {
	last := len(r.remembered) - 1
	if last < 0 {
		r.code.Failf("a state is restored, but none was remembered")
		return
	}
	r.assign(&r.remembered[last])
	r.remembered = r.remembered[:last]
}

func (r *Rows) stepCFA(op uint8) bool {
	switch op {
	case opCFA:
		r.CFA = CFA{Register: r.register(), Offset: int64(r.code.ULEB())}
	case opCFASigned:
		r.CFA = CFA{Register: r.register(), Offset: r.signedFactored()}
	case opCFARegister:
		r.CFA.Register, r.CFA.Expression = r.register(), nil
	case opCFAOffset:
		r.CFA.Offset = int64(r.code.ULEB())
	case opCFAOffsetSigned:
		r.CFA.Offset = r.signedFactored()
	case opCFAExpression:
		r.CFA.Expression = r.expression()
	default:
		return false
	}
	return true
}

func (r *Rows) stepRule(op uint8) bool {
	switch op {
	case opOffsetExtended:
		r.describe(Rule{Register: r.register(), Kind: AtOffset, Offset: r.factored()})
	case opOffsetSigned:
		r.describe(Rule{Register: r.register(), Kind: AtOffset, Offset: r.signedFactored()})
	case opOffsetNegated:
		r.describe(Rule{Register: r.register(), Kind: AtOffset, Offset: -r.factored()})
	case opValueOffset:
		r.describe(Rule{Register: r.register(), Kind: IsOffset, Offset: r.factored()})
	case opValueSigned:
		r.describe(Rule{Register: r.register(), Kind: IsOffset, Offset: r.signedFactored()})
	case opRestoreExtended:
		r.describe(r.cie.initial.Rule(r.register()))
	case opUndefined:
		r.describe(Rule{Register: r.register(), Kind: Undefined})
	case opSameValue:
		r.describe(Rule{Register: r.register(), Kind: SameValue})
	case opRegister:
		r.describe(Rule{Register: r.register(), Kind: InRegister, Other: r.register()})
	case opExpression:
		r.describe(Rule{Register: r.register(), Kind: AtExpression, Expression: r.expression()})
	case opValueExpression:
		r.describe(Rule{Register: r.register(), Kind: IsExpression, Expression: r.expression()})
	default:
		return false
	}
	return true
}

// stepMachine carries out the instructions whose meaning depends on the processor.
func (r *Rows) stepMachine(op uint8) bool {
	switch machine := r.code.image.Machine; {
	case machine == elf.EM_AARCH64 && (op == opToggleSigned || op == opToggleSignedPC):
		r.Signed = !r.Signed
		r.SignedWithPC = r.Signed && op == opToggleSignedPC
	case (machine == elf.EM_SPARC || machine == elf.EM_SPARC32PLUS || machine == elf.EM_SPARCV9) && op == opToggleSigned:
		const firstLocal, windowSize = 16, 16
		for i := range windowSize {
			r.describe(Rule{Register: uint32(firstLocal + i), Kind: AtOffset, Offset: int64(i * r.cie.addressSize)})
		}
	default:
		return false
	}
	return true
}
