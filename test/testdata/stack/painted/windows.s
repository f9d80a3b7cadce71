/* Teaches the ESP8266's assembler, which is the only one for Xtensa in Debian that takes all of gcc's
   output, the instructions for windows and loops. It is read before each source. */

	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	.set .Lnumber_a\n, \n
	.endr
	.set .Lnumber_sp, 1

	.macro entry register, size
	.byte 0x36, 1 | (((\size) / 8) & 15) << 4, (\size) / 128
	.endm

	.macro retw
	.byte 0x90, 0, 0
	.endm

	.macro retw.n
	.byte 0x1d, 0xf0
	.endm

	.macro movsp to, from
	.byte .Lnumber_\to << 4, 0x10 | .Lnumber_\from, 0
	.endm

	/* The assembler must not change the size of the body. */
	.macro loop count, size
	.byte 0x76, 0x80 | .Lnumber_\count, \size - 1
	.endm

	.macro callx_by window, register
	.byte 0xc0 | \window << 2, .Lnumber_\register, 0
	.endm

	.macro callx8 register
	callx_by 8, \register
	.endm

	/* The linker knows no call8, so each is made as -mlongcalls makes it. */
	.macro call_by window, target
	movi a\window, \target
	callx_by \window, a\window
	.endm

	.macro call8 target
	.ifdef .Lhas_no_window\target
	give_window \target
	call_by 8, windowed\target
	.else
	call_by 8, \target
	.endif
	.endm

	/* libgcc is built for call0. */
	.macro has_no_window names:vararg
	.irp name, \names
	.set .Lhas_no_window__\name, 1
	.endr
	.endm

	has_no_window mulsi3, modsi3, ashldi3, ashrdi3, lshrdi3, cmpdi2, ucmpdi2, clzsi2, clzdi2, ctzsi2, ctzdi2, ffssi2, ffsdi2
	has_no_window bswapsi2, bswapdi2, popcountsi2, popcountdi2, paritysi2, paritydi2, divsf3, fixsfsi
	.irp f, sf, df
	has_no_window eq\f\()2, ne\f\()2, lt\f\()2, le\f\()2, gt\f\()2, ge\f\()2, unord\f\()2
	has_no_window fix\f\()di, fixuns\f\()di, floatdi\f, floatundi\f
	.endr

	.macro give_window routine
	.ifndef windowed\routine
	.pushsection .text.windowed\routine, "ax"
	.literal_position
	.align 4
	.type windowed\routine, @function
windowed\routine:
	entry sp, 32
	mov a15, a0 /* which spills all that the routine could */
	addi sp, sp, -16
	call0 \routine
	addi sp, sp, 16
	mov a0, a15
	retw
	.size windowed\routine, . - windowed\routine
	.popsection
	.endif
	.endm
