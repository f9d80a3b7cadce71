package amd64

// widened holds the share of a vector that pmovsx reads and vpmov writes, by the low bits of the opcode.
var widened = [8]form{half, quarter, eighth, half, quarter, half}

func (d *decoder) forms0F38() byPrefix {
	narrowing := evex | store | widened[d.opcode&7]
	switch d.opcode {
	case 0x00, 0x04, 0x0b, 0x1c, 0x1d, 0x1e: // pshufb, pmaddubsw, pmulhrsw, pabs
		return byPrefix{mmx, all | loadVector}
	case 0x01, 0x02, 0x03, 0x05, 0x06, 0x07, 0x08, 0x09, 0x0a: // phadd, phsub, psign
		return byPrefix{mmx, sse | loadVector}
	case 0x0e, 0x0f: // vtestps
		return with66(vex | loadVector | flags)
	case 0x17: // ptest
		return with66(sse | loadVector | flags)
	case 0x10, 0x14, 0x15: // blendv, or shifts and rotations
		return byPrefix{0, legacy | evex | loadVector, narrowing}
	case 0x11, 0x12:
		return byPrefix{0, evex | loadVector, narrowing}
	case 0x13: // vcvtph2ps
		return byPrefix{0, avx | load | half, narrowing}
	case 0x20, 0x21, 0x22, 0x23, 0x24, 0x25, 0x30, 0x31, 0x32, 0x33, 0x34, 0x35:
		return byPrefix{0, all | load | widened[d.opcode&7], narrowing}
	case 0x18, 0x58: // broadcasts
		return with66(avx | load | m4)
	case 0x19, 0x59:
		return with66(avx | load | m8)
	case 0x1a, 0x5a:
		return with66(avx | load | m16)
	case 0x1b, 0x5b:
		return with66(evex | load | m32)
	case 0x78:
		return with66(avx | load | m1)
	case 0x79:
		return with66(avx | load | m2)
	case 0x7a, 0x7b, 0x7c:
		return with66(evex | fromGeneral | registerOnly)
	case 0x26, 0x27: // vptestm, vptestnm
		return byPrefix{0, evex | loadVector, evex | loadVector}
	case 0x28, 0x29, 0x2a, 0x38, 0x39, 0x3a: // with F3, moves between masks and vectors
		return byPrefix{0, all | loadVector, evex | load | registerOnly}
	case 0x2b, 0x37, 0x3b, 0x3c, 0x3d, 0x3e, 0x3f, 0x40, 0xcf, 0xdc, 0xdd, 0xde, 0xdf: // SSE4, GFNI, AES
		return with66(all | loadVector)
	case 0x41, 0xdb: // phminposuw, aesimc
		return with66(sse | loadVector)
	case 0x0c, 0x0d, 0x16, 0x2c, 0x36, 0x45, 0x46, 0x47, 0x53, 0xb4, 0xb5, // permutations, shifts, dot products
		0x96, 0x97, 0x98, 0x9a, 0x9c, 0x9e, 0xa6, 0xa7, 0xa8, 0xaa, 0xac, 0xae, 0xb6, 0xb7, 0xb8, 0xba, 0xbc, 0xbe: // FMA
		return with66(avx | loadVector)
	case 0x99, 0x9b, 0x9d, 0x9f, 0xa9, 0xab, 0xad, 0xaf, 0xb9, 0xbb, 0xbd, 0xbf:
		return with66(avx | load | m4or8)
	case 0x1f, 0x42, 0x44, 0x4c, 0x4e, 0x54, 0x55, 0x64, 0x65, 0x66, 0x70, 0x71, 0x73, 0x75, 0x76, 0x77, 0x7d, 0x7e, 0x7f, 0x83, 0x8d, 0x8f, 0xc4:
		return with66(evex | loadVector)
	case 0x43, 0x4d, 0x4f: // vgetexpss, vrcp14ss, vrsqrt14ss
		return with66(evex | load | m4or8)
	case 0x50, 0x51: // dot products of bytes
		return byPrefix{vex | loadVector, avx | loadVector, vex | loadVector, vex | loadVector}
	case 0x52: // vpdpwssd, vdpbf16ps
		return byPrefix{0, avx | loadVector, evex | loadVector}
	case 0x68: // vp2intersect
		return byPrefix{prefixF2: evex | loadVector}
	case 0x72: // vpshrdvw, conversions to bfloat16
		return byPrefix{0, evex | loadVector, avx | loadVector, evex | loadVector}
	case 0x2d:
		if d.encoding == evex {
			return with66(evex | load | m4or8) // vscalefss
		}
		return with66(vex | loadVector)
	case 0x8c: // masked moves
		return with66(vex | loadVector)
	case 0x2e, 0x2f, 0x8e:
		return with66(vex | storeVector)
	case 0x62: // expanding and compressing
		return with66(evex | load | packed1or2)
	case 0x63:
		return with66(evex | store | packed1or2)
	case 0x88, 0x89:
		return with66(evex | load | packed4or8)
	case 0x8a, 0x8b:
		return with66(evex | store | packed4or8)
	case 0x90, 0x91, 0x92, 0x93:
		return with66(avx | load | m4or8 | vectorIndex | memoryOnly)
	case 0xa0, 0xa1, 0xa2, 0xa3:
		return with66(evex | store | m4or8 | vectorIndex | memoryOnly)
	case 0xc8, 0xca, 0xcc: // SHA; the Xeon Phi's approximations, which libmvec has
		return byPrefix{legacy | loadVector, evex | loadVector}
	case 0xc9:
		return byPrefix{legacy | loadVector}
	case 0xcb, 0xcd:
		return byPrefix{legacy | loadVector, evex | load | m4or8}
	case 0x49: // ldtilecfg and tilerelease, sttilecfg, tilezero
		return byPrefix{vex | load | m64, vex | store | m64, 0, onRegisters}
	case 0x4b: // tile loads and stores
		const rows = vex | unsized | vectorIndex | memoryOnly
		return byPrefix{0, rows | load, rows | store, rows | load}
	case 0x5c: // tile products
		return byPrefix{0, 0, onRegisters, onRegisters}
	case 0x5e:
		return byPrefix{onRegisters, onRegisters, onRegisters, onRegisters}
	}
	return d.formsGeneral0F38()
}

// formsGeneral0F38 covers the instructions of that map that work on general registers.
func (d *decoder) formsGeneral0F38() byPrefix {
	const bmi = vex | computes
	switch d.opcode {
	case 0x80, 0x81, 0x82: // invept, invvpid, invpcid
		return with66(legacy | reads | m16 | memoryOnly | flags)
	case 0xf0: // movbe, crc32
		return byPrefix{legacy | computes | memoryOnly, legacy | computes | memoryOnly, 0, legacy | computes | m1}
	case 0xf1:
		return byPrefix{legacy | writes | memoryOnly, legacy | writes | memoryOnly, 0, legacy | computes}
	case 0xf2: // andn
		return byPrefix{bmi | flags}
	case 0xf3: // blsr, blsmsk, blsi
		return byPrefix{vex | reads | writesExtra | flags}
	case 0xf5: // bzhi, wruss, pext, pdep
		return byPrefix{bmi | flags, legacy | writes | m4or8 | memoryOnly, bmi, bmi}
	case 0xf6: // wrss, adcx, adox, mulx
		return byPrefix{legacy | writes | memoryOnly, legacy | computes | m4or8 | flags, legacy | computes | m4or8 | flags, bmi | writesExtra}
	case 0xf7: // bextr, shlx, sarx, shrx
		return byPrefix{bmi | flags, bmi, bmi, bmi}
	case 0xf8: // movdir64b, enqcmds, enqcmd
		const copy64 = legacy | hiddenAccess | reads | m64 | memoryOnly
		return byPrefix{0, copy64, copy64 | flags, copy64 | flags}
	case 0xf9: // movdiri
		return byPrefix{legacy | writes | memoryOnly}
	}
	return byPrefix{}
}

// forms0F3A leaves out the immediate byte that they all have.
func (d *decoder) forms0F3A() byPrefix {
	switch d.opcode {
	case 0x0f: // palignr
		return byPrefix{mmx, all | loadVector}
	case 0x08, 0x09, 0x42, 0x44, 0xce, 0xcf: // roundps, mpsadbw, pclmulqdq, GFNI
		return with66(all | loadVector)
	case 0x0c, 0x0d, 0x0e, 0x40, 0x41, 0xdf: // blends, dpps, aeskeygenassist
		return with66(sse | loadVector)
	case 0x00, 0x01, 0x04, 0x05: // permutations
		return with66(avx | loadVector)
	case 0x02, 0x06, 0x46, 0x48, 0x49, 0x4a, 0x4b, 0x4c, // blends and permutations
		0x5c, 0x5d, 0x5e, 0x5f, 0x68, 0x69, 0x6c, 0x6d, 0x78, 0x79, 0x7c, 0x7d: // FMA4
		return with66(vex | loadVector)
	case 0x6a, 0x6e, 0x7a, 0x7e:
		return with66(vex | load | m4)
	case 0x6b, 0x6f, 0x7b, 0x7f:
		return with66(vex | load | m8)
	case 0x03, 0x1e, 0x1f, 0x23, 0x25, 0x26, 0x3e, 0x3f, 0x43, 0x50, 0x54, 0x56, 0x66, 0x70, 0x71, 0x72, 0x73:
		return with66(evex | loadVector)
	case 0x27, 0x51, 0x55, 0x57, 0x67:
		return with66(evex | load | m4or8)
	case 0x0a, 0x21: // roundss, insertps
		return with66(all | load | m4)
	case 0x0b:
		return with66(all | load | m8)
	case 0x14: // pextr, extractps
		return with66(all | writes | m1)
	case 0x15:
		return with66(all | writes | m2)
	case 0x16:
		return with66(all | writes | m4or8)
	case 0x17:
		return with66(all | writes | m4)
	case 0x20: // pinsr
		return with66(all | fromGeneral | m1)
	case 0x22:
		return with66(all | fromGeneral | m4or8)
	case 0x18, 0x38: // insertion and extraction of lanes
		return with66(avx | load | m16)
	case 0x19, 0x39:
		return with66(avx | store | m16)
	case 0x1a, 0x3a:
		return with66(evex | load | m32)
	case 0x1b, 0x3b:
		return with66(evex | store | m32)
	case 0x1d: // vcvtps2ph
		return with66(avx | store | half)
	case 0x30, 0x31, 0x32, 0x33: // kshift
		return with66(onRegisters)
	case 0x60, 0x62: // pcmpestrm, pcmpistrm
		return with66(sse | load | m16 | flags)
	case 0x61, 0x63:
		return with66(sse | load | m16 | flags | cx)
	case 0xcc: // sha1rnds4
		return byPrefix{legacy | loadVector}
	case 0xf0: // rorx
		return byPrefix{prefixF2: vex | computes}
	}
	return byPrefix{}
}
