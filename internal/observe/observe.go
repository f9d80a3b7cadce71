// Package observe turns traces, and the memory of boards, into evidence about the stack of the program that ran.
package observe

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/names"
	"github.com/innards-dev/innards/internal/stack/observed"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/calls"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/view"
)

// Observer gathers what traces saw of a linked program, in the terms of its call graph.
type Observer struct {
	Run *observed.Run

	program  *program.Program
	identity string
	graph    *graph.Graph
	byEntry  map[uint64]graph.ID // nowhere for an entry that the graph lacks
	index    *names.Index        // serves a graph that has no addresses
}

// nowhere stands for code that is not in the graph.
const nowhere graph.ID = -1

// NewObserver returns an observer that has seen nothing.
func NewObserver(p *program.Program, g *graph.Graph) *Observer {
	o := &Observer{Run: observed.NewRun(), program: p, identity: calls.Identity(p.File), graph: g, byEntry: map[uint64]graph.ID{}}
	for i := range g.Functions {
		// An IFUNC's node has the address of its resolver, which comes first.
		place := g.Functions[i].Place
		if _, isTaken := o.byEntry[place.Address]; place.InCode && !isTaken {
			o.byEntry[place.Address] = graph.ID(i)
		}
	}
	return o
}

// Add takes in what a trace saw of this build. The name is for messages.
func (o *Observer) Add(name string, v *view.View) error {
	t := v.Trace
	if gap := describeGap(t); gap != "" {
		o.Run.Gaps = append(o.Run.Gaps, name+" "+gap)
	}
	find := func(c file.Code) graph.ID {
		if t.Modules[c.Module].Identity != o.identity {
			return nowhere
		}
		return o.functionAt(c.Entry)
	}
	for _, use := range t.Uses {
		if id := find(use.Code); id != nowhere {
			f := o.Run.Function(id)
			f.Frame, f.Total = max(f.Frame, int64(use.Frame)), max(f.Total, int64(use.Total))
			f.HasRun, f.IsWatched = true, use.IsWatched
		}
	}
	counter := newActivationCounter(o.Run, len(t.Sites), len(o.graph.Functions))
	fromLibrary := map[file.Code]bool{}
	for _, link := range t.Links {
		if link.Kind == file.Called && t.Modules[link.From.Module].Identity != o.identity {
			fromLibrary[link.To] = true
		}
	}
	for _, link := range t.Links {
		from, to := find(link.From), find(link.To)
		counter.learn(link, to)
		switch {
		case from != nowhere && link.Kind == file.Called:
			o.Run.Function(from).HasRun = true
			if to != nowhere {
				o.Run.Calls[observed.Call{From: from, To: to, At: link.At}] = true
			}
		case from == nowhere || to == nowhere:
		case link.Kind == file.CalledBack && fromLibrary[link.To]:
			o.Run.Calls[observed.Call{From: from, To: to, ViaLibrary: true}] = true
		case link.Kind == file.Interrupted:
			o.Run.Handlers[to] = true
		}
	}
	if err := v.Walk(view.Visitor{Visit: counter.take}); err != nil {
		return err
	}
	// Filters leave the measures whole, but activations are counted in the events.
	mayBeCut := t.Filter.MinTime > 0 || (t.Filter.Depth > 0 && counter.deepest >= t.Filter.Depth)
	for _, link := range t.Links {
		if to := find(link.To); to != nowhere && (mayBeCut || link.Site == 0) {
			o.Run.Filtered[to] = true
		}
	}
	return nil
}

// describeGap says which part of its run a trace lacks, or returns "".
func describeGap(t *file.Trace) string {
	switch {
	case t.Truncated || len(t.Damaged) > 0:
		return "is truncated or damaged"
	case len(t.Losses) > 0:
		return "lacks events (" + t.Losses[0].Reason + ")"
	case len(t.Pruned) > 0:
		return "lacks the later calls of the functions that were pruned"
	case t.Filter.WasPaused:
		return "lacks the calls that were made during a pause"
	}
	return ""
}

// CheckBuild refuses a trace that saw nothing of this build.
func (o *Observer) CheckBuild(t *file.Trace) error {
	var ran []string
	for _, use := range t.Uses {
		m := t.Modules[use.Module]
		if m.Identity == o.identity {
			return nil
		}
		if name := filepath.Base(m.Path); !slices.Contains(ran, name) {
			ran = append(ran, name)
		}
	}
	switch {
	case ran == nil:
		return errors.New("the trace does not say how much stack its functions used (record it again, to the end)")
	case slices.Contains(ran, filepath.Base(o.program.File.Name)):
		return fmt.Errorf("the trace is of another build of %s, whose frames may differ (record this one)", o.program.File.Name)
	}
	return fmt.Errorf("the trace has calls in %s, but none in this build of %s (analyse the file that ran, compiled with -finstrument-functions)", status.Examples(ran), o.program.File.Name)
}

func (o *Observer) functionAt(entry uint64) graph.ID {
	id, isKnown := o.byEntry[entry]
	if !isKnown {
		id = o.functionNamedAt(entry)
		o.byEntry[entry] = id
	}
	return id
}

// functionNamedAt goes by the symbol, as the graphs that gcc writes have no addresses.
func (o *Observer) functionNamedAt(entry uint64) graph.ID {
	if o.index == nil {
		o.index = names.New(o.graph)
	}
	symbols, _ := o.program.Symbols() // whoever made the graph has reported a damaged table
	symbol, found := symbols.CodeAt(entry)
	if !found || symbol.Address != entry {
		return nowhere
	}
	ids := o.index.All(symbol.Name)
	if len(symbols.CodeNamed(symbol.Name)) > 1 || len(ids) > 1 {
		if symbol.File != "" {
			ids = o.index.All(symbol.File + ":" + symbol.Name)
		} else {
			ids = slices.DeleteFunc(slices.Clone(ids), func(id graph.ID) bool { return o.graph.Functions[id].Unit != "" })
		}
	}
	if len(ids) > 1 { // a renamed static answers to its old name too
		ids = slices.DeleteFunc(slices.Clone(ids), func(id graph.ID) bool { return o.graph.Functions[id].Name != symbol.Name })
	}
	if len(ids) != 1 {
		return nowhere
	}
	if f := &o.graph.Functions[ids[0]]; f.Place.InCode || f.Source == graph.External {
		return nowhere
	}
	return ids[0]
}
