package target

import (
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/binio"
)

// Signal is what ended the process. The zero Signal is none.
type Signal struct {
	Number     int
	Address    uint64 // that the fault was about
	HasAddress bool
	// Code is si_code, which says where it came from. QEMU's cores have none.
	Code    int
	HasCode bool
	// Sender and User are the IDs of a process that sent it. The Sender is 0 if it is in an outer PID namespace.
	Sender, User int
}

// The numbers of Linux on most processors, which may not be the host's.
const (
	SIGILL  = 4
	SIGTRAP = 5
	SIGABRT = 6
	SIGBUS  = 7
	SIGFPE  = 8
	SIGSEGV = 11
	SIGSYS  = 31
	sigSTOP = 19
)

// The values of a Code that any signal can have. Those from 1 up to CodeOfKernel are kinds of fault.
const (
	CodeOfKill       = 0
	CodeOfQueue      = -1
	CodeOfThreadKill = -6
	CodeOfKernel     = 0x80 // with no address
)

// SignalInfoSize is that of a siginfo_t.
const SignalInfoSize = 128

// DecodeSignal reads a siginfo_t. It returns the zero Signal if that is cut short.
func (t *Target) DecodeSignal(info []byte) Signal {
	r, word := t.reader(info), t.Processor.WordSize
	s := Signal{Number: int(r.Uint32()), HasCode: true}
	r.Uint32() // errno
	s.Code = int(int32(r.Uint32()))
	r.Seek(binio.AlignUp(uint64(r.Pos), uint64(word)))
	if s.IsSent() {
		s.Sender, s.User = int(r.Uint32()), int(r.Uint32())
	} else if s.Code > 0 && s.Code < CodeOfKernel && slices.Contains([]int{SIGILL, SIGBUS, SIGFPE, SIGSEGV}, s.Number) {
		s.Address, s.HasAddress = r.Uint(word), true
	}
	if r.Err != nil {
		return Signal{}
	}
	return s
}

// IsSent reports whether a process is known to have sent the signal.
func (s Signal) IsSent() bool { return s.IsFromKill() || (s.HasCode && s.Code == CodeOfThreadKill) }

// Notifier names what the program had asked to send it the signal, or is "". Such a signal is no fault, whatever its number.
func (s Signal) Notifier() string {
	const timer, messageQueue, asyncIO, readyFile, asyncLookup = -2, -3, -4, -5, -60
	return map[int]string{
		timer: "a timer", messageQueue: "a message queue", asyncIO: "asynchronous I/O", readyFile: "a file that is ready", asyncLookup: "a name lookup",
	}[s.Code]
}

// IsFromKill reports whether it was sent to the whole process, and not to one thread.
func (s Signal) IsFromKill() bool {
	return s.HasCode && (s.Code == CodeOfKill || s.Code == CodeOfQueue)
}

// DumpsCore reports whether the signal's default action is to end the process with a core.
func (s Signal) DumpsCore() bool {
	const quit, cpuLimit, fileLimit = 3, 24, 25
	return slices.Contains([]int{quit, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, cpuLimit, fileLimit, SIGSYS}, s.Number)
}

var signalNames = [...]string{
	1: "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM", "STKFLT",
	"CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
}

// String returns "SIGABRT", or "SIGSEGV at address 0x10".
func (s Signal) String() string {
	switch {
	case s.Number <= 0 || s.Number >= len(signalNames):
		return fmt.Sprintf("signal %d", s.Number)
	case s.HasAddress:
		return fmt.Sprintf("SIG%s at address %#x", signalNames[s.Number], s.Address)
	}
	return "SIG" + signalNames[s.Number]
}
