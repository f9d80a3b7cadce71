package port

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
)

// On i386 and PowerPC a handler starts on a task's stack, may visit the interrupt stack, and may return into another task:
//
//	                           the stack              charged to a task
//	pusha                      the task's, - 32       32
//	cmpl $0, nesting
//	jne  1f                                           the path that jumps is never on a task's stack
//	mov  interrupt_stack, %esp the interrupt stack
//	1: call serve                                     nothing, as it is also seen on the interrupt stack
//	mov  (%eax), %esp          another task's
//	call resume                                       32 and all that resume needs
//	popa
//	iret                                              and the 12 bytes that the processor pushed

// Entry is what the code at which an interrupt starts puts on a task's stack.
type Entry struct {
	StackUse
	// Returns has the level of each return from an interrupt that it reaches, by address.
	Returns map[uint64]int
	// Visited has the address of each instruction that it reaches.
	Visited map[uint64]bool
	// LeavesFrame says that a path goes on in unknown code before it has taken down its frame.
	LeavesFrame bool
	// Doubt says why the figures may be too low, or is "".
	Doubt string
}

// Entry reads a handler. A stack pointer that is loaded from an address for which isInterruptStack holds is no task's.
func (r *Reader) Entry(handler uint64, interrupts *arch.Interrupts, isInterruptStack func(source uint64) bool) Entry {
	o := r.newEntryWatcher(interrupts, isInterruptStack)
	e := Entry{Doubt: r.run(handler, taskStack, o).doubt(), Returns: o.returns, Visited: o.visited}
	e.LeavesFrame = o.leavesFrame
	if o.returnsInFrame {
		e.Doubt = cmp.Or(e.Doubt, "it uses a return from an interrupt as a jump")
	}
	mayReturn := len(e.Returns) > 0 || o.hasExit // one that never does ends the task
	var visits []visit
	saved := o.poppedLater
	for v := range o.visits {
		if v.hasLeft || !o.isNested[v.At] {
			visits = append(visits, v)
			if !v.isLater {
				saved = max(saved, v.Depth+o.popped)
			}
		}
	}
	slices.SortFunc(visits, func(a, b visit) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Depth, b.Depth), cmp.Compare(a.Target, b.Target))
	})
	for _, v := range visits {
		above := o.popped
		if v.isLater {
			above = saved
		}
		v.Depth = interrupts.Pushed + max(above+v.Depth, 0)
		e.Frame = max(e.Frame, v.Depth)
		if v.isCall && !slices.Contains(e.Calls, v.Call) {
			e.Calls = append(e.Calls, v.Call)
		}
		if o.traps[v.At] && mayReturn {
			e.Doubt = cmp.Or(e.Doubt, "it raises a trap on a task's stack")
		}
		if v.isOpen && mayReturn {
			e.Doubt = cmp.Or(e.Doubt, "it lets other interrupts nest")
		}
	}
	return e
}

// visit is an instruction that runs on the stack of a task: the interrupted one or, if isLater, any.
type visit struct {
	Call
	isCall, isLater bool
	hasLeft         bool // the path has been on another stack
	isOpen          bool // interrupts are enabled
}

type entryWatcher struct {
	ignoring
	*Reader
	interrupts       *arch.Interrupts
	isInterruptStack func(source uint64) bool

	visits   map[visit]bool
	isNested map[uint64]bool // the instructions that run on the interrupt stack
	traps    map[uint64]bool // those that raise a trap
	returns  map[uint64]int
	// popped is how much more it takes from the stack than it put there, such as an error code. poppedLater is the next task's context.
	popped, poppedLater int64

	visited                              map[uint64]bool
	hasExit, leavesFrame, returnsInFrame bool
	// scratch, if not 0, is the registers that a call may change, and the walk is for ActsAsHandler.
	scratch       insn.RegSet
	actsAsHandler bool
}

func (r *Reader) newEntryWatcher(interrupts *arch.Interrupts, isInterruptStack func(source uint64) bool) *entryWatcher {
	return &entryWatcher{
		Reader: r, interrupts: interrupts, isInterruptStack: isInterruptStack, visited: map[uint64]bool{},
		returns: map[uint64]int{}, isNested: map[uint64]bool{}, traps: map[uint64]bool{}, visits: map[visit]bool{},
	}
}

func (o *entryWatcher) note(s *state, isCall bool, target uint64) {
	sp := s.regs[o.Machine.SP]
	if sp.origin == handlerStack {
		o.isNested[s.at] = true
		return
	}
	o.visits[visit{
		Call:   Call{At: s.at, Target: target, Depth: -sp.offset},
		isCall: isCall, isLater: sp.origin == laterStack, hasLeft: s.hasLeftTask, isOpen: s.enabledInterrupts,
	}] = true
}

func (o *entryWatcher) call(s *state, target uint64) { o.note(s, true, target) }

func (o *entryWatcher) store(s *state, at value, _ int, v value) {
	if !at.isOnStack() {
		o.putAway(s, v)
	}
	if at.origin == taskStack && !at.isLost {
		o.visits[visit{Call: Call{At: s.at, Depth: -at.offset}, hasLeft: s.hasLeftTask}] = true
	}
}

// step is told of each instruction before it runs.
func (o *entryWatcher) step(s *state, code []byte, isTrap bool) {
	level, isReturn := o.interrupts.Return(code)
	if enables, changes := o.interrupts.Mask(code); changes {
		s.enabledInterrupts = enables
	}
	o.note(s, false, 0)
	o.traps[s.at], o.visited[s.at] = isTrap, true
	if !isReturn {
		return
	}
	o.returns[s.at] = level
	switch sp := s.regs[o.Machine.SP]; sp.origin {
	case taskStack:
		o.popped = max(o.popped, sp.offset)
		o.returnsInFrame = o.returnsInFrame || (sp.isSlot() && sp.offset < 0)
	case laterStack:
		o.poppedLater = max(o.poppedLater, sp.offset)
	}
}

// moveInEntry is moveStack for a value that is on no known stack.
func (w *walk) moveInEntry(s *state, v value) value {
	s.hasLeftTask = true
	if v.kept != 0 && w.entry.isInterruptStack(v.source) {
		return value{origin: handlerStack}
	}
	s.forgetStack(laterStack)
	return value{origin: laterStack}
}
