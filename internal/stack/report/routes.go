package report

import (
	"bufio"
	"iter"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
)

// followedSites yields the sites of reachable functions whose targets have routes, if those were asked for.
func (r *Report) followedSites() iter.Seq2[graph.ID, *graph.Site] {
	return func(yield func(graph.ID, *graph.Site) bool) {
		for i := 0; i < len(r.graph.Functions) && r.graph.Routes != nil; i++ {
			sites := r.graph.Functions[i].Sites
			for j := range sites {
				if r.result.Reachable(graph.ID(i)) && sites[j].Rule.IsFollowed() && !yield(graph.ID(i), &sites[j]) {
					return
				}
			}
		}
	}
}

// describeHop returns a phrase such as "passed to on_byte (main.c:12)".
func (r *Report) describeHop(hop graph.Hop) string {
	text := hopPhrase(hop.Kind) + hop.Name
	if hop.Function != graph.NoFunction {
		text += r.Title(hop.Function)
	}
	if where := r.Where(hop.At); where != "" {
		text += " (" + where + ")"
	}
	return text
}

func hopPhrase(kind graph.HopKind) string {
	switch kind {
	case graph.Initial:
		return "the initial value of "
	case graph.Passed, graph.Copied:
		return string(kind) + " to "
	case graph.Returned:
		return "returned by "
	case graph.Cast:
		return "cast or copied to "
	case graph.Untyped:
		return "stored where no type is known"
	case graph.Fits:
		return "any function of its prototype, as the member is given a value that was not followed"
	case graph.Relative:
		return "in a table of offsets"
	case graph.Overrides:
		return "in that slot of the vtable of a class that is constructed"
	case graph.Method:
		return "any member function of that class"
	default:
		return string(kind) + " in "
	}
}

func (r *Report) writeRoutes(w *bufio.Writer, site *graph.Site) {
	for _, target := range r.graph.Set(site.Targets) {
		var phrases []string
		for _, hop := range r.graph.Routes.To(site, target) {
			phrases = append(phrases, r.describeHop(hop))
		}
		if phrases != nil {
			line(w, "      %s: %s", r.Title(target), strings.Join(phrases, ", "))
		}
	}
}

type jsonSite struct {
	Function string `json:"function"`
	Symbol   string `json:"symbol,omitempty"`
	jsonPlace
	Rule    string       `json:"rule"`
	Member  string       `json:"member,omitempty"`
	Targets []jsonTarget `json:"targets"`
}

type jsonTarget struct {
	Function string    `json:"function"`
	Symbol   string    `json:"symbol,omitempty"`
	Route    []jsonHop `json:"route,omitempty"`
}

type jsonHop struct {
	Kind     graph.HopKind `json:"kind"`
	Function string        `json:"function,omitempty"`
	Name     string        `json:"name,omitempty"`
	jsonPlace
}

func (r *Report) jsonFollowedCalls() (sites []jsonSite) {
	for id, site := range r.followedSites() {
		j := jsonSite{r.Name(id), r.symbolBeside(id, r.Name(id)), r.jsonPlace(site.At), site.Rule.String(), site.Member, []jsonTarget{}}
		for _, to := range r.graph.Set(site.Targets) {
			target := jsonTarget{Function: r.Name(to), Symbol: r.symbolBeside(to, r.Name(to))}
			for _, hop := range r.graph.Routes.To(site, to) {
				step := jsonHop{Kind: hop.Kind, Name: hop.Name, jsonPlace: r.jsonPlace(hop.At)}
				if hop.Function != graph.NoFunction {
					step.Function = r.Title(hop.Function)
				}
				target.Route = append(target.Route, step)
			}
			j.Targets = append(j.Targets, target)
		}
		sites = append(sites, j)
	}
	return sites
}

type pageSite struct {
	Function int32  `json:"function"`
	Place    string `json:"place,omitempty"`
	Rule     string `json:"rule"`
	// Targets holds each function, and the last hop of its route.
	Targets [][2]int32 `json:"targets"`
}

// pageHop is one of pageData.Hops. They count from 1, and 0 is none.
type pageHop struct {
	Text     string      `json:"text"`
	Previous graph.HopID `json:"previous,omitempty"`
}

func (b *pageBuilder) addRoutes() {
	for id, site := range b.followedSites() {
		listed := pageSite{b.number(id), status.Printable(b.Where(site.At)), site.Rule.String(), [][2]int32{}}
		for _, target := range b.result.Targets(site.Targets) {
			listed.Targets = append(listed.Targets, [2]int32{b.number(target), int32(b.graph.Routes.End(site, target))})
		}
		b.data.Sites = append(b.data.Sites, listed)
	}
	for i := 0; b.data.Sites != nil && i < len(b.graph.Routes.Hops); i++ {
		hop := b.graph.Routes.Hops[i]
		b.data.Hops = append(b.data.Hops, pageHop{status.Printable(b.describeHop(hop)), hop.Previous})
	}
}
