package ci

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// bundle is the edges that have one source and one place. They share a set of targets.
type bundle struct {
	*edge   // the first
	file    *File
	callers []graph.ID // owners
	targets []graph.ID // functions
}

type siteID struct {
	function graph.ID
	index    int
}

// edgeApplier gathers the targets of each site before it settles any, so that all edges see the same sites.
type edgeApplier struct {
	*annotator
	spoken map[graph.ID]bool // the sources of the owners that have an edge
	places map[graph.ID]*sitePlaces
	named  map[siteID][]graph.SetID
	order  []siteID // the keys of named
}

func (a *annotator) applyEdges(files []*File) error {
	e := edgeApplier{annotator: a, spoken: map[graph.ID]bool{}, places: map[graph.ID]*sitePlaces{}, named: map[siteID][]graph.SetID{}}
	bundles := e.bundle(files)
	for _, b := range bundles {
		if err := e.apply(b); err != nil {
			return err
		}
	}
	for _, id := range e.order {
		a.graph.Functions[id.function].SettleSite(id.index, e.named[id]...)
	}
	return nil
}

// bundle groups the edges, and adds the sites that those to the placeholder stand for.
func (e *edgeApplier) bundle(files []*File) (bundles []*bundle) {
	type key struct {
		source string
		at     graph.Place
	}
	byKey := map[key]*bundle{}
	for _, file := range files {
		for i := range file.edges {
			edge := &file.edges[i]
			callers := e.index.find(edge.source)
			switch {
			case len(callers) == 0:
				e.warnMissing(file, edge.offset, edge.source)
			case edge.target == placeholder:
				e.addSites(e.functions(callers), edge.at)
			default:
				k := key{edge.source, edge.at}
				if byKey[k] == nil {
					byKey[k] = &bundle{edge: edge, file: file, callers: callers}
					bundles = append(bundles, byKey[k])
				}
				byKey[k].targets = append(byKey[k].targets, e.functions(e.index.find(edge.target))...)
			}
		}
	}
	for _, b := range bundles {
		for _, owner := range b.callers {
			e.spoken[e.owners.Source(owner)] = true
		}
	}
	return bundles
}

func (e *edgeApplier) apply(b *bundle) error {
	var sites []siteID
	var changed []graph.ID
	hasOthers := false
	for _, owner := range b.callers {
		for _, id := range e.owners.Implementations(owner) {
			open, others := e.sitesAt(id, b.at)
			silent := slices.DeleteFunc(e.owners.Sharers(id), func(twin graph.ID) bool { return e.spoken[twin] })
			if len(open) > 0 && len(silent) > 0 {
				e.warnShared(b.file, b.offset, b.source, silent)
				open, others = nil, true
			}
			if len(open) > 0 && !e.isInHeader(owner, b.at) {
				changed = append(changed, owner)
			}
			sites, hasOthers = append(sites, open...), hasOthers || others
		}
	}
	if len(sites) == 0 {
		if !hasOthers && b.at.Line > 0 && e.sizes[e.owners.Source(b.callers[0])].node == nil {
			e.log.Warnf(b.file.position(b.offset), "%q has no indirect call at %s, so this counts as one more call", b.source, b.at)
		}
		for _, owner := range b.callers {
			sites = append(sites, e.addSites(e.owners.Implementations(owner), b.at)...)
			if !e.isInHeader(owner, b.at) {
				changed = append(changed, owner)
			}
		}
	}
	set := e.graph.AddSet(distinct(b.targets))
	for _, id := range distinct(sites) {
		if e.named[id] == nil {
			e.order = append(e.order, id)
		}
		e.named[id] = append(e.named[id], set)
	}
	return e.checkOneUnit(b.file, b.offset, b.source, changed)
}

// isInHeader reports whether a place lies outside a static's own file, so that every unit's copy has the same call there.
func (e *edgeApplier) isInHeader(owner graph.ID, at graph.Place) bool {
	return at.Line > 0 && baseName(at.File) != baseName(e.owners.Unfolded.Functions[owner].Unit)
}

// addSites records a call that the graph's source could not see, as in assembly.
func (e *edgeApplier) addSites(callers []graph.ID, at graph.Place) (sites []siteID) {
	for _, id := range callers {
		f := &e.graph.Functions[id]
		sites = append(sites, siteID{id, len(f.Sites)})
		f.Sites = append(f.Sites, graph.Site{Depth: f.Frame, At: at})
	}
	return sites
}

// sitePlaces finds a function's sites by their place.
type sitePlaces struct {
	all       []int
	byLine    map[uint32][]int
	byAddress map[uint64][]int
}

func (e *edgeApplier) placesOf(id graph.ID) *sitePlaces {
	if e.places[id] == nil {
		p := &sitePlaces{byLine: map[uint32][]int{}, byAddress: map[uint64][]int{}}
		for i, s := range e.graph.Functions[id].Sites {
			at := e.graph.Resolve(s.At)
			p.all, p.byLine[at.Line], p.byAddress[at.Address] = append(p.all, i), append(p.byLine[at.Line], i), append(p.byAddress[at.Address], i)
		}
		e.places[id] = p
	}
	return e.places[id]
}

// sitesAt returns a function's indirect calls at a place whose targets are open to the user's word.
// It also reports whether there are others.
func (e *edgeApplier) sitesAt(id graph.ID, at graph.Place) (open []siteID, others bool) {
	places := e.placesOf(id)
	candidates := places.all
	if at.InCode {
		candidates = places.byAddress[at.Address]
	} else if at.Line > 0 {
		candidates = places.byLine[at.Line]
	}
	for _, i := range candidates {
		switch s := &e.graph.Functions[id].Sites[i]; {
		case !covers(at, e.graph.Resolve(s.At)):
		case s.Rule.IsOpen():
			open = append(open, siteID{id, i})
		default:
			others = true
		}
	}
	return open, others
}

// covers reports whether a place agrees with as much as the user typed.
func covers(typed, p graph.Place) bool {
	if typed.InCode {
		return p.InCode && p.Address == typed.Address
	}
	return (typed.File == "" || baseName(typed.File) == baseName(p.File)) &&
		(typed.Line == 0 || typed.Line == p.Line) && (typed.Column == 0 || p.Column == 0 || typed.Column == p.Column)
}
