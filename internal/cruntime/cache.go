package cruntime

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/innards-dev/innards/internal/mapfile"
)

// Shared returns the absolute path of the shared library: the one under $INNARDS_RUNTIME if that is set,
// or the one installed with this program, or else the one in the user's cache, which is built when first needed.
func (l Library) Shared() (string, error) {
	folder, unfit := l.prebuiltFolder()
	if folder != "" {
		return l.sharedIn(folder), nil
	}
	if os.Getenv(folderVariable) != "" {
		return "", unfit
	}
	cc, err := findHostCompiler()
	if err == nil {
		return l.cached(cc)
	}
	if unfit != nil {
		err = fmt.Errorf("%w; %w", unfit, err)
	}
	return "", fmt.Errorf("%w (install one, or set %s to a folder that `innards runtime build` wrote)", err, folderVariable)
}

func (l Library) cached(cc compiler) (string, error) {
	r := recipes[slices.IndexFunc(recipes[:], func(r recipe) bool { return r.name == l })]
	folder, err := cacheFolder(cc)
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, l.file(".so"))
	if isWhole(path) {
		return path, nil
	}
	// Builders that race need no lock: each works apart, and renames a whole file into place.
	return path, inWorkshop(cc, func(w workshop) error {
		objects, err := w.compile(r)
		if err != nil {
			return err
		}
		if err := w.link(r, objects); err != nil {
			return err
		}
		data, err := os.ReadFile(filepath.Join(w.root, l.file(".so")))
		if err != nil {
			return err
		}
		sum := sha256.Sum256(data)
		if err := writeFile(path, append(data, sum[:]...)); err != nil {
			return err
		}
		return errors.Join(os.Chmod(folder, 0o755), os.Chmod(path, 0o644)) // whatever the umask; see sharedRoot
	})
}

// isWhole checks the sum at the end of a cached library, which a power failure or a half-restored cache may have
// damaged. Every command that loaded it would die.
func isWhole(path string) bool {
	data, err := os.ReadFile(path)
	end := len(data) - sha256.Size
	return err == nil && end > 0 && sha256.Sum256(data[:end]) == [sha256.Size]byte(data[end:])
}

// cacheFolder is named after all that the libraries are made from.
func cacheFolder(cc compiler) (string, error) {
	root, err := cacheRoot()
	if err != nil {
		return "", err
	}
	identity, err := cc.identity()
	if err != nil {
		return "", err
	}
	return filepath.Join(root, fmt.Sprintf("%.12x", sha256.Sum256([]byte(identity+SourceID())))), nil
}

// sharedRoot is the cache of the root user. A command that gives up root and then runs another program must still
// be able to load the libraries, and cannot from root's home.
const sharedRoot = "/var/cache/innards-runtime"

// cacheRoot returns a folder that only this user can write to, since what is in it gets run.
// A user with no home, as in many containers, gets one among the temporary files.
func cacheRoot() (string, error) {
	home, err := os.UserCacheDir()
	root := filepath.Join(home, "innards", "runtime")
	if os.Geteuid() == 0 && home == "/root/.cache" && os.MkdirAll(sharedRoot, 0o755) == nil && os.Chmod(sharedRoot, 0o755) == nil {
		root = sharedRoot
	} else if err != nil || os.MkdirAll(root, 0o700) != nil {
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
		return "", fmt.Errorf("%s: not a folder that only you can write to (remove it, or set %s)", root, folderVariable)
	}
	return filepath.Abs(root)
}
