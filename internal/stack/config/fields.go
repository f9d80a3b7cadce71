package config

import (
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/symname"
)

// applyFields gives each member's list to the open sites that load their pointer from it.
func (a *applier) applyFields() error {
	if len(a.fields) == 0 {
		return nil
	}
	type place struct {
		function *graph.Function
		site     int
	}
	places := map[string][]place{}
	for id := range a.graph.Functions {
		f := &a.graph.Functions[id]
		for i, site := range f.Sites {
			if site.Member != "" {
				places[site.Member] = append(places[site.Member], place{f, i})
			}
		}
	}
	for _, entry := range a.fields {
		if places[entry.name()] == nil {
			return missingMember(entry, slices.Sorted(maps.Keys(places)))
		}
		list := entry.get("calls")
		if list == nil {
			continue
		}
		targets, err := a.targets([]setting{{value: list}})
		if err != nil {
			return err
		}
		for _, p := range places[entry.name()] {
			if site := &p.function.Sites[p.site]; site.Rule.IsOpen() {
				site.Detail = site.Member
				sets := slices.Clip(targets)
				if len(a.graph.Set(site.OfOtherMembers)) > 0 {
					sets = append(sets, site.OfOtherMembers)
				}
				p.function.SettleSite(p.site, sets...)
			}
		}
	}
	return nil
}

func missingMember(entry *value, members []string) error {
	if len(members) == 0 {
		return entry.errorf("no call is known to go through %q: [fields] needs a linked program that has DWARF or CTF", entry.name())
	}
	suggester := symname.NewSuggester(entry.name())
	suggester.Offer(members...)
	return entry.errorf("no call is known to go through %q%s", entry.name(), suggester.Question(1))
}
