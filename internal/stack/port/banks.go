package port

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// On Arm's A and R profiles, and on the ARM7 and ARM9, each mode has a stack pointer of its own. An exception starts in its
// own mode, but its handler may change to another. The walk keeps a depth for each, and a call counts on the current one.
//
//	                        mode   IRQ stack   SYS stack
//	push  {r0, lr}          IRQ    8           0
//	srsdb sp!, #SYS         IRQ    8           8
//	cps   #SYS              SYS    8           8
//	push  {r1-r3, r12}      SYS    8           24
//	bl    dispatch          SYS    8           24, and what dispatch needs

// Bank is one of those stacks.
type Bank uint8

// The banks. User mode shares that of System mode.
const (
	SVC Bank = iota
	SYS
	IRQ
	FIQ
	ABT
	UND
	BankCount
)

func (b Bank) String() string { return [...]string{"SVC", "SYS", "IRQ", "FIQ", "ABT", "UND"}[b] }

const (
	modeBits = 0x1f
	userMode = 0x10
)

var modesOfBanks = [BankCount]uint8{0x13, 0x1f, 0x12, 0x11, 0x17, 0x1b}

// bankOf fails for Monitor and Hyp mode, and for what is no mode.
func bankOf(mode uint8) (Bank, bool) {
	if mode == userMode {
		return SYS, true
	}
	i := slices.Index(modesOfBanks[:], mode)
	return Bank(i), i >= 0
}

// Mask returns the bit of the status that keeps the bank's own exception from being taken, or 0.
func (b Bank) Mask() uint8 { return [BankCount]uint8{IRQ: 1 << 7, FIQ: 1 << 6}[b] }

// Exception is what the code at one vector does with each stack.
type Exception struct {
	Uses [BankCount]StackUse
	// Tops are the stack pointers that the code from reset gives the modes, or 0.
	Tops [BankCount]uint64
	// Nests says that it may let its own exception be taken again before it has returned.
	Nests bool
	// Under a Kernel, Switches says that it may save a task's context, and NestsOnTask that it Nests while it uses the task's stack.
	Switches, NestsOnTask bool
	// IsVectored says that it may pass control through a pointer before it has used any stack.
	IsVectored bool
	// Doubt says why any of the figures may be too low, or is "".
	Doubt string
}

// Exception reads a handler that starts in the mode of a bank. The code that runs from reset may give any mode its stack.
func (r *Reader) Exception(handler uint64, bank Bank, isReset bool) Exception {
	o := &bankWatcher{Reader: r, isReset: isReset}
	if !isReset {
		o.mask = bank.Mask()
	}
	w := r.run(handler, firstBank+origin(bank), o)
	for b := range BankCount {
		o.Uses[b].Frame = max(o.Uses[b].Frame, -w.deepest[firstBank+origin(b)])
	}
	for _, call := range o.resumed {
		use := &o.Uses[r.Kernel.Tasks]
		call.Depth = use.Frame
		use.Calls = append(use.Calls, call)
	}
	o.Doubt = cmp.Or(w.doubt(), o.Doubt)
	return o.Exception
}

type bankWatcher struct {
	ignoring
	*Reader
	Exception
	isReset bool
	mask    uint8  // of its own exception
	resumed []Call // on the stack of a task that is being resumed
}

func (o *bankWatcher) bank(s *state) Bank { return Bank(s.regs[o.Machine.SP].origin - firstBank) }

func (o *bankWatcher) call(s *state, target uint64) {
	sp, calls := s.regs[o.Machine.SP], &o.Uses[o.bank(s)].Calls
	if s.resumesTask && o.isTaskStack(sp) {
		calls = &o.resumed
	}
	if call := (Call{At: s.at, Target: target, Depth: max(-sp.offset, 0)}); !slices.Contains(*calls, call) {
		*calls = append(*calls, call)
	}
	o.IsVectored = o.IsVectored || (target == 0 && sp.offset == 0)
}

func (o *bankWatcher) store(_ *state, at value, _ int, v value) {
	o.noteTaskStore(at, v)
	if at.origin >= firstBank && !at.isLost {
		use := &o.Uses[at.origin-firstBank]
		use.Frame = max(use.Frame, -at.offset)
	}
}

// leave is told of a return from the exception.
func (o *bankWatcher) leave(s *state) {
	isLeftOnStack := func(offset int64) bool { return offset < 0 }
	switch sp := s.regs[o.Machine.SP]; {
	case s.resumesTask:
	case !o.isReset && o.Kernel != nil && o.Kernel.IsSwitcher(s.at): // its count of interrupts pairs each return with an entry
	case o.isReset:
		o.Doubt = "it goes on by a return from an exception"
	case slices.ContainsFunc(s.banked[:], isLeftOnStack) || (sp.offset < 0 && !sp.isAbove):
		o.Doubt = "it returns with a stack pointer moved"
	}
}

func (w *walk) executeInBank(s *state, in *insn.Inst, code []byte) {
	o := w.banks
	o.checkTaskStack(s, in)
	access, ok := w.setAt(s.at).Bank(code)
	if !ok {
		w.executeAligning(s, in)
		return
	}
	operand := constant(uint64(access.Bits))
	if access.Kind == insn.WritesStatus && access.Register != insn.None {
		operand = s.regs[access.Register]
	}
	var withUser func()
	if access.Kind == insn.StoresUserRegisters || access.Kind == insn.LoadsUserRegisters {
		withUser = w.useUserRegisters(s, in, access)
	}
	w.executeOps(s, in)
	switch access.Kind {
	case insn.ReadsStatus:
		w.write(s, access.Register, value{known: uint64(modeBits | o.mask), bits: uint64(modesOfBanks[o.bank(s)] | o.mask)})
	case insn.WritesStatus:
		if s.resumesTask && operand.known&modeBits != modeBits {
			break // the task's own status
		}
		if access.Mask&o.mask != 0 {
			s.enabledInterrupts = o.mask&^uint8(operand.bits) != 0 && !o.isIdle(s)
			o.Nests = o.Nests || s.enabledInterrupts
		}
		if access.Mask&modeBits != 0 {
			w.changeMode(s, operand)
		}
	case insn.PushesToMode:
		back := o.bank(s)
		w.switchBank(s, w.bankIn(s, operand))
		w.write(s, w.Machine.SP, add(s.regs[w.Machine.SP], constant(^uint64(7))))
		s.remember(slot{s.regs[w.Machine.SP].origin, s.regs[w.Machine.SP].offset, 8}, value{})
		w.switchBank(s, back)
	case insn.UsesOtherMode, insn.StoresUserRegisters, insn.LoadsUserRegisters:
		if withUser != nil {
			withUser()
		} else if !o.isReset {
			o.Doubt = "it uses the stack pointer of another mode"
		}
	}
}

// executeAligning forks at "and r1, sp, #4", by which a handler finds how far to move the stack pointer to align it.
func (w *walk) executeAligning(s *state, in *insn.Inst) {
	const misaligned = 4
	i := slices.IndexFunc(in.Ops, func(op insn.Op) bool {
		return op.Kind == insn.And && op.B == insn.None && op.Imm&^3 == misaligned && op.Dst != w.Machine.SP && s.read(op.A).isOnStack()
	})
	w.executeOps(s, in)
	if i < 0 || in.Flow != insn.Next {
		return
	}
	other := s.clone()
	s.regs[in.Ops[i].Dst], other.regs[in.Ops[i].Dst] = constant(misaligned), constant(0)
	other.at, other.mode = s.at+uint64(in.Len), in.NextMode
	w.work = append(w.work, other)
}

// belowArguments returns what a handler has pushed below all the places that it tells a callee of, which so leaves it alone.
func (w *walk) belowArguments(s *state) map[slot]value {
	if s.isExposed {
		return nil
	}
	kept := maps.Clone(s.slots)
	for _, r := range w.Machine.Arguments {
		maps.DeleteFunc(kept, func(at slot, _ value) bool {
			return at.origin == s.regs[r].origin && (s.regs[r].isLost || at.offset+int64(at.size) > s.regs[r].offset)
		})
	}
	return kept
}

// bankIn returns the bank of the mode in a status. If that is not known, the walk goes on in the current one.
func (w *walk) bankIn(s *state, status value) Bank {
	bank, isKnown := bankOf(uint8(status.bits) & modeBits)
	if !isKnown || status.known&modeBits != modeBits {
		w.banks.Doubt = fmt.Sprintf("it changes to a mode that is not known, at %#x", s.at)
		return w.banks.bank(s)
	}
	return bank
}

func (w *walk) changeMode(s *state, status value) {
	from, to := w.banks.bank(s), w.bankIn(s, status)
	if from == to {
		return
	}
	w.switchBank(s, to)
	s.regs[w.Machine.Link] = value{}
	if from == FIQ || to == FIQ { // which also has its own r8 to r12
		clear(s.regs[w.Machine.SP-5 : w.Machine.SP])
	}
}

func (w *walk) switchBank(s *state, to Bank) {
	sp := &s.regs[w.Machine.SP]
	if from := w.banks.bank(s); from != to {
		s.banked[from] = sp.offset
		*sp, s.banked[to] = value{origin: firstBank + origin(to), offset: s.banked[to]}, 0
	}
}

// moveInBank returns the new stack pointer. One that is loaded is taken for the top of the mode's stack, and the depth counts on from where it was.
func (w *walk) moveInBank(s *state, v value) value {
	old := s.regs[w.Machine.SP]
	w.banks.noteTop(s, &w.inst, v)
	switch {
	case slices.ContainsFunc(w.inst.Ops, func(op insn.Op) bool { return op.Kind == insn.Insert }): // the upper half of such a top
		return old
	case w.resumes(s, v):
		return value{origin: old.origin}
	case v.origin == old.origin && w.banks.isReset && v.isSlot() && v.offset > 0: // a size is added to the stack's bottom
	case v.origin == old.origin:
		w.lostSP = w.lostSP || v.isLost
		return v
	case !v.isConstant() && !w.banks.isReset:
		w.banks.Doubt = "it loads the stack pointer"
	case v.isOnStack(): // start-up code carves the stacks out of one block, so this is no depth of the other mode
		for r := range s.regs {
			if s.regs[r] == v {
				s.regs[r] = value{}
			}
		}
	}
	maps.DeleteFunc(s.slots, func(at slot, _ value) bool { return at.origin == old.origin })
	return old
}
