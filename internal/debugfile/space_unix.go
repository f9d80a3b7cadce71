//go:build linux || darwin || freebsd

package debugfile

import "golang.org/x/sys/unix"

// freeSpace returns how many bytes can still be written in a folder.
func freeSpace(folder string) (bytes uint64, known bool) {
	var disk unix.Statfs_t
	if unix.Statfs(folder, &disk) != nil || disk.Blocks == 0 {
		return 0, false
	}
	return uint64(max(int64(disk.Bavail), 0)) * uint64(disk.Bsize), true
}
