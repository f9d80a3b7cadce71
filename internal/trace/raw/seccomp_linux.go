package raw

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// harmlessFilters returns how many seccomp filters this process is under, as in a container,
// or 0 unless they allow the system calls that the hooks can do without.
func harmlessFilters() uint32 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "\nSeccomp_filters:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	count, _ := strconv.ParseUint(digits, 10, 32)
	if count == 0 {
		return 0
	}
	child, errno := tryOptionalCalls()
	if errno != 0 {
		return 0
	}
	var end unix.WaitStatus
	var err error = unix.EINTR
	for err == unix.EINTR {
		_, err = unix.Wait4(int(child), &end, unix.WALL, nil)
	}
	if err != nil || end.ExitStatus() != 0 {
		return 0
	}
	return uint32(count)
}

// tryOptionalCalls forks a child that a filter may kill, and that otherwise exits with 0 if the calls work.
// The child has one thread, so it must not enter Go's runtime.
//
//go:nosplit
//go:norace
//go:nocheckptr
func tryOptionalCalls() (child uintptr, errno syscall.Errno) {
	const noFile = ^uintptr(0)
	allSignals, noCore, word := ^uint64(0), [2]uint64{}, uint32(0)
	child, _, errno = syscall.RawSyscall6(unix.SYS_CLONE, 0, 0, 0, 0, 0, 0)
	if errno != 0 || child != 0 {
		return child, errno
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&allSignals)), 0, 8, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_CORE, uintptr(unsafe.Pointer(&noCore)), 0, 0, 0)
	_, _, read := syscall.RawSyscall6(unix.SYS_PREAD64, noFile, 0, 1, 0, 0, 0)
	_, _, write := syscall.RawSyscall6(unix.SYS_PWRITE64, noFile, 0, 1, 0, 0, 0)
	_, _, wake := syscall.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&word)), futexWake, 1, 0, 0, 0)
	_, _, wait := syscall.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&word)), futexWait, 1, 0, 0, 0)
	// These may fail, as long as they do not kill.
	_, _, _ = syscall.RawSyscall6(unix.SYS_PROCESS_VM_READV, 0, 0, 0, 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_PIPE2, 0, unix.O_CLOEXEC|unix.O_NONBLOCK, 0, 0, 0, 0)
	status := uintptr(1)
	if read == unix.EBADF && write == unix.EBADF && wake == 0 && wait == unix.EAGAIN {
		status = 0
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, status, 0, 0, 0, 0, 0)
	}
}
