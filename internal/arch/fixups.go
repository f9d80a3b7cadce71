package arch

import "debug/elf"

// fixupsOf returns nil for a processor whose objects are not linked.
func fixupsOf(machine elf.Machine) func(kind uint32) Fixup {
	switch machine {
	case elf.EM_X86_64:
		return func(kind uint32) Fixup { return amd64Fixup(elf.R_X86_64(kind)) }
	case elf.EM_386:
		return func(kind uint32) Fixup { return i386Fixup(elf.R_386(kind)) }
	case elf.EM_AARCH64:
		return func(kind uint32) Fixup { return arm64Fixup(elf.R_AARCH64(kind)) }
	case elf.EM_ARM:
		return func(kind uint32) Fixup { return armFixup(elf.R_ARM(kind)) }
	case elf.EM_RISCV:
		return func(kind uint32) Fixup { return riscvFixup(elf.R_RISCV(kind)) }
	case elf.EM_PPC:
		return func(kind uint32) Fixup { return ppcFixup(elf.R_PPC(kind)) }
	case elf.EM_XTENSA:
		return xtensaFixup
	}
	return nil
}

func amd64Fixup(kind elf.R_X86_64) Fixup {
	switch kind {
	case elf.R_X86_64_64:
		return absolute(whole(8))
	case elf.R_X86_64_32:
		return absolute(Field{Size: 4, Bits: 32, IsUnsigned: true})
	case elf.R_X86_64_32S:
		return absolute(signed(4))
	case elf.R_X86_64_PC32:
		return relative(signed(4))
	case elf.R_X86_64_PC64:
		return relative(whole(8))
	case elf.R_X86_64_PLT32:
		return branch(signed(4))
	case elf.R_X86_64_GOTPCREL, elf.R_X86_64_GOTPCRELX, elf.R_X86_64_REX_GOTPCRELX:
		return Fixup{Target: ItsSlot, Base: FromPlace, Field: signed(4)}
	case elf.R_X86_64_GOTPC32:
		return Fixup{Target: TheGOT, Base: FromPlace, Field: signed(4)}
	case elf.R_X86_64_TPOFF32, elf.R_X86_64_DTPOFF32:
		return Fixup{Target: ThreadOffset, Field: whole(4)}
	case elf.R_X86_64_GOTTPOFF, elf.R_X86_64_TLSGD, elf.R_X86_64_TLSLD:
		return Fixup{Target: ThreadSlot, Base: FromPlace, Field: signed(4)}
	}
	return Fixup{}
}

func i386Fixup(kind elf.R_386) Fixup {
	switch kind {
	case elf.R_386_32:
		return absolute(whole(4))
	case elf.R_386_PC32, elf.R_386_PLT32:
		return relative(whole(4))
	case elf.R_386_GOTPC:
		return Fixup{Target: TheGOT, Base: FromPlace, Field: whole(4)}
	case elf.R_386_GOTOFF:
		return Fixup{Target: TheSymbol, Base: FromGOT, Field: whole(4)}
	case elf.R_386_GOT32, elf.R_386_GOT32X:
		return Fixup{Target: ItsSlot, Base: FromGOT, Field: whole(4)}
	case elf.R_386_TLS_LE, elf.R_386_TLS_LDO_32:
		return Fixup{Target: ThreadOffset, Field: whole(4)}
	case elf.R_386_TLS_IE:
		return Fixup{Target: ThreadSlot, Field: whole(4)}
	case elf.R_386_TLS_GOTIE, elf.R_386_TLS_GD, elf.R_386_TLS_LDM:
		return Fixup{Target: ThreadSlot, Base: FromGOT, Field: whole(4)}
	}
	return Fixup{}
}

func arm64Fixup(kind elf.R_AARCH64) Fixup {
	page := inWord(33, Run{12, 2, 29}, Run{14, 19, 5})
	low := func(scale uint8) Field { return inWord(0, Run{scale, 12 - scale, 10}) }
	quarter := func(n uint8) Fixup { return absolute(inWord(0, Run{16 * n, 16, 5})) }
	switch kind {
	case elf.R_AARCH64_NULL:
		return Fixup{Target: Nothing}
	case elf.R_AARCH64_ABS64:
		return absolute(whole(8))
	case elf.R_AARCH64_ABS32:
		return absolute(Field{Size: 4, Bits: 32, IsUnsigned: true})
	case elf.R_AARCH64_PREL64:
		return relative(whole(8))
	case elf.R_AARCH64_PREL32:
		return relative(signed(4))
	case elf.R_AARCH64_CALL26, elf.R_AARCH64_JUMP26:
		return branch(inWord(28, Run{2, 26, 0}))
	case elf.R_AARCH64_CONDBR19, elf.R_AARCH64_LD_PREL_LO19:
		return relative(inWord(21, Run{2, 19, 5}))
	case elf.R_AARCH64_TSTBR14:
		return relative(inWord(16, Run{2, 14, 5}))
	case elf.R_AARCH64_ADR_PREL_LO21:
		return relative(inWord(21, Run{0, 2, 29}, Run{2, 19, 5}))
	case elf.R_AARCH64_ADR_PREL_PG_HI21, elf.R_AARCH64_ADR_PREL_PG_HI21_NC:
		return Fixup{Target: TheSymbol, Base: FromPage, Field: page}
	case elf.R_AARCH64_ADD_ABS_LO12_NC, elf.R_AARCH64_LDST8_ABS_LO12_NC:
		return absolute(low(0))
	case elf.R_AARCH64_LDST16_ABS_LO12_NC:
		return absolute(low(1))
	case elf.R_AARCH64_LDST32_ABS_LO12_NC:
		return absolute(low(2))
	case elf.R_AARCH64_LDST64_ABS_LO12_NC:
		return absolute(low(3))
	case elf.R_AARCH64_LDST128_ABS_LO12_NC:
		return absolute(low(4))
	case elf.R_AARCH64_MOVW_UABS_G0_NC:
		return quarter(0)
	case elf.R_AARCH64_MOVW_UABS_G1_NC:
		return quarter(1)
	case elf.R_AARCH64_MOVW_UABS_G2_NC:
		return quarter(2)
	case elf.R_AARCH64_MOVW_UABS_G3:
		return quarter(3)
	case elf.R_AARCH64_ADR_GOT_PAGE:
		return Fixup{Target: ItsSlot, Base: FromPage, Field: page}
	case elf.R_AARCH64_LD64_GOT_LO12_NC:
		return Fixup{Target: ItsSlot, Field: low(3)}
	case elf.R_AARCH64_LD64_GOTPAGE_LO15: // the GOT starts a page
		return Fixup{Target: ItsSlot, Base: FromGOT, Field: Field{Size: 4, Bits: 15, IsUnsigned: true, Runs: []Run{{3, 12, 10}}}}
	case elf.R_AARCH64_TLSLE_ADD_TPREL_HI12:
		return Fixup{Target: ThreadOffset, Field: inWord(0, Run{12, 12, 10})}
	case elf.R_AARCH64_TLSLE_ADD_TPREL_LO12, elf.R_AARCH64_TLSLE_ADD_TPREL_LO12_NC:
		return Fixup{Target: ThreadOffset, Field: low(0)}
	case elf.R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21:
		return Fixup{Target: ThreadSlot, Base: FromPage, Field: page}
	case elf.R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC:
		return Fixup{Target: ThreadSlot, Field: low(3)}
	}
	return Fixup{}
}

func armFixup(kind elf.R_ARM) Fixup {
	thumb := func(bits uint8, runs ...Run) Field { return Field{Size: 4, Bits: bits, Runs: runs, IsThumb: true} }
	thumbBranch := func(f Field) Fixup {
		return Fixup{Target: TheSymbol, Base: FromPlace, Field: f, IsBranch: true, CodeBit: 1}
	}
	thumbHalf := func(from uint8) Field {
		f := thumb(0, Run{from, 8, 0}, Run{from + 8, 3, 12}, Run{from + 11, 1, 26}, Run{from + 12, 4, 16})
		f.HoldsLow = from != 0
		return f
	}
	half := func(from uint8) Field {
		return Field{Size: 4, Runs: []Run{{from, 12, 0}, {from + 12, 4, 16}}, HoldsLow: from != 0}
	}
	switch kind {
	case elf.R_ARM_V4BX:
		return Fixup{Target: Nothing}
	case elf.R_ARM_ABS32, elf.R_ARM_TARGET1:
		return absolute(whole(4))
	case elf.R_ARM_REL32, elf.R_ARM_TARGET2:
		return relative(whole(4))
	case elf.R_ARM_PREL31:
		return relative(inWord(31, Run{0, 31, 0}))
	case elf.R_ARM_THM_PC22, elf.R_ARM_THM_JUMP24: // the first is R_ARM_THM_CALL, whose blx becomes a bl
		f := thumb(25, Run{1, 11, 0}, Run{12, 10, 16}, Run{22, 1, 11}, Run{23, 1, 13}, Run{24, 1, 26})
		f.MixesSign, f.Set = true, 1<<12
		return thumbBranch(f)
	case elf.R_ARM_THM_JUMP19:
		return thumbBranch(thumb(21, Run{1, 11, 0}, Run{12, 6, 16}, Run{18, 1, 13}, Run{19, 1, 11}, Run{20, 1, 26}))
	case elf.R_ARM_THM_JUMP11:
		return thumbBranch(Field{Size: 2, Bits: 12, Runs: []Run{{1, 11, 0}}})
	case elf.R_ARM_THM_JUMP8:
		return thumbBranch(Field{Size: 2, Bits: 9, Runs: []Run{{1, 8, 0}}})
	case elf.R_ARM_CALL: // a blx becomes a bl
		f := inWord(26, Run{2, 24, 0})
		f.Clear, f.Set = 0xff<<24, 0xeb<<24
		return branch(f)
	case elf.R_ARM_JUMP24, elf.R_ARM_PC24, elf.R_ARM_PLT32:
		return branch(inWord(26, Run{2, 24, 0}))
	case elf.R_ARM_THM_MOVW_ABS_NC:
		return absolute(thumbHalf(0))
	case elf.R_ARM_THM_MOVT_ABS:
		return absolute(thumbHalf(16))
	case elf.R_ARM_THM_MOVW_PREL_NC:
		return relative(thumbHalf(0))
	case elf.R_ARM_THM_MOVT_PREL:
		return relative(thumbHalf(16))
	case elf.R_ARM_MOVW_ABS_NC:
		return absolute(half(0))
	case elf.R_ARM_MOVT_ABS:
		return absolute(half(16))
	case elf.R_ARM_MOVW_PREL_NC:
		return relative(half(0))
	case elf.R_ARM_MOVT_PREL:
		return relative(half(16))
	case elf.R_ARM_GOTPC:
		return Fixup{Target: TheGOT, Base: FromPlace, Field: whole(4)}
	case elf.R_ARM_GOTOFF:
		return Fixup{Target: TheSymbol, Base: FromGOT, Field: whole(4)}
	case elf.R_ARM_GOT32:
		return Fixup{Target: ItsSlot, Base: FromGOT, Field: whole(4)}
	case elf.R_ARM_GOT_PREL:
		return Fixup{Target: ItsSlot, Base: FromPlace, Field: whole(4)}
	case elf.R_ARM_TLS_LE32, elf.R_ARM_TLS_LDO32:
		return Fixup{Target: ThreadOffset, Field: whole(4)}
	case elf.R_ARM_TLS_IE32, elf.R_ARM_TLS_GD32, elf.R_ARM_TLS_LDM32:
		return Fixup{Target: ThreadSlot, Base: FromPlace, Field: whole(4)}
	}
	return Fixup{}
}

func riscvFixup(kind elf.R_RISCV) Fixup {
	const setULEB, subULEB = 60, 61 // newer than debug/elf
	upper := Field{Size: 4, Bits: 32, Round: 0x800, Runs: []Run{{12, 20, 12}}}
	immediate, store := inWord(0, Run{0, 12, 20}), inWord(0, Run{0, 5, 7}, Run{5, 7, 25})
	switch kind {
	case elf.R_RISCV_RELAX, elf.R_RISCV_ALIGN, elf.R_RISCV_TPREL_ADD:
		return Fixup{Target: Nothing}
	case elf.R_RISCV_ADD8, elf.R_RISCV_ADD16, elf.R_RISCV_ADD32, elf.R_RISCV_ADD64, elf.R_RISCV_SUB6, elf.R_RISCV_SUB8, elf.R_RISCV_SUB16,
		elf.R_RISCV_SUB32, elf.R_RISCV_SUB64, elf.R_RISCV_SET6, elf.R_RISCV_SET8, elf.R_RISCV_SET16, elf.R_RISCV_SET32, setULEB, subULEB:
		return Fixup{Target: AsInDebug}
	case elf.R_RISCV_32:
		return absolute(whole(4))
	case elf.R_RISCV_64:
		return absolute(whole(8))
	case elf.R_RISCV_32_PCREL:
		return relative(signed(4))
	case elf.R_RISCV_BRANCH:
		return relative(inWord(13, Run{12, 1, 31}, Run{5, 6, 25}, Run{1, 4, 8}, Run{11, 1, 7}))
	case elf.R_RISCV_JAL:
		return branch(inWord(21, Run{20, 1, 31}, Run{1, 10, 21}, Run{11, 1, 20}, Run{12, 8, 12}))
	case elf.R_RISCV_RVC_BRANCH:
		return relative(Field{Size: 2, Bits: 9, Runs: []Run{{8, 1, 12}, {3, 2, 10}, {6, 2, 5}, {1, 2, 3}, {5, 1, 2}}})
	case elf.R_RISCV_RVC_JUMP:
		return relative(Field{Size: 2, Bits: 12, Runs: []Run{{11, 1, 12}, {4, 1, 11}, {8, 2, 9}, {10, 1, 8}, {6, 1, 7}, {7, 1, 6}, {1, 3, 3}, {5, 1, 2}}})
	case elf.R_RISCV_CALL, elf.R_RISCV_CALL_PLT:
		return branch(Field{Size: 8, Bits: 32, Round: 0x800, IsPair: true, Runs: []Run{{12, 20, 12}, {0, 12, 52}}})
	case elf.R_RISCV_HI20:
		return absolute(upper)
	case elf.R_RISCV_LO12_I:
		return absolute(immediate)
	case elf.R_RISCV_LO12_S:
		return absolute(store)
	case elf.R_RISCV_PCREL_HI20:
		return relative(upper)
	case elf.R_RISCV_GOT_HI20:
		return Fixup{Target: ItsSlot, Base: FromPlace, Field: upper}
	case elf.R_RISCV_TLS_GOT_HI20, elf.R_RISCV_TLS_GD_HI20:
		return Fixup{Target: ThreadSlot, Base: FromPlace, Field: upper}
	case elf.R_RISCV_PCREL_LO12_I:
		return Fixup{Target: UpperHalf, Field: immediate}
	case elf.R_RISCV_PCREL_LO12_S:
		return Fixup{Target: UpperHalf, Field: store}
	case elf.R_RISCV_TPREL_HI20:
		return Fixup{Target: ThreadOffset, Field: upper}
	case elf.R_RISCV_TPREL_LO12_I:
		return Fixup{Target: ThreadOffset, Field: immediate}
	case elf.R_RISCV_TPREL_LO12_S:
		return Fixup{Target: ThreadOffset, Field: store}
	}
	return Fixup{}
}

func ppcFixup(kind elf.R_PPC) Fixup {
	const rel16Low, rel16High, rel16Adjusted = 250, 251, 252 // missing from debug/elf
	const generalCall, localCall, firstThreadSlot, lastThreadSlot = 95, 96, 79, 94
	low, high := whole(2), Field{Size: 2, Runs: []Run{{16, 16, 0}}}
	adjusted := Field{Size: 2, Round: 0x8000, Runs: high.Runs}
	call := branch(inWord(26, Run{2, 24, 2}))
	halves := [4]Field{signed(2), low, high, adjusted} // each kind of thread-local slot has these four types in a row
	if kind >= firstThreadSlot && kind <= lastThreadSlot {
		return Fixup{Target: ThreadSlot, Base: FromGOT, Field: halves[(kind-firstThreadSlot)%4]}
	}
	switch kind {
	case elf.R_PPC_TLS, generalCall, localCall:
		return Fixup{Target: Nothing}
	case elf.R_PPC_ADDR32, elf.R_PPC_UADDR32:
		return absolute(whole(4))
	case elf.R_PPC_REL32:
		return relative(whole(4))
	case elf.R_PPC_ADDR16_LO:
		return absolute(low)
	case elf.R_PPC_ADDR16_HI:
		return absolute(high)
	case elf.R_PPC_ADDR16_HA:
		return absolute(adjusted)
	case rel16Low:
		return relative(low)
	case rel16High:
		return relative(high)
	case rel16Adjusted:
		return relative(adjusted)
	case elf.R_PPC_REL24, elf.R_PPC_LOCAL24PC:
		return call
	case elf.R_PPC_PLTREL24: // its addend says where r30 points, for the stub
		call.DropsAddend = true
		return call
	case elf.R_PPC_REL14:
		return relative(inWord(16, Run{2, 14, 2}))
	case elf.R_PPC_GOT16:
		return Fixup{Target: ItsSlot, Base: FromGOT, Field: signed(2)}
	case elf.R_PPC_TPREL16, elf.R_PPC_TPREL16_LO, elf.R_PPC_DTPREL16, elf.R_PPC_DTPREL16_LO:
		return Fixup{Target: ThreadOffset, Field: low}
	case elf.R_PPC_TPREL16_HI, elf.R_PPC_DTPREL16_HI:
		return Fixup{Target: ThreadOffset, Field: high}
	case elf.R_PPC_TPREL16_HA, elf.R_PPC_DTPREL16_HA:
		return Fixup{Target: ThreadOffset, Field: adjusted}
	}
	return Fixup{}
}

func xtensaFixup(kind uint32) Fixup {
	const word, throughPLT, mayExpand, relativeWord, firstDifference, lastDifference, operand = 1, 6, 11, 14, 17, 19, 20
	const firstSignedDifference, lastSignedDifference = 57, 62
	switch {
	case kind == word || kind == throughPLT:
		return Fixup{Target: TheSymbol, Field: whole(4), AddsField: true}
	case kind == relativeWord:
		return relative(whole(4))
	case kind == operand:
		return Fixup{Target: TheSymbol, ByOpcode: xtensaOperand}
	case kind == mayExpand, kind >= firstDifference && kind <= lastDifference, kind >= firstSignedDifference && kind <= lastSignedDifference:
		return Fixup{Target: Nothing}
	}
	return Fixup{}
}

// xtensaOperand finds the one operand of an instruction that is a distance. Most count from 4 bytes past its start.
func xtensaOperand(code []byte) Fixup {
	const l32r, call, jumpOrBranch, compare, narrow = 1, 5, 6, 7, 12
	const jump, branchOnZero, loops = 0x06, 0x16, 0x76
	if len(code) < 2 {
		return Fixup{}
	}
	distance := func(bits, at uint8) Field { return Field{Size: 3, Bits: bits, Round: -4, Runs: []Run{{0, bits, at}}} }
	switch group := code[0] & 15; {
	case group == l32r: // it reaches only backwards
		return Fixup{Target: TheSymbol, Base: FromNextWord, MayBeFar: true, Field: Field{Size: 3, Bits: 18, IsUnsigned: true, Round: 1 << 18, Runs: []Run{{2, 16, 8}}}}
	case group == call:
		return Fixup{Target: TheSymbol, Base: FromWord, MayBeFar: true, Field: Field{Size: 3, Bits: 20, Round: -4, Runs: []Run{{2, 18, 6}}}}
	case code[0]&0x3f == jump:
		return Fixup{Target: TheSymbol, Base: FromPlace, MayBeFar: true, Field: distance(18, 6)}
	case code[0]&0x3f == branchOnZero:
		return relative(distance(12, 12))
	case group == jumpOrBranch || group == compare:
		f := distance(8, 16)
		f.IsUnsigned = code[0] == loops && code[1] >= 0x80
		return relative(f)
	case group == narrow && code[0] >= 0x80:
		return relative(Field{Size: 2, Bits: 6, IsUnsigned: true, Round: -4, Runs: []Run{{0, 4, 12}, {4, 2, 4}}})
	}
	return Fixup{}
}
