ENTRY(reset)
SECTIONS {
	.text 0 : { KEEP(*(.vectors)) *(.text*) }
	.rodata : { *(.rodata*) . = ALIGN(4); }
	data_image = .;
	.data 0x20000000 : AT(data_image) { data_start = .; *(.data*) . = ALIGN(4); data_end = .; }
	.bss : { *(.bss*) }
	.stack (NOLOAD) : { . = ALIGN(1024); stack_top = .; }
	.battery 0x20200000 : AT(0x20200000) { *(.battery) }
}
