package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/trace/view"
)

// Functions are worth excluding if they are called often, and take hardly longer
// than the hooks that time them.
const (
	tinyNanoseconds = 100
	hotCalls        = 10_000
	hotPercent      = 2 // of all calls
	mostHinted      = 8
)

// printHint says how many calls are of tiny functions, and gives the flags that exclude the busiest.
func (p *Profile) printHint(out printer) {
	var tiny, others []functionRow
	for _, row := range p.Functions {
		if row.tiny() {
			tiny = append(tiny, row)
		} else {
			others = append(others, row)
		}
	}
	tinyCalls, all := countCalls(tiny), countCalls(p.Functions)
	if tinyCalls < max(hotCalls, all*hotPercent/100) {
		return
	}
	out.printf("\nHint: %d%% of the calls are to functions that take under %d ns, which is mostly the cost of tracing.\n",
		100*tinyCalls/all, tinyNanoseconds)
	if folders, calls := systemFolders(p.Functions); calls >= all*hotPercent/100 {
		out.printf("The standard library and system headers have %d%% of the calls.\n", 100*calls/all)
		out.printf("Leave them out when compiling with gcc: -finstrument-functions-exclude-file-list=%s\n", strings.Join(folders, ","))
		out.printf("or when recording:                      --own-code\n")
		tiny = slices.DeleteFunc(tiny, func(row functionRow) bool { return row.isSystem })
		if countCalls(tiny) < hotCalls {
			return
		}
	}
	names := busiestNames(tiny, others)
	if len(names) == 0 {
		return
	}
	listed := countCalls(slices.DeleteFunc(tiny, func(row functionRow) bool { return !slices.Contains(names, row.bareName()) }))
	if 100*listed/all < 100*tinyCalls/all {
		out.printf("These flags name the busiest, which have %d%% of the calls.\n", 100*listed/all)
	}
	list := quoteForShell(strings.Join(names, ","))
	out.printf("Leave them out when recording:  --exclude %s\n", list)
	// gcc splits its list at every comma, spells the types in a name its own way, and excludes each name that contains one of the list.
	isCaught := func(row functionRow) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(row.bareName(), name) })
	}
	if !strings.ContainsAny(list, "<(") && !slices.ContainsFunc(others, isCaught) {
		out.printf("or when compiling with gcc:     -finstrument-functions-exclude-function-list=%s\n", list)
	}
}

// systemFolders returns the folders that hold the system's functions, and how many calls those have.
// gcc leaves out each file whose path contains one of them.
func systemFolders(rows []functionRow) (folders []string, calls uint64) {
	folders = []string{"/usr/include"}
	for _, row := range rows {
		if !row.isSystem {
			continue
		}
		calls += row.Calls
		if folder := view.SystemFolder(row.File); folder != "" && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders, calls
}

func countCalls(rows []functionRow) (calls uint64) {
	for _, row := range rows {
		calls += row.Calls
	}
	return calls
}

// busiestNames leaves out a name that would exclude one of the others too, as an overload's does.
func busiestNames(tiny, others []functionRow) (names []string) {
	isTaken := map[string]bool{}
	for _, row := range others {
		isTaken[row.bareName()] = true
	}
	slices.SortStableFunc(tiny, func(a, b functionRow) int { return cmp.Compare(b.Calls, a.Calls) })
	for _, row := range tiny {
		if len(names) == mostHinted || row.Calls < tiny[0].Calls*hotPercent/100 {
			break
		}
		if name := row.bareName(); !isTaken[name] && row.Twins == nil && !symname.HasWildcards(name) {
			names, isTaken[name] = append(names, name), true
		}
	}
	return names
}

func (r *functionRow) bareName() string { return status.Printable(symname.WithoutParameters(r.Name)) }

// tiny also looks at the longest call: the total of a recursive function is
// spread over all its inner calls, but it is not one that can be done without.
func (s *sums) tiny() bool { return s.Total < tinyNanoseconds*s.Calls && s.Max < s.Total/2 }

func quoteForShell(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_,.:+"
	if strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
