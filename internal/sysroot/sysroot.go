// Package sysroot finds the files of another machine in a copy of its file system.
package sysroot

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const mostLinks = 40 // as in Linux

// Resolve follows a path as a process confined to root would. os.Root will
// not do, as it refuses the absolute links that every system image has.
func Resolve(root, name string) (string, error) {
	done, rest := "/", name
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(done, part)
		if next != "/" && !filepath.IsLocal(next[1:]) { // a backslash or a device name on Windows
			return "", fs.ErrNotExist
		}
		target, err := os.Readlink(filepath.Join(root, next))
		if err != nil || next == "/" {
			done = next
			continue
		}
		links++
		if links > mostLinks {
			return "", errors.New("too many levels of symbolic links")
		}
		target = filepath.ToSlash(target)
		if path.IsAbs(target) {
			done = "/"
		}
		rest = target + "/" + rest
	}
	return filepath.Join(root, done), nil
}
