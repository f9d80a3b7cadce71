/* QEMU loads each section where it runs. */
ENTRY(reset)
SECTIONS {
	.text 0 : { KEEP(*(.vectors)) *(.text*) }
	.rodata : { *(.rodata*) }
	.ARM.exidx : { *(.ARM.exidx*) }
	.data 0x20000000 : { *(.data*) }
	.bss : { *(.bss*) }
}
