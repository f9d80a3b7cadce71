package target

import (
	"bytes"
	"slices"

	"github.com/innards-dev/innards/internal/status"
)

// Reopen stops a live process again, which the same options opened. It returns t itself, with all that was read from the
// files, unless the process has loaded or unloaded a module. Then, or with an error, t is closed.
func (t *Target) Reopen(o Options) (*Target, error) {
	t.Resume()
	o.Log = status.Log{} // it has all been said
	next, err := Open(o)
	if err != nil || !slices.EqualFunc(t.Modules, next.Modules, isSameModule) {
		t.Close()
		return next, err
	}
	t.Threads, t.mappings = next.Threads, next.mappings
	t.source, next.source = next.source, t.source
	next.Close()
	return t, nil
}

func isSameModule(a, b *Module) bool {
	return a.Path == b.Path && a.Bias == b.Bias && bytes.Equal(a.BuildID, b.BuildID)
}
