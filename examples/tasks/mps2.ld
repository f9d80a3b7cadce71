/* Arm's MPS2 board with the AN385 image: a Cortex-M3. */
MEMORY {
	FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
	RAM (rw) : ORIGIN = 0x20000000, LENGTH = 64K
}

ENTRY(Reset_Handler)

SECTIONS {
	.vectors : { KEEP(*(.vectors)) } > FLASH
	.text : { *(.text*) } > FLASH
	.rodata : { *(.rodata*) } > FLASH
	.ARM.exidx : { *(.ARM.exidx*) } > FLASH

	/* The stack comes first, so that an overflow leaves RAM and spoils no variable. */
	.stack (NOLOAD) : {
		_sstack = .;
		. += 512;
		_estack = .;
	} > RAM

	.data : ALIGN(4) {
		_sdata = .;
		*(.data*)
		. = ALIGN(4);
		_edata = .;
	} > RAM AT > FLASH
	_sidata = LOADADDR(.data);

	.bss : {
		_sbss = .;
		*(.bss* COMMON)
		_ebss = .;
	} > RAM
}
