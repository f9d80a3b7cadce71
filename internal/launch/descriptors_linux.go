package launch

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// A pipe has no end of file, and a flock is not freed, until every copy of its descriptor is closed.
// So what we were given for the command must be the command's alone.

// givenDescriptors lists those above the standard streams. All that we open ourselves are closed on exec.
func givenDescriptors() (given []int) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > unix.Stderr && err == nil && flags&unix.FD_CLOEXEC == 0 {
			given = append(given, fd)
		}
	}
	return given
}

func setDescriptorFlags(descriptors []int, flags int) {
	for _, fd := range descriptors {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFD, flags)
	}
}

// letGo gives up an open file. One that has a name can still be reached as /dev/fd/N, which an option may have said.
func letGo(fd int) {
	var file unix.Stat_t
	_ = unix.Fstat(fd, &file)
	kind := file.Mode & unix.S_IFMT
	switch {
	case holdsRecordLock(fd):
	case fd < unix.Stderr:
		replace(fd, os.DevNull, unix.O_RDWR, 0)
	case file.Nlink > 0 && (kind == unix.S_IFREG || kind == unix.S_IFDIR):
		replace(fd, fmt.Sprint("/proc/self/fd/", fd), unix.O_PATH, unix.O_CLOEXEC)
	default:
		_ = unix.Close(fd)
	}
}

// holdsRecordLock reports whether we have a lock of fcntl on the file. No child inherits that, so we keep it for the command.
func holdsRecordLock(fd int) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(uintptr(fd), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK && int(lock.Pid) == os.Getpid()
}

func replace(fd int, path string, mode, flags int) {
	if other, err := unix.Open(path, mode|unix.O_CLOEXEC, 0); err == nil {
		_ = unix.Dup3(other, fd, flags)
		_ = unix.Close(other)
	}
}

// LetGoOfOutput leaves standard output to the command. It is for a caller that will write nothing there.
func (c *Child) LetGoOfOutput() { letGo(unix.Stdout) }
