package amd64

// Short names for the tables.
const (
	alu        = arithmetic | modRM
	alu8       = alu | byteSized
	aluAL      = arithmetic | byteSized | imm8
	aluAX      = arithmetic | immUpTo32
	aluRM      = arithmeticImmediate | modRM
	pushReg    = push | inOpcode | readsRM
	popReg     = pop | inOpcode | writesRM
	swapAX     = exchange | inOpcode
	set        = moveImmediate | inOpcode | immUpTo64
	set8       = set | byteSized
	absolute   = moveAbsolute | immAddress
	string8    = stringOp | byteSized
	float      = x87 | modRM
	shortIf    = jumpIf | imm8
	nearIf     = jumpIf | imm32
	cmov       = moveIf | modRM
	setIf      = setFromFlags | writes | byteSized
	bswap      = inOpcode | writesRM
	hint       = idle | modRM
	input      = intercepted | ax
	output     = intercepted | idle
	control    = registerOnly // a move to or from a control or debug register
	farPointer = computes | memoryOnly | unsized
	changeBit  = updates | unsized | flags // the bit number may reach past the operand
)

// oneByte holds the opcodes that need no escape. Prefixes and escapes are zero.
var oneByte = [256]form{
	0x00: alu8, alu, alu8, alu, aluAL, aluAX, // add
	0x08: alu8, alu, alu8, alu, aluAL, aluAX, // or
	0x10: alu8, alu, alu8, alu, aluAL, aluAX, // adc
	0x18: alu8, alu, alu8, alu, aluAL, aluAX, // sbb
	0x20: alu8, alu, alu8, alu, aluAL, aluAX, // and
	0x28: alu8, alu, alu8, alu, aluAL, aluAX, // sub
	0x30: alu8, alu, alu8, alu, aluAL, aluAX, // xor
	0x38: alu8, alu, alu8, alu, aluAL, aluAX, // cmp
	0x50: pushReg, pushReg, pushReg, pushReg, pushReg, pushReg, pushReg, pushReg,
	0x58: popReg, popReg, popReg, popReg, popReg, popReg, popReg, popReg,
	0x63: signExtend | modRM | m4,
	0x68: push | immUpTo32, multiply | modRM | immUpTo32, push | imm8, multiply | modRM | imm8,
	0x6c: string8 | intercepted, stringOp | intercepted, string8 | intercepted, stringOp | intercepted, // ins, outs
	0x70: shortIf, shortIf, shortIf, shortIf, shortIf, shortIf, shortIf, shortIf,
	0x78: shortIf, shortIf, shortIf, shortIf, shortIf, shortIf, shortIf, shortIf,
	0x80: aluRM | byteSized | imm8, aluRM | immUpTo32, 0, aluRM | imm8,
	0x84: test | modRM | byteSized, test | modRM, exchange | modRM | byteSized, exchange | modRM,
	0x88: move | modRM | byteSized, move | modRM, move | modRM | byteSized, move | modRM,
	0x8c: writes | m2, loadAddress | modRM | memoryOnly, reads | m2, group,
	0x90: swapAX, swapAX, swapAX, swapAX, swapAX, swapAX, swapAX, swapAX,
	0x98: extendAccumulator, dx, 0, idle, // cltq, cqto, fwait
	0x9c: push, pop | flags, flags, ax, // pushf, popf, sahf, lahf
	0xa0: absolute | byteSized, absolute, absolute | byteSized, absolute,
	0xa4: string8, stringOp, string8 | flags, stringOp | flags, // movs, cmps
	0xa8: flags | imm8, flags | immUpTo32, string8, stringOp, // test, stos
	0xac: string8 | ax, stringOp | ax, string8 | flags, stringOp | flags, // lods, scas
	0xb0: set8, set8, set8, set8, set8, set8, set8, set8,
	0xb8: set, set, set, set, set, set, set, set,
	0xc0: shift | modRM | byteSized | imm8, shift | modRM | imm8, ret | imm16, ret,
	0xc6: group, group, enter | imm24, leave, farReturn | imm16, farReturn,
	0xcc: breakpoint, systemCall | imm8 | ax | flags, 0, farReturn, // int3, int, iret
	0xd0: shift | modRM | byteSized, shift | modRM, updates | byteSized | flags, updates | flags,
	0xd7: hiddenAccess | ax, // xlat
	0xd8: float, float, float, float, float, float, float, float,
	0xe0: loop | imm8, loop | imm8, loop | imm8, loop | imm8,
	0xe4: input | imm8, input | imm8, output | imm8, output | imm8, // in, out
	0xe8: call | imm32, jump | imm32, 0, jump | imm8,
	0xec: input, input, output, output, // in, out
	0xf1: idle | intercepted,        // int1
	0xf4: halt, flags, group, group, // hlt, cmc
	0xf8: flags, flags, idle, idle, idle, idle, group, group, // clc, stc, cli, sti, cld, std
}

// twoByte holds the opcodes after 0F that are not vector instructions.
var twoByte = [256]form{
	0x00: group, group, computes | m2 | flags, computes | m2 | flags, // lar, lsl
	0x05: systemCall | ax | cx | x11 | flags, idle, farReturn, idle, idle, // syscall, clts, sysret, invd, wbinvd
	0x0b: trap, 0, hint, // ud2, prefetch
	0x18: hint, hint, 0, 0, hint, hint, group, padding | modRM,
	0x20: writes | control, writes | control, reads | control, reads | control,
	0x30: output, ax | dx, input | dx, ax | dx, farReturn, farReturn, // wrmsr, rdtsc, rdmsr, rdpmc, sysenter, sysexit
	0x37: input | bx | cx | dx | flags, // getsec
	0x40: cmov, cmov, cmov, cmov, cmov, cmov, cmov, cmov,
	0x48: cmov, cmov, cmov, cmov, cmov, cmov, cmov, cmov,
	0x80: nearIf, nearIf, nearIf, nearIf, nearIf, nearIf, nearIf, nearIf,
	0x88: nearIf, nearIf, nearIf, nearIf, nearIf, nearIf, nearIf, nearIf,
	0x90: setIf, setIf, setIf, setIf, setIf, setIf, setIf, setIf,
	0x98: setIf, setIf, setIf, setIf, setIf, setIf, setIf, setIf,
	0xa0: push, pop, input | bx | cx | dx, reads | flags, updates | imm8 | flags, updates | flags, // cpuid, bt, shld
	0xa8: push, pop, farReturn, changeBit, updates | imm8 | flags, updates | flags, // rsm, bts, shrd
	0xae: group, multiply | modRM,
	0xb0: updates | byteSized | ax | flags, updates | ax | flags, farPointer, changeBit, // cmpxchg, lss, btr
	0xb4: farPointer, farPointer, zeroExtend | modRM | m1, zeroExtend | modRM | m2,
	0xb8: group, trap | modRM, group, changeBit, computes | flags, computes | flags, // ud1, btc, bsf, bsr
	0xbe: signExtend | modRM | m1, signExtend | modRM | m2,
	0xc0: updates | writesReg | byteSized | flags, updates | writesReg | flags, // xadd
	0xc7: group,
	0xc8: bswap, bswap, bswap, bswap, bswap, bswap, bswap, bswap,
	0xff: trap | modRM, // ud0
}
