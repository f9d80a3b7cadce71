package arch

import "debug/elf"

// KernelReports says which addresses in Linux's reports are those of a trapping instruction.
type KernelReports struct {
	// WarnsByTrap is false where WARN is a call of warn_slowpath_fmt, which prints its return address.
	WarnsByTrap bool
	// MayCheckTags says that KASAN can leave its checks to the processor's memory tags.
	MayCheckTags bool
}

func reportsOf(machine elf.Machine) KernelReports {
	switch machine {
	case elf.EM_AARCH64:
		return KernelReports{WarnsByTrap: true, MayCheckTags: true}
	case elf.EM_X86_64, elf.EM_386, elf.EM_PPC, elf.EM_PPC64, elf.EM_RISCV, elf.EM_S390, elf.EM_LOONGARCH, elf.EM_PARISC, elf.EM_SH:
		return KernelReports{WarnsByTrap: true}
	}
	return KernelReports{}
}
