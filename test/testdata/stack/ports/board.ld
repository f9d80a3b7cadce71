ENTRY(reset)
SECTIONS {
	. = FLASH;
	.text : { KEEP(*(.first)) *(.text*) }
	.rodata : { *(.rodata* .srodata*) }
	. = RAM;
	.data : { *(.data* .sdata*) }
	.bss : { *(.bss* .sbss* COMMON) }
	.stack (NOLOAD) : ALIGN(16) { _sstack = .; . += 2K; _estack = .; }
}
