package show

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// notFound returns the error for a name that nothing has, with the nearest that do exist.
func notFound(name string, all []entry) error {
	const most = 3
	wanted := strings.ToLower(name)
	tolerance := min(1+len(bare(wanted))/5, 3)
	scores := map[string]int{}
	for _, e := range all {
		if e.Type == nil {
			continue
		}
		e.spellings(func(candidate string) {
			lower := strings.ToLower(candidate)
			switch d := distance(wanted, lower, tolerance); {
			case d <= tolerance:
				scores[candidate] = d
			case bare(lower) == bare(wanted): // another keyword, file or C++ scope
				scores[candidate] = 1
			case len(wanted) > 3 && lower == bare(lower) && strings.Contains(lower, wanted):
				scores[candidate] = tolerance + len(lower) - len(wanted)
			}
		})
	}
	near := slices.SortedFunc(maps.Keys(scores), func(a, b string) int { return cmp.Or(scores[a]-scores[b], cmp.Compare(a, b)) })
	if len(near) == 0 {
		return fmt.Errorf("no type, variable or function is called %q (thread-local variables are not covered)", name)
	}
	return fmt.Errorf("no type, variable or function is called %q (thread-local variables are not covered); did you mean %s?", name, strings.Join(near[:min(len(near), most)], " or "))
}

// bare returns a name without its keyword, file or scope.
func bare(name string) string { return name[strings.LastIndexAny(name, " :")+1:] }

// distance counts the insertions, deletions, changes and swaps that turn a into
// b. Any answer above limit means only that it is more.
func distance(a, b string, limit int) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	switch {
	case a == "" || b == "":
		return len(a) + len(b)
	case limit == 0 || len(a) > len(b)+limit || len(b) > len(a)+limit:
		return limit + 1
	}
	best := min(distance(a[1:], b[1:], limit-1), distance(a[1:], b, limit-1), distance(a, b[1:], limit-1))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		best = min(best, distance(a[2:], b[2:], limit-1))
	}
	return 1 + best
}
