//go:build linux && (amd64 || arm64)

package launch

import (
	"os/signal"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Go's runtime replaces most inherited dispositions, and unblocks signals, before any package runs. So the
// Makefile links with -E innards_entry: a few instructions that ask the kernel first, and then start Go as usual.
var (
	hasStartState              bool
	startIgnored, startBlocked signalSet
	startAction                [4]uintptr //nolint:unused // room for the assembly
)

const ignoringHandler = 1 // SIG_IGN

// inherited returns what this process started with. Without that entry, as after go install,
// it is what Go has left alone. It must be called before any signal is listened for.
func inherited() (found inheritance) {
	if hasStartState {
		return inheritance{startIgnored, startBlocked}
	}
	var mask unix.Sigset_t
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, nil, &mask)
	found.blocked = signalSet(mask.Val[0])
	for s := unix.Signal(1); s <= lastSignal; s++ {
		if signal.Ignored(s) {
			found.ignored |= setOf(s)
		}
	}
	return found
}

// ignore goes past package signal, which will not ignore SIGPROF or a fault.
func ignore(s unix.Signal) {
	action := [4]uintptr{ignoringHandler} // handler, flags, restorer and mask
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(&action)), 0, unsafe.Sizeof(allSignals), 0, 0)
}

// withMask runs a function on a thread that blocks just some signals, as any process that it starts will.
func withMask(blocked signalSet, run func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var mask, old unix.Sigset_t
	mask.Val[0] = uint64(blocked)
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &mask, &old); err != nil {
		return err
	}
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil) }()
	return run()
}
