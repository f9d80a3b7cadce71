//go:build unix

package safefile

import (
	"io/fs"
	"os"
	"syscall"
)

func linkCount(info fs.FileInfo) int {
	if info == nil {
		return 0
	}
	return int(info.Sys().(*syscall.Stat_t).Nlink)
}

func copyOwner(to *os.File, old fs.FileInfo) error {
	stat := old.Sys().(*syscall.Stat_t)
	err := to.Chown(int(stat.Uid), int(stat.Gid))
	if err != nil {
		_ = to.Chown(-1, int(stat.Gid)) // a member of the group may do this much
	}
	return err
}

// isPlanted applies the rule of Linux's fs.protected_symlinks. In a folder such as /tmp, anyone can leave a link to a
// file that only we may write.
func isPlanted(link, folder fs.FileInfo) bool {
	const shared = fs.ModeSticky | 0o002
	owner := link.Sys().(*syscall.Stat_t).Uid
	return folder.Mode()&shared == shared && int(owner) != os.Geteuid() && owner != folder.Sys().(*syscall.Stat_t).Uid
}
