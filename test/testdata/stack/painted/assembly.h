/* What the assembly files share. */
#ifdef __arm__
	.syntax unified
	.thumb
#elif defined __linux__
	.section .note.GNU-stack, "", %progbits
#endif
	.text

#define BEGIN(name) .globl name; .hidden name; .type name, %function; name:
#define END(name) .size name, . - name

#if __riscv_xlen == 32
#define SAVE sw
#define LOAD lw
#elif __riscv_xlen == 64
#define SAVE sd
#define LOAD ld
#endif
