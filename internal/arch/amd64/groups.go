package amd64

// oneByteGroup returns the form that ModRM selects.
func (d *decoder) oneByteGroup() form {
	var size form
	if d.opcode&1 == 0 {
		size = byteSized
	}
	selector := d.selector()
	switch {
	case d.opcode == 0xf6 || d.opcode == 0xf7:
		return unaryGroup[selector] | size
	case d.opcode == 0xff, d.opcode == 0xfe && selector < 2:
		return stepGroup[selector] | size
	case d.opcode == 0x8f && selector == 0:
		return pop | writes
	case d.opcode == 0x8f || d.opcode == 0xfe:
		return 0
	case selector == 0:
		return moveImmediate | modRM | immUpTo32 | size
	case d.modRM != 0xf8:
		return 0
	case d.opcode == 0xc6:
		return modRM | imm8 // xabort
	}
	return transaction | modRM | imm32 | ax
}

var (
	// test, test, not, neg, mul, imul, div, idiv
	unaryGroup = [8]form{testBits, testBits, negate | modRM, negate | modRM | flags, widening, widening, widening, widening}
	stepGroup  = [8]form{increment | modRM, increment | modRM, call | modRM, 0, jump | modRM, farJump | reads | memoryOnly | unsized, push | reads}
)

const (
	testBits = reads | immUpTo32 | flags
	widening = reads | ax | dx | flags
)

// twoByteGroup returns the form that ModRM and the prefixes select.
func (d *decoder) twoByteGroup() form {
	selector, isRegister, prefix := d.selector(), d.modRM >= 0xc0, d.mandatoryPrefix()
	switch d.opcode {
	case 0x00: // sldt, str, lldt, ltr, verr, verw
		return [8]form{writes | m2, writes | m2, reads | m2, reads | m2, reads | m2 | flags, reads | m2 | flags}[selector]
	case 0x01:
		if isRegister {
			return systemForm(d.modRM, prefix)
		}
		// sgdt, sidt, lgdt, lidt, smsw, rstorssp, lmsw, invlpg
		return [8]form{writes | unsized, writes | unsized, reads | unsized, reads | unsized, writes | m2, updates | m8 | flags, reads | m2, hint}[selector]
	case 0x1e:
		if prefix == prefixF3 && isRegister && selector == 1 {
			return writes // rdssp
		}
		return hint // endbr64 among others
	case 0xae:
		return stateForm(selector, isRegister, prefix)
	case 0xb8:
		return [4]form{prefixF3: computes | flags}[prefix] // popcnt
	case 0xba: // bt, bts, btr, btc
		const bit = reads | imm8 | flags
		return [8]form{4: bit, bit | writesRM, bit | writesRM, bit | writesRM}[selector]
	}
	if isRegister { // rdrand, rdseed, rdpid
		return [8]form{6: writes | flags, writes | flags}[selector]
	}
	pair := m8
	if d.wide() != 0 {
		pair = m16
	}
	// cmpxchg8b and 16b, xrstors, xsavec, xsaves, vmptrld and its like, vmptrst
	return [8]form{1: updates | pair | ax | dx | flags, 3: reads | unsized, writes | unsized, writes | unsized, reads | m8 | flags, writes | m8 | flags}[selector]
}

// stateForm covers 0F AE.
func stateForm(selector uint8, isRegister bool, prefix uint8) form {
	const save, restore = writes | unsized, reads | unsized
	switch {
	case isRegister && prefix == prefixF3: // rdfsbase, rdgsbase, wrfsbase, wrgsbase, ptwrite, incssp, umonitor
		return [8]form{writes, writes, hint, hint, hint, hint, hint}[selector]
	case isRegister && prefix != noPrefix: // tpause, umwait
		return [8]form{6: hint | flags}[selector]
	case isRegister: // fences
		return [8]form{5: hint, hint, hint}[selector]
	case prefix == noPrefix: // fxsave, fxrstor, ldmxcsr, stmxcsr, xsave, xrstor, xsaveopt, clflush
		return [8]form{save, restore, reads | m4, writes | m4, save, restore, save, hint}[selector]
	case prefix == prefix66: // clwb, clflushopt
		return [8]form{6: hint, hint}[selector]
	case prefix == prefixF3: // ptwrite, clrssbsy
		return [8]form{4: reads, 6: updates | m8 | flags}[selector]
	}
	return 0
}

// systemForm covers 0F 01 without a memory operand.
func systemForm(code, prefix uint8) form {
	switch code {
	case 0xc8, 0xc9, 0xcb, 0xd1, 0xd5, 0xdb, 0xdc, 0xdd, 0xdf, 0xe8, 0xe9, 0xea, 0xef, 0xf8, 0xfb:
		return hint // monitor, mwait, stac, xsetbv, xend, vmsave, stgi, clgi, invlpga, serialize, wrpkru, swapgs
	case 0xc2, 0xc3, 0xc4, 0xd6, 0xed, 0xfa: // vmlaunch, vmresume, vmxoff, xtest, testui, mcommit
		return hint | flags
	case 0xc1, 0xc0, 0xc5, 0xcc, 0xcd, 0xce, 0xcf, 0xd4, 0xd7, 0xd8, 0xd9, 0xda, 0xfe, 0xff:
		return systemCall | modRM | guest | flags // calls between guests, hosts, enclaves and firmware
	case 0xd0, 0xee, 0xfd: // xgetbv, rdpkru, rdpru
		return modRM | ax | dx | flags
	case 0xf9: // rdtscp
		return modRM | ax | cx | dx
	case 0xca: // clac, eretu, erets
		return [4]form{hint, 0, farReturn | modRM, farReturn | modRM}[prefix]
	case 0xc6: // wrmsrns
		return [4]form{noPrefix: hint | intercepted}[prefix]
	case 0xec: // uiret
		return [4]form{prefixF3: farReturn | modRM}[prefix]
	case 0xfc: // clzero
		return hiddenAccess | modRM
	}
	return [8]form{4: writes, 6: hint}[code>>3&7] // smsw, lmsw
}
