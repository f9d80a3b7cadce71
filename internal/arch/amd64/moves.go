package amd64

import (
	"math/bits"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// The Imm of a Fetch or Deposit.
const (
	anySpecial = iota
	fsBase
	gsBase
	descriptorTable
	controlRegister
)

// mover says where the words of one instruction go. Its decoder emits into its Mover.
type mover struct {
	decoder
	*insn.Mover

	resolved  int   // where the Ops that follow resolveSegment's start
	opcodeMap uint8 // 0 for an opcode of one byte
	prefix    uint8
	// These come from EVEX, and only vector operands have them.
	highReg, highRM, highExtra uint8 // 0 or 16
	masked                     bool
}

func moves(out []insn.Op, in *insn.Inst, code []byte, address uint64, _ insn.Mode) []insn.Op {
	if needsNoMoves(in) {
		return append(out, in.Ops...)
	}
	builder := insn.NewMover(out, 8)
	m := mover{decoder: decoder{in: &builder.Inst, code: code, next: address + uint64(in.Len), word: 8}, Mover: &builder}
	m.opcode = m.readPrefixes()
	m.readForm()
	m.readOperands()
	m.emitMoves()
	return builder.Ops
}

// needsNoMoves reports whether the Ops of an instruction leave out no word.
func needsNoMoves(in *insn.Inst) bool {
	const shortestVectorWithFlags = 6 // pcmpistrm, which also writes a vector
	maySkipVectors := len(in.Ops) == 0 || (in.Ops[0].Kind == insn.ClobberFlags && len(in.Ops) == 1 && in.Len >= shortestVectorWithFlags)
	return in.Trap || in.Padding || (in.IsExact() && (!maySkipVectors || in.Flow != insn.Next))
}

// isNarrow reports whether the code is for i386.
func (m *mover) isNarrow() bool { return m.word == 4 }

func (m *mover) emitMoves() {
	m.resolveSegment(m.readMap())
	m.resolved = len(m.Ops)
	switch {
	case m.form&actionMask == stringOp:
		m.stringMoves()
	case m.isVector():
		m.vectorMoves()
	default:
		m.generalMoves()
	}
}

// readMap reads the fields of the prefixes that Decode has no use for, and returns the base that a segment prefix names.
func (m *mover) readMap() (segment int64) {
	probe := decoder{code: m.code, word: m.word}
	lead := probe.readPrefixes()
	for _, b := range m.code[:probe.at-1] {
		if b == 0x64 || b == 0x65 {
			segment = fsBase + int64(b&1)
		}
	}
	m.prefix = m.mandatoryPrefix()
	switch first, second, third := probe.byte(), probe.byte(), probe.byte(); {
	case lead == 0x0f && first == 0x38:
		m.opcodeMap = map0F38
	case lead == 0x0f && first == 0x3a:
		m.opcodeMap = map0F3A
	case lead == 0x0f:
		m.opcodeMap = map0F
	case lead == 0xc5:
		m.opcodeMap, m.prefix = map0F, first&3
	case m.encoding == vex:
		m.opcodeMap, m.prefix = first&0x1f, second&3
	case m.encoding == evex:
		m.opcodeMap, m.prefix, m.masked = first&15, second&3, third&7 != 0
		m.highReg, m.highRM, m.highExtra = ^first&16, ^first>>2&16, ^third<<1&16
		if m.isNarrow() {
			m.highReg, m.highRM, m.highExtra = 0, 0, 0
		}
	}
	return segment
}

// resolveSegment adds the base of fs or gs to that of the memory operand.
func (m *mover) resolveSegment(segment int64) {
	if !m.segmented || m.form&actionMask == loadAddress {
		return
	}
	base := m.fetch(m.Temporary(), segment)
	if m.address32 && m.inMemory && !m.form.has(vectorIndex) {
		m.pointAt(m.withAddress(insn.Add, m.Temporary(), 4).Dst, false)
	}
	if m.base != insn.None {
		m.Set(insn.Add, base, base, m.base)
	}
	m.base, m.segmented, m.address32 = base, false, false
}

// operand returns the access of some bytes of the memory operand.
func (m *mover) operand(size uint8) insn.Op {
	at := *m.access(insn.Load, insn.None, size)
	m.Ops = m.Ops[:len(m.Ops)-1]
	return at
}

// general returns the value of the r/m operand, or the whole register of which it is a part.
func (m *mover) general() insn.Reg {
	if m.inMemory {
		return m.Load(m.operand(min(m.memorySize(), m.word)))
	}
	if m.form&widthMask == m1 && m.encoding == 0 && m.isHighByte(m.rm, 1) { // movzx, movsx
		return registers[m.rm-4]
	}
	return m.whole(m.rm)
}

// setNumbered writes an operand of a numbered register.
func (m *mover) setNumbered(number uint8, value insn.Reg) {
	if m.size < 4 {
		m.Stir(value, m.whole(number))
	} else {
		m.add(registers[number&15], value, 0, m.size)
	}
}

// setGeneral writes the r/m operand.
func (m *mover) setGeneral(value insn.Reg) {
	switch {
	case !m.inMemory:
		m.setNumbered(m.rm, value)
	case m.size == 1: // which may have come from ah
		m.access(insn.Store, m.Blend(value), 1)
	default:
		m.access(insn.Store, value, m.size)
	}
}

// derive emits Decode's operations, with a Mix of a and b for each value that they leave out.
// Where the operands are of one or two bytes, a register also keeps what it held.
func (m *mover) derive(a, b insn.Reg) {
	start := len(m.Ops)
	m.translate()
	var room [8]insn.Op
	plain := append(room[:0], m.Ops[start:]...)
	if !slices.ContainsFunc(plain, isVague) { // so nothing needs a or b
		m.Ops = append(m.Ops[:m.resolved], plain...)
		return
	}
	m.Ops = m.Ops[:start]
	value := m.Do(insn.Mix, m.Temporary(), a, b, m.Unmodelled, 0).Dst
	for _, op := range plain {
		switch {
		case op.Kind == insn.Clobber && m.size < 4 && op.Dst < insn.T0:
			m.Stir(value, op.Dst)
		case op.Kind == insn.Clobber:
			m.Move(op.Dst, value)
		case op.Kind == insn.Store && op.Dst == insn.None:
			m.Access(insn.Store, value, op)
		case op.Kind != insn.Load || op.Dst != insn.None:
			m.Emit(op)
		}
	}
}

func isVague(op insn.Op) bool {
	return op.Kind == insn.Clobber || (op.Kind == insn.Store && op.Dst == insn.None)
}

// generalMoves covers the instructions that name no vector register.
func (m *mover) generalMoves() {
	reg := m.whole(m.reg)
	switch action := m.form & actionMask; action {
	case 0, idle:
		m.unmodelledMoves()
	case arithmetic, multiply, moveIf, exchange:
		if action == arithmetic && m.opcode>>3 == opSbb && m.form.has(modRM) && m.onOneRegister() && m.size >= 4 {
			m.translate()
		} else {
			m.derive(m.general(), reg)
		}
	case arithmeticImmediate, increment, negate, shift:
		m.derive(m.general(), insn.None)
	case move, moveAbsolute:
		if action == moveAbsolute {
			m.inMemory, m.disp = true, m.imm
		}
		if toReg := (m.opcode&2 != 0) == (action == move); toReg {
			reg = m.general()
			if action == move && m.size == 1 && m.inMemory && !m.isHighByte(m.reg, 1) {
				m.Do(insn.Mix, m.whole(m.reg), m.whole(m.reg), reg, 0, 0).Formula = insn.LowByte
				return
			}
		}
		m.derive(reg, insn.None)
	case zeroExtend, signExtend, extendAccumulator:
		if m.size > 2 {
			reg = insn.None
		}
		m.derive(m.general(), reg)
	case setFromFlags:
		if m.inMemory || !m.isHighByte(m.rm, 1) {
			m.translate()
			return
		}
		m.numberMoves()
	case moveImmediate:
		m.derive(insn.None, insn.None)
	case loadAddress:
		m.derive(m.base, m.index)
	case pop:
		m.derive(m.Load(insn.At(rsp, 2)), insn.None)
	case farJump:
		m.access(insn.Load, insn.T0, m.size)
	case hiddenAccess:
		m.hiddenMoves()
	case x87:
		if m.isNarrow() && m.floatMoves() {
			return
		}
		if m.opcode == 0xdf && !m.inMemory { // fnstsw
			m.size = 2
		}
		m.numberMoves()
	default:
		m.translate()
	}
}

// numberMoves covers the instructions whose results carry no address.
func (m *mover) numberMoves() {
	number := insn.None
	if m.size < 4 {
		number = m.Number()
	}
	start := len(m.Ops)
	m.translate()
	for i := start; i < len(m.Ops); i++ {
		if op := &m.Ops[i]; op.Kind == insn.Clobber && m.size < 4 && op.Dst < insn.T0 {
			op.Kind, op.A, op.B = insn.Mix, op.Dst, number
		}
	}
}

// key joins an opcode to its map, so that in hexadecimal it reads as one and then the other.
func (m *mover) key() uint16 { return uint16(m.opcodeMap)<<8 | uint16(m.opcode) }

// unmodelledMoves covers the forms that only list what they overwrite.
func (m *mover) unmodelledMoves() {
	reg, extra, selector := m.whole(m.reg), registers[m.extra&15], m.selector()
	switch key := m.key(); key {
	case 0x0d2, 0x0d3: // shifts by cl
		m.derive(m.general(), rcx)
	case 0x0f6, 0x0f7:
		m.wideningMoves()
	case 0x1a4, 0x1ac: // shld, shrd
		m.derive(m.general(), reg)
	case 0x1a5, 0x1ad:
		m.derive(m.general(), m.Blend(reg, rcx))
	case 0x1ab, 0x1b3, 0x1bb: // bts, btr, btc
		if !m.inMemory {
			m.derive(m.general(), reg)
			return
		}
		at := m.Around(m.withAddress(insn.Add, m.Temporary(), 8).Dst)
		m.Access(insn.Store, m.Blend(m.Load(at)), at)
		m.clobberFlags()
	case 0x1ba, 0x1c8, 0x1c9, 0x1ca, 0x1cb, 0x1cc, 0x1cd, 0x1ce, 0x1cf, 0x3f0, 0xa10: // bts with a constant, bswap, rorx, bextr
		m.derive(m.general(), insn.None)
	case 0x1b0, 0x1b1: // cmpxchg
		old := m.Value(insn.Add, m.general(), insn.None)
		m.mayWrite(m.rm, m.inMemory, m.Value(insn.Select, old, reg))
		m.mayWrite(0, false, old)
		m.clobberFlags()
	case 0x1c0, 0x1c1: // xadd
		m.exchangeAndAdd()
	case 0x1c3, 0x2f9: // movnti, movdiri
		m.access(insn.Store, reg, 4<<m.wide())
	case 0x1b2, 0x1b4, 0x1b5: // far pointers
		m.derive(m.Load(m.operand(m.size)), insn.None)
	case 0x2f0, 0x2f1: // movbe, crc32
		switch {
		case m.prefix == prefixF2:
			m.size = m.word
			m.translate()
		case key == 0x2f0:
			m.derive(m.general(), insn.None)
		default:
			m.derive(reg, insn.None)
		}
	case 0x2f2, 0x2f3, 0x2f5, 0x2f6, 0x2f7, 0x901, 0x902: // BMI, TBM, ADX
		switch {
		case m.encoding == legacy:
			m.size, extra = 4<<m.wide(), reg
		case key == 0x2f6: // mulx
			extra = rdx
		case m.form.has(writesExtra):
			extra = insn.None
		}
		m.derive(m.general(), extra)
	case 0x09f, 0x0e4, 0x0ec, 0x027, 0x02f, 0x037, 0x03f, 0x0d4, 0x0d5: // lahf, in, decimal arithmetic
		m.size = 1
		m.numberMoves()
	case 0x1c7:
		if selector == 1 && m.inMemory {
			m.exchangePair()
			return
		}
		fallthrough
	default:
		m.systemMoves()
	}
}

// wideningMoves covers test with a constant, mul and div.
func (m *mover) wideningMoves() {
	const mul, div = 4, 6
	switch selector := m.selector(); {
	case selector < mul:
		m.translate()
	case selector < div || m.size == 1:
		m.derive(m.general(), rax)
	default:
		m.derive(m.general(), m.Blend(rax, rdx))
	}
}

// mayWrite gives a value to the memory operand or a numbered register, where one of 32 bits may also be left whole.
func (m *mover) mayWrite(number uint8, toMemory bool, value insn.Reg) {
	switch {
	case toMemory:
		m.setGeneral(value)
	case m.size == m.word:
		m.setNumbered(number, value)
	default:
		m.Stir(value, m.whole(number))
	}
}

func (m *mover) exchangeAndAdd() {
	old := m.Value(insn.Add, m.general(), insn.None)
	sum := m.Value(insn.Add, old, m.whole(m.reg))
	if m.inMemory { // whose address may use the register
		m.setGeneral(sum)
		m.setNumbered(m.reg, old)
	} else {
		m.setNumbered(m.reg, old)
		m.setGeneral(sum)
	}
	m.clobberFlags()
}

// exchangePair covers cmpxchg8b and cmpxchg16b.
func (m *mover) exchangePair() {
	m.size = 4 << m.wide()
	at := m.operand(m.size)
	low := m.MayStore(rbx, at)
	at.Imm += int64(m.size)
	high := m.MayStore(rcx, at)
	m.mayWrite(0, false, low)
	m.mayWrite(2, false, high)
	m.clobberFlags()
}

func (m *mover) fetch(dst insn.Reg, special int64) insn.Reg {
	return m.Do(insn.Fetch, dst, insn.None, insn.None, special, 0).Dst
}

func (m *mover) deposit(value insn.Reg, special int64) {
	m.Do(insn.Deposit, insn.None, value, insn.None, special, 0)
}

// systemMoves covers special registers and saved state. What is left gives numbers: counts of bits, cpuid, rdtsc and their like.
func (m *mover) systemMoves() {
	key, selector, rm := m.key(), m.selector(), registers[m.rm&15]
	isUnsized := m.inMemory && m.form&widthMask == unsized
	switch {
	case key == 0x130, key == 0x101 && m.modRM == 0xc6: // wrmsr
		m.deposit(m.Blend(rax, rdx), anySpecial)
	case key == 0x132: // rdmsr
		m.Set(insn.Mix, rdx, m.fetch(rax, anySpecial), insn.None)
	case key == 0x120, key == 0x121:
		m.fetch(rm, controlRegister)
	case key == 0x122, key == 0x123:
		m.deposit(rm, controlRegister)
	case key == 0x178: // vmread
		m.size = m.word
		m.setGeneral(m.fetch(m.Temporary(), anySpecial))
		m.clobberFlags()
	case key == 0x179: // vmwrite
		m.deposit(m.general(), anySpecial)
		m.clobberFlags()
	case key == 0x1ae && !m.inMemory && m.prefix == prefixF3 && selector < 2:
		m.fetch(rm, fsBase+int64(selector))
	case key == 0x1ae && !m.inMemory && m.prefix == prefixF3 && selector < 4:
		m.deposit(rm, fsBase+int64(selector&1))
	case key == 0x11e && m.form.has(writesRM): // rdssp does nothing without a shadow stack
		m.Stir(m.fetch(m.Temporary(), anySpecial), rm)
	case key == 0x101 && isUnsized: // sgdt, sidt, lgdt, lidt, whose address follows a limit
		m.disp += 2
		if m.form.has(writesRM) {
			m.access(insn.Store, m.fetch(m.Temporary(), descriptorTable), m.word)
		} else {
			m.deposit(m.Load(m.operand(m.word)), descriptorTable)
		}
	case (key == 0x1ae || key == 0x1c7) && isUnsized: // xsave, xrstor and their like
		var room [32*insn.LaneCount + 1]insn.Reg
		at := m.Around(m.withAddress(insn.Add, m.Temporary(), 8).Dst)
		m.Scramble(m.direction(), at, insn.AppendLanes(room[:0], insn.FirstLane, len(room)))
	default:
		m.numberMoves()
	}
}

func (m *mover) direction() insn.Kind {
	if m.form.has(writesRM) {
		return insn.Store
	}
	return insn.Load
}

func (m *mover) hiddenMoves() {
	switch m.opcode {
	case 0xd7: // xlat
		at := m.Around(rbx)
		at.Size = 1
		m.Stir(m.Load(at), rax)
	case 0xf7: // maskmovdqu
		at, data := insn.At(rdi, m.memorySize()), m.lanes(m.reg)
		for i := range m.Words(at) {
			m.Access(insn.Store, m.Blend(m.Load(m.Word(at, i)), data[i]), m.Word(at, i))
		}
	case 0xf8: // movdir64b, enqcmd
		m.Do(insn.Copy, insn.None, registers[m.reg&15], m.withAddress(insn.Add, m.Temporary(), 8).Dst, 64, 0)
		m.clobberFlags()
	default:
		m.translate()
	}
}

// stringMoves takes the direction flag to be clear, as the ABI has it.
func (m *mover) stringMoves() {
	const ins, outs, movs, cmps, stos, lods = 0x6c, 0x6e, 0xa4, 0xa6, 0xaa, 0xac
	operation, repeats := m.opcode&^1, m.repeat != noPrefix
	source, target := insn.At(rsi, m.size), insn.At(rdi, m.size)
	step := insn.Op{Kind: insn.Add, Imm: int64(m.size)}
	if m.base != insn.None { // a segment's
		source.A = m.Value(insn.Add, m.base, rsi)
	}
	if repeats {
		source.B = m.Number()
		target.B = source.B
		step = insn.Op{Kind: insn.Add, B: rcx, Shift: uint8(bits.TrailingZeros8(m.size))}
	}
	switch {
	case operation == movs && repeats:
		m.Do(insn.Copy, rcx, rdi, source.A, 0, m.size)
	case operation == movs:
		m.Access(insn.Store, m.Load(source), target)
	case operation == stos:
		if repeats {
			target.Count = rcx
		}
		m.Access(insn.Store, rax, target)
	case operation == ins:
		m.Access(insn.Store, insn.None, target)
	case operation == lods && repeats:
		m.Stir(m.Load(source), rax)
	case operation == lods:
		m.setNumbered(0, m.Load(source))
	}
	stopsEarly := m.form.has(flags)
	if repeats && stopsEarly {
		step.B = source.B
	}
	if operation == outs || operation == movs || operation == cmps || operation == lods {
		step.Dst, step.A = rsi, rsi
		m.Emit(step)
	}
	if operation != outs && operation != lods {
		step.Dst, step.A = rdi, rdi
		m.Emit(step)
	}
	if repeats {
		m.Clobber(rcx)
	}
	if stopsEarly {
		m.clobberFlags()
	}
}
