package powerpc

import (
	"bytes"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// UsesAltiVec reports whether some sections of code are for a processor that has AltiVec. No file need say so, but vectors
// are of no use unless they are loaded or stored. Data may look like that, so there must also be no sign of SPE.
func UsesAltiVec(sections [][]byte) (uses bool) {
	const evstddOnStack = 0x1001_0321
	for _, code := range sections {
		for ; len(code) >= wordSize; code = code[wordSize:] {
			switch w := wordOf(code); {
			case w.is(0xfc1f_07ff, evstddOnStack):
				return false
			case w.is(0xfc00_07ff, opExtended<<26|lvx<<1), w.is(0xfc00_07ff, opExtended<<26|stvx<<1):
				uses = true
			}
		}
	}
	return uses
}

// ConstantIn returns what some sections of code load into a register in two halves, or 0 if they load several numbers.
func ConstantIn(r insn.Reg, sections [][]byte) (value uint64, isLoaded bool) {
	const lis, addi, ori, farthest = 0x3c00_0000, 14, 24, 4
	for _, code := range sections {
		for ; len(code) >= wordSize; code = code[wordSize:] {
			upper := wordOf(code)
			if !upper.is(0xfc1f_0000, lis) || upper.rt() != r {
				continue
			}
			whole := upper.signed() << 16
			for at := wordSize; at <= farthest*wordSize && at+wordSize <= len(code); at += wordSize {
				if w := wordOf(code[at:]); w.rt() == r && w.ra() == r && w.opcode() == addi {
					whole += w.signed()
				} else if w.rt() == r && w.ra() == r && w.opcode() == ori {
					whole |= w.unsigned()
				}
			}
			if isLoaded && value != uint64(uint32(whole)) {
				return 0, true
			}
			value, isLoaded = uint64(uint32(whole)), true
		}
	}
	return value, isLoaded
}

// IsSaveRoutine reports whether code starts as do the routines that save or restore registers for a function, such as
// _savegpr_29 and _restfpr_30_x. They move each register from some one on, at its place below the address in r11.
func IsSaveRoutine(code []byte) bool {
	if len(code) < 2*wordSize {
		return false
	}
	w := wordOf(code)
	if w == 0x800b_0004 { // lwz r0, 4(r11), with which the last of those that return for the function starts
		w = wordOf(code[wordSize:])
	}
	t, isTransfer := transferOf(w.opcode())
	return isTransfer && !t.updates && t.size >= wordSize && w.ra() == r11 && w.rt() > r13 && w.signed() == -int64(t.size)*int64(r31-w.rt()+1)
}

// Linkers put the stubs of a secure PLT among the code, in one of three forms:
//
//	lis   r11, slot@ha                                       addis r11, r30, distance@ha
//	lwz   r11, slot@l(r11)     lwz   r11, distance(r30)      lwz   r11, distance@l(r11)
//	mtctr r11                  mtctr r11                     mtctr r11
//	bctr                       bctr                          bctr
const stubEnd = "\x7d\x69\x03\xa6\x4e\x80\x04\x20"

// tlsShortcut comes before the stub of __tls_get_addr_opt, and returns at once for a variable at a known place.
const tlsShortcut = "\x81\x63\x00\x00\x81\x83\x00\x04\x7c\x60\x1b\x78\x2c\x0b\x00\x00\x7c\x6c\x12\x14\x4d\x82\x00\x20\x7c\x03\x03\x78\x60\x00\x00\x00"

// EachStub visits all that has the form of a stub. Its slot is at an address, or if isBased at a distance from r30.
func EachStub(code []byte, visit func(offset int, slot int64, isBased bool)) {
	for from := 0; ; {
		found := bytes.Index(code[from:], []byte(stubEnd))
		if found < 0 {
			return
		}
		end := from + found
		from = end + 1
		if end%wordSize != 0 {
			continue
		}
		if start, slot, isBased, ok := readStub(code[:end]); ok {
			if bytes.HasSuffix(code[:start], []byte(tlsShortcut)) {
				start -= len(tlsShortcut)
			}
			visit(start, slot, isBased)
		}
	}
}

// readStub reads the load at the end of some code.
func readStub(code []byte) (start int, slot int64, isBased, ok bool) {
	const lwzR11, addisR11 = 0x8160_0000, 0x3d60_0000
	start = len(code) - wordSize
	if start < 0 || !wordOf(code[start:]).is(0xffe0_0000, lwzR11) {
		return 0, 0, false, false
	}
	w := wordOf(code[start:])
	slot = w.signed()
	if w.ra() != r11 || start == 0 {
		return start, slot, true, w.ra() == r30
	}
	start -= wordSize
	w = wordOf(code[start:])
	return start, slot + w.signed()<<16, w.ra() == r30, w.is(0xffe0_0000, addisR11) && (w.ra() == r30 || w.ra() == r0)
}
