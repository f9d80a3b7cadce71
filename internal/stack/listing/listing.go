// Package listing prints a call graph as it is, with no totals: as text or as JSON.
package listing

import (
	"io"
	"slices"

	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/names"
)

// Listing is a graph in the shape of its JSON. Every name of a function is unique in it.
type Listing struct {
	Schema    int        `json:"schema"`
	Notes     []string   `json:"notes"`
	Functions []function `json:"functions"`
	// Sets holds the targets of indirect calls, which many share.
	Sets [][]string `json:"target_sets"`
}

type function struct {
	Name        string     `json:"name"`
	SourceName  string     `json:"source_name,omitempty"`
	Aliases     []string   `json:"aliases,omitempty"`
	Address     string     `json:"address,omitempty"`
	External    bool       `json:"external"`
	Bytes       int64      `json:"bytes"`
	Calls       []string   `json:"calls"`
	Indirect    []indirect `json:"indirect_calls"`
	Unknowns    []reason   `json:"unknowns"`
	Assumptions []reason   `json:"assumptions,omitempty"`
}

type indirect struct {
	Rule   string `json:"rule"`
	At     string `json:"at,omitempty"`
	Detail string `json:"detail,omitempty"`
	Set    *int   `json:"target_set"` // an index into Sets; nil if the call is unresolved
}

type reason struct {
	Kind   graph.Kind `json:"kind"`
	Detail string     `json:"detail,omitempty"`
}

// New lists the functions of a graph, in its order.
func New(g *graph.Graph) *Listing {
	index, unique := names.New(g), make([]string, len(g.Functions))
	for i := range unique {
		unique[i] = index.Unique(graph.ID(i))
	}
	l := &Listing{Schema: jsonout.Schema, Notes: append([]string{}, g.Notes...), Functions: []function{}, Sets: [][]string{}}
	for i := range g.Functions {
		l.Functions = append(l.Functions, describe(&g.Functions[i], unique[i], unique))
	}
	for _, set := range g.Sets {
		members := make([]string, len(set))
		for i, id := range set {
			members[i] = unique[id]
		}
		l.Sets = append(l.Sets, members)
	}
	return l
}

func describe(f *graph.Function, name string, unique []string) function {
	d := function{
		Name: name, Aliases: f.Aliases, External: f.Source == graph.External, Bytes: f.Frame,
		Calls: []string{}, Indirect: []indirect{}, Unknowns: []reason{},
	}
	if source := names.Source(f); source != f.Name {
		d.SourceName = source
	}
	if f.Place.InCode {
		d.Address = graph.At(f.Place.Address).String()
	}
	for _, call := range f.Calls {
		d.Calls = append(d.Calls, unique[call.To])
	}
	slices.Sort(d.Calls)
	d.Calls = slices.Compact(d.Calls)
	for _, site := range f.Sites {
		call := indirect{Rule: site.Rule.String(), At: site.At.String(), Detail: site.Detail}
		if site.Targets != 0 {
			call.Set = new(int(site.Targets) - 1)
		}
		d.Indirect = append(d.Indirect, call)
	}
	for _, r := range f.Reasons {
		if r.Kind.IsGap() {
			d.Unknowns = append(d.Unknowns, reason{r.Kind, r.Detail})
		} else {
			d.Assumptions = append(d.Assumptions, reason{r.Kind, r.Detail})
		}
	}
	return d
}

// WriteJSON writes one line of JSON.
func (l *Listing) WriteJSON(w io.Writer) error {
	return jsonout.Write(w, l)
}
