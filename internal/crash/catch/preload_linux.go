package catch

import (
	"bytes"
	"debug/elf"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/cruntime"
	"github.com/innards-dev/innards/internal/format/elffile"
)

const folderVariable = "INNARDS_CRASH_DIR"

// environment returns ours, with what makes the handler load and report into the folder.
func environment(folder string) ([]string, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	preload := strings.Fields(os.Getenv("LD_PRELOAD"))
	for _, library := range []cruntime.Library{cruntime.Execinfo, cruntime.Threads} {
		path, err := preloadable(library, folder)
		if err != nil {
			return nil, err
		}
		preload = append(preload, path)
	}
	return append(os.Environ(), "LD_PRELOAD="+strings.Join(preload, ":"), "INNARDS_CRASH=1", folderVariable+"="+folder,
		// AddressSanitizer otherwise refuses to start behind a preloaded library.
		"ASAN_OPTIONS=verify_asan_link_order=0:"+os.Getenv("ASAN_OPTIONS")), nil
}

// preloadable gives a library another name if its own has one of LD_PRELOAD's separators.
func preloadable(library cruntime.Library, folder string) (string, error) {
	path, err := library.Shared()
	if err != nil || !strings.ContainsAny(path, " :") {
		return path, err
	}
	link := filepath.Join(folder, filepath.Base(path))
	return link, os.Symlink(path, link)
}

// obstacleIn says why the handler will not be in a program, or returns "".
func obstacleIn(path string) string {
	const remedy = " (link it with libexecinfo.a and call innards_install_crash_handler, or give its core file to innards backtrace)"
	f, err := elffile.Open(path)
	if err != nil {
		return "" // a script, most likely
	}
	defer f.Close()
	isDynamic := slices.ContainsFunc(f.Segments, func(s elffile.Segment) bool { return s.Type == elf.PT_INTERP })
	if !isDynamic && !bytes.Contains(f.Data, []byte(folderVariable)) {
		return "statically linked, so the crash handler cannot be preloaded" + remedy
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		return "set-user-ID or set-group-ID, so the loader may refuse to preload the crash handler"
	}
	return ""
}
