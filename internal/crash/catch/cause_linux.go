package catch

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"

	"github.com/innards-dev/innards/internal/crash/cause"
	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/target"
)

// waitingLabel starts the line by which a handler says that it waits to be read.
const waitingLabel = "waiting: "

// waiting is struct waiting of crash.h. The handler clears it when it gives up.
type waiting struct{ PID, TID, Info, Context, ThreadPointer uint64 }

// withCause reads the process of a report, and puts the cause after the heading. If the
// process cannot be read, the heading has to do.
func withCause(report string, o Options) string {
	before, rest, isWaiting := strings.Cut(report, "\n"+waitingLabel)
	if !isWaiting {
		return report
	}
	line, after, _ := strings.Cut(rest, "\n")
	var pid, tid int
	var record int64
	if _, err := fmt.Sscanf(line, "%d %d %v", &pid, &tid, &record); err != nil {
		return before + "\n" + after
	}
	return before + "\n" + causeOf(pid, tid, record, o) + after
}

func causeOf(pid, tid int, record int64, o Options) string {
	// In another PID namespace the numbers mean another process, which has no such record.
	w := readWaiting(tid, record)
	if w.PID != uint64(pid) || w.TID != uint64(tid) {
		return ""
	}
	// Warnings are left to the frames, which need the same files.
	quiet := target.Options{PID: pid, DebugDirs: o.DebugDirs}
	t, err := target.OpenWaiting(quiet, target.Waiting{TID: tid, Info: w.Info, Context: w.Context, ThreadPointer: w.ThreadPointer})
	if err != nil {
		return ""
	}
	defer t.Close()
	found := cause.Find(t, unwind.New(t, t.Processor, quiet.Log), nil)
	if found == nil || readWaiting(tid, record) != w {
		return ""
	}
	return found.Text()
}

// readWaiting returns zeros if the record cannot be read.
func readWaiting(tid int, record int64) (w waiting) {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", tid))
	if err != nil {
		return w
	}
	defer memory.Close()
	b := make([]byte, binary.Size(w))
	if _, err := memory.ReadAt(b, record); err == nil {
		_, _ = binary.Decode(b, binary.NativeEndian, &w) // b is long enough
	}
	return w
}
