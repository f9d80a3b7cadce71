package cli

import (
	"fmt"

	"github.com/innards-dev/innards/internal/observe"
	"github.com/innards-dev/innards/internal/stack"
	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/observed"
	"github.com/innards-dev/innards/internal/trace/view"
)

// holdToTraces puts the verdict of the runs into the report's options. With --suggest, it
// returns the result that the proposed entries would give.
func (a *app) holdToTraces(f *stackFlags, loaded *stack.Loaded, result *bound.Result) (*bound.Result, error) {
	if loaded.Program == nil {
		return nil, usageError("--trace needs the linked program that ran among the inputs")
	}
	observer := observe.NewObserver(loaded.Program, loaded.Graph)
	for _, path := range f.traces {
		err := a.readTrace(path, view.Filter{}, func(v *view.View) error {
			if err := observer.CheckBuild(v.Trace); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			return observer.Add(path, v)
		})
		if err != nil {
			return nil, err
		}
	}
	f.report.Observed = observed.Check(result, observer.Run)
	if !f.suggest {
		return result, nil
	}
	f.report.Observed.Propose(loaded.Graph)
	return result.Again()
}
