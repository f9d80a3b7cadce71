package raw

import (
	"math"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Pulse tells the hooks that their events are printed, and so are worth waiting for. The first
// call must come before the program starts, and they give up after a second without one.
func (f *Folder) Pulse() { f.control.pulse.Add(1) }

// AwaitEvents waits a while for a hook whose event has not been printed, and returns the number to give to Printed.
func (f *Folder) AwaitEvents(longest time.Duration) uint32 {
	spins := 8000 // the next hook is mostly less than a microsecond away
	if f.control.cannotWake.Load() != 0 {
		spins *= 40 // or else it is still asleep
	}
	answered := f.control.answered.Load()
	for range spins {
		if asked := f.control.asked.Load(); asked != answered {
			return asked
		}
	}
	f.awaitHook(&f.control.asked, answered, longest)
	return f.control.asked.Load()
}

// Printed lets the hooks go on that were waiting when AwaitEvents returned.
func (f *Folder) Printed(asked uint32) {
	if f.control.answered.Swap(asked) != asked {
		futex(&f.control.answered, futexWake, math.MaxInt32, nil)
	}
}

// awaitHook waits a while for a hook to change a word. One under a seccomp filter does not wake us.
func (f *Folder) awaitHook(word *atomic.Uint32, old uint32, longest time.Duration) {
	step := longest
	if f.control.cannotWake.Load() != 0 {
		step = min(longest, 100*time.Microsecond)
	}
	timeout := unix.NsecToTimespec(int64(step))
	for {
		futex(word, futexWait, old, &timeout)
		longest -= step
		if longest <= 0 || word.Load() != old {
			return
		}
	}
}

const (
	futexWait = 0
	futexWake = 1
)

func futex(word *atomic.Uint32, operation, value uint32, timeout *unix.Timespec) {
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), uintptr(operation), uintptr(value), uintptr(unsafe.Pointer(timeout)), 0, 0)
}
