package target

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
)

// Thread is a thread's state when the process stopped.
type Thread struct {
	TID int
	PC  uint64
	// Registers are the general ones by DWARF number: 16 on x86-64, and 31 and then the stack pointer on AArch64.
	Registers [32]uint64
	// Unread says that a live thread did not stop in time, so it has no PC or Registers.
	Unread bool
}

// Signal is what ended the process. The zero Signal is none.
type Signal struct {
	Number     int
	Address    uint64 // that the fault was about
	HasAddress bool
}

// Linux's numbers, which are the same on both machines and may not be the host's.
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

// defaultAuthenticationBits fits the 48-bit addresses that Linux hands out unless asked for more.
const defaultAuthenticationBits = 0xffff << 48

// setMachine refuses the machines whose registers are not known.
func (t *Target) setMachine(machine elf.Machine) error {
	t.Machine = machine
	switch machine {
	case elf.EM_AARCH64:
		t.authenticationBits = defaultAuthenticationBits
	case elf.EM_X86_64:
	default:
		return fmt.Errorf("%s: it is for %v, and only x86-64 and AArch64 are supported", t.Name, machine)
	}
	return nil
}

// x86Slots gives the place in user_regs_struct of each DWARF register.
var x86Slots = [...]int{10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0}

// decodeThread reads the kernel's register set, which a core and ptrace share.
func decodeThread(machine elf.Machine, tid int, set []byte) (Thread, bool) {
	const x86Words, x86PC, arm64Words, arm64PC = 27, 16, 34, 32
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(set[8*i:]) }
	thread := Thread{TID: tid}
	switch {
	case machine == elf.EM_X86_64 && len(set) >= 8*x86Words:
		thread.PC = word(x86PC)
		for register, slot := range x86Slots {
			thread.Registers[register] = word(slot)
		}
	case machine == elf.EM_AARCH64 && len(set) >= 8*arm64Words:
		thread.PC = word(arm64PC)
		for register := range thread.Registers {
			thread.Registers[register] = word(register)
		}
	default:
		return thread, false
	}
	return thread, true
}

// The keys of the auxiliary vector.
const (
	auxProgramHeaders = 3
	auxHeaderCount    = 5
	auxEntry          = 9
	auxProgramName    = 31
	auxVDSO           = 33
)

func decodeAuxv(data []byte) map[uint64]uint64 {
	auxv := map[uint64]uint64{}
	for ; len(data) >= 16 && binary.LittleEndian.Uint64(data) != 0; data = data[16:] {
		auxv[binary.LittleEndian.Uint64(data)] = binary.LittleEndian.Uint64(data[8:])
	}
	return auxv
}
