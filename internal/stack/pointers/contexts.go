package pointers

import (
	"fmt"
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// contextMaker turns clones into the graph's contexts. A function of the graph stands for all its instances together,
// so a clone needs a context only if it, or a clone that it calls, has fewer targets. Clones that are alike share one.
type contextMaker struct {
	*solver
	sets       setTable
	ofInstance map[*instance]answers
	ofFunction map[*function]answers

	contexts map[*instance]graph.ContextID
	byText   map[string]graph.ContextID
}

func (m *contextMaker) addContexts() {
	m.contexts, m.byText = map[*instance]graph.ContextID{}, map[string]graph.ContextID{}
	for id := range m.functions {
		f := &m.functions[id]
		if len(f.instances) == 0 {
			continue
		}
		// The function itself has the calls on which all its instances agree.
		agreed := m.callsOf(f.instances[0])
		for _, in := range f.instances[1:] {
			if len(agreed) == 0 {
				break
			}
			own := m.callsOf(in)
			agreed = slices.DeleteFunc(agreed, func(c graph.ContextCall) bool { return !slices.Contains(own, c) })
		}
		m.Graph.Functions[id].InContexts = slices.DeleteFunc(agreed, func(c graph.ContextCall) bool { return c.Context == graph.SameContext })
	}
}

// callsOf returns the direct calls of an instance that lead to a context. The code of one call may have been lifted more than once.
func (m *contextMaker) callsOf(in *instance) (calls []graph.ContextCall) {
	for i := range in.calls {
		if context := m.contextOfCall(&in.calls[i]); context != 0 {
			calls = append(calls, graph.ContextCall{At: in.calls[i].At, To: in.callees[i].id, Context: context})
		}
	}
	if calls == nil {
		return nil
	}
	agreed := map[graph.ContextCall]graph.ContextID{} // 0 where the copies of a call differ
	for i, callee := range in.callees {
		if callee == nil {
			continue
		}
		key, context := graph.ContextCall{At: in.calls[i].At, To: callee.id}, m.contextOfCall(&in.calls[i])
		if earlier, isSeen := agreed[key]; isSeen && earlier != context {
			context = 0
		}
		agreed[key] = context
	}
	return slices.DeleteFunc(calls, func(call graph.ContextCall) bool { return agreed[graph.ContextCall{At: call.At, To: call.To}] == 0 })
}

func (m *contextMaker) contextOfCall(c *call) graph.ContextID {
	switch {
	case c.Kind != lift.Direct || len(c.callees) != 1 || !c.callees[0].isClone:
		return 0
	case c.callees[0] == c.caller:
		return graph.SameContext
	}
	return m.contextOf(c.callees[0])
}

// contextOf returns 0 for an instance that the function itself serves. So it does for one that is met again on a cycle.
func (m *contextMaker) contextOf(in *instance) graph.ContextID {
	if id, isKnown := m.contexts[in]; isKnown {
		return id
	}
	m.contexts[in] = 0
	context := graph.Context{Function: in.id, Calls: m.callsOf(in)}
	own, all := m.ofInstance[in], m.ofFunction[in.function]
	for _, at := range slices.Sorted(maps.Keys(own)) {
		if a := own[at]; !a.rule.IsGuess() && !a.isBlank && (all[at].rule == graph.Unresolved || len(a.targets) < len(all[at].targets)) {
			context.Sites = append(context.Sites, graph.ContextSite{At: at, Targets: m.sets.of(a.targets)})
		}
	}
	if context.Sites == nil && !slices.ContainsFunc(context.Calls, func(c graph.ContextCall) bool { return c.Context != graph.SameContext }) {
		return 0
	}
	text := fmt.Sprint(context)
	if m.byText[text] == 0 {
		m.Graph.Contexts = append(m.Graph.Contexts, context)
		m.byText[text] = graph.ContextID(len(m.Graph.Contexts))
	}
	m.contexts[in] = m.byText[text]
	return m.contexts[in]
}
