/* What the assembly files share. */
#ifdef __arm__
	.syntax unified
#ifdef __thumb__
	.thumb
#endif
#elif defined __linux__
	.section .note.GNU-stack, "", %progbits
#endif
	.text

#ifdef __XTENSA__
#define BEGIN(name) .literal_position; .align 4; .globl name; .hidden name; .type name, %function; name:
#else
#define BEGIN(name) .globl name; .hidden name; .type name, %function; name:
#endif
#define END(name) .size name, . - name

#if __riscv_xlen == 32
#define SAVE sw
#define LOAD lw
#elif __riscv_xlen == 64
#define SAVE sd
#define LOAD ld
#endif
