package view

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/trace/file"
)

// Function is a function, in whichever processes it ran.
type Function struct {
	file.Function
	// Label is the name, safe to print. Where functions share a name, it is led
	// by the source file or the module: "log.c:init".
	Label string
	// IsPruned says that its later calls were not recorded.
	IsPruned bool

	briefLabel string
}

// Home returns the base name of the source file or, failing that, of the module.
func (f *Function) Home() string { return path.Base(cmp.Or(f.File, f.Module, "?")) }

func (v *View) joinFunctions() {
	indexes, pruned := map[file.Function]int32{}, prunedFunctions(v.Trace)
	v.FunctionAt = make([]int32, len(v.Trace.Sites))
	for site := range v.FunctionAt {
		function := *v.Trace.Callee(file.SiteID(site))
		function.Address = 0
		index, known := indexes[function]
		if !known {
			index = int32(len(v.Functions))
			indexes[function] = index
			v.Functions = append(v.Functions, Function{Function: function, Label: function.Name, IsPruned: pruned[function]})
		}
		v.FunctionAt[site] = index
	}
	v.tellApart(func(f *Function) string { return f.Home() + ":" + f.Name })
	v.tellApart(func(f *Function) string { return path.Base(f.Module) + ":" + f.Name })
	v.tellApart(func(f *Function) string { return fmt.Sprintf("%s:%d:%s", cmp.Or(f.File, f.Module), f.Line, f.Name) })
	for i := range v.Functions {
		v.Functions[i].Label = status.Printable(v.Functions[i].Label)
	}
	v.findBriefLabels()
}

// findBriefLabels numbers the functions that share a short name, as the instances of a template may.
func (v *View) findBriefLabels() {
	users := make(map[string]int, len(v.Functions))
	for i := range v.Functions {
		f := &v.Functions[i]
		name := status.Printable(f.Name)
		f.briefLabel = strings.TrimSuffix(f.Label, name) + symname.Brief(name)
		users[f.briefLabel]++
	}
	numbers := map[string]int{}
	for i := range v.Functions {
		if f := &v.Functions[i]; users[f.briefLabel] > 1 {
			numbers[f.briefLabel]++
			f.briefLabel = fmt.Sprintf("%s #%d", f.briefLabel, numbers[f.briefLabel])
		}
	}
}

// Shorten gives C++ functions their short names as labels.
func (v *View) Shorten() {
	v.isBrief = true
	for i := range v.Functions {
		v.Functions[i].Label = v.Functions[i].briefLabel
	}
}

// CallerLabel returns the name of a site's caller, safe to print, and as short as the labels.
func (v *View) CallerLabel(site *file.Site) string {
	return status.Printable(symname.Spelling(!v.isBrief)(site.Caller))
}

// tellApart gives another label to the functions that share theirs.
func (v *View) tellApart(label func(*Function) string) {
	users := make(map[string]int, len(v.Functions))
	for i := range v.Functions {
		users[v.Functions[i].Label]++
	}
	for i := range v.Functions {
		if f := &v.Functions[i]; users[f.Label] > 1 {
			f.Label = label(f)
		}
	}
}

// Find reports for each function whether it matches, and fails if none does.
func (v *View) Find(patterns Patterns) ([]bool, error) {
	matches, found := make([]bool, len(v.Functions)), false
	for i := range v.Functions {
		matches[i] = v.Functions[i].matches(patterns)
		found = found || matches[i]
	}
	if !found {
		return nil, v.noMatch(patterns)
	}
	return matches, nil
}

func (v *View) noMatch(patterns Patterns) error {
	list := patterns.String()
	suggester := symname.NewSuggester(list)
	for i := range v.Functions {
		entry := entryOf(&v.Functions[i].Function)
		suggester.Offer(entry.AppendNames(nil)...)
	}
	question := status.Printable(suggester.Question(1))
	return fmt.Errorf("no function in the trace matches %q (report lists them; * stands for any text)%s", list, question)
}

// matches also takes the label, so that whatever a report shows can be asked for.
func (f *Function) matches(patterns Patterns) bool {
	return patterns.Match(&f.Function) || f.hasLabelIn(patterns)
}

// isExcludedBy keeps calls that may be of a twin that is wanted.
func (f *Function) isExcludedBy(patterns Patterns) bool {
	return patterns.Cover(&f.Function) || f.hasLabelIn(patterns)
}

func (f *Function) hasLabelIn(patterns Patterns) bool {
	return slices.ContainsFunc(patterns, func(pattern *symname.Pattern) bool {
		return pattern.String() == f.Label || pattern.String() == f.briefLabel
	})
}
