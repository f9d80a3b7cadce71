package ci

import (
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/symname"
)

// adaSite is an indirect call that may be a dispatching one.
type adaSite struct {
	caller graph.ID
	index  int
}

// dispatchRecord is a dispatch with the unit that recorded it.
type dispatchRecord struct {
	*dispatch
	scope *scope
}

// resolveDispatching joins indirect calls and dispatch records on their place,
// since a record names the caller as it was before inlining.
func (l *linker) resolveDispatching() {
	records := map[graph.Place][]dispatchRecord{}
	for _, s := range l.scopes {
		for i := range s.dispatches {
			at := joinPlace(s.dispatches[i].at)
			records[at] = append(records[at], dispatchRecord{&s.dispatches[i], s})
		}
	}
	if len(records) == 0 {
		return
	}
	h := newHierarchy(l)
	type callerAt struct {
		caller graph.ID
		at     graph.Place
	}
	seen := map[callerAt]int{}
	for _, site := range l.adaSites {
		at := joinPlace(l.graph.Functions[site.caller].Sites[site.index].At)
		key := callerAt{site.caller, at}
		if keys := l.explanations(site.caller, records[at], seen[key]); len(keys) > 0 && at.Line > 0 {
			h.resolveSite(site, keys)
		}
		seen[key]++
	}
}

// joinPlace drops the folder, which differs between units. GNAT's file names are unique in a program.
func joinPlace(p graph.Place) graph.Place {
	p.File = baseName(p.File)
	return p
}

// explanations picks, from the records at a call's place, those that can be that call.
// The code that GNAT writes to finalize or copy an object has other indirect calls at the
// very same place, so a predefined operation explains one call only, in its own function.
func (l *linker) explanations(caller graph.ID, records []dispatchRecord, earlier int) (keys []dispatchKey) {
	predefined := 0
	for _, r := range records {
		if r.number < 0 {
			inlined := l.globals[r.source] == nil && len(r.scope.nested(r.source)) == 0
			if !inlined && r.source != symname.Stem(l.graph.Functions[caller].Name) {
				continue
			}
			predefined++
		}
		keys = append(keys, dispatchKey{r.slot, r.static})
	}
	// An argument may be a call through an access value, at the same place. Only inlining is known to repeat a record's call.
	isOwn := func(r dispatchRecord) bool { return r.source == symname.Stem(l.graph.Functions[caller].Name) }
	if earlier >= len(keys) && (predefined == len(keys) || slices.ContainsFunc(records, isOwn)) {
		return nil
	}
	return distinct(keys)
}

// resolveSite gives a site its targets. What a missing class may add stays an unresolved site.
func (h *hierarchy) resolveSite(site adaSite, keys []dispatchKey) {
	var targets []graph.ID
	var details []string
	missing, thunk := "", int64(0)
	for _, key := range keys {
		r := h.resolveSlot(key)
		targets, details = append(targets, r.targets...), append(details, key.String())
		thunk = max(thunk, r.thunk)
		if r.missing != "" {
			missing = r.missing
		}
	}
	f := &h.graph.Functions[site.caller]
	s := &f.Sites[site.index]
	s.Detail = strings.Join(details, "; ")
	rest := *s
	if missing != "" {
		rest.Detail += ": no graph describes " + missing
	}
	if len(targets) == 0 {
		*s = rest
		return
	}
	if thunk > 0 {
		s.Depth += thunk
		s.Detail += fmt.Sprintf(", with %d bytes for a thunk", thunk)
	}
	slices.Sort(targets)
	s.Rule, s.Targets = graph.ByClass, h.intern(slices.Compact(targets))
	if missing != "" {
		f.Sites = append(f.Sites, rest)
	}
}
