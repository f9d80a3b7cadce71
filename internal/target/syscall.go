package target

import (
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
)

// SystemCall is a call that a thread is in, or is just about to make.
type SystemCall struct {
	Number    uint64
	Arguments [4]uint64
}

// noteInterruptedCall looks for the results by which the kernel reminds itself to make a call again.
func (t *Thread) noteInterruptedCall(p *arch.Processor, set []byte) {
	const firstRestart, lastRestart = -516, -512
	calls, bits := p.Linux.SystemCalls, 8*p.WordSize
	if calls.NumberWord == 0 {
		return
	}
	result, _ := t.Registers.Get(calls.Number)
	number := p.Order.Uint(set[calls.NumberWord*p.WordSize:][:p.WordSize])
	if code := binio.SignExtend(result, bits); code >= firstRestart && code <= lastRestart && binio.SignExtend(number, bits) >= 0 {
		t.call, t.isInCall = number, true
	}
}

// SystemCallOf returns the call that a thread is in. Where the kernel does not keep its number, it has moved
// the PC back to the instruction. QEMU may leave the PC after that, as does a call that has
// returned, but then a result has taken the place of the number or of the first argument.
func (t *Target) SystemCallOf(thread *Thread) (call SystemCall, isInCall bool) {
	calls := t.Processor.Linux.SystemCalls
	isCallAt := func(address uint64) bool {
		code := make([]byte, len(calls.Instruction))
		return t.ReadMemory(code, address) == nil && string(code) == calls.Instruction
	}
	switch {
	case thread.isInCall:
		call.Number = thread.call
	case !thread.Unread && (isCallAt(thread.PC) || isCallAt(thread.PC-uint64(len(calls.Instruction)))):
		call.Number, _ = thread.Registers.Get(calls.Number)
	default:
		return call, false
	}
	for i, register := range calls.Arguments {
		call.Arguments[i], _ = thread.Registers.Get(register)
	}
	return call, true
}
