#include "textflag.h"

// See inherited_native.go. The stack is left as the kernel made it.
TEXT innards_entry(SB), NOSPLIT|NOFRAME, $0-0
	MOVD	$8, R3 // the size of a set
	MOVD	$64, R9
	MOVD	$0, R1
	MOVD	$·startAction(SB), R2
	MOVD	$0, R10
next:
	MOVD	R9, R0
	MOVD	$134, R8 // rt_sigaction
	SVC
	LSL	$1, R10
	MOVD	(R2), R11
	CMP	$1, R11 // SIG_IGN
	CINC	EQ, R10, R10
	SUB	$1, R9
	CBNZ	R9, next
	MOVD	R10, ·startIgnored(SB)
	MOVD	$0, R0
	MOVD	$·startBlocked(SB), R2
	MOVD	$135, R8 // rt_sigprocmask
	SVC
	MOVD	$1, R0
	MOVB	R0, ·hasStartState(SB)
	JMP	_rt0_arm64_linux(SB)
