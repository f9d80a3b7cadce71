package test

import "testing"

func TestXtensaLiteralDoesNotSplitAnInstruction(t *testing.T) {
	s := newShell(t)
	s.Write("a.s", `.begin no-transform; .align 4; .globl f; .type f, @function
	f:	addi a1, a1, -16; s32i a0, a1, 0; movi a2, 1; j 2f
	3:	.word 0x46 # reads as a jump to the second byte of the next instruction
	1:	srai a14, a15, 31; call0 g; l32i a0, a1, 0; addi a1, a1, 16; ret
	2:	l32r a3, 3b; j 1b
		.size f, . - f; .align 4; .type g, @function
	g:	ret
		.size g, . - g; .end no-transform
`)
	s.Do("xtensa-lx106-elf-gcc -c a.s")
	s.Do("xtensa-lx106-elf-objcopy -R .xt.prop -R .xt.lit a.o")
	if got := s.stackFigures("-e f a.o").Roots[0]; got.Verdict != "bound" || got.Bytes != 16 {
		t.Errorf("f is %+v, want a bound of 16", got)
	}
}
