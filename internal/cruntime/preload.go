package cruntime

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// preloadSeparators part the names in LD_PRELOAD, which has no way to quote them.
const preloadSeparators = " :"

// Preload returns the variables that load some libraries into a command, after any that are preloaded already.
// A library whose path has a separator gets a link in the scratch folder.
func Preload(scratch string, libraries ...Library) ([]string, error) {
	paths := strings.Fields(os.Getenv("LD_PRELOAD"))
	for _, library := range libraries {
		path, err := library.Shared()
		if err == nil && strings.ContainsAny(path, preloadSeparators) {
			path, err = linkInto(scratch, path)
		}
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return []string{
		"LD_PRELOAD=" + strings.Join(paths, ":"),
		// AddressSanitizer otherwise refuses to start behind a preloaded library. The libraries tell it the same
		// (threads/asan.c), but a program with default options of its own hears only this.
		"ASAN_OPTIONS=verify_asan_link_order=0:" + os.Getenv("ASAN_OPTIONS"),
	}, nil
}

func linkInto(folder, path string) (string, error) {
	if strings.ContainsAny(folder, preloadSeparators) {
		return "", fmt.Errorf("%s: a path with a space or a colon cannot be preloaded (set INNARDS_RUNTIME)", path)
	}
	link := filepath.Join(folder, filepath.Base(path))
	return link, os.Symlink(path, link)
}
