package unwind

import (
	"debug/elf"
	"errors"

	"github.com/innards-dev/innards/internal/arch/amd64"
	"github.com/innards-dev/innards/internal/arch/arm64"
	"github.com/innards-dev/innards/internal/arch/insn"
)

const wordSize = 8

// machine is an instruction set with Linux's conventions. Registers have their DWARF numbers.
type machine struct {
	*insn.Machine
	sp, fp, pc  uint32
	preserved   registerSet
	callLengths []uint64 // the likeliest first; prefixes do not change where a call ends

	threadStart string // the code with which musl calls a new thread's first function
	sigreturn   string // the code of a trampoline
	// context is where the kernel saved the interrupted registers, from the trampoline's
	// stack pointer, and contextOrder is their order there.
	context      uint64
	contextOrder []uint32
}

func machineFor(kind elf.Machine) *machine {
	m := &machine{
		Machine: amd64.Machine(), sp: 7, fp: 6, pc: 16, callLengths: []uint64{5, 2, 3, 6, 4, 7},
		threadStart: "\x31\xed\x5f\x41\xff\xd1",             // xor %ebp, %ebp; pop %rdi; call *%r9
		sigreturn:   "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", // mov $15, %rax; syscall
		context:     40, contextOrder: []uint32{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16},
	}
	if kind == elf.EM_AARCH64 {
		m = &machine{
			Machine: arm64.Machine(), sp: 31, fp: 29, pc: 32, callLengths: []uint64{4},
			threadStart: "\xe1\x03\xc1\xa8\x20\x00\x3f\xd6", // ldp x1, x0, [sp], #16; blr x1
			sigreturn:   "\x68\x11\x80\xd2\x01\x00\x00\xd4", // mov x8, #139; svc #0
			context:     312,
		}
		for r := range m.pc + 1 {
			m.contextOrder = append(m.contextOrder, r)
		}
	}
	m.preserved = registerSet(m.Preserved >> 1)
	return m
}

func dwarfNumber(r insn.Reg) uint32 { return uint32(r) - 1 }

// registerSet has a bit for each DWARF number.
type registerSet uint32

const allRegisters = ^registerSet(0)

// state is a frame with its registers. A stack pointer that is not known is still a lower limit.
type state struct {
	Frame
	values [32]uint64
	known  registerSet
}

var errUnknownRegister = errors.New("a register is not known")

func (s *state) get(r uint32) (uint64, error) {
	if s.known&(1<<r) == 0 {
		return 0, errUnknownRegister
	}
	return s.values[r], nil
}

// set ignores the registers that are not general ones.
func (s *state) set(r uint32, value uint64) {
	if r < uint32(len(s.values)) {
		s.values[r], s.known = value, s.known|1<<r
	}
}
