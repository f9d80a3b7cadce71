// Package amd64 decodes x86-64 and i386 instructions.
//
// An opcode is looked up as a form, which says what bytes follow it and what it does. Most forms
// only list what they overwrite; those that compilers use on addresses name an action that models them.
// APX, AVX512-FP16, MPX, 3DNow!, Key Locker and a few rarer extensions are refused.
package amd64

import "github.com/innards-dev/innards/internal/arch/insn"

// The general registers, in DWARF's order.
const (
	rax insn.Reg = iota + 1
	rdx
	rcx
	rbx
	rsi
	rdi
	rbp
	rsp
	r8
	r9
	r10
	r11
	r12
	r13
	r14
	r15
)

// registers is indexed by the numbers that instructions use.
var registers = [16]insn.Reg{rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15}

// Machine returns x86-64 with the System V calling convention.
func Machine() *insn.Machine {
	return &insn.Machine{
		Set:           &insn.Set{Name: "x86-64", Decode: decode, Moves: moves, Alignment: 1, CallLengths: []int{5, 2, 3, 6, 4, 7}},
		WordSize:      8,
		Registers:     16,
		RedZone:       128,
		SP:            rsp,
		Result:        rax,
		SecondResult:  rdx,
		Arguments:     []insn.Reg{rdi, rsi, rdx, rcx, r8, r9},
		FramePointers: insn.Regs(rbp),
		Preserved:     insn.Regs(rbx, rbp, rsp, r12, r13, r14, r15),
	}
}
