package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/config"
	"github.com/innards-dev/innards/internal/stack/graph"
)

const candidatesListed = 12

func (r *Report) addGuess(s *suggestions, guess bound.Guess) {
	cost := fmt.Sprintf("adds %d bytes to %s", guess.Bytes, r.Title(guess.Root))
	if guess.IsUnbounded {
		cost = fmt.Sprintf("leaves %s unknown, and adds at least %d bytes", r.Title(guess.Root), guess.Bytes)
	}
	r.addCalls(s, guess.Function, func(site graph.Site) string {
		return "guessing the targets of " + strings.TrimSuffix("the call at "+r.Where(site.At), " at ") + " " + cost
	})
}

// addCalls asks for the members that a function's guessed calls go through or, if one has none, for all its calls.
func (r *Report) addCalls(s *suggestions, id graph.ID, why func(graph.Site) string) {
	if slices.ContainsFunc(s.entries[id], func(e config.Entry) bool { return e.Key == "calls" }) {
		return
	}
	guessed := sitesWhere(&r.graph.Functions[id], func(site graph.Site) bool { return site.Rule.IsGuess() })
	if slices.ContainsFunc(guessed, func(site graph.Site) bool { return site.Member == "" }) {
		s.add(id, r.callsEntry(r.openSites(id), "its indirect calls", why(guessed[0])))
		return
	}
	s.isByFields[id] = true
	for _, site := range guessed {
		if !slices.ContainsFunc(s.fields, func(t config.Table) bool { return t.Name == site.Member }) {
			entry := r.callsEntry(r.sitesThrough()[site.Member], "the calls through it", why(site))
			s.fields = append(s.fields, config.Table{Section: config.Fields, Name: site.Member, Entries: []config.Entry{entry}})
			s.fieldsBefore = append(s.fieldsBefore, len(s.order))
		}
	}
}

func sitesWhere(f *graph.Function, wanted func(graph.Site) bool) []graph.Site {
	return slices.DeleteFunc(slices.Clone(f.Sites), func(site graph.Site) bool { return !wanted(site) })
}

func (r *Report) openSites(id graph.ID) []graph.Site {
	return sitesWhere(&r.graph.Functions[id], func(site graph.Site) bool { return site.Rule.IsOpen() })
}

// findSitesThrough lists the open sites by member.
func (r *Report) findSitesThrough() map[string][]graph.Site {
	sites := map[string][]graph.Site{}
	for id := range r.graph.Functions {
		for _, site := range r.graph.Functions[id].Sites {
			if site.Member != "" && site.Rule.IsOpen() {
				sites[site.Member] = append(sites[site.Member], site)
			}
		}
	}
	return sites
}

// callsEntry returns a list that takes the place of the targets of some sites. It starts
// with those that were followed there, which would otherwise be lost, and offers the guessed ones.
func (r *Report) callsEntry(sites []graph.Site, subject, why string) config.Entry {
	return config.Entry{Key: "calls", Value: r.callsValue(sites, subject), Why: why, More: r.candidates(sites)}
}

// followedTargets returns, in order, those that are more than a guess.
func (r *Report) followedTargets(sites []graph.Site) (ids []graph.ID) {
	for _, site := range sites {
		if site.Rule.IsGuess() {
			ids = append(ids, r.graph.Set(site.Likely)...)
		} else {
			ids = append(ids, r.graph.Set(site.Targets)...)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (r *Report) callsValue(sites []graph.Site, subject string) string {
	var items []string
	for _, id := range r.followedTargets(sites) {
		items = append(items, config.Quote(r.index.Unique(id)))
	}
	slices.Sort(items)
	hint := "the names or patterns of all targets of " + subject + "; [] for none"
	if items != nil {
		hint = "the names or patterns of any further targets of " + subject
	}
	items = append(slices.Compact(items), config.Quote(config.Placeholder))
	return "[" + strings.Join(items, ", ") + "] # " + hint
}

// candidates returns a line of the targets that are only guessed for some sites, the deepest first, or "".
func (r *Report) candidates(sites []graph.Site) string {
	var ids []graph.ID
	listedSets := map[graph.SetID]bool{}
	for _, site := range sites {
		if site.Rule.IsGuess() && !listedSets[site.Targets] {
			ids, listedSets[site.Targets] = append(ids, r.deepestOf(site.Targets)...), true
		}
	}
	if len(listedSets) > 1 {
		slices.SortFunc(ids, r.compareDepths)
	}
	followed := r.followedTargets(sites)
	ids = slices.DeleteFunc(slices.Compact(ids), func(id graph.ID) bool {
		_, isFollowed := slices.BinarySearch(followed, id)
		return isFollowed
	})
	if len(ids) == 0 {
		return ""
	}
	listed := len(ids)
	if !r.options.Verbose {
		listed = min(listed, candidatesListed)
	}
	items := make([]string, listed)
	for i, id := range ids[:listed] {
		items[i] = config.Quote(r.index.Unique(id)) + " " + Figure(r.result.Total(id), r.result.Verdict(id))
	}
	if listed < len(ids) {
		items = append(items, fmt.Sprintf("and %d more, which -v lists", len(ids)-listed))
	}
	return "candidates, with their bytes: " + strings.Join(items, ", ")
}

// deepestOf sorts a set once, however many sites share it.
func (r *Report) deepestOf(set graph.SetID) []graph.ID {
	if r.sortedSets[set] == nil {
		r.sortedSets[set] = slices.SortedFunc(slices.Values(r.result.Targets(set)), r.compareDepths)
	}
	return r.sortedSets[set]
}

func (r *Report) compareDepths(a, b graph.ID) int {
	return cmp.Or(cmp.Compare(r.result.Total(b), r.result.Total(a)), cmp.Compare(a, b))
}
