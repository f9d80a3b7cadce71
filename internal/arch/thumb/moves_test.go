package thumb

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insntest"
)

// The frame of the other tests parks r0 in s0, so this one saves the lanes first, by way of the thread's register.
const (
	loadLanes = "movw r0, #:lower16:{record}+1024; movt r0, #:upper16:{record}+1024; vldm r0!, {d0-d15}; vldm r0, {d16-d31}\n"
	saveLanes = `{code}
		mcr p15, 0, r0, c13, c0, 2
		movw r0, #:lower16:{record}+1024; movt r0, #:upper16:{record}+1024; vstm r0!, {d0-d15}; vstm r0, {d16-d31}
		mrc p15, 0, r0, c13, c0, 2`
)

var unsafeToFollow = regexp.MustCompile(`^(svc|bkpt|hlt|cps|srs[di]|v?m(rs|sr)|mr?[rc][rc]|cdp|ldc|stc|wf[ie]|hvc|smc|vcvt\S*16)|\bpc\b|(\.w|db) .*\{\w+\}|` +
	`fpinst|(d\d+, ){16}`)

func isUnsafeToFollow(line insntest.Line) bool {
	status, others, _ := strings.Cut(line.Operands(), ", ")
	isExclusiveStore := strings.HasPrefix(line.Text, "strex") || strings.HasPrefix(line.Text, "stlex")
	return unsafeToFollow.MatchString(line.Text) || (isExclusiveStore && strings.Contains(others, status))
}

func followingEmulator() insntest.Emulator {
	return insntest.Emulator{Command: "qemu-arm -cpu max", Frame: loadLanes + strings.Replace(frame, "{code}", saveLanes, 1), Finish: finish, Flags: nzcv}
}

var computesFloats = insntest.Words(`v(abs|neg|add|sub|n?mul|div|fn?m[as]|n?ml[as]|m(in|ax)nm|rint.|cvt.?)\.[fsu](16|32|64).*`)

func TestMovesAgreeWithEmulator(t *testing.T) {
	t.Parallel()
	arch := target("thumbv8a-none-eabi", "+neon,+fp-armv8,+crc,+crypto,+fullfp16")
	arch.Follow(t, followingEmulator(), insntest.Sample(slices.DeleteFunc(sweep(t, arch, 101, 3000), isUnsafeToFollow), 6), computesFloats)
}

func TestMoves(t *testing.T) {
	mProfile().WithMoves().Table(t, `
		eors r0, r1                  => r0 = mix(r0, r1); flags
		eor r0, r1, #255             => r0 = mix(r1, 255)
		bfi r0, r1, #0, #2           => r0 = mix(r0, r1)
		clz r0, r1                   => r0 = ?
		strex r0, r1, [r2]           => t2 = [r2]:4; t3 = t2 or r1; [r2]:4 = t3; r0 = ?
		mrs r0, psp                  => r0 = special 0x9
		mrs r0, primask              => r0 = ?
		msr psp, r1                  => switch thread stack r1; special 0x9 = r1
		vmov s5, r2                  => v1.1 = r2; fpu
		vmov r0, r1, d1              => r0 = v0.2; r1 = v0.3; fpu
		vpush {d8}                   => sp = sp-8; [sp]:4 = v4.0; [sp+4]:4 = v4.1; fpu
		vldr s0, [pc, #8]            => v0.0 = [@0x34]:4; fpu
		vadd.f32 s0, s1, s2          => v0.0 = ?; fpu
		vldrw.u32 q1, [r0], #16      => v1.0 = [r0]:4; v1.1 = [r0+4]:4; v1.2 = [r0+8]:4; v1.3 = [r0+12]:4; r0 = r0+16; fpu
		vstrw.u32 q1, [r0]           => [r0]:4 = v1.0; [r0+4]:4 = v1.1; [r0+8]:4 = v1.2; [r0+12]:4 = v1.3; fpu
		vmov q1[2], q1[0], r0, r1    => v1.2 = r0; v1.0 = r1; fpu
		vmov r0, r1, q1[3], q1[1]    => r0 = v1.3; r1 = v1.1; fpu`)
	aProfile().WithMoves().Table(t, `
		mrc p15, 0, r0, c13, c0, 3   => t2 = special 0x10f; r0 = t2`)
}
