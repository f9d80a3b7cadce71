package value

import (
	"errors"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/target"
)

// Without optimization, clang keeps an argument in a slot with no name until the hook has returned:
//
//	mov  %edi,-0x18(%rbp)
//	call __cyg_profile_func_enter
//	mov  -0x18(%rbp),%edi
//	mov  %edi,-0x4(%rbp)           the DWARF says that n is here, throughout the function
//
// So the instructions after the hook are run on the captured state, as far as they are needed.
// The first that stores to a parameter's place gives the value that was passed.

// mostPassed is how far above its CFA a function's arguments are taken to reach.
const mostPassed = 1 << 16

var errStoredLater = errors.New("not yet stored when the hook is called")

// operationsAfter returns those from the hook's return to the next jump or call.
func (h *Hook) operationsAfter() []insn.Op {
	const mostInstructions = 256
	var in insn.Inst
	machine, at, ops := h.scope.abi.Machine, h.site.Return, []insn.Op{}
	for range mostInstructions {
		code := h.program().File.ReadOnlyFrom(at)
		if !machine.Decode(&in, code, at, 0) || in.Flow != insn.Next || in.Trap {
			break
		}
		first := len(ops)
		ops = machine.Moves(ops, &in, code, at, 0)
		forgetShuffles(ops[first:])
		at += uint64(in.Len)
	}
	return ops
}

// forgetShuffles is given one instruction. A Mix of vector lanes does not say where each byte goes.
func forgetShuffles(ops []insn.Op) {
	if !slices.ContainsFunc(ops, func(op insn.Op) bool { return max(op.Dst, op.A, op.B) >= insn.FirstLane }) {
		return
	}
	for i := range ops {
		if ops[i].Kind == insn.Mix {
			ops[i].Kind = insn.Clobber
		}
	}
}

// lateStores is memory in which a function's own frame has only what is first stored there after the hook.
type lateStores struct {
	target.Fragments
	low, high uint64 // the frame
	abi       abi
	survey    *survey // if not nil, the code is optimized, and the frame has only what was stored before the hook
	// In a rehearsal, addresses that count from different registers cannot be compared.
	isInFrame, isOnStack func(address uint64) bool

	ops           []insn.Op // those that have not been run
	registers     map[insn.Reg]uint64
	isPartial     map[insn.Reg]bool // only its low 16 bits are to be trusted
	first, latest map[uint64]maybeByte
}

type maybeByte struct {
	value   byte
	isKnown bool
}

func (h *Hook) newLateStores(a *activation, memory target.Fragments) *lateStores {
	s := &lateStores{
		Fragments: memory, high: ^uint64(0), abi: h.scope.abi, ops: h.stores, survey: h.survey,
		registers: map[insn.Reg]uint64{}, isPartial: map[insn.Reg]bool{}, first: map[uint64]maybeByte{}, latest: map[uint64]maybeByte{},
	}
	for r := range s.abi.Machine.Preserved.All() {
		if value, isKnown := a.Registers.Get(r.DWARF()); isKnown {
			s.registers[r] = value
		}
	}
	if a.HasCFA {
		s.low, s.high = s.registers[s.abi.Machine.SP], a.CFA
	}
	if r, isRehearsal := memory.(*rehearsal); isRehearsal {
		// Optimized code keeps pointers in any register, and what they point to is to be copied.
		s.isInFrame = func(address uint64) bool {
			return s.survey == nil && r.isOnStack(address) && address-a.CFA > mostPassed
		}
		s.isOnStack = r.isOnStack
	} else {
		s.isInFrame = func(address uint64) bool { return s.low <= address && address < s.high }
		s.isOnStack = func(address uint64) bool { return s.low <= address && address-mostPassed < s.high }
	}
	return s
}

func (s *lateStores) Read(b []byte, address uint64) (n int) {
	if !s.isInFrame(address) {
		if address < s.low {
			b = b[:min(uint64(len(b)), s.low-address)]
		}
		return s.Fragments.Read(b, address)
	}
	if s.survey != nil {
		for n < len(b) && s.survey.isStored(int64(address-s.high)+int64(n)) {
			n++
		}
		return s.Fragments.Read(b[:n], address)
	}
	for ; n < len(b); n++ {
		stored := s.firstAt(address + uint64(n))
		if !stored.isKnown {
			break
		}
		b[n] = stored.value
	}
	return n
}

func (s *lateStores) Absence(address uint64) error {
	if s.isInFrame(address) {
		return lostError{errStoredLater}
	}
	return s.Fragments.Absence(address)
}

func (s *lateStores) firstAt(address uint64) maybeByte {
	for {
		if stored, isStored := s.first[address]; isStored || len(s.ops) == 0 {
			return stored
		}
		op := &s.ops[0]
		s.ops = s.ops[1:]
		s.run(op)
	}
}

func (s *lateStores) get(r insn.Reg) (value uint64, isKnown bool) {
	value, isKnown = s.registers[r]
	return value, isKnown || r == insn.None
}

func (s *lateStores) run(op *insn.Op) {
	a, hasA := s.get(op.A)
	b, hasB := s.get(op.B)
	x, isKnown := b<<op.Shift+uint64(op.Imm), hasA && hasB && !op.Address
	var result uint64
	switch op.Kind {
	case insn.Compare, insn.ClobberFlags:
		return
	case insn.Store:
		s.store(op, a+x, isKnown)
		return
	case insn.Copy:
		s.ops = nil
		return
	case insn.Add:
		result = a + x
	case insn.Sub:
		result = a - x
	case insn.And:
		result = a & x
	case insn.Mix: // on the way to a parameter, that is a write to part of x86's register, or the masking of a bool
		result, isKnown = a, hasA
		if op.B != insn.None && op.Imm == 0 {
			result, isKnown = b, hasB
		}
	case insn.Load:
		if isKnown {
			result, isKnown = s.load(a+x, op.Size)
		}
	default:
		isKnown = false
	}
	s.isPartial[op.Dst] = op.Kind == insn.Mix || (op.Kind != insn.Load && (s.isPartial[op.A] || s.isPartial[op.B]))
	delete(s.registers, op.Dst)
	if unused := (64 - 8*uint(op.Size)) % 64; isKnown && op.Dst != insn.None {
		s.registers[op.Dst] = result << unused >> unused
		if op.Signed {
			s.registers[op.Dst] = uint64(int64(result<<unused) >> unused)
		}
	}
}

// load reads only the stack. Anything else is for the function's statements.
func (s *lateStores) load(address uint64, size uint8) (_ uint64, isKnown bool) {
	if size == 0 || size > numberBits/8 || !s.isOnStack(address) {
		return 0, false
	}
	data := make([]byte, size)
	copied := s.Fragments.Read(data, address)
	for i := range data {
		stored, isStored := s.latest[address+uint64(i)]
		if (isStored && !stored.isKnown) || (!isStored && i >= copied) {
			return 0, false
		} else if isStored {
			data[i] = stored.value
		}
	}
	return s.abi.Order.Uint(data), true
}

func (s *lateStores) store(op *insn.Op, address uint64, hasAddress bool) {
	if !hasAddress || op.Size == 0 || op.Count != insn.None {
		s.ops = nil
		return
	}
	value, isKnown := s.registers[op.Dst]
	isKnown = isKnown && (op.Size <= 2 || !s.isPartial[op.Dst])
	for i := range uint64(op.Size) {
		stored := maybeByte{byte(value >> (8 * i)), isKnown && op.Size <= numberBits/8} // hooks run on little-endian processors
		if _, isStored := s.first[address+i]; !isStored {
			s.first[address+i] = stored
		}
		s.latest[address+i] = stored
	}
}
