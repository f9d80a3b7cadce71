package arch

import (
	"debug/elf"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// The number of an argument counts the words of the calling convention, while types and DWARF's places go by parameter.
// On 32-bit Arm:
//
//	struct handle spawn(uint64_t delay, const struct options *o)
//	1: the place for the result    2: padding    3, 4: delay    5: o

// Shape is what decides how a value is passed.
type Shape struct {
	Kind        ctype.Kind // Integer for any whole number or pointer, Float, Struct for any aggregate, or Unknown
	Size, Align int
	// IsPlain says that an aggregate has only whole numbers and pointers, each aligned, and no constructor.
	IsPlain bool
}

// WordCounter numbers the parameters of one function in turn.
type WordCounter struct {
	machine         elf.Machine
	word, registers int
	floatBytes      int // of the largest number that goes in a register of the FPU; -1 if that is not known
	used, floats    int
	isLost          bool
}

// NewWordCounter starts on a function with that result, in a file whose arguments go in so many registers of a word each.
func NewWordCounter(file *elffile.File, word, registers int, result Shape) *WordCounter {
	const armHardFloat, riscvFloatABI = 0x400, 6
	c := &WordCounter{machine: file.Machine, word: word, registers: registers}
	inRegisters := 2 * c.word // the largest aggregate that is returned there
	switch c.machine {
	case elf.EM_ARM:
		inRegisters = c.word
		if file.Flags&armHardFloat != 0 {
			c.floatBytes = 8
		}
	case elf.EM_RISCV:
		c.floatBytes = []int{0, 4, 8, 16}[file.Flags&riscvFloatABI>>1]
	case elf.EM_X86_64, elf.EM_AARCH64:
		c.floatBytes = 8
	case elf.EM_386:
		inRegisters = 0
	case elf.EM_XTENSA:
		inRegisters = 4 * c.word
	default:
		c.floatBytes = -1
	}
	const largestOfFloats = 32 // an aggregate that Arm returns in the FPU
	switch isAggregate := result.Kind == ctype.Struct; {
	case c.machine == elf.EM_AARCH64: // which has a register for the purpose
	case result.Kind == ctype.Unknown:
		c.isLost = true
	case !isAggregate:
		c.isLost = result.Size > 2*c.word && c.machine != elf.EM_386
	case result.Size > inRegisters && (result.IsPlain || c.floatBytes == 0 || c.word == 8 || result.Size > largestOfFloats):
		c.used = 1
	default: // PowerPC has two conventions for a small one
		c.isLost = !result.IsPlain || c.floatBytes < 0
	}
	return c
}

// Next returns the number of a parameter's first word, or 0 if it has none or that is not known.
func (c *WordCounter) Next(s Shape) int {
	const floatRegisters = 8
	if s.Kind == ctype.Float && s.Size <= c.floatBytes {
		c.floats++
		c.isLost = c.isLost || c.floats > floatRegisters
		return 0
	}
	words, isAligned := (s.Size+c.word-1)/c.word, s.Align > c.word
	switch s.Kind {
	case ctype.Integer:
	case ctype.Float:
		c.isLost = c.isLost || c.floatBytes < 0 || words > 2 || c.word == 8
	case ctype.Struct:
		c.isLost = c.isLost || !s.IsPlain || (words > 2 && c.machine == elf.EM_X86_64)
		if c.machine == elf.EM_PPC || (words > 2 && (c.machine == elf.EM_RISCV || c.machine == elf.EM_AARCH64)) {
			words, isAligned = 1, false // the address of a copy
		}
	default:
		c.isLost = true
	}
	switch c.machine {
	case elf.EM_386:
		isAligned = false
	case elf.EM_RISCV, elf.EM_X86_64:
		isAligned = isAligned && c.used >= c.registers
	}
	if isAligned {
		c.used += c.used % 2
	}
	first := c.used + 1
	c.used += words
	isSplit := first <= c.registers && c.used > c.registers
	c.isLost = c.isLost || (isSplit && c.machine != elf.EM_ARM && c.machine != elf.EM_RISCV)
	if c.isLost {
		return 0
	}
	return first
}
