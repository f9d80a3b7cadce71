package cruntime

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/innards-dev/innards/internal/format/mapfile"
)

// Shared returns the absolute path of the shared library: the one under $INNARDS_RUNTIME
// if that is set, or else the one in the user's cache, which is built when first needed.
func (l Library) Shared() (string, error) {
	if folder := os.Getenv("INNARDS_RUNTIME"); folder != "" {
		return l.prebuilt(folder)
	}
	cc, err := findHostCompiler()
	if err != nil {
		return "", fmt.Errorf("%w (install one, or set INNARDS_RUNTIME to a folder that `innards runtime build` wrote)", err)
	}
	r := recipes[slices.IndexFunc(recipes[:], func(r recipe) bool { return r.name == l })]
	folder, err := r.cacheFolder(cc)
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, l.file(".so"))
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return path, nil
	}
	// Builders that race need no lock: each works apart, and renames a whole file into place.
	return path, inWorkshop(cc, func(w workshop) error {
		objects, err := w.compile(r)
		if err != nil {
			return err
		}
		return w.link(r, objects, folder)
	})
}

func (l Library) prebuilt(folder string) (string, error) {
	path := filepath.Join(folder, "lib", l.file(".so"))
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%w (INNARDS_RUNTIME must name a folder that `innards runtime build` wrote)", mapfile.Named(path, err))
	}
	return filepath.Abs(path)
}

// cacheFolder is named after all that the library is made from.
func (r recipe) cacheFolder(cc compiler) (string, error) {
	root, err := cacheRoot()
	if err != nil {
		return "", err
	}
	identity, err := cc.identity()
	if err != nil {
		return "", err
	}
	key := fmt.Appendln(nil, identity, r, commonCompileFlags, commonLinkFlags)
	err = fs.WalkDir(embedded, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := embedded.ReadFile(name)
		key = fmt.Appendf(key, "%s %d %s", name, len(data), data)
		return err
	})
	return filepath.Join(root, fmt.Sprintf("%.12x", sha256.Sum256(key))), err
}

// cacheRoot returns a folder that only this user can write to, since what is in it gets run.
// A user with no home, as in many containers, gets one among the temporary files.
func cacheRoot() (string, error) {
	home, err := os.UserCacheDir()
	root := filepath.Join(home, "innards", "runtime")
	if err != nil || os.MkdirAll(root, 0o700) != nil {
		root = filepath.Join(os.TempDir(), fmt.Sprintf("innards-runtime-%d", os.Geteuid()))
		if err := os.MkdirAll(root, 0o700); err != nil {
			return "", mapfile.Named(root, err)
		}
	}
	info, err := os.Lstat(root)
	if err != nil {
		return "", mapfile.Named(root, err)
	}
	if !info.IsDir() || !isPrivate(info) {
		return "", fmt.Errorf("%s: not a folder that only you can write to (remove it, or set INNARDS_RUNTIME)", root)
	}
	return filepath.Abs(root)
}
