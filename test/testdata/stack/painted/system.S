/* The harness's stack switch and its two Linux system calls. _start is weak, and gives way to a C library's. */
#include "assembly.h"

	.weak _start
	.type _start, %function

#if defined __x86_64__

_start:
	mov (%rsp), %edi
	lea 8(%rsp), %rsi
	call main
	mov %eax, %edi
	mov $60, %eax
	syscall
	ud2
END(_start)

BEGIN(write_out)
	mov %rsi, %rdx
	mov %rdi, %rsi
	mov $1, %edi
	mov $1, %eax
	syscall
	ret
END(write_out)

BEGIN(call_on_stack)
	push %rbx
	mov %rsp, %rbx
	mov %rsi, %rsp
	call *%rdi
	mov %rbx, %rsp
	pop %rbx
	ret
END(call_on_stack)

#elif defined __i386__

#include "system-i386.h"

#elif defined __aarch64__

_start:
	ldr x0, [sp]
	add x1, sp, 8
	bl main
	mov x8, 93
	svc 0
	brk 0
END(_start)

BEGIN(write_out)
	mov x2, x1
	mov x1, x0
	mov x0, 1
	mov x8, 64
	svc 0
	ret
END(write_out)

BEGIN(call_on_stack)
	stp x19, x30, [sp, -16]!
	mov x19, sp
	mov sp, x1
	blr x0
	mov sp, x19
	ldp x19, x30, [sp], 16
	ret
END(call_on_stack)

#elif defined __arm__

_start:
	ldr r0, [sp]
	add r1, sp, 4
	bl main
	movs r7, 1
	svc 0
	udf 0
END(_start)

BEGIN(write_out)
	push {r7, lr}
	movs r2, r1
	movs r1, r0
	movs r0, 1
	movs r7, 4
	svc 0
	pop {r7, pc}
END(write_out)

BEGIN(call_on_stack)
	push {r5, lr}
	mov r5, sp
	mov sp, r1
#if __ARM_ARCH >= 5
	blx r0
#else
	bl 1f
#endif
	mov sp, r5
	pop {r5, pc}
#if __ARM_ARCH < 5
1:	bx r0
#endif
END(call_on_stack)

#elif defined __XTENSA_WINDOWED_ABI__

	.literal_position
	.align 4
_start:
	l32i a6, sp, 0
	addi a7, sp, 4
	addi sp, sp, -64
	call_by 4, main
	movi a2, 118
	syscall
	ill
END(_start)

BEGIN(write_out)
	entry sp, 32
	mov a4, a3
	mov a3, a2
	movi a6, 1
	movi a2, 13
	syscall
	retw
END(write_out)

BEGIN(call_on_stack)
	entry sp, 32
	mov a4, sp
	movsp sp, a3
	callx8 a2
	movsp sp, a4
	retw
END(call_on_stack)

#elif defined __XTENSA__

	.literal_position
	.align 4
_start:
	l32i a2, sp, 0
	addi a3, sp, 4
	call0 main
	mov a6, a2
	movi a2, 118
	syscall
	ill
END(_start)

BEGIN(write_out)
	mov a4, a3
	mov a3, a2
	movi a6, 1
	movi a2, 13
	syscall
	ret
END(write_out)

BEGIN(call_on_stack)
	addi sp, sp, -16
	s32i a0, sp, 0
	s32i a12, sp, 4
	mov a12, sp
	mov sp, a3
	callx0 a2
	mov sp, a12
	l32i a12, sp, 4
	l32i a0, sp, 0
	addi sp, sp, 16
	ret
END(call_on_stack)

#elif defined __powerpc__

_start:
	lwz 0, 0(1)
	cmpwi 0, 0 /* the dynamic linker leaves a null there, and the arguments in registers */
	beq 1f
	mr 3, 0
	addi 4, 1, 4
1:	clrrwi 1, 1, 4
	stwu 1, -16(1)
	bl main@local
	li 0, 1
	sc
	trap
END(_start)

BEGIN(write_out)
	mr 5, 4
	mr 4, 3
	li 3, 1
	li 0, 4
	sc
	blr
END(write_out)

/* The function keeps its return address above the stack pointer, so the harness has room there. */
BEGIN(call_on_stack)
	stwu 1, -16(1)
	mflr 0
	stw 0, 20(1)
	stw 31, 12(1)
	mr 31, 1
	mr 1, 4
	mtctr 3
	bctrl
	mr 1, 31
	lwz 0, 20(1)
	lwz 31, 12(1)
	mtlr 0
	addi 1, 1, 16
	blr
END(call_on_stack)

#elif defined __riscv

	.weak __global_pointer$
_start:
	.option push
	.option norelax
	la gp, __global_pointer$
	.option pop
	LOAD a0, 0(sp)
	addi a1, sp, __riscv_xlen / 8
	call main
	li a7, 93
	ecall
	unimp
END(_start)

BEGIN(write_out)
	mv a2, a1
	mv a1, a0
	li a0, 1
	li a7, 64
	ecall
	ret
END(write_out)

BEGIN(call_on_stack)
	addi sp, sp, -16
	SAVE ra, 8(sp)
	SAVE s1, 0(sp)
	mv s1, sp
	mv sp, a1
	jalr a0
	mv sp, s1
	LOAD s1, 0(sp)
	LOAD ra, 8(sp)
	addi sp, sp, 16
	ret
END(call_on_stack)

#endif
