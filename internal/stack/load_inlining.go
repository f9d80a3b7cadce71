package stack

import (
	"sync"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
)

// inlining is a graph's Inlining, which opens the debug information when it is first asked.
type inlining struct{ sources func() *codemap.Maps }

func newInlining(p *program.Program) inlining {
	return inlining{sync.OnceValue(func() *codemap.Maps { return codemap.OfAll(p, status.Log{}) })}
}

// At counts code whose description cannot be read as having none.
func (in inlining) At(address uint64) (chain []graph.Written) {
	sources, bias := in.sources().At(address)
	frames, err := sources.AppendFrames(nil, address-bias)
	if err != nil || len(frames) == 0 || frames[0].NoLines {
		return nil
	}
	for _, frame := range frames {
		chain = append(chain, graph.Written{Name: frame.Name, File: frame.File})
	}
	return chain
}

func (in inlining) Within(address uint64) (all []graph.Written) {
	sources, bias := in.sources().At(address)
	for _, start := range sources.InlinedStarts(address - bias) {
		if chain := in.At(start + bias); chain != nil {
			all = append(all, chain[:len(chain)-1]...)
		}
	}
	return all
}

func (in inlining) droppedTwins(address uint64) (names []program.Name) {
	sources, bias := in.sources().At(address)
	for _, twin := range sources.DroppedTwins(address - bias) {
		names = append(names, program.Name{Link: twin.Link, Unit: twin.File})
	}
	return names
}
