package amd64

import "github.com/innards-dev/innards/internal/arch/insn"

// x87Forms is indexed by the low bits of the opcodes D8 to DF.
var x87Forms = [8]struct {
	sizes     [8]uint8 // of the memory operand, by selector; 0 if there is no such instruction
	stores    uint8    // a bit for each selector
	registers uint64   // a bit for each ModRM byte from C0 up that is an instruction
}{
	{[8]uint8{4, 4, 4, 4, 4, 4, 4, 4}, 0, 0xffff_ffff_ffff_ffff},
	{[8]uint8{4, 0, 4, 4, 28, 2, 28, 2}, 0b1100_1100, 0xffff_7f33_0001_ffff},
	{[8]uint8{4, 4, 4, 4, 4, 4, 4, 4}, 0, 0x0000_0200_ffff_ffff},
	{[8]uint8{4, 4, 4, 4, 0, 10, 0, 10}, 0b1000_1110, 0x00ff_ff3f_ffff_ffff},
	{[8]uint8{8, 8, 8, 8, 8, 8, 8, 8}, 0, 0xffff_ffff_0000_ffff},
	{[8]uint8{8, 8, 8, 8, 108, 0, 108, 2}, 0b1100_1110, 0x0000_ffff_ffff_00ff},
	{[8]uint8{2, 2, 2, 2, 2, 2, 2, 2}, 0, 0xffff_ffff_0200_ffff},
	{[8]uint8{2, 2, 2, 2, 10, 8, 10, 8}, 0b1100_1110, 0x00ff_ff01_0000_00ff},
}

func (d *decoder) x87() bool {
	forms, selector := &x87Forms[d.opcode&7], d.selector()
	if d.inMemory {
		kind := insn.Load
		if forms.stores>>selector&1 != 0 {
			kind = insn.Store
		}
		d.access(kind, insn.None, forms.sizes[selector])
		return forms.sizes[selector] != 0
	}
	switch {
	case d.opcode == 0xdf && selector == 4: // fnstsw
		d.clobber(rax)
	case (d.opcode == 0xdb || d.opcode == 0xdf) && selector > 4: // fucomi, fcomi
		d.clobberFlags()
	}
	return forms.registers>>(d.modRM&63)&1 != 0
}
