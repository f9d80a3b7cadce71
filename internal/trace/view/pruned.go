package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/file"
)

// prunedFunctions returns those that the recording gave up, in any process. They have no Address.
func prunedFunctions(t *file.Trace) map[file.Function]bool {
	pruned := map[file.Function]bool{}
	for _, id := range t.Pruned {
		if int(id) < len(t.Functions) {
			f := t.Functions[id]
			f.Address = 0
			pruned[f] = true
		}
	}
	return pruned
}

func pruningWarnings(t *file.Trace) []string {
	const mostNamed = 3
	var names []string
	for f := range prunedFunctions(t) {
		names = append(names, status.Printable(f.Name))
	}
	if len(names) == 0 {
		return nil
	}
	// The shortest, since those of templates can fill a screen.
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	list := strings.Join(names[:min(len(names), mostNamed)], ", ")
	if len(names) > mostNamed {
		list += fmt.Sprintf(" and %d more", len(names)-mostNamed)
	}
	return []string{"--prune left out the later calls of " + list + ", whose time counts as their callers' own"}
}
