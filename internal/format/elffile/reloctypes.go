package elffile

import "debug/elf"

// actionOf knows the relocation types that compilers put in debug sections.
// Offsets of thread-local variables are stored like addresses.
func actionOf(machine elf.Machine, kind uint32) action {
	if kind == 0 {
		return action{op: nothing}
	}
	switch machine {
	case elf.EM_X86_64:
		return amd64Action(elf.R_X86_64(kind))
	case elf.EM_386:
		return i386Action(elf.R_386(kind))
	case elf.EM_AARCH64:
		return aarch64Action(elf.R_AARCH64(kind))
	case elf.EM_ARM:
		return armAction(elf.R_ARM(kind))
	case elf.EM_RISCV:
		return riscvAction(elf.R_RISCV(kind))
	case elf.EM_PPC:
		return ppcAction(elf.R_PPC(kind))
	case elf.EM_PPC64:
		return ppc64Action(elf.R_PPC64(kind))
	case elf.EM_SPARC, elf.EM_SPARC32PLUS, elf.EM_SPARCV9:
		return sparcAction(elf.R_SPARC(kind))
	case elf.EM_S390:
		return s390Action(elf.R_390(kind))
	case elf.EM_MIPS:
		return mipsAction(elf.R_MIPS(kind))
	case elf.EM_LOONGARCH:
		return loongarchAction(elf.R_LARCH(kind))
	}
	for _, plain := range plainTypesOf(machine) {
		if plain.kind == kind {
			return plain.action
		}
	}
	return action{}
}

func amd64Action(kind elf.R_X86_64) action {
	switch kind {
	case elf.R_X86_64_32, elf.R_X86_64_32S, elf.R_X86_64_DTPOFF32:
		return action{store, 4}
	case elf.R_X86_64_64, elf.R_X86_64_DTPOFF64:
		return action{store, 8}
	case elf.R_X86_64_PC32:
		return action{storeRelative, 4}
	case elf.R_X86_64_PC64:
		return action{storeRelative, 8}
	}
	return action{}
}

func i386Action(kind elf.R_386) action {
	switch kind {
	case elf.R_386_32, elf.R_386_TLS_LDO_32, elf.R_386_TLS_DTPOFF32:
		return action{store, 4}
	case elf.R_386_PC32:
		return action{storeRelative, 4}
	}
	return action{}
}

func aarch64Action(kind elf.R_AARCH64) action {
	switch kind {
	case elf.R_AARCH64_NULL:
		return action{op: nothing}
	case elf.R_AARCH64_ABS16:
		return action{store, 2}
	case elf.R_AARCH64_ABS32, elf.R_AARCH64_P32_ABS32:
		return action{store, 4}
	case elf.R_AARCH64_ABS64, elf.R_AARCH64_TLS_DTPREL64:
		return action{store, 8}
	case elf.R_AARCH64_PREL32:
		return action{storeRelative, 4}
	case elf.R_AARCH64_PREL64:
		return action{storeRelative, 8}
	}
	return action{}
}

func armAction(kind elf.R_ARM) action {
	switch kind {
	case elf.R_ARM_ABS8:
		return action{store, 1}
	case elf.R_ARM_ABS16:
		return action{store, 2}
	case elf.R_ARM_ABS32, elf.R_ARM_TARGET1, elf.R_ARM_SBREL32, elf.R_ARM_TLS_LDO32:
		return action{store, 4}
	case elf.R_ARM_REL32:
		return action{storeRelative, 4}
	}
	return action{}
}

func riscvAction(kind elf.R_RISCV) action {
	const setULEB, subULEB = 60, 61 // newer than debug/elf
	switch kind {
	case elf.R_RISCV_RELAX:
		return action{op: nothing}
	case elf.R_RISCV_32, elf.R_RISCV_TLS_DTPREL32:
		return action{store, 4}
	case elf.R_RISCV_64, elf.R_RISCV_TLS_DTPREL64:
		return action{store, 8}
	case elf.R_RISCV_32_PCREL:
		return action{storeRelative, 4}
	case elf.R_RISCV_SET8, elf.R_RISCV_SET16, elf.R_RISCV_SET32:
		return action{store, 1 << (kind - elf.R_RISCV_SET8)}
	case elf.R_RISCV_ADD8, elf.R_RISCV_ADD16, elf.R_RISCV_ADD32, elf.R_RISCV_ADD64:
		return action{add, 1 << (kind - elf.R_RISCV_ADD8)}
	case elf.R_RISCV_SUB8, elf.R_RISCV_SUB16, elf.R_RISCV_SUB32, elf.R_RISCV_SUB64:
		return action{subtract, 1 << (kind - elf.R_RISCV_SUB8)}
	case elf.R_RISCV_SET6:
		return action{storeLow6, 1}
	case elf.R_RISCV_SUB6:
		return action{subtractLow6, 1}
	case setULEB:
		return action{op: storeULEB}
	case subULEB:
		return action{op: subtractULEB}
	}
	return action{}
}

func ppcAction(kind elf.R_PPC) action {
	switch kind {
	case elf.R_PPC_ADDR32, elf.R_PPC_UADDR32, elf.R_PPC_DTPREL32:
		return action{store, 4}
	case elf.R_PPC_REL32:
		return action{storeRelative, 4}
	}
	return action{}
}

func ppc64Action(kind elf.R_PPC64) action {
	switch kind {
	case elf.R_PPC64_ADDR32, elf.R_PPC64_UADDR32:
		return action{store, 4}
	case elf.R_PPC64_ADDR64, elf.R_PPC64_UADDR64, elf.R_PPC64_DTPREL64:
		return action{store, 8}
	case elf.R_PPC64_REL32:
		return action{storeRelative, 4}
	case elf.R_PPC64_REL64:
		return action{storeRelative, 8}
	}
	return action{}
}

func sparcAction(kind elf.R_SPARC) action {
	const dtpOffset32, dtpOffset64 = 76, 77 // missing from debug/elf
	switch kind {
	case elf.R_SPARC_32, elf.R_SPARC_UA32, dtpOffset32:
		return action{store, 4}
	case elf.R_SPARC_64, elf.R_SPARC_UA64, dtpOffset64:
		return action{store, 8}
	}
	return action{}
}

func s390Action(kind elf.R_390) action {
	switch kind {
	case elf.R_390_32, elf.R_390_TLS_LDO32:
		return action{store, 4}
	case elf.R_390_64, elf.R_390_TLS_LDO64:
		return action{store, 8}
	}
	return action{}
}

func mipsAction(kind elf.R_MIPS) action {
	switch kind {
	case elf.R_MIPS_32, elf.R_MIPS_TLS_DTPREL32:
		return action{store, 4}
	case elf.R_MIPS_64, elf.R_MIPS_TLS_DTPREL64:
		return action{store, 8}
	}
	return action{}
}

func loongarchAction(kind elf.R_LARCH) action {
	switch kind {
	case elf.R_LARCH_32, elf.R_LARCH_TLS_DTPREL32:
		return action{store, 4}
	case elf.R_LARCH_64, elf.R_LARCH_TLS_DTPREL64:
		return action{store, 8}
	case elf.R_LARCH_ADD8, elf.R_LARCH_ADD16, elf.R_LARCH_ADD24, elf.R_LARCH_ADD32:
		return action{add, uint8(1 + kind - elf.R_LARCH_ADD8)}
	case elf.R_LARCH_SUB8, elf.R_LARCH_SUB16, elf.R_LARCH_SUB24, elf.R_LARCH_SUB32:
		return action{subtract, uint8(1 + kind - elf.R_LARCH_SUB8)}
	case elf.R_LARCH_ADD64:
		return action{add, 8}
	case elf.R_LARCH_SUB64:
		return action{subtract, 8}
	case elf.R_LARCH_ADD6:
		return action{addLow6, 1}
	case elf.R_LARCH_SUB6:
		return action{subtractLow6, 1}
	case elf.R_LARCH_ADD_ULEB128:
		return action{op: addULEB}
	case elf.R_LARCH_SUB_ULEB128:
		return action{op: subtractULEB}
	}
	return action{}
}
