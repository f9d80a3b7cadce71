#include "textflag.h"

// See inherited_native.go. The stack is left as the kernel made it.
TEXT innards_entry(SB), NOSPLIT|NOFRAME, $0-0
	MOVL	$8, R10 // the size of a set
	MOVL	$64, DI
	XORL	SI, SI
	LEAQ	·startAction(SB), DX
	XORL	BX, BX
next:
	MOVL	$13, AX // rt_sigaction
	SYSCALL
	SHLQ	$1, BX
	CMPQ	(DX), $1 // SIG_IGN
	JNE	heeded
	ORQ	$1, BX
heeded:
	DECL	DI
	JNZ	next
	MOVQ	BX, ·startIgnored(SB)
	LEAQ	·startBlocked(SB), DX
	MOVL	$14, AX // rt_sigprocmask
	SYSCALL
	MOVB	$1, ·hasStartState(SB)
	JMP	_rt0_amd64_linux(SB)
