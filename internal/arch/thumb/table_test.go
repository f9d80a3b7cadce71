package thumb

import (
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
)

func TestFrames(t *testing.T) {
	mProfile().Table(t, `
		push {r4, r7, lr}     => sp = sp-12; [sp]:4 = r4; [sp+4]:4 = r7; [sp+8]:4 = lr
		pop {r4, pc}          => r4 = [sp]:4; t0 = [sp+4]:4; sp = sp+8; return t0
		pop.w {r8, lr}        => r8 = [sp]:4; lr = [sp+4]:4; sp = sp+8
		str lr, [sp, #-4]!    => sp = sp-4; [sp]:4 = lr
		ldr pc, [sp], #4      => t0 = [sp]:4; sp = sp+4; return t0
		strd r12, lr, [sp, #-16]! => sp = sp-16; [sp]:4 = r12; [sp+4]:4 = lr
		ldrd r0, r1, [r0, #8] => r1 = [r0+12]:4; r0 = [r0+8]:4
		ldm r0, {r0, r1}      => r1 = [r0+4]:4; r0 = [r0]:4
		vpush {d8-d15}        => sp = sp-64; [sp]:64 = ?; fpu
		vpop {s16-s18}        => sp = sp+12; fpu
		vstr d0, [sp, #-8]    => [sp-8]:8 = ?; fpu
		vstr.16 s0, [sp, #6]  => [sp+6]:2 = ?; fpu
		sub sp, #508          => sp = sp - 508
		subw sp, sp, #4092    => sp = sp - 4092
		sub.w sp, sp, #65536  => sp = sp - 65536
		add r7, sp, #8        => r7 = sp+8
		add sp, r3            => sp = sp+r3
		mov sp, r7            => sp = r7
		lsls r3, r3, #4       => flags; r3 = r3<<4
		lsrs r4, r4, #3       => t0 = r4 >> 3; flags; r4 = t0
		negs r3, r3           => compare 0, r3:4; r3 = 0 - r3
		bics r3, r2           => flags; t0 = 0 - r2+1; r3 = r3 & t0
		bic r3, r3, #7        => r3 = r3 & -8
		bfc r4, #0, #5        => r4 = r4 & -32
		mvn r3, #4096         => r3 = -4097
		movw r3, #65535       => r3 = 65535
		movt r3, #2048        => r3.16 = 2048
		msr msp, r0           => switch stack r0
		msr psp, r1           => switch thread stack r1
		msr control, r2       => switch thread stack r2
		msr msp_ns, r0        =>
		msr basepri, r0       =>
		mrs r0, psp           => r0 = ?
	`)
}

func TestProgramCounterIsFolded(t *testing.T) {
	mProfile().Table(t, `
		ldr r0, [pc, #8]           => r0 = [@0xc]:4
		ldr r0, [pc, #8]           => r0 = [@0xc]:4
		add r0, pc                 => r0 = r0+@0x8
		adr r1, #16                => r1 = @0x18
		ldr.w pc, [pc, #-4]        => t0 = [@0x8]:4; jump t0
		ldrd r0, r1, [pc, #8]      => r0 = [@0x18]:4; r1 = [@0x1c]:4
		add pc, r3                 => t0 = r3+@0x14; jump t0
		tbb [pc, r3]               => t0 = [r3+@0x16]:1; t0 = t0<<1+@0x16; jump t0
		tbh [r2, r3, lsl #1]       => t0 = [r2+r3<<1]:2; t0 = t0<<1+@0x1a; jump t0
		adr.w r1, #-8              => r1 = @0x14
		mov r2, pc                 => r2 = @0x22
		bx pc                      => jump 0x24; foreign
		ldr.w pc, [r2, r3, lsl #2] => t0 = [r2+r3<<2]:4; jump t0
		mov pc, r3                 => jump r3
		mov pc, lr                 => return lr
	`)
}

func TestConditions(t *testing.T) {
	mProfile().Table(t, `
		cbnz r2, #4     => local compare r2, 0:4; jump 0x8 if !=
		cmp r3, #5      => compare r3, 5:4
		bhi #-8         => jump 0x0 if >u
		cmn r3, #1      => compare r3, -1:4
		cmn r3, #0      => flags
		itete ls        =>
		addls r0, #1    => if <=u; r0 = r0+1
		cmphi r0, r1    => if >u; compare r0, r1:4
		movls r0, #1    => if <=u; r0 = 1
		bxhi lr         => if >u; return lr
		movs r0, #1     => flags; r0 = 1
		udf #255        => stop
		svc #0          => r0 = ?
		bkpt #0xab      => r0 = ?
		nop             => padding
		mov r8, r8      => r8 = r8; padding
	`)
}

func TestExtensions(t *testing.T) {
	mProfile().Table(t, `
		wls lr, r2, #12          => local compare r2, 0:4; lr = lr or r2; jump 0x10 if ==
		dlstp.8 lr, r1           => lr = r1; fpu
		le lr, #-8               => lr = ?; jump 0x4 if ?
		letp lr, #-8             => lr = ?; jump 0x8 if ?; fpu
		le #-8                   => jump 0xc
		lctp                     => fpu
		vctp.32 r0               => fpu
		vstrw.32 q0, [r9, #-16]! => r9 = r9-16; [r9]:16 = ?; fpu
		vldrb.u32 q0, [r1], #4   => r1 = r1+4; fpu
		vstrh.32 q0, [r1, #2]    => [r1+2]:8 = ?; fpu
		vstrw.32 q0, [r1, q1]    => t0 = ?; [r1+t0] = ?; fpu
		vst43.8 {q0, q1, q2, q3}, [r0]! => [r0]:64 = ?; r0 = r0+64; fpu
		vld21.8 {q0, q1}, [r0]!  => r0 = r0+32; fpu
		vmov r0, r1, q0[2], q0[0] => r0 = ?; r1 = ?; fpu
		vmov q0[2], q0[0], r0, r1 => fpu
		vshlc q0, r3, #4         => r3 = ?; fpu
		vaddlv.s32 r0, r1, q0    => r0 = ?; r1 = ?; fpu
		lsll r0, r1, r9          => r0 = ?; r1 = ?
		csel r0, r1, r2, eq      => r0 = r1 or r2
		cset r0, eq              => t0 = 1; r0 = 0 or t0
		vstr fpcxtns, [sp, #-4]! => sp = sp-4; [sp]:4 = ?; fpu
		vlstm sp                 => [sp]:136 = ?; fpu
		vscclrm {s0, s1, vpr}    => fpu
		clrm {r1, r2, apsr}      => r1 = 0; r2 = 0; flags
		sg                       =>
		bxns lr                  => return lr
		blxns r4                 => sp = sp-8; [sp]:8 = ?; sp = sp+8; call r4 link lr
		tt r0, r1                => r0 = ?
		pacbti r12, lr, sp       => r12 = ?
		aut r12, lr, sp          =>
		bxaut r12, lr, sp        => return lr
	`)
}

func TestAProfile(t *testing.T) {
	aProfile().Table(t, `
		nop                           => padding
		blx #16                       => call 0x14 link lr; foreign
		mrc p15, #0, r0, c13, c0, #3  => r0 = ?
		vst1.64 {d8-d11}, [r4:128]!   => [r4]:32 = ?; r4 = r4+32; fpu
		vld1.32 {d0[]}, [r1]!         => r1 = r1+4; fpu
		vld1.8 {d0}, [r1], r2         => r1 = r1+r2; fpu
		msr cpsr_c, r0                => switch stack r0; flags
		subs pc, lr, #4               => leave
		dmb ish                       =>
		cps #19                       => switch stack 0
	`)
}

func TestBranchesMustEndITBlocks(t *testing.T) {
	const lastInBlock, firstOfTwo = 0x08, 0x04
	bxLR, beq := []byte{0x70, 0x47}, []byte{0x00, 0xd0}
	var in insn.Inst
	if !decode(&in, bxLR, 0, lastInBlock) || decode(&in, bxLR, 0, firstOfTwo) || decode(&in, beq, 0, lastInBlock) {
		t.Error("only an unconditional branch, and only the last instruction, may branch")
	}
}
