package ci

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// A written graph has a record for each graph.Context, numbered from 1, and one with no title for a function's InContexts.
// They name edges by their address. Here sort_names calls qsort in a context where one call reaches only set 4:
//
//	context: { title: "1" function: "qsort" site: "0x8c2 4" call: "0x9a0 -1 qsort" }
//	context: { function: "sort_names" call: "0x412 1 qsort" }

// context is such a record.
type context struct {
	function   string
	isNumbered bool
	sites      []contextEdge
	calls      []contextEdge
}

type contextEdge struct {
	address uint64
	title   string // of a site's set, or of a callee
	context graph.ContextID
}

// withContexts returns, by function, whether a context names its edges.
func withContexts(g *graph.Graph) []bool {
	has := make([]bool, len(g.Functions))
	for id := range g.Functions {
		has[id] = len(g.Functions[id].InContexts) > 0
	}
	for _, c := range g.Contexts {
		has[c.Function] = true
	}
	return has
}

func (w writer) contexts() {
	for i, c := range w.graph.Contexts {
		w.context(strconv.Itoa(i+1), c)
	}
	for id := range w.graph.Functions {
		if calls := w.graph.Functions[id].InContexts; len(calls) > 0 {
			w.context("", graph.Context{Function: graph.ID(id), Calls: calls})
		}
	}
}

func (w writer) context(title string, c graph.Context) {
	w.printf("context: {")
	w.attribute("title", title)
	w.attribute("function", w.titles[c.Function])
	for _, site := range c.Sites {
		w.attribute("site", fmt.Sprintf("%#x %d", site.At, site.Targets))
	}
	for _, call := range c.Calls {
		w.attribute("call", fmt.Sprintf("%#x %d %s", call.At, call.Context, w.titles[call.To]))
	}
	w.printf(" }\n")
}

func (p *parser) context() error {
	u := p.unit
	c := context{function: p.get("function"), isNumbered: p.get("title") != ""}
	if c.isNumbered && p.get("title") != strconv.Itoa(u.numbered+1) {
		return errors.New("contexts must be numbered in order, from 1")
	}
	for _, a := range p.attributes {
		if a.key != "site" && a.key != "call" {
			continue
		}
		e, isValid := u.contextEdge(a)
		switch {
		case !isValid:
			return fmt.Errorf("%s %q is not an address and a set or context above", a.key, a.value)
		case a.key == "site":
			c.sites = append(c.sites, e)
		default:
			c.calls = append(c.calls, e)
		}
	}
	if c.isNumbered {
		u.numbered++
	}
	u.contexts = append(u.contexts, c)
	return nil
}

func (u *unit) contextEdge(a attribute) (e contextEdge, isValid bool) {
	first, rest, _ := strings.Cut(a.value, " ")
	address, err := strconv.ParseUint(first, 0, 64)
	if a.key == "site" {
		return contextEdge{address: address, title: rest}, err == nil && u.sets[rest] != nil
	}
	second, callee, _ := strings.Cut(rest, " ")
	id, _ := strconv.Atoi(second)
	isKnown := id == int(graph.SameContext) || (id > 0 && id <= u.numbered)
	return contextEdge{address, callee, graph.ContextID(id)}, err == nil && isKnown && callee != ""
}

// addContexts adds none if another unit has taken the place of a function that has one.
func (l *linker) addContexts(s *scope) {
	if len(s.contexts) == 0 {
		return
	}
	bodies := map[string]graph.ID{}
	for i := range s.bodies {
		if id := s.bodies[i].id; id != graph.NoFunction {
			bodies[s.unit.bodies[i].title] = id
		}
	}
	first := graph.ContextID(len(l.graph.Contexts))
	var numbered, own []graph.Context
	for _, c := range s.contexts {
		id, isKept := bodies[c.function]
		if !isKept {
			return
		}
		linked := graph.Context{Function: id}
		for _, site := range c.sites {
			linked.Sites = append(linked.Sites, graph.ContextSite{At: site.address, Targets: l.setTitled(s, site.title)})
		}
		for _, call := range c.calls {
			if call.context != graph.SameContext {
				call.context += first
			}
			if to, isKept := bodies[call.title]; isKept {
				linked.Calls = append(linked.Calls, graph.ContextCall{At: call.address, To: to, Context: call.context})
			}
		}
		if c.isNumbered {
			numbered = append(numbered, linked)
		} else {
			own = append(own, linked)
		}
	}
	l.graph.Contexts = append(l.graph.Contexts, numbered...)
	for _, c := range own {
		l.graph.Functions[c.Function].InContexts = c.Calls
	}
}

func (l *linker) setTitled(s *scope, title string) graph.SetID {
	return l.targetsOf(s, []edge{{target: placeholder, edgeExtras: &edgeExtras{set: title}}})
}
