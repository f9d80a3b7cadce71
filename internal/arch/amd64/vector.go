package amd64

// The opcode maps, numbered as in VEX and XOP.
const (
	map0F   = 1
	map0F38 = 2
	map0F3A = 3
	mapXOP8 = 8
	mapXOP9 = 9
	mapXOPA = 10
)

// byPrefix holds the forms of an opcode with no prefix, 66, F3 and F2.
type byPrefix [4]form

// Sets of encodings, and the common effects of vector instructions.
const (
	sse = legacy | vex
	avx = vex | evex
	all = legacy | vex | evex

	load        = reads | vectorRM
	store       = writes | vectorRM
	loadVector  = load | full
	storeVector = store | full
	fromGeneral = reads
	toGeneral   = load | writesReg
	onRegisters = vex | load | registerOnly
	mmx         = legacy | load | m8
)

// lookUpVector sets the form of an opcode whose prefix is part of it.
func (d *decoder) lookUpVector(opcodeMap, prefix uint8) {
	var f form
	d.modRM = d.peek()
	switch opcodeMap {
	case map0F:
		f = d.forms0F()[prefix&3]
	case map0F38:
		f = d.forms0F38()[prefix&3]
	case map0F3A:
		f = d.forms0F3A()[prefix&3] | imm8
	case mapXOP8, mapXOP9, mapXOPA:
		f = byPrefix{d.formXOP(opcodeMap)}[prefix&3]
	}
	if f.has(d.encoding) {
		d.form = f
	}
}

func with66(f form) byPrefix { return byPrefix{prefix66: f} }

// floats returns the forms for packed and scalar singles and doubles.
func floats(f form) byPrefix { return byPrefix{f | full, f | full, f | m4, f | m8} }

func (d *decoder) forms0F() byPrefix {
	switch d.opcode {
	case 0x10, 0x51, 0x58, 0x59, 0x5c, 0x5d, 0x5e, 0x5f: // moves and arithmetic
		return floats(all | load)
	case 0x11:
		return floats(all | store)
	case 0xc2: // cmpps
		return floats(all | load | imm8)
	case 0x12: // movlps, movlpd, movsldup, movddup
		return byPrefix{all | load | m8, all | load | m8, all | loadVector, all | load | duplicated}
	case 0x16: // movhps, movhpd, movshdup
		return byPrefix{all | load | m8, all | load | m8, all | loadVector}
	case 0x13, 0x17:
		return byPrefix{all | store | m8, all | store | m8}
	case 0x14, 0x15, 0x28, 0x54, 0x55, 0x56, 0x57: // unpacking, movaps, logic
		return byPrefix{all | loadVector, all | loadVector}
	case 0x29:
		return byPrefix{all | storeVector, all | storeVector}
	case 0x2b: // movntps
		return byPrefix{all | storeVector, all | storeVector, legacy | store | m4, legacy | store | m8}
	case 0x2a: // from integers
		return byPrefix{mmx, mmx, all | fromGeneral | m4or8, all | fromGeneral | m4or8}
	case 0x2c, 0x2d: // to integers
		return byPrefix{mmx, legacy | loadVector, all | toGeneral | m4, all | toGeneral | m8}
	case 0x2e, 0x2f: // comiss
		return byPrefix{all | load | m4 | flags, all | load | m8 | flags}
	case 0x50: // movmskps
		return byPrefix{sse | toGeneral | registerOnly, sse | toGeneral | registerOnly}
	case 0x52, 0x53: // rsqrtps, rcpps
		return byPrefix{sse | loadVector, 0, sse | load | m4}
	case 0x5a: // cvtps2pd
		return byPrefix{all | load | half, all | loadVector, all | load | m4, all | load | m8}
	case 0x5b: // cvtdq2ps
		return byPrefix{all | loadVector, all | loadVector, all | loadVector}
	case 0x60, 0x61, 0x62: // punpckl
		return byPrefix{legacy | load | m4, all | loadVector}
	case 0x63, 0x64, 0x65, 0x66, 0x67, 0x68, 0x69, 0x6a, 0x6b, 0x74, 0x75, 0x76, 0xd4, 0xd5, 0xd8, 0xd9, 0xda, 0xdb, 0xdc, 0xdd, 0xde, 0xdf,
		0xe0, 0xe3, 0xe4, 0xe5, 0xe8, 0xe9, 0xea, 0xeb, 0xec, 0xed, 0xee, 0xef, 0xf4, 0xf5, 0xf6, 0xf8, 0xf9, 0xfa, 0xfb, 0xfc, 0xfd, 0xfe:
		return byPrefix{mmx, all | loadVector} // integer arithmetic
	case 0xd1, 0xd2, 0xd3, 0xe1, 0xe2, 0xf1, 0xf2, 0xf3: // shifts by a vector
		return byPrefix{mmx, all | load | m16}
	case 0x6c, 0x6d: // punpcklqdq
		return with66(all | loadVector)
	case 0x6e: // movd
		return byPrefix{legacy | fromGeneral | m4or8, all | fromGeneral | m4or8}
	case 0x7e: // movd, movq
		return byPrefix{legacy | writes | m4or8, all | writes | m4or8, all | load | m8}
	case 0x6f: // movdqa, movdqu
		return byPrefix{mmx, all | loadVector, all | loadVector, evex | loadVector}
	case 0x7f:
		return byPrefix{legacy | store | m8, all | storeVector, all | storeVector, evex | storeVector}
	case 0x70: // pshufd
		return byPrefix{mmx | imm8, all | loadVector | imm8, all | loadVector | imm8, all | loadVector | imm8}
	case 0x71, 0x72, 0x73: // shifts by a constant
		return byPrefix{mmx | imm8 | registerOnly, all | loadVector | imm8}
	case 0x77: // emms, vzeroupper
		return byPrefix{sse}
	case 0x78, 0x79, 0x7a, 0x7b:
		return d.formsUnsigned()
	case 0x7c, 0x7d, 0xd0: // haddpd, addsubpd
		return byPrefix{0, sse | loadVector, 0, sse | loadVector}
	case 0xae: // vldmxcsr, vstmxcsr
		return byPrefix{[8]form{2: vex | load | m4, vex | store | m4}[d.selector()]}
	case 0xc3: // movnti
		return byPrefix{legacy | writes | memoryOnly}
	case 0xc4: // pinsrw
		return byPrefix{legacy | fromGeneral | m2 | imm8, all | fromGeneral | m2 | imm8}
	case 0xc5: // pextrw
		return byPrefix{legacy | toGeneral | registerOnly | imm8, all | toGeneral | registerOnly | imm8}
	case 0xc6: // shufps
		return byPrefix{all | loadVector | imm8, all | loadVector | imm8}
	case 0xd6: // movq, movq2dq, movdq2q
		return byPrefix{0, all | store | m8, mmx | registerOnly, mmx | registerOnly}
	case 0xd7: // pmovmskb
		return byPrefix{legacy | toGeneral | registerOnly, sse | toGeneral | registerOnly}
	case 0xe6: // cvtdq2pd
		return byPrefix{0, all | loadVector, all | load | halfOrFull, all | loadVector}
	case 0xe7: // movntdq
		return byPrefix{legacy | store | m8, all | storeVector}
	case 0xf0: // lddqu
		return byPrefix{prefixF2: sse | loadVector}
	case 0xf7: // maskmovdqu
		return byPrefix{legacy | hiddenAccess | modRM | registerOnly | m8, sse | hiddenAccess | modRM | registerOnly | m16}
	}
	return d.formsMask()
}

// formsUnsigned covers AVX-512's conversions of unsigned integers, and the older uses of their opcodes.
func (d *decoder) formsUnsigned() byPrefix {
	word := m8
	if d.word == 4 {
		word = m4
	}
	switch {
	case d.encoding == legacy && d.opcode == 0x78: // vmread, extrq, insertq
		return byPrefix{legacy | writes | word | flags, mmx | registerOnly | imm16, 0, mmx | registerOnly | imm16}
	case d.encoding == legacy && d.opcode == 0x79: // vmwrite
		return byPrefix{legacy | reads | word | flags, mmx | registerOnly, 0, mmx | registerOnly}
	case d.opcode == 0x7a:
		return byPrefix{0, evex | load | halfOrFull, evex | load | halfOrFull, evex | loadVector}
	case d.opcode == 0x7b:
		return byPrefix{0, evex | load | halfOrFull, evex | fromGeneral | m4or8, evex | fromGeneral | m4or8}
	}
	return byPrefix{evex | loadVector, evex | load | halfOrFull, evex | toGeneral | m4, evex | toGeneral | m8}
}

// formsMask covers the instructions on AVX-512's mask registers.
func (d *decoder) formsMask() byPrefix {
	switch d.opcode {
	case 0x41, 0x42, 0x44, 0x45, 0x46, 0x47, 0x4a, 0x4b:
		return byPrefix{onRegisters, onRegisters}
	case 0x90, 0x91: // kmov
		f := vex | [2]form{load, store}[d.opcode&1]
		return [2]byPrefix{{f | m2, f | m1}, {f | m8, f | m4}}[d.wide()]
	case 0x92:
		const toMask = vex | fromGeneral | registerOnly
		return byPrefix{toMask, toMask, 0, toMask}
	case 0x93:
		return byPrefix{onRegisters | writesReg, onRegisters | writesReg, 0, onRegisters | writesReg}
	case 0x98, 0x99: // kortest, ktest
		return byPrefix{onRegisters | flags, onRegisters | flags}
	}
	return byPrefix{}
}

func (d *decoder) formXOP(opcodeMap uint8) form {
	switch uint16(opcodeMap)<<8 | uint16(d.opcode) {
	case 0x885, 0x886, 0x887, 0x88e, 0x88f, 0x895, 0x896, 0x897, 0x89e, 0x89f, 0x8a2, 0x8a3, 0x8a6, 0x8b6,
		0x8c0, 0x8c1, 0x8c2, 0x8c3, 0x8cc, 0x8cd, 0x8ce, 0x8cf, 0x8ec, 0x8ed, 0x8ee, 0x8ef:
		return vex | loadVector | imm8
	case 0x980, 0x981, 0x990, 0x991, 0x992, 0x993, 0x994, 0x995, 0x996, 0x997, 0x998, 0x999, 0x99a, 0x99b,
		0x9c1, 0x9c2, 0x9c3, 0x9c6, 0x9c7, 0x9cb, 0x9d1, 0x9d2, 0x9d3, 0x9d6, 0x9d7, 0x9db, 0x9e1, 0x9e2, 0x9e3:
		return vex | loadVector
	case 0x982: // vfrczss
		return vex | load | m4
	case 0x983:
		return vex | load | m8
	case 0x901, 0x902: // blcfill and its like
		if selectors := [2]uint8{0b0100_0010, 0b1111_1110}[d.opcode&1]; selectors>>d.selector()&1 == 0 {
			return 0
		}
		return vex | reads | writesExtra | flags
	case 0xa10: // bextr
		return vex | computes | imm32 | flags
	}
	return 0
}
