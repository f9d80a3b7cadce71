// Package heap fits Go's memory to jobs that build one large structure. It leaves the collector alone if the user has set GOGC.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	defaultPercent = 100
	firstGoal      = 4 << 20   // where the collector first runs, at that percentage
	mostExpected   = 128 << 20 // beyond this, memory is worth more than the collections that it saves
)

// Expect puts the next collection off, for a job that allocates about that many bytes and keeps most of them.
func Expect(bytes int64) {
	if bytes < firstGoal || isChosenByUser() {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	if percent := defaultPercent * min(bytes, mostExpected) / max(int64(live[0].Value.Uint64()), firstGoal); percent > defaultPercent {
		debug.SetGCPercent(int(percent))
		runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, defaultPercent)
	}
}

// CollectLess lets the heap grow by a percentage between collections, until the result is called.
func CollectLess(percent int) (undo func()) {
	if isChosenByUser() {
		return func() {}
	}
	old := debug.SetGCPercent(percent)
	return func() { debug.SetGCPercent(old) }
}

func isChosenByUser() bool { return os.Getenv("GOGC") != "" }
