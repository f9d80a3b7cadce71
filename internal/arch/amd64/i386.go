package amd64

import (
	"math"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// i386 has the same opcodes but for a few, so it is decoded as x86-64 with a word of four bytes.
// Its registers have other DWARF numbers, which each operation is given at the end.
// 16-bit addresses, far calls and jumps to an immediate, arpl, bound, lds and les are refused.

// The general registers of i386, in DWARF's order.
const (
	eax insn.Reg = iota + 1
	ecx
	edx
	ebx
	esp
	ebp
	esi
	edi
)

// StubBase is the register that holds the address of the GOT when i386 code calls a position-independent PLT.
const StubBase = ebx

// Machine32 returns i386 with the System V calling convention.
func Machine32() *insn.Machine {
	return &insn.Machine{
		Set: &insn.Set{
			Name: "i386", Decode: decode32, Moves: moves32, Abridge: abridge, Alignment: 1, CallLengths: []int{5, 2, 3, 6, 4, 7},
		},
		WordSize:       4,
		Registers:      8,
		SP:             esp,
		Result:         eax,
		SecondResult:   edx,
		OtherArguments: [][]insn.Reg{{eax, edx, ecx}, {ecx, edx}}, // regparm and fastcall
		TrapArguments:  insn.Regs(ebx, ecx, edx, esi, edi, ebp),
		FramePointers:  insn.Regs(ebp),
		Preserved:      insn.Regs(ebx, esp, ebp, esi, edi),
		CalleesPop:     true,
		CountsFromGOT:  true,
	}
}

func decode32(in *insn.Inst, code []byte, address uint64, _ insn.Mode) bool {
	d := decoder{in: in, code: code, word: 4}
	if !d.read32() || d.at > min(len(code), maxLength) {
		return false
	}
	in.Reset(d.at)
	d.next = address + uint64(d.at)
	if d.isFiller() {
		in.Padding = true
		return true
	}
	known := d.translate()
	in.Ops, in.Via = narrowed(in.Ops), renumbered(in.Via)
	in.Target, in.Unmodelled = in.Target&math.MaxUint32, in.Unmodelled&math.MaxUint32
	uses := in.Uses
	in.Uses = 0
	for r := range uses.All() {
		in.Uses |= 1 << renumbered(r)
	}
	return known
}

func moves32(out []insn.Op, in *insn.Inst, code []byte, address uint64, _ insn.Mode) []insn.Op {
	if needsNoMoves(in) {
		return append(out, in.Ops...)
	}
	builder := insn.NewMover(out, 4)
	m := mover{decoder: decoder{in: &builder.Inst, code: code, next: address + uint64(in.Len), word: 4}, Mover: &builder}
	m.read32()
	m.emitMoves()
	return builder.Ops[:len(out)+len(narrowed(builder.Ops[len(out):]))]
}

// read32 reads the fields of an instruction, and reports whether it is a known one.
func (d *decoder) read32() bool {
	const pushAllOpcode, popAllOpcode = 0x60, 0x61
	d.opcode = d.readPrefixes()
	switch opcode := d.opcode; {
	case opcode&0xf0 == 0x40: // inc, dec
		d.form, d.modRM = increment|inOpcode, opcode&8
	case opcode < 0x20 && opcode&6 == 6 && opcode != 0x0f: // of a segment register
		d.form = [2]form{push, pop}[opcode&1]
	case opcode < 0x40 && opcode&0x27 == 0x27: // daa, das, aaa, aas
		d.form = ax | flags
	case opcode == 0xd4, opcode == 0xd5: // aam, aad
		d.form = imm8 | ax | flags
	case opcode == pushAllOpcode:
		d.form = pushAll
	case opcode == popAllOpcode:
		d.form = popAll
	case opcode == 0x82:
		d.form = oneByte[0x80]
	case opcode&0xfc == 0xa0:
		d.form = oneByte[opcode]&^immediateMask | imm32
	case opcode == 0xce: // into
		d.form = idle | intercepted
	case opcode == 0x63, (opcode == 0x62 || opcode&0xfe == 0xc4) && d.peek() < 0xc0:
		return false
	default:
		d.readForm()
		d.rex, d.extra = d.rex&rexW, d.extra&7
	}
	if !d.readOperands() {
		return false
	}
	// Linkers pad a call with the prefix for 16-bit addresses.
	isPlainCall := d.form == call|imm32
	isWideOnGeneral := d.wide() != 0 && (!d.form.has(vectorRM) || d.form.has(writesReg))
	isKnown := (!d.address32 || isPlainCall) && !isWideOnGeneral
	d.relative, d.address32 = false, false
	return isKnown
}

// isFiller knows the no-ops that assemblers use for processors which lack the long nop: moves of esi or edi to itself.
func (d *decoder) isFiller() bool {
	r := registers[d.reg&15]
	switch action := d.form & actionMask; {
	case d.size != 4 || (r != rsi && r != rdi):
		return false
	case action == loadAddress:
		return d.base == r && d.index == insn.None && d.disp == 0
	default:
		return action == move && d.onOneRegister()
	}
}

// renumbered returns None for the registers that i386 lacks.
func renumbered(r insn.Reg) insn.Reg {
	if r > r15 {
		return r
	}
	return [r15 + 1]insn.Reg{rax: eax, rcx: ecx, rdx: edx, rbx: ebx, rsp: esp, rbp: ebp, rsi: esi, rdi: edi}[r]
}

// narrowed rewrites operations, in place, for the registers of i386.
func narrowed(ops []insn.Op) []insn.Op {
	const lowestOffset = -1 << 28 // below it is an address in the upper half, where kernels are
	kept := ops[:0]
	for _, op := range ops {
		if op.Dst >= r8 && op.Dst <= r15 {
			continue
		}
		op.Dst, op.A, op.B = renumbered(op.Dst), renumbered(op.A), renumbered(op.B)
		if op.Kind != insn.Load && op.Kind != insn.Store {
			op.Size = min(op.Size, 4)
		}
		if op.Imm < lowestOffset {
			op.Imm &= math.MaxUint32
		}
		kept = append(kept, op)
	}
	return kept
}

// pushAll refuses the 16-bit form, as popAll does.
func (d *decoder) pushAll() bool {
	for i, r := range registers[:8] {
		d.in.Do(insn.Store, r, rsp, insn.None, -4-4*int64(i), 4)
	}
	d.add(rsp, rsp, -32, 4)
	return d.size != 2
}

func (d *decoder) popAll() bool {
	for i, r := range registers[:8] {
		if r != rsp {
			d.in.Do(insn.Load, r, rsp, insn.None, 28-4*int64(i), 4)
		}
	}
	d.add(rsp, rsp, 32, 4)
	return d.size != 2
}
