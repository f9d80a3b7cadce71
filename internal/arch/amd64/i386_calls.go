package amd64

import (
	"bytes"
	"encoding/binary"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// i386 cannot address relative to the program counter, so position-independent code makes a call to learn where it is,
// and adds the distance from there to the GOT:
//
//	GCC:    call __x86.get_pc_thunk.bx      which is   mov (%esp), %ebx;  ret
//	        add  $0x2ff4, %ebx
//
//	clang:  call 1f
//	    1:  pop  %ebx
//	        add  $0x2ff4, %ebx

const (
	callOpcode = 0xe8
	popOpcode  = 0x58 // plus the register

	// systemCallCode is how Linux's C libraries enter the kernel: call *%gs:0x10.
	systemCallCode = "\x65\xff\x15\x10\x00\x00\x00"
	// systemCallStack is the return address, and the three registers that the kernel's __kernel_vsyscall saves.
	systemCallStack = 16
)

func abridge(in *insn.Inst, code []byte, address uint64, memory insn.Memory) {
	length := int(in.Len)
	next := address + uint64(length)
	var holder insn.Reg
	switch {
	case bytes.HasPrefix(code, []byte(systemCallCode)):
		replaceCall(in, length, systemCallStack)
		in.Do(insn.Clobber, eax, insn.None, insn.None, 0, 0)
		in.Do(insn.ClobberFlags, insn.None, insn.None, insn.None, 0, 0)
		in.Trap = true
		return
	case in.Via != insn.None:
		return
	case in.Target != next:
		holder = thunkRegister(in.Target, memory)
	case length < len(code) && code[length]&^7 == popOpcode:
		holder, length = eax+insn.Reg(code[length]&7), length+1
	default:
		in.Reset(length)
		in.Do(insn.Add, insn.T0, insn.None, insn.None, int64(next), 4).Address = true
		in.Do(insn.Store, insn.T0, esp, insn.None, -4, 4)
		in.Do(insn.Add, esp, esp, insn.None, -4, 4)
	}
	if holder != insn.None {
		replaceCall(in, length, 4)
		in.Do(insn.Add, holder, insn.None, insn.None, int64(next), 4).Address = true
	}
}

// replaceCall makes an instruction one that takes some stack, and gives it back.
func replaceCall(in *insn.Inst, length int, stack int64) {
	in.Reset(length)
	in.Do(insn.Add, esp, esp, insn.None, -stack, 4)
	in.Do(insn.Add, esp, esp, insn.None, stack, 4)
}

// thunkRegister returns the register into which the routine at an address only copies its return address, or None.
// For Atom processors such a routine is padded with no-ops.
func thunkRegister(at uint64, memory insn.Memory) insn.Reg {
	const nop, ret, mostPadding = 0x90, 0xc3, 8
	const loadFromTop, registerBits = 0x24_04_8b, 0x38_00
	read := func() uint64 {
		word, _ := memory.Constant(at, 4, true)
		return word
	}
	word := read()
	for end := at + mostPadding; byte(word) == nop && at < end; word = read() {
		at++
	}
	if word&0xff_ffff&^registerBits != loadFromTop {
		return insn.None
	}
	holder := eax + insn.Reg(word&registerBits>>11)
	for end := at + mostPadding; word>>24 == nop && at < end; word = read() {
		at++
	}
	if word>>24 != ret {
		return insn.None
	}
	return holder
}

// IsPCThunk reports whether the i386 routine at an address only tells its caller where that is.
func IsPCThunk(address uint64, memory insn.Memory) bool {
	return thunkRegister(address, memory) != insn.None
}

// FormsAddress reports whether some i386 code, which starts at an address, makes a target from its own place.
func FormsAddress(code []byte, address, target uint64) bool {
	const longest, addToEAX, addToOther = 12, 0x05, 0x81
	for at := 0; at+longest <= len(code); at++ {
		if code[at] != callOpcode {
			continue
		}
		rest := code[at+5:]
		if rest[0]&^7 == popOpcode {
			rest = rest[1:]
		}
		if rest[0] == addToOther {
			rest = rest[1:]
		} else if rest[0] != addToEAX {
			continue
		}
		if uint32(address)+uint32(at+5)+binary.LittleEndian.Uint32(rest[1:]) == uint32(target) {
			return true
		}
	}
	return false
}
