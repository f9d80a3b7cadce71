package safefile

import (
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// createNameless returns nil where the file system, or the lack of /proc, rules it out.
func createNameless(directory string, mode fs.FileMode) *os.File {
	if unix.Access("/proc/self/fd", unix.F_OK) != nil {
		return nil
	}
	fd, err := unix.Open(directory, unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, uint32(mode.Perm()))
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), directory)
}

func giveName(file *os.File, path string) error {
	return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(int(file.Fd())), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
}

// copyAttributes returns the names of those that it could not copy.
func copyAttributes(to *os.File, from string) (failed []string) {
	fd := int(to.Fd())
	_ = unix.Fremovexattr(fd, "system.posix_acl_access") // inherited from the directory
	names, _ := readSized(func(buffer []byte) (int, error) { return unix.Listxattr(from, buffer) })
	for name := range strings.FieldsFuncSeq(string(names), func(r rune) bool { return r == 0 }) {
		value, err := readSized(func(buffer []byte) (int, error) { return unix.Getxattr(from, name, buffer) })
		if err != nil || unix.Fsetxattr(fd, name, value, 0) != nil {
			failed = append(failed, name)
		}
	}
	return failed
}

// readSized asks a system call for the size of its answer, then for the answer.
func readSized(call func([]byte) (int, error)) ([]byte, error) {
	size, err := call(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	buffer := make([]byte, size)
	size, err = call(buffer)
	if err != nil {
		return nil, err
	}
	return buffer[:size], nil
}
