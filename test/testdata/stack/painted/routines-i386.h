/* The part of routines.S for i386. */
BEGIN(falls_through)
	enter $136, $0
END(falls_through)
BEGIN(fallen_into)
	pusha
	call routine_callee
	popa
	leave
	ret
END(fallen_into)

BEGIN(has_two_entries)
	xor %eax, %eax
.Lsecond_entry:
	sub $204, %esp
.Lshared_end:
	call routine_callee
	add $204, %esp
	ret
END(has_two_entries)

BEGIN(calls_into_middle)
	sub $92, %esp
	call .Lsecond_entry
	add $92, %esp
	ret
END(calls_into_middle)

BEGIN(jumps_into_middle)
	lea -204(%esp), %esp
	jmp .Lshared_end
END(jumps_into_middle)

BEGIN(writes_below_pointer)
	mov %esp, %eax
	movl $1, -120(%eax)
	ret
END(writes_below_pointer)

BEGIN(pushes_in_loop)
	mov 4(%esp), %eax
	mov %esp, %edx
1:	push %eax
	dec %eax
	jnz 1b
	mov %edx, %esp
	ret
END(pushes_in_loop)
