package tasks

import (
	"debug/elf"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/dwarf"
)

// The number of an argument counts the words of the calling convention, while types and DWARF's places go by parameter.
// On 32-bit Arm:
//
//	struct handle spawn(uint64_t delay, const struct options *o)
//	1: the place for the result    2: padding    3, 4: delay    5: o

// shape is what decides how a value is passed.
type shape struct {
	kind        ctype.Kind // Integer for any whole number or pointer, Float, Struct for any aggregate, or Unknown
	size, align int
	// isPlain says that an aggregate has only whole numbers and pointers, each aligned, and no constructor.
	isPlain bool
}

// counter numbers the parameters of one function in turn.
type counter struct {
	machine         elf.Machine
	word, registers int
	floatBytes      int // of the largest number that goes in a register of the FPU; -1 if that is not known
	used, floats    int
	isLost          bool
}

func (f *finder) newCounter(result shape) *counter {
	const armHardFloat, riscvFloatABI = 0x400, 6
	file := f.Program.File
	c := &counter{machine: file.Machine, word: f.Convention.WordSize, registers: len(f.Convention.Arguments)}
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
	switch isAggregate := result.kind == ctype.Struct; {
	case c.machine == elf.EM_AARCH64: // which has a register for the purpose
	case result.kind == ctype.Unknown:
		c.isLost = true
	case !isAggregate:
		c.isLost = result.size > 2*c.word && c.machine != elf.EM_386
	case result.size > inRegisters && (result.isPlain || c.floatBytes == 0 || c.word == 8 || result.size > largestOfFloats):
		c.used = 1
	default: // PowerPC has two conventions for a small one
		c.isLost = !result.isPlain || c.floatBytes < 0
	}
	return c
}

// next returns the number of a parameter's first word, or 0 if it has none or that is not known.
func (c *counter) next(s shape) int {
	const floatRegisters = 8
	if s.kind == ctype.Float && s.size <= c.floatBytes {
		c.floats++
		c.isLost = c.isLost || c.floats > floatRegisters
		return 0
	}
	words, isAligned := (s.size+c.word-1)/c.word, s.align > c.word
	switch s.kind {
	case ctype.Integer:
	case ctype.Float:
		c.isLost = c.isLost || c.floatBytes < 0 || words > 2 || c.word == 8
	case ctype.Struct:
		c.isLost = c.isLost || !s.isPlain || (words > 2 && c.machine == elf.EM_X86_64)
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

// numbersOf returns what counter.next does for each parameter of a function.
func (f *finder) numbersOf(types *ctype.Graph, result ctype.ID, parameters []ctype.ID) []int {
	c, numbers := f.newCounter(shapeOf(types, result, 0)), make([]int, len(parameters))
	for i, id := range parameters {
		numbers[i] = c.next(shapeOf(types, id, 0))
	}
	return numbers
}

// deepestType limits how far a type is followed, since a damaged one may hold itself.
const deepestType = 16

func shapeOf(types *ctype.Graph, id ctype.ID, depth int) shape {
	t := types.Type(types.Resolve(id))
	if t == nil || (t.Kind == ctype.Integer && t.Bits == 0) { // void
		return shape{kind: ctype.Integer}
	}
	size, err := types.Size(id)
	if err != nil || size > largestStack || depth > deepestType || t.Vector {
		return shape{}
	}
	s := shape{kind: t.Kind, size: int(size), align: int(size)}
	switch t.Kind {
	case ctype.Integer, ctype.Enum, ctype.Pointer:
		s.kind, s.isPlain = ctype.Integer, true
	case ctype.Float:
		if t.Format > ctype.Double {
			s.kind = ctype.Struct
		}
	case ctype.Array:
		return shapeOf(types, t.Ref, depth+1)
	case ctype.Struct, ctype.Union:
		s.kind, s.align, s.isPlain = ctype.Struct, 1, !t.NonTrivial && !t.InDoubt && t.Virtuals == nil && t.Align == 0
		for i := 0; i < len(t.Members) && s.isPlain; i++ {
			inner := shapeOf(types, t.Members[i].Type, depth+1)
			s.align, s.isPlain = max(s.align, inner.align), inner.isPlain && t.Members[i].Offset/8%uint64(max(inner.align, 1)) == 0
		}
	default:
		return shape{}
	}
	return s
}

// declaredShape is shapeOf for the type of the current entry. It serves for a function of which only clones and inlined
// copies are left, and does not look into an aggregate.
func (r *instanceReader) declaredShape() shape {
	const refers, bytes, encoding, complexFloat, float = 0, 1, 2, 3, 4
	c := dwarf.NewCursor(dwarf.AttrType, dwarf.AttrByteSize, dwarf.AttrEncoding)
	offset, hasType := r.cursor.Ref(typeField)
	for range deepestType {
		if !hasType {
			return shape{kind: ctype.Integer}
		}
		unit := r.cursor.Unit().Data().UnitAt(offset)
		if unit == nil {
			break
		}
		c.Start(unit)
		if !c.Seek(offset) {
			break
		}
		c.Decode()
		size, hasSize := c.Const(bytes)
		how, _ := c.Const(encoding)
		s := shape{kind: ctype.Integer, size: int(min(size, largestStack)), align: int(min(size, largestStack))}
		switch {
		case c.Tag == dwarf.TagPointerType || c.Tag == dwarf.TagReferenceType:
			s.size, s.align = r.Convention.WordSize, r.Convention.WordSize
		case !hasSize && c.Tag != dwarf.TagTypedef && !c.Has(refers):
			return shape{}
		case !hasSize:
			offset, hasType = c.Ref(refers)
			continue
		case how == float:
			s.kind = ctype.Float
		case how == complexFloat || (c.Tag != dwarf.TagBaseType && c.Tag != dwarf.TagEnumerationType):
			s.kind = ctype.Struct
		}
		return s
	}
	return shape{}
}
