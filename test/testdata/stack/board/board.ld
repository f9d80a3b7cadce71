/* FLASH and RAM are given on the command line. QEMU loads each section where it runs. */
ENTRY(reset)
SECTIONS {
	.text FLASH : { KEEP(*(SORT(.table*))) *(.text*) *(.rodata*) }
	.hooks : ALIGN(4) { first_hook = .; KEEP(*(.hooks)) last_hook = .; LONG(7) }
	.gnu.sgstubs FLASH + 0x8000 : { *(.gnu.sgstubs*) }
	.fast RAM : { *(.fast*) }
	.data RAM + 0x1000 : { *(.data*) }
	.unpacked (NOLOAD) : { *(.unpacked) }
	.bss : { *(.bss*) }
	.stack (NOLOAD) : ALIGN(8) { stack_start = .; . += 8K; stack_end = .; }
}
