package record

import (
	"bytes"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/innards-dev/innards/internal/cruntime"
)

// leastFolderLimit leaves room for the chunks that are in use, however small the trace must be.
const leastFolderLimit = 256 << 20

// environment returns ours, with what loads the runtime and switches it on.
func environment(program, folder string, o Options) ([]string, error) {
	folderLimit := o.MaxSize
	if folderLimit != 0 {
		folderLimit = max(folderLimit, leastFolderLimit)
	}
	env := append(os.Environ(), "INNARDS_TRACE="+folder, fmt.Sprint("INNARDS_TRACE_RING=", o.Ring), fmt.Sprint("INNARDS_TRACE_MAX_SIZE=", folderLimit))
	preload, err := cruntime.Preload(folder, cruntime.Trace)
	if err != nil && !examine(program).hasRuntime {
		return nil, err
	}
	return append(env, preload...), nil
}

// isAlive takes a process that has ended for dead, whether or not its parent has waited for it.
func isAlive(pid int) bool {
	if unix.Kill(pid, 0) == unix.ESRCH {
		return false
	}
	// A zombie whose other threads still run counts them in.
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return !bytes.Contains(text, []byte("\nState:\tZ")) || !bytes.Contains(text, []byte("\nThreads:\t1\n"))
}
