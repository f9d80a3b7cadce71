/* A module of Linux for x86-64, with each way in which the kernel changes where code goes.
   A function that is named for a size needs that many bytes, if the way is followed. */
#define FUNCTION(name) .text; .globl name; .type name, @function; name:
#define END(name) .size name, . - name
#define RETURN jmp __x86_return_thunk

	.section .modinfo, "a"
	.asciz "name=example"

FUNCTION(deep)
	sub $992, %rsp
	movq $0, (%rsp)
	add $992, %rsp
	RETURN
END(deep)

FUNCTION(shallow)
	RETURN
END(shallow)

FUNCTION(traced_16)
	call __fentry__
	RETURN
END(traced_16)

FUNCTION(thunk_1008)
	mov $deep, %r11
	call __x86_indirect_thunk_r11
	RETURN
END(thunk_1008)

FUNCTION(tail_thunk_1000)
	mov $deep, %rax
	jmp __x86_indirect_thunk_rax
END(tail_thunk_1000)

/* Two alternatives for one call, of which the last is the deepest. */
FUNCTION(alternative_1016)
	push %rbx
1:	call shallow
	pop %rbx
	RETURN
END(alternative_1016)
	.section .altinstr_replacement, "ax"
2:	call shallow
3:	call deep
	.section .altinstructions, "a"
	.long 1b - ., 2b - .
	.fill FEATURE_BYTES
	.byte 5, 5
	.long 1b - ., 3b - .
	.fill FEATURE_BYTES
	.byte 5, 5

/* In these, the code that the table leads to has a frame that no guess would give it. */
FUNCTION(jump_label_1016)
	push %rbx
1:	.nops 5
	pop %rbx
	push %rbx
	push %rbx
	call shallow
	pop %rbx
3:	pop %rbx
	RETURN
2:	call deep
	jmp 3b
END(jump_label_1016)
	.section __jump_table, "aw"
	.long 1b - ., 2b - .
	.quad key - .

/* The handler puts an error in %eax, which the code alone shows to be 0. */
FUNCTION(fault_1008)
	xor %eax, %eax
1:	mov (%rdi), %rdx
2:	test %eax, %eax
	jz 3f
	call deep
3:	RETURN
END(fault_1008)
	.section __ex_table, "a"
	.long 1b - ., 2b - ., 0

FUNCTION(warning_1008)
	push %rbx
	push %rbx
	call shallow
	pop %rbx
	pop %rbx
1:	ud2
	call deep
	RETURN
END(warning_1008)
	.section __bug_table, "aw"
	.long 1b - ., 0
	.short 7, 1

FUNCTION(__SCT__hook)
	jmp shallow
END(__SCT__hook)

FUNCTION(static_call)
	call __SCT__hook
	RETURN
END(static_call)

FUNCTION(init_module)
	call kernel_service
	RETURN
END(init_module)

FUNCTION(unexported)
	call kernel_secret
	RETURN
END(unexported)

	.data
key:	.quad 0
