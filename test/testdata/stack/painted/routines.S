/* Routines that no compiler would write, for the cases in routines.c. Each may call routine_callee. */
#include "assembly.h"

#if defined __x86_64__

BEGIN(falls_through)
	sub $160, %rsp
END(falls_through)
BEGIN(fallen_into)
	push %rdx
	call routine_callee
	pop %rdx
	add $160, %rsp
	ret
END(fallen_into)

BEGIN(has_two_entries)
	xor %edi, %edi
.Lsecond_entry:
	sub $200, %rsp
.Lshared_end:
	call routine_callee
	add $200, %rsp
	ret
END(has_two_entries)

BEGIN(calls_into_middle)
	sub $88, %rsp
	call .Lsecond_entry
	add $88, %rsp
	ret
END(calls_into_middle)

BEGIN(jumps_into_middle)
	lea -200(%rsp), %rsp
	jmp .Lshared_end
END(jumps_into_middle)

BEGIN(writes_below_pointer)
	mov %rsp, %rax
	movq $1, -120(%rax)
	ret
END(writes_below_pointer)

BEGIN(pushes_in_loop)
	mov %rsp, %rdx
1:	push %rdi
	dec %edi
	jnz 1b
	mov %rdx, %rsp
	ret
END(pushes_in_loop)

#elif defined __i386__

#include "routines-i386.h"

#elif defined __aarch64__

BEGIN(falls_through)
	sub sp, sp, 160
END(falls_through)
BEGIN(fallen_into)
	str x30, [sp, -16]!
	bl routine_callee
	ldr x30, [sp], 176
	ret
END(fallen_into)

BEGIN(has_two_entries)
	mov w0, 0
.Lsecond_entry:
	stp x29, x30, [sp, -208]!
.Lshared_end:
	bl routine_callee
	ldp x29, x30, [sp], 208
	ret
END(has_two_entries)

BEGIN(calls_into_middle)
	str x30, [sp, -96]!
	bl .Lsecond_entry
	ldr x30, [sp], 96
	ret
END(calls_into_middle)

BEGIN(jumps_into_middle)
	sub x9, sp, 208
	mov sp, x9
	stp x29, x30, [sp]
	b .Lshared_end
END(jumps_into_middle)

BEGIN(writes_below_pointer)
	mov x9, sp
	stur x9, [x9, -120]
	ret
END(writes_below_pointer)

BEGIN(pushes_in_loop)
	mov x9, sp
1:	str x0, [sp, -16]!
	subs w0, w0, 1
	b.ne 1b
	mov sp, x9
	ret
END(pushes_in_loop)

#elif defined __arm__

BEGIN(falls_through)
	sub sp, 160
END(falls_through)
BEGIN(fallen_into)
	push {r4, lr}
	bl routine_callee
	pop {r2, r3}
	add sp, 160
	bx r3
END(fallen_into)

BEGIN(has_two_entries)
	movs r0, 0
.Lsecond_entry:
	push {r4, lr}
	sub sp, 200
.Lshared_end:
	bl routine_callee
	add sp, 200
	pop {r4, pc}
END(has_two_entries)

BEGIN(calls_into_middle)
	push {r4, lr}
	sub sp, 88
	bl .Lsecond_entry
	add sp, 88
	pop {r4, pc}
END(calls_into_middle)

BEGIN(jumps_into_middle)
	push {r4, lr}
	mov r3, sp
	subs r3, 200
	mov sp, r3
	b .Lshared_end
END(jumps_into_middle)

BEGIN(writes_below_pointer)
	mov r3, sp
	subs r3, 120
	str r3, [r3]
	bx lr
END(writes_below_pointer)

BEGIN(pushes_in_loop)
	mov r3, sp
1:	push {r0}
	subs r0, 1
	bne 1b
	mov sp, r3
	bx lr
END(pushes_in_loop)

#if __ARM_ARCH_ISA_THUMB == 2
/* Takes 0 to 2. It returns in an IT block twice, and calls in a third. */
BEGIN(returns_in_it_block)
	cmp r0, 0
	it eq
	bxeq lr
	push {r4, lr}
	cmp r0, 1
	itt eq
	moveq r0, 0
	popeq {r4, pc}
	sub sp, 120
	cmp r0, 2
	it eq
	bleq routine_callee
	add sp, 120
	pop {r4, pc}
END(returns_in_it_block)

/* The whole frame is made and given up under one condition. */
BEGIN(pushes_in_it_block)
	cmp r0, 0
	itt ne
	pushne {r4-r11}
	subne sp, 96
	it ne
	strne r0, [sp]
	itt ne
	addne sp, 96
	popne {r4-r11}
	bx lr
END(pushes_in_it_block)
#endif

#ifndef __thumb__
/* Takes 0 to 4. Each way out has a condition, and other instructions come between those that share one. */
BEGIN(leaves_on_conditions)
	cmp r0, 0
	moveq pc, lr
	push {r4-r6, lr}
	mov r4, r0
	cmp r4, 1
	popeq {r4-r6, lr}
	mov r1, 0
	beq routine_callee
	cmp r4, 2
	subhi sp, sp, 400
	mov r5, r4
	strhi r5, [sp]
	addhi sp, sp, 400
	popls {r4-r6, pc}
	cmp r4, 4
	bleq routine_callee
	pop {r4-r6}
	ldr pc, [sp], 4
END(leaves_on_conditions)

/* Takes 0 or 1. The call is that of ARMv4, and the frame that of the old procedure call standard. */
BEGIN(calls_on_condition)
	mov ip, sp
	push {fp, ip, lr, pc}
	sub fp, ip, 4
	cmp r0, 0
	ldrne r3, =routine_callee
	mov r0, 0
	movne lr, pc
	bxne r3
	ldmdb fp, {fp, sp, pc}
	.ltorg
END(calls_on_condition)

/* Goes to Thumb and back, with a frame set up. */
BEGIN(changes_set_midway)
	push {r4, lr}
	adr r3, 1f + 1
	bx r3
	.thumb
1:	sub sp, 200
	str r3, [sp]
	add sp, 200
	.balign 4
	bx pc
	nop
	.arm
	pop {r4, pc}
END(changes_set_midway)
#endif

#elif defined __XTENSA__

#include "routines-xtensa.S"

#elif defined __powerpc__

BEGIN(falls_through)
	stwu 1, -160(1)
END(falls_through)
BEGIN(fallen_into)
	mflr 0
	stwu 1, -16(1)
	stw 0, 20(1)
	bl routine_callee@local
	lwz 0, 20(1)
	mtlr 0
	addi 1, 1, 176
	blr
END(fallen_into)

BEGIN(has_two_entries)
	li 3, 0
.Lsecond_entry:
	mflr 0
	stwu 1, -208(1)
	stw 0, 212(1)
.Lshared_end:
	bl routine_callee@local
	lwz 1, 0(1)
	lwz 0, 4(1)
	mtlr 0
	blr
END(has_two_entries)

BEGIN(calls_into_middle)
	mflr 0
	stw 0, 4(1)
	stwu 1, -96(1)
	bl .Lsecond_entry
	lwz 0, 100(1)
	mtlr 0
	addi 1, 1, 96
	blr
END(calls_into_middle)

BEGIN(jumps_into_middle)
	mflr 0
	stw 0, 4(1)
	li 12, -208
	stwux 1, 1, 12
	b .Lshared_end
END(jumps_into_middle)

BEGIN(writes_below_pointer)
	mr 9, 1
	stw 9, -120(9)
	blr
END(writes_below_pointer)

BEGIN(pushes_in_loop)
	mr 9, 1
	mtctr 3
1:	stwu 9, -16(1)
	bdnz 1b
	mr 1, 9
	blr
END(pushes_in_loop)

#elif defined __riscv

BEGIN(falls_through)
	addi sp, sp, -160
END(falls_through)
BEGIN(fallen_into)
	addi sp, sp, -16
	SAVE ra, 0(sp)
	call routine_callee
	LOAD ra, 0(sp)
	addi sp, sp, 176
	ret
END(fallen_into)

BEGIN(has_two_entries)
	li a0, 0
.Lsecond_entry:
	addi sp, sp, -208
	SAVE ra, 0(sp)
.Lshared_end:
	call routine_callee
	LOAD ra, 0(sp)
	addi sp, sp, 208
	ret
END(has_two_entries)

BEGIN(calls_into_middle)
	addi sp, sp, -96
	SAVE ra, 0(sp)
	jal .Lsecond_entry
	LOAD ra, 0(sp)
	addi sp, sp, 96
	ret
END(calls_into_middle)

BEGIN(jumps_into_middle)
	addi t1, sp, -208
	mv sp, t1
	SAVE ra, 0(sp)
	j .Lshared_end
END(jumps_into_middle)

BEGIN(writes_below_pointer)
	mv t1, sp
	SAVE t1, -120(t1)
	ret
END(writes_below_pointer)

BEGIN(pushes_in_loop)
	mv t1, sp
1:	addi sp, sp, -16
	SAVE a0, 0(sp)
	addi a0, a0, -1
	bnez a0, 1b
	mv sp, t1
	ret
END(pushes_in_loop)

#endif
