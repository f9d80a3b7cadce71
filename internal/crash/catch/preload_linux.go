package catch

import (
	"errors"
	"os"
	"slices"

	"github.com/innards-dev/innards/internal/cruntime"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// environment returns ours, with what makes the handler load and report to the inbox.
func environment(reports *inbox) ([]string, error) {
	preload, err := cruntime.Preload(reports.folder, cruntime.Execinfo, cruntime.Threads)
	settings := []string{"INNARDS_CRASH=1", "INNARDS_CRASH_DIR=" + reports.folder, "INNARDS_CRASH_SOCKET=" + reports.socket.ticket}
	settings = append(settings, "INNARDS_CRASH_READER="+reports.folder)
	return slices.Concat(os.Environ(), preload, settings), err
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
	case f.WordSize != 8:
		return "a 32-bit program, which the crash handler does not serve (give its core file to innards backtrace)"
	case errors.Is(err, cruntime.ErrStatic):
		return "statically linked, so the crash handler cannot be preloaded" + remedy
	case errors.Is(err, cruntime.ErrChangesUser):
		return "set-user-ID or set-group-ID, so the loader may refuse to preload the crash handler"
	}
	return ""
}
