package arch

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/arch/arm/armasm"
	"golang.org/x/arch/riscv64/riscv64asm"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/thumb"
)

func spellA32(code []byte, _ uint64) Spelling {
	in, err := armasm.Decode(code, armasm.ModeARM)
	if err != nil {
		return Spelling{}
	}
	return Spelling{Text: armasm.GNUSyntax(in)}
}

// spellRISCV leaves out the compressed forms that RV32 and RV64 read differently.
func spellRISCV(code []byte, _ uint64) Spelling {
	in, err := riscv64asm.Decode(code)
	if err != nil || (in.Len == 2 && strings.HasPrefix(riscv64asm.GNUSyntax(in), "addiw")) || (in.Len == 2 && code[0]&1 == 0 && code[1]&0x60 == 0x60) {
		return Spelling{}
	}
	name, operands, _ := strings.Cut(riscv64asm.GNUSyntax(in), " ")
	names := boardOfRISCV().Names
	for number := len(names) - 1; number >= 0; number-- {
		for _, before := range []string{" ", ",", "("} {
			operands = strings.ReplaceAll(" "+operands, fmt.Sprintf("%sx%d", before, number), before+names[number])[1:]
		}
	}
	return Spelling{Text: strings.TrimSpace(name + " " + operands)}
}

// spellThumb words the instructions that commonly fault, since no library reads Thumb. Any other is given as its encoding.
func spellThumb(code []byte, address uint64) Spelling {
	const leastWide = 0xe800
	if len(code) < 2 || (len(code) < 4 && binary.LittleEndian.Uint16(code) >= leastWide) {
		return Spelling{}
	}
	names := boardOfARM().Plain
	w := uint32(binary.LittleEndian.Uint16(code))
	text, isSingle := fmt.Sprintf(".inst.n %#04x", w), w >= 0x5000 && w < 0xa000
	if w >= leastWide {
		w = w<<16 | uint32(binary.LittleEndian.Uint16(code[2:]))
		text, isSingle = fmt.Sprintf(".inst.w %#08x", w), w>>25 == 0x7c
	}
	var in insn.Inst
	switch {
	case w>>8 == 0xde:
		text = fmt.Sprintf("udf #%d", w&0xff)
	case w>>8 == 0xdf:
		text = fmt.Sprintf("svc %d", w&0xff)
	case w>>8 == 0xbe:
		text = fmt.Sprintf("bkpt %#04x", w&0xff)
	case w&0xffd0_f0f0 == 0xfb90_f0f0:
		text = fmt.Sprintf("%cdiv %s, %s, %s", "su"[w>>21&1], names[w>>8&0xf], names[w>>16&0xf], names[w&0xf])
		return Spelling{Text: text, Divides: true}
	case isSingle && thumb.Machine().Decode(&in, code, address, 0) && len(in.Ops) == 1 && in.Flow == insn.Next:
		if op := in.Ops[0]; isTransferOfGeneral(op) {
			text = spellTransfer(op, names)
		}
	}
	return Spelling{Text: text}
}

func isTransferOfGeneral(op insn.Op) bool {
	isGeneral := func(r insn.Reg) bool { return r != insn.None && r < insn.MostGeneral }
	return (op.Kind == insn.Load || op.Kind == insn.Store) && isGeneral(op.Dst) && isGeneral(op.A) && op.B < insn.MostGeneral
}

func spellTransfer(op insn.Op, names []string) string {
	name, address := "ldr", names[op.A.DWARF()]
	if op.Kind == insn.Store {
		name = "str"
	} else if op.Signed {
		name += "s"
	}
	switch {
	case op.B == insn.None:
		address += fmt.Sprintf(", #%d", op.Imm)
	case op.Shift == 0:
		address += ", " + names[op.B.DWARF()]
	default:
		address += fmt.Sprintf(", %s, lsl #%d", names[op.B.DWARF()], op.Shift)
	}
	return fmt.Sprintf("%s%s %s, [%s]", name, map[uint8]string{1: "b", 2: "h"}[op.Size], names[op.Dst.DWARF()], address)
}
