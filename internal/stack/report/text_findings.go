package report

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/config"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// writeSites lists a set of targets once, however many sites share it.
func (r *Report) writeSites(w *bufio.Writer) {
	numbers, started := map[graph.SetID]int{}, false
	for i := range r.graph.Functions {
		id := graph.ID(i)
		if !r.result.Reachable(id) {
			continue
		}
		for _, site := range r.graph.Functions[id].Sites {
			if !started {
				heading(w, "Indirect calls")
				started = true
			}
			line(w, "  %s (%s)", strings.TrimSuffix(r.Title(id)+" at "+r.Where(site.At), " at "), rule(&site))
			if number, listed := numbers[site.Targets]; listed {
				line(w, "      set %d, as above", number)
			} else if site.Rule != graph.Unresolved {
				numbers[site.Targets] = len(numbers) + 1
				line(w, "      set %d: %s", len(numbers), cmp.Or(strings.Join(r.titles(r.graph.Set(site.Targets)), ", "), "no target"))
			}
			if r.graph.Routes != nil && site.Rule.IsFollowed() {
				r.writeRoutes(w, &site)
			}
		}
	}
}

func (r *Report) titles(ids []graph.ID) []string {
	titles := make([]string, len(ids))
	for i, id := range ids {
		titles[i] = r.Title(id)
	}
	return titles
}

func (r *Report) writeDifferences(w *bufio.Writer) {
	if len(r.graph.Differences) == 0 {
		return
	}
	heading(w, "Frames on which another source differs from the machine code")
	rows := [][]string{{"Function", "Ours", "Theirs", "Source"}}
	for _, d := range r.graph.Differences {
		rows = append(rows, []string{r.Title(d.Function), decimal(d.Ours), decimal(d.Theirs), d.Source, d.Outcome})
	}
	columns(w, "  ", "lrrll", rows)
}

// assumedByKind returns the kinds of assumption in order of appearance, and the functions that have each.
func (r *Report) assumedByKind() (kinds []graph.Kind, functions map[graph.Kind][]graph.ID) {
	functions = map[graph.Kind][]graph.ID{}
	for _, list := range [...][]bound.Finding{r.result.Assumptions, r.handlerAssumptions()} {
		for i := range list {
			if functions[list[i].Kind] == nil {
				kinds = append(kinds, list[i].Kind)
			}
			functions[list[i].Kind] = append(functions[list[i].Kind], list[i].Function)
		}
	}
	for _, kind := range kinds {
		slices.Sort(functions[kind])
		functions[kind] = slices.Compact(functions[kind])
	}
	return kinds, functions
}

func (r *Report) writeAssumptions(w *bufio.Writer) {
	kinds, functions := r.assumedByKind()
	if kinds != nil {
		heading(w, "Assumed")
	}
	for _, kind := range kinds {
		line(w, "  %s: %s", kind, Meaning(kind))
		if kind == graph.Library || kind == graph.RTOS {
			r.writeFacts(w, kind)
		} else {
			line(w, "      %s", r.someTitles(functions[kind]))
		}
	}
}

func (r *Report) writeFacts(w *bufio.Writer, kind graph.Kind) {
	reasons, functions := r.facts(kind)
	for _, reason := range reasons {
		line(w, "      %s: %s", r.someTitles(functions[reason]), reason)
	}
}

// facts returns the reasons of the facts of one kind that were relied on, and the functions that each is about.
func (r *Report) facts(kind graph.Kind) (reasons []string, functions map[string][]graph.ID) {
	functions = map[string][]graph.ID{}
	for _, f := range r.result.Assumptions {
		if f.Kind != kind {
			continue
		}
		if functions[f.Detail] == nil {
			reasons = append(reasons, f.Detail)
		}
		functions[f.Detail] = append(functions[f.Detail], f.Function)
	}
	return reasons, functions
}

// someTitles names a few functions, or all in a verbose report.
func (r *Report) someTitles(ids []graph.ID) string {
	const listed = 5
	if r.options.Verbose || len(ids) <= listed {
		return strings.Join(r.titles(ids), ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(r.titles(ids[:listed]), ", "), len(ids)-listed)
}

func (r *Report) writeUnknowns(w *bufio.Writer) {
	unknowns := r.result.Unknowns
	if len(unknowns) == 0 {
		return
	}
	heading(w, "Unknown, by the bytes on the deepest known path through each")
	if !r.options.Verbose {
		unknowns = unknowns[:min(len(unknowns), unknownsListed)]
	}
	width := len(decimal(r.result.Cost(&unknowns[0])))
	for i := range unknowns {
		f := &unknowns[i]
		line(w, "  %*d+?  %s: %s: %s", width, r.result.Cost(f), r.Title(f.Function), f.Kind, r.summary(f))
		if next := i + 1; next == len(unknowns) || r.Remedy(&unknowns[next]) != r.Remedy(f) {
			line(w, "  %*s    %s", width, "", r.Remedy(f))
		}
	}
	if more := len(r.result.Unknowns) - len(unknowns); more > 0 {
		line(w, "  Truncated: -v lists %d more.", more)
	}
	line(w, "  --suggest prints the entries for %s.", config.DefaultPath)
}
