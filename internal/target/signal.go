package target

import "fmt"

// Signal is what ended the process. The zero Signal is none.
type Signal struct {
	Number     int
	Address    uint64 // that the fault was about
	HasAddress bool
}

// The numbers of Linux on most processors, which may not be the host's.
const (
	sigILL  = 4
	sigBUS  = 7
	sigFPE  = 8
	sigSEGV = 11
	sigSTOP = 19
)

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
