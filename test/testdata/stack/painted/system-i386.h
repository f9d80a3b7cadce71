/* The part of system.S for i386. */
_start:
	mov (%esp), %eax
	lea 4(%esp), %edx
	sub $8, %esp
	push %edx
	push %eax
	call main
	mov %eax, %ebx
	mov $1, %eax
	int $0x80
	ud2
END(_start)

BEGIN(write_out)
	push %ebx
	mov 8(%esp), %ecx
	mov 12(%esp), %edx
	mov $1, %ebx
	mov $4, %eax
	int $0x80
	pop %ebx
	ret
END(write_out)

BEGIN(call_on_stack)
	push %ebx
	mov %esp, %ebx
	mov 12(%ebx), %esp
	call *8(%ebx)
	mov %ebx, %esp
	pop %ebx
	ret
END(call_on_stack)
