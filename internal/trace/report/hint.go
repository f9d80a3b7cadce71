package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
)

// A function is worth excluding if it is called often, and takes hardly longer
// than the hooks that time it.
const (
	tinyNanoseconds = 100
	hotCalls        = 10_000
	hotPercent      = 2 // of all calls
	mostHinted      = 8
)

// printHint names the tiny hot functions, and the flags that exclude them.
func (p *Profile) printHint(out printer) {
	var all, saved uint64
	for _, row := range p.Functions {
		all += row.Calls
	}
	rows := slices.DeleteFunc(slices.Clone(p.Functions), func(row functionRow) bool {
		hot := row.Calls >= max(hotCalls, all*hotPercent/100)
		return !hot || !row.tiny() || symname.HasWildcards(symname.WithoutParameters(row.Name))
	})
	if len(rows) == 0 {
		return
	}
	slices.SortStableFunc(rows, func(a, b functionRow) int { return cmp.Compare(b.Calls, a.Calls) })
	var names []string
	for _, row := range rows[:min(len(rows), mostHinted)] {
		saved += row.Calls
		if name := status.Printable(symname.WithoutParameters(row.Name)); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	out.printf("\nHint: %d%% of the calls are to functions that take under %d ns, which is mostly the cost of tracing.\n",
		100*saved/all, tinyNanoseconds)
	list := quoteForShell(strings.Join(names, ","))
	out.printf("Leave them out when recording:  --exclude %s\n", list)
	// gcc splits its list at every comma, and spells the types in a name its own way.
	if !strings.ContainsAny(list, "<(") {
		out.printf("or when compiling with gcc:     -finstrument-functions-exclude-function-list=%s\n", list)
	}
}

// tiny also looks at the longest call: the total of a recursive function is
// spread over all its inner calls, but it is not one that can be done without.
func (s *sums) tiny() bool { return s.Total/s.Calls < tinyNanoseconds && s.Max < s.Total/2 }

func quoteForShell(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_,.:+"
	if strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
