package catch

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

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
	preload, err := cruntime.Preload(folder, cruntime.Execinfo, cruntime.Threads)
	return slices.Concat(os.Environ(), preload, []string{"INNARDS_CRASH=1", folderVariable + "=" + folder}), err
}

// obstacleIn says why the handler will not be in a program, or returns "".
func obstacleIn(path string) string {
	const remedy = " (link it with libexecinfo.a and call innards_install_crash_handler, or give its core file to innards backtrace)"
	f, err := elffile.Open(path)
	if err != nil {
		return "" // a script, most likely
	}
	defer f.Close()
	switch err := cruntime.Execinfo.Check(f); {
	case errors.Is(err, cruntime.ErrStatic):
		return "statically linked, so the crash handler cannot be preloaded" + remedy
	case errors.Is(err, cruntime.ErrChangesUser):
		return "set-user-ID or set-group-ID, so the loader may refuse to preload the crash handler"
	}
	return ""
}
