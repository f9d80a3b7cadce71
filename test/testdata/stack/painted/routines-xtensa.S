/* The part of routines.S for Xtensa, with either calling convention. */
#ifdef __XTENSA_WINDOWED_ABI__
#define ENTER(size) entry sp, size
#define LEAVE(size) retw
#define CALL(name) call8 name
#else
#define ENTER(size) addi sp, sp, -(size); s32i a0, sp, 0
#define LEAVE(size) l32i a0, sp, 0; addi sp, sp, size; ret
#define CALL(name) call0 name
#endif

BEGIN(falls_through)
	ENTER(112)
END(falls_through)
	.type fallen_into, %function
fallen_into:
	CALL(routine_callee)
	LEAVE(112)
END(fallen_into)

BEGIN(has_two_entries)
	ill
	.align 4
.Lsecond_entry:
	ENTER(112)
.Lshared_end:
	CALL(routine_callee)
	LEAVE(112)
END(has_two_entries)

BEGIN(calls_into_middle)
	ENTER(96)
#ifdef __XTENSA_WINDOWED_ABI__
	call_by 8, .Lsecond_entry
#else
	call0 .Lsecond_entry
#endif
	LEAVE(96)
END(calls_into_middle)

BEGIN(jumps_into_middle)
	ENTER(112)
	j .Lshared_end
END(jumps_into_middle)

BEGIN(writes_below_pointer)
	ENTER(32)
	addi a3, sp, -120
	s32i a3, a3, 0
	LEAVE(32)
END(writes_below_pointer)

BEGIN(pushes_in_loop)
	ENTER(32)
	mov a4, sp
1:	addi sp, sp, -16
	s32i a2, sp, 0
	addi a2, a2, -1
	bnez a2, 1b
	mov sp, a4
	LEAVE(32)
END(pushes_in_loop)

/* gcc's -fstack-check does this when it is short of registers. */
BEGIN(probes_by_spilled_address)
	ENTER(48)
	addmi a3, sp, -4608
	s32i a3, sp, 4
	CALL(routine_callee)
	l32i a3, sp, 4
	s32i a3, a3, 0
	LEAVE(48)
END(probes_by_spilled_address)

/* Only a jump backwards leads to the slli, whose first byte is 0, like the fill before it. */
BEGIN(starts_with_zero)
	ENTER(32)
	j 2f
	.byte 0
1:	slli a2, a2, 16
	CALL(routine_deep)
	LEAVE(32)
2:	j 1b
END(starts_with_zero)

#ifdef __XTENSA_WINDOWED_ABI__

BEGIN(gives_back)
	entry sp, 16
	retw
END(gives_back)

BEGIN(passed_by_call4)
	entry sp, 32
	mov a6, a2
	call_by 4, gives_back
	mov a2, a6
	retw
END(passed_by_call4)

/* It keeps the pointer in a10 over one call, and passes it through a second. */
BEGIN(passed_by_call12)
	entry sp, 48
	mov a10, a2
	movi a14, 0
	call_by 12, gives_back
	mov a14, a10
	call_by 12, gives_back
	mov a2, a14
	retw
END(passed_by_call12)

/* Returns its second argument only after two turns. */
BEGIN(shifts_in_loop)
	entry sp, 32
	mov a5, a2
	.begin no-transform
	loop a4, 4
	mov.n a2, a5
	mov.n a5, a3
	.end no-transform
	retw
END(shifts_in_loop)

#endif
