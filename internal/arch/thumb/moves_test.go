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

var unsafeToFollow = regexp.MustCompile(`^(svc|bkpt|cps|v?m(rs|sr)|mr?[rc][rc]|cdp|ldc|stc|wf[ie]|hvc|smc|vcvt\S*16)|\bpc\b|(\.w|db) .*\{\w+\}|` +
	`fpinst|(d\d+, ){16}`)

func TestMovesAgreeWithEmulator(t *testing.T) {
	t.Parallel()
	arch := target("thumbv8a-none-eabi", "+neon,+fp-armv8,+crc,+crypto,+fullfp16")
	lines := slices.DeleteFunc(sweep(t, arch, 101, 8000), func(line insntest.Line) bool {
		status, others, _ := strings.Cut(line.Operands(), ", ")
		isExclusiveStore := strings.HasPrefix(line.Text, "strex") || strings.HasPrefix(line.Text, "stlex")
		return unsafeToFollow.MatchString(line.Text) || (isExclusiveStore && strings.Contains(others, status))
	})
	emulator := insntest.Emulator{Command: "qemu-arm -cpu max", Frame: loadLanes + strings.Replace(frame, "{code}", saveLanes, 1), Finish: finish, Flags: nzcv}
	arch.Follow(t, emulator, insntest.Sample(lines, 30), insntest.Words(`v(abs|neg|add|sub|n?mul|div|fn?m[as]|n?ml[as]|m(in|ax)nm|rint.|cvt.?)\.[fsu](16|32|64).*`))
}
