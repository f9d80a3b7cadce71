package compat

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/safefile"
)

// MakeLinks fills a folder with symbolic links to this program. It replaces
// links to an innards, and if any other file is in the way it changes nothing.
func MakeLinks(folder string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return mapfile.Named(folder, err)
	}
	for _, name := range names() {
		path := filepath.Join(folder, name)
		target, err := os.Readlink(path)
		ours := err == nil && (filepath.Base(target) == "innards" || safefile.Same(path, self))
		if !ours && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: it exists, and is not a link to innards (choose a folder of its own)", path)
		}
	}
	for _, name := range names() {
		path := filepath.Join(folder, name)
		if target, _ := os.Readlink(path); target == self {
			continue
		}
		_ = os.Remove(path)
		if err := os.Symlink(self, path); err != nil {
			return mapfile.Named(path, err)
		}
	}
	return nil
}
