package record

import (
	"fmt"
	"os"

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
