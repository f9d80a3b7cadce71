package cause

// The signal that ended a process is often not the one that matters:
//
//	raise              the core says: SIGSEGV, sent by the process to itself
//	handler
//	<trampoline>       the kernel's frame says: SIGSEGV at 0x10
//	lookup             mov 0x10(%rdi),%rax
//
// The kernel fills in that siginfo_t only for a handler with SA_SIGINFO. For any other, the instruction
// that was interrupted shows whether it faults. So it does where a handler has raised its signal and returned.

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/target"
)

// findFirstFault returns nil if the target got no signal, and is handling no fatal one.
func findFirstFault(t *target.Target, unwinder *unwind.Unwinder, inHandlers []int) *crash {
	var last *crash
	if t.Signal.Number != 0 {
		last = newCrash(t, unwinder, 0, slices.Contains(inHandlers, 0))
		last.signal = t.Signal
		// What a handler sends with kill may strike any thread, and a handler may leave it to another thread to abort.
		mayFollow := t.Signal.IsFromKill() || (t.Signal.IsSent() && t.Signal.Number == target.SIGABRT)
		if last.rewind() || !mayFollow || t.Signal.Sender != t.PID {
			return last
		}
	}
	for _, thread := range inHandlers {
		if c := newCrash(t, unwinder, thread, true); c.rewind() {
			return c
		}
	}
	return last
}

// rewind goes back to the earliest fatal signal that is being handled, and reports whether there is one.
func (c *crash) rewind() bool {
	for depth := len(c.handled) - 2; depth >= 0; depth-- {
		if !c.handled[depth].Trampoline {
			continue
		}
		beneath := c.handled[depth+1:]
		earlier := &crash{Target: c.Target, thread: c.thread, frames: beneath[:min(len(beneath), mostFrames)], functions: map[uint64]*function{}}
		earlier.signal = c.signalSavedAt(&c.handled[depth])
		if earlier.signal.Number != 0 || earlier.recoverSignal() {
			*c = *earlier
			return true
		}
	}
	return false
}

// signalSavedAt returns the fatal signal in a trampoline's frame, or the zero Signal if the bytes are not the kernel's.
func (c *crash) signalSavedAt(trampoline *unwind.Frame) target.Signal {
	const used, highestCode, highestPID = 48, 16, 1 << 22
	info := make([]byte, target.SignalInfoSize)
	sp, isKnown := c.sp(trampoline)
	if !isKnown || c.ReadMemory(info, sp+c.Processor.Linux.SignalInfo) != nil || len(bytes.TrimRight(info, "\x00")) > used {
		return target.Signal{}
	}
	s := c.DecodeSignal(info)
	isSound := (s.Code > 0 && s.Code < highestCode) || s.Code == target.CodeOfKernel || s.Notifier() != "" ||
		(s.IsSent() && s.Sender > 0 && s.Sender <= highestPID)
	if !isSound || !s.DumpsCore() {
		return target.Signal{}
	}
	// An earlier signal may have left its details here. The context is always fresh.
	if s.HasAddress && s.Number == target.SIGSEGV && c.StripTag(c.word(sp+c.Processor.Linux.SignalAddress, 0)) != c.StripTag(s.Address) {
		return target.Signal{}
	}
	return s
}

// recoverSignal reports whether the interrupted code shows that it brought a fatal signal on itself.
func (c *crash) recoverSignal() bool {
	if c.faultOfInstruction().signal != 0 {
		return true
	}
	if raised := (target.Signal{Number: c.raisedSignal()}); raised.DumpsCore() {
		c.signal = target.Signal{Number: raised.Number, HasCode: true, Code: target.CodeOfThreadKill, Sender: c.PID}
	} else if c.Signal.Number != 0 && c.findAbort() >= 0 { // a process that lives on must not wait for symbols
		c.signal = target.Signal{Number: target.SIGABRT}
	}
	return c.signal.Number != 0
}

// raisedSignal returns the signal that the thread has just sent to itself, or 0. The arguments of tgkill are still in their registers.
func (c *crash) raisedSignal() int {
	if len(c.frames) == 0 {
		return 0
	}
	arguments, registers := c.Processor.Machine.Arguments, &c.frames[0].Registers
	if tid, _ := registers.Get(arguments[1].DWARF()); tid != uint64(c.thread.TID) {
		return 0
	}
	number, _ := registers.Get(arguments[2].DWARF())
	return int(number)
}

// register returns its value where the thread was interrupted, or 0.
func (c *crash) register(r insn.Reg) uint64 {
	if len(c.frames) == 0 {
		return 0
	}
	value, _ := c.frames[0].Registers.Get(r.DWARF())
	return value
}

// mayBeRaising reports whether the registers are those of the end of raise. In musl and older versions
// of glibc, that is a call of sigprocmask which has put back a mask from the stack.
func (c *crash) mayBeRaising() bool {
	const setMask, nearby = 2, 1 << 10
	m := c.Processor.Machine
	how, mask, old := m.Arguments[0], c.register(m.Arguments[1]), c.register(m.Arguments[2])
	isUnblocking := (how == m.Result || c.register(how) == setMask) && mask-c.register(m.SP) < nearby && old == 0
	return c.raisedSignal() == c.signal.Number || (isUnblocking && c.register(m.Result) == 0 && c.mayHideRaise())
}

// mayHideRaise reports whether raise may be among the innermost frames, though none has its name. Other
// functions put back a mask too, such as pthread_create, and a signal from another thread then arrives there.
func (c *crash) mayHideRaise() bool {
	const longestRaise = 512
	if len(c.frames) == 0 {
		return true
	}
	f := c.functionOf(0)
	hasNames := f.module != nil && f.module.Code() != nil && f.module.Code().Symbols().Find("raise") != nil
	hasCaller := len(c.frames) > 1 && c.frames[1].Evidence < unwind.Scanned
	return len(f.code) <= longestRaise && (!hasNames || !hasCaller)
}

// kernelSignal explains a signal by which the kernel enforces a limit or refuses a write, and is otherwise nil.
// The kernel signs the latter as if the process had called kill, but leaves the write's error in a register.
func (c *crash) kernelSignal(name string) *Cause {
	const brokenPipe, cpuLimit, fileLimit = 13, 24, 25
	reason, isKernels := map[int]struct {
		text   string
		result int64 // EPIPE or EFBIG
	}{
		brokenPipe: {"a write that has no reader", -32},
		cpuLimit:   {"the limit on processor time", 0},
		fileLimit:  {"the limit on a file's size", -27},
	}[c.signal.Number]
	if !isKernels {
		return nil
	}
	m, cause := c.Processor.Machine, &Cause{Kind: SentSignal, Detail: name + " from the kernel, for " + reason.text}
	switch result := int64(c.register(m.Result)); {
	case c.signal.Code == target.CodeOfKernel:
	case reason.result == 0 || c.signal.Code != target.CodeOfKill:
		return nil
	case result == reason.result:
	case result == 0 && c.register(m.Arguments[1]) == uint64(c.signal.Number): // in kill
		return nil
	default:
		cause.Detail += ", or else from the process itself"
	}
	return cause
}

// isFromOutside reports whether another process sent the signal, or something such as a timer did.
func (c *crash) isFromOutside() bool {
	return (c.signal.IsSent() && c.signal.Sender != c.PID) || c.signal.Notifier() != ""
}

// explainSignal is for a death in which no run-time system had a part.
func (c *crash) explainSignal() *Cause {
	s := c.signal
	name := target.Signal{Number: s.Number}.String()
	if cause := c.kernelSignal(name); cause != nil && !c.isFromOutside() {
		return cause
	}
	switch {
	case s.Notifier() != "":
		return &Cause{Kind: SentSignal, Detail: name + " from " + s.Notifier()}
	case c.isFromOutside() && s.Sender == 0:
		return &Cause{Kind: SentSignal, Detail: name + " from outside the process's PID namespace"}
	case c.isFromOutside():
		return &Cause{Kind: SentSignal, Sender: s.Sender, Detail: fmt.Sprintf("%s from process %d of user %d", name, s.Sender, s.User)}
	case s.Code < 0 && !s.IsSent():
		return &Cause{Kind: SentSignal, Detail: fmt.Sprintf("%s with the code %d", name, s.Code)}
	case s.HasCode && !s.IsSent():
		return c.explainFault()
	}
	if found := c.faultOfInstruction(); found.signal != 0 && (s.Number == 0 || s.Number == found.signal) {
		return c.explainInstruction(found)
	}
	if !s.IsSent() {
		return &Cause{Kind: Fault, Detail: name + ", of which no more was recorded"}
	}
	cause := &Cause{Kind: SentSignal, Sender: s.Sender, Detail: name + " from the process itself"}
	if slices.ContainsFunc(c.frames, func(f unwind.Frame) bool { return f.Trampoline }) {
		cause.Detail += ", in the handler of a signal that was not recorded"
	}
	return cause
}
