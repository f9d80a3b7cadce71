/* The vectors and start-up code of an ARM1176 on QEMU's versatilepb. Each mode gets a painted stack, and main runs in System mode. */
	.syntax unified
	.arm
	.equ FIQ, 0x11; .equ IRQ, 0x12; .equ SVC, 0x13; .equ ABT, 0x17; .equ UND, 0x1b; .equ SYS, 0x1f
	.equ MASKED, 0xc0
	.globl FIQ_STACK_SIZE
	.equ FIQ_STACK_SIZE, 2048

	.section .vectors, "ax"
	.globl _start
_start:	ldr pc, =reset
	b on_undefined
	ldr pc, =supervisor_entry
	b on_prefetch_abort
	b .
	nop
	ldr pc, =irq_entry
	b on_fiq
	.ltorg

	.text
reset:	ldr r0, =stacks
	.irp mode, SVC, IRQ, FIQ, ABT, UND, SYS
	add r0, r0, #2048
	msr cpsr_c, #\mode | MASKED
	mov sp, r0
	.endr
	bl main
	b .
	.ltorg

/* It keeps a few words on its own stack, and does its work on that of the code which it interrupts. */
	.type irq_entry, %function
irq_entry:
	sub lr, lr, #4
	push {r0-r3}
	srsdb sp!, #SYS
	cps #SYS
	push {r1, r12, lr}
	and r1, sp, #4
	sub sp, sp, r1
	push {r1, r2}
#ifdef NESTS
	cpsie i
#endif
	bl serve_irq
	pop {r1, r2}
	add sp, sp, r1
	pop {r1, r12, lr}
	pop {r0, r1}
	cps #IRQ
	mov lr, r0
	msr spsr_fsxc, r1
	pop {r0-r3}
	movs pc, lr
	.size irq_entry, . - irq_entry

supervisor_entry:
	push {r0-r4, r12, lr}
#ifdef LOSES_MODE
	msr cpsr_c, r0
#endif
	bl serve_call
	ldm sp!, {r0-r4, r12, pc}^
