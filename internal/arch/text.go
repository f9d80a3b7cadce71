package arch

import (
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Spelling is an instruction as people read it, with what the decoders of the analysis do not tell.
type Spelling struct {
	Text    string // in GNU's syntax; empty if it is not known
	Divides bool   // it faults if its divisor is zero
	// Mask, unless it is 0, is the bits that it tests of what it loads, or else of the register Masked.
	Mask   uint64
	Masked insn.Reg
}

func spellAMD64(code []byte, address uint64) Spelling {
	in, err := x86asm.Decode(code, 64)
	if err != nil || in.Op == 0 {
		return Spelling{}
	}
	// The library prints nothing for the address 0, and may take a byte of a VEX or EVEX prefix for that of a segment.
	const marker = 0x7a5c3e1f
	for i, arg := range in.Args {
		if m, isMemory := arg.(x86asm.Mem); isMemory {
			if m.Base == 0 && m.Index == 0 && m.Disp == 0 {
				m.Disp = marker
			}
			if code[0] == 0x62 || code[0] == 0xc4 || code[0] == 0xc5 {
				m.Segment, in.Prefix = 0, x86asm.Prefixes{}
			}
			in.Args[i] = m
		}
	}
	text := strings.NewReplacer(fmt.Sprintf("%#x", marker), "0x0", ",%riz)", ")").Replace(x86asm.GNUSyntax(in, address, nil))
	s := Spelling{Text: text, Divides: in.Op == x86asm.DIV || in.Op == x86asm.IDIV}
	if mask, isConstant := in.Args[1].(x86asm.Imm); isConstant && in.Op == x86asm.TEST && in.MemBytes > 0 {
		s.Mask = uint64(mask)
	}
	return s
}

func spellARM64(code []byte, _ uint64) Spelling {
	if len(code) >= 4 && code[2] == 0 && code[3] == 0 { // which the library lacks
		return Spelling{Text: fmt.Sprintf("udf #%d", int(code[1])<<8|int(code[0]))}
	}
	in, err := arm64asm.Decode(code)
	if err != nil {
		return Spelling{}
	}
	s := Spelling{Text: strings.TrimSpace(arm64asm.GNUSyntax(in))}
	const zeroRegister = 31
	if bit, isConstant := in.Args[1].(arm64asm.Imm); isConstant && (in.Op == arm64asm.TBZ || in.Op == arm64asm.TBNZ) && in.Enc&31 != zeroRegister {
		s.Mask, s.Masked = 1<<bit.Imm, insn.Reg(in.Enc&31+1)
	}
	return s
}
