//go:build unix

package cruntime

import (
	"io/fs"
	"os"
	"slices"
	"syscall"
)

func isPrivate(info fs.FileInfo) bool {
	return owner(info) == os.Geteuid() && info.Mode().Perm()&0o022 == 0
}

// isAsTrusted reports whether a file belongs to root, this user or the owner of the program, and is not
// writable by all. Its group may write, as Debian's staff does in /usr/local.
func isAsTrusted(info, program fs.FileInfo) bool {
	isOpen := info.Mode()&fs.ModeSymlink == 0 && info.Mode().Perm()&0o002 != 0
	return !isOpen && slices.Contains([]int{0, os.Geteuid(), owner(program)}, owner(info))
}

func owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }
