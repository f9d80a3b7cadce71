package port

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Trap is what a RISC-V trap handler does with the stack that it is entered on, and with any that it moves to.
type Trap struct {
	Interrupted, Own StackUse
	// Moves says that it leaves the stack that it is entered on.
	Moves bool
	// Tops are those of the stacks that it moves to first, and of any later one that is a constant.
	Tops []Top
	// Doubt says why the figures may be too low, or is "".
	Doubt string
	// Visited has the address of each instruction that it reaches.
	Visited map[uint64]bool
}

// StackUse is a handler's part of one stack.
type StackUse struct {
	Frame int64
	Calls []Call
}

// Call is a call from a handler to an ordinary function. The Target of an indirect one is 0.
type Call struct {
	At, Target uint64
	Depth      int64
}

// Trap reads a handler. A kernel that countsNesting stays on the stack that it is entered on only if that is
// already its own, so that a call which it makes on either is not charged to a task.
//
// After its first move a handler may come back to a task's stack or go to another. Which it is cannot be seen,
// so what it does from then on counts for both.
func (r *Reader) Trap(handler uint64, countsNesting bool) Trap {
	o := &trapWatcher{Reader: r, countsNesting: countsNesting}
	w := r.run(handler, taskStack, o)
	saved := -min(w.deepest[taskStack], o.lowest)
	t := Trap{Doubt: o.doubt, Moves: w.movedStack, Visited: w.visited}
	for _, v := range w.tops {
		if top := r.topOf(v); !slices.Contains(t.Tops, top) {
			t.Tops = append(t.Tops, top)
		}
	}
	t.Interrupted.Frame = saved - w.deepest[laterStack]
	t.Own.Frame = -min(w.deepest[handlerStack], w.deepest[laterStack])
	t.Own.Calls = slices.Concat(o.calls[handlerStack], o.calls[laterStack])
	for _, call := range o.calls[taskStack] {
		isNested := countsNesting && slices.ContainsFunc(o.calls[handlerStack], func(c Call) bool { return c.At == call.At })
		if isNested {
			t.Own.Calls = append(t.Own.Calls, call)
		} else {
			t.Interrupted.Calls = append(t.Interrupted.Calls, call)
		}
	}
	for _, call := range o.calls[laterStack] {
		call.Depth += saved
		t.Interrupted.Calls = append(t.Interrupted.Calls, call)
	}
	t.Doubt = cmp.Or(w.doubt(), t.Doubt)
	return t
}

// doubt says why the walk may have missed something, or returns "".
func (w *walk) doubt() string {
	switch {
	case w.isUnfinished:
		return "it is too long to follow"
	case w.isPartial:
		return "some of its code cannot be read"
	case w.lostSP:
		return "it moves the stack pointer by an amount that is not constant"
	}
	return ""
}

type trapWatcher struct {
	ignoring
	*Reader
	calls  [laterStack + 1][]Call // by the origin of the stack pointer
	lowest int64
	doubt  string

	countsNesting bool
}

func (o *trapWatcher) call(s *state, target uint64) {
	sp := s.regs[o.Machine.SP]
	if call := (Call{At: s.at, Target: target, Depth: max(-sp.offset, 0)}); !slices.Contains(o.calls[sp.origin], call) {
		o.calls[sp.origin] = append(o.calls[sp.origin], call)
	}
	if s.enabledInterrupts && sp.origin != laterStack {
		o.doubt = "it lets other interrupts nest"
	}
}

func (o *trapWatcher) store(s *state, _ value, _ int, _ value) { o.lowest = min(o.lowest, s.lowest) }

func (o *trapWatcher) control(s *state, access insn.Control, operand value) value {
	const enables = 1<<3 | 1<<1 // MIE and SIE
	if access.Register != insn.TrapStatus || access.Change == insn.Leaves || operand.bits&enables == 0 {
		return value{}
	}
	s.enabledInterrupts = access.Change != insn.ClearsBits
	if sp := s.regs[o.Machine.SP]; s.enabledInterrupts && sp.origin == taskStack && sp.offset < 0 && !o.countsNesting {
		o.doubt = "it lets other interrupts nest"
	}
	return value{}
}

// TrapVectors returns the values that a function writes to the trap vector, and whether they are all constants.
// It goes into the callees that the filter accepts.
func (r *Reader) TrapVectors(entry uint64, enters func(target uint64) bool) (vectors []uint64, areKnown bool) {
	o := &vectorWatcher{Reader: r, filter: enters}
	w := r.run(entry, ownStack, o)
	return o.vectors, !o.isVague && !w.isUnfinished
}

type vectorWatcher struct {
	ignoring
	*Reader
	filter  func(uint64) bool
	vectors []uint64
	isVague bool
}

func (o *vectorWatcher) enters(_ *state, target uint64) bool { return o.filter(target) }

func (o *vectorWatcher) control(_ *state, access insn.Control, operand value) value {
	const vector = 1 // stands in for an address
	switch {
	case access.Register != insn.TrapVector:
		return value{}
	case access.Change == insn.Leaves, access.Change == insn.Writes && operand.source == vector && uint32(operand.kept) == 1<<32-1:
	case access.Change == insn.Writes && operand.isConstant():
		o.vectors = append(o.vectors, o.address(operand))
	default:
		o.isVague = true
	}
	return readFrom(vector)
}

// Handlers returns the code that traps go to with some value in the trap vector, or nil if its mode is not a standard one.
// In the vectored mode that is a table, whose length nothing gives. Data and symbols do not end it, and other code does:
//
//	table:  j fault
//	        .word 0           a cause that is not used
//	timer:  j tick            a symbol in the table
//	        wfi               a handler, and the table goes on since a jump follows
//	        j uart
//	main:   addi sp, sp, -16  the end; with no symbol, the last cause's handler in its place
func (r *Reader) Handlers(vector uint64) (handlers []uint64) {
	const direct, vectored, mostCauses = 0, 1, 1024
	base := vector &^ 3
	if vector&3 == direct {
		return []uint64{base}
	}
	var in, next insn.Inst
	decode := func(in *insn.Inst, at uint64) bool {
		code := r.Program.Code(at)
		return code != nil && r.Machine.Decode(in, code, at, 0)
	}
	startsFunction := func(at uint64) bool { return at > base && r.Program.Code(at) != nil && r.Program.Callee(at).IsEntry }
	if vector&3 != vectored || !decode(&in, base) { // a table of addresses, as some chips have
		return nil
	}
	for at := base; at < base+4*mostCauses && !startsFunction(at-2); at += 4 {
		switch {
		case !decode(&in, at), in.Padding, in.Flow == insn.Stop, in.Flow == insn.Leave:
		case goesStraight(&in) && in.Flow == insn.Jump:
			handlers = append(handlers, in.Target)
		case startsFunction(at):
			return handlers
		default:
			handlers = append(handlers, at)
			if !decode(&next, at+4) || !goesStraight(&next) {
				return handlers
			}
		}
	}
	return handlers
}

// goesStraight reports whether an instruction always jumps to, or calls, one address.
func goesStraight(in *insn.Inst) bool {
	return (in.Flow == insn.Jump || in.Flow == insn.Call) && in.Via == insn.None && in.When == insn.Always
}
