package ci

import (
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/symname"
)

// target is what a call by name reaches: one function, or one of a set.
type target struct {
	id  graph.ID
	set graph.SetID
	// mayBeExternal says that every body may be a static, and the real callee an external.
	mayBeExternal bool
	// takenForStatic says that the caller's own body was chosen, though it and a namesake may both be weak.
	takenForStatic bool
}

func (l *linker) members(t target) []graph.ID {
	if t.set != 0 {
		return l.graph.Set(t.set)
	}
	return []graph.ID{t.id}
}

func (l *linker) addCalls(s *scope) {
	if s.written() {
		l.declareWritten(s)
	}
	l.reserveCalls(s)
	for i := 0; i < len(s.edges); {
		e := &s.edges[i]
		run := s.edges[i : i+sameSite(s.edges[i:])]
		i += len(run)
		caller := s.bodies[e.body].id
		if caller == graph.NoFunction {
			continue
		}
		site := graph.Site{At: e.at, Depth: s.unit.bodies[e.body].frame}
		if e.edgeExtras != nil {
			site.Rule, site.Tail, site.Detail, site.Member = e.rule, e.tail, e.detail, e.field
			if e.likely != "" {
				site.Likely = l.setTitled(s, e.likely)
			}
			if e.address != 0 {
				site.At.Address = e.address
			}
			if e.depth >= 0 {
				site.Depth = e.depth
			}
		}
		if site.Rule == graph.Unresolved && e.target != placeholder {
			l.addCall(s, caller, e.target, site)
		} else {
			l.addSite(s, caller, run, site)
		}
	}
}

// declareWritten adds a written graph's externals, which may be statics and need not be called.
func (l *linker) declareWritten(s *scope) {
	for i := range s.declared {
		n := &s.declared[i]
		name, prefixed := s.linkName(n.title)
		id := graph.NoFunction
		if prefixed {
			id = l.graph.Add(graph.Function{Name: name})
			d := &definition{binding: local, id: id}
			d.body, s.own[n.title] = d, d
		} else if l.globals[name] == nil {
			id = l.external(name)
		}
		if id != graph.NoFunction {
			s.describe(&l.graph.Functions[id], n)
		}
	}
}

// sameSite counts the leading edges that are the targets of one indirect call.
func sameSite(edges []edge) int {
	first, n := &edges[0], 1
	if first.edgeExtras == nil || first.rule == graph.Unresolved {
		return n
	}
	for n < len(edges) && edges[n].edgeExtras != nil && *edges[n].edgeExtras == *first.edgeExtras &&
		edges[n].body == first.body && edges[n].at == first.at && edges[n].target != first.target {
		n++
	}
	return n
}

// reserveCalls gives a unit's functions their shares of one allocation.
func (l *linker) reserveCalls(s *scope) {
	counts := make([]int, len(s.bodies))
	for i := range s.edges {
		if e := &s.edges[i]; e.edgeExtras == nil && e.target != placeholder {
			counts[e.body]++
		}
	}
	for body, count := range counts {
		if id := s.bodies[body].id; id != graph.NoFunction && count > 0 && l.graph.Functions[id].Calls == nil {
			l.graph.Functions[id].Calls, l.spareCalls = l.spareCalls[:0:count], l.spareCalls[count:count]
		}
	}
}

func (l *linker) addCall(s *scope, caller graph.ID, title string, site graph.Site) {
	t := l.resolveCall(s, caller, title)
	f := &l.graph.Functions[caller]
	if t.mayBeExternal {
		f.Reasons = append(f.Reasons, graph.Reason{Kind: graph.AmbiguousName, At: site.At,
			Detail: title + " is weak, or else an external with a static namesake; the objects or the linked program would tell"})
	}
	if t.takenForStatic && !f.Has(graph.StaticName) {
		f.Reasons = append(f.Reasons, graph.Reason{Kind: graph.StaticName})
	}
	if t.set == 0 {
		f.Calls = append(f.Calls, graph.Call{To: t.id, Tail: site.Tail, Depth: site.Depth, At: site.At})
		return
	}
	name, _ := s.linkName(title)
	l.guessed[name] = true
	site.Rule, site.Targets, site.Detail = graph.ByTable, t.set, "the bodies named "+name
	f.Sites = append(f.Sites, site)
}

func (l *linker) addSite(s *scope, caller graph.ID, edges []edge, site graph.Site) {
	if site.Rule != graph.Unresolved {
		site.Targets = l.targetsOf(s, edges)
	}
	if site.Rule == graph.ByAddressTaken {
		site.Targets = l.addressTaken(site.Targets)
	}
	f := &l.graph.Functions[caller]
	if site.Rule == graph.Unresolved && f.Ada {
		l.adaSites = append(l.adaSites, adaSite{caller, len(f.Sites)})
	}
	f.Sites = append(f.Sites, site)
}

// targetsOf returns the targets of one indirect call: the set that its edge names, or those of its edges.
func (l *linker) targetsOf(s *scope, edges []edge) graph.SetID {
	shared := edges[0].set
	if set := s.linkedSets[shared]; set != 0 {
		return set
	}
	titles := slices.Clone(s.sets[shared])
	for _, e := range edges {
		if e.target != placeholder {
			titles = append(titles, e.target)
		}
	}
	var targets []graph.ID
	for _, title := range titles {
		targets = append(targets, l.members(l.resolve(s, title))...)
	}
	set := l.intern(targets)
	if shared != "" {
		s.linkedSets[shared] = set
	}
	return set
}

// addressTaken returns a copy of a set that no site of another rule has, since the roots will be taken out of it.
func (l *linker) addressTaken(set graph.SetID) graph.SetID {
	if l.taken[set] == 0 {
		l.taken[set] = l.graph.AddSet(l.graph.Set(set))
	}
	l.graph.AddressTaken = l.taken[set]
	return l.taken[set]
}

// resolve finds what a unit means by a title. It may add an external to the graph.
func (l *linker) resolve(s *scope, title string) target {
	name, prefixed := s.linkName(title)
	if !prefixed {
		return l.resolveGlobal(name)
	}
	own := s.own[s.ownKey(title, name)]
	switch {
	case own == nil:
		return l.resolveLocalAlias(s, name)
	case own.binding == local:
		return target{id: own.body.id}
	}
	t := l.resolveGlobal(name)
	if own.binding == localOrWeak && own.isOverridden {
		return l.oneOf(append([]graph.ID{own.body.id}, l.members(t)...))
	}
	// Statics of one name are common. Two weak bodies, with no override and no caller outside their units, are not.
	if t.mayBeExternal && t.set != 0 && !l.isImported(name) {
		return target{id: own.body.id, takenForStatic: true}
	}
	t.mayBeExternal = false
	return t
}

// isImported reports whether some unit calls the name as an external.
func (l *linker) isImported(name string) bool {
	if l.imported == nil {
		l.imported = map[string]bool{}
		for _, s := range l.scopes {
			for i := range s.declared {
				if declared, prefixed := s.linkName(s.declared[i].title); !prefixed {
					l.imported[declared] = true
				}
			}
		}
	}
	return l.imported[name]
}

// resolveLocalAlias finds the body for a static or weak name that has no node.
func (l *linker) resolveLocalAlias(s *scope, name string) target {
	for _, table := range [...]*Symbols{s.symbols(), l.program} {
		if symbol, _ := table.local(s.title, name); symbol != nil {
			if t, found := l.aliasOf(table, symbol); found {
				return t
			}
		}
	}
	if original, found := symname.CutLocalAlias(name); found {
		if s.own[original] != nil {
			original = ":" + original
		}
		return l.resolve(s, original)
	}
	if base, found := baseVariant(name); found && s.own[base] != nil && l.globals[name] == nil {
		return l.resolve(s, ":"+base)
	}
	return l.resolveGlobal(name)
}

// aliasOf returns the function that lies where a symbol does.
func (l *linker) aliasOf(table *Symbols, s *symbol) (target, bool) {
	body := l.code[location{table, s.address}]
	if body == nil || body.id == graph.NoFunction || s.resolver {
		return target{}, false
	}
	l.addAlias(body.id, s.name, s.binding)
	return target{id: body.id}, true
}

type aliasKey struct {
	id   graph.ID
	name string
}

func (l *linker) addAlias(id graph.ID, name string, b binding) {
	f := &l.graph.Functions[id]
	if f.Name == name || l.named[aliasKey{id, name}] {
		return
	}
	l.named[aliasKey{id, name}] = true
	f.Aliases = append(f.Aliases, name)
	switch b {
	case strong:
		f.Names = append(f.Names, program.Name{Link: name, Binding: elf.STB_GLOBAL})
	case weak:
		f.Names = append(f.Names, program.Name{Link: name, Binding: elf.STB_WEAK})
	}
}

func (l *linker) resolveGlobal(name string) target {
	first := l.globals[name]
	if first != nil && first.namesake == nil && first.body == first && !first.isOverridden {
		return target{id: first.id, mayBeExternal: first.binding == localOrWeak}
	}
	t, found := l.reached[name]
	if !found {
		t = l.keptDefinitions(name)
		l.reached[name] = t
	}
	return t
}

// keptDefinitions returns the definitions of a name that the link may have kept.
func (l *linker) keptDefinitions(name string) target {
	var ids []graph.ID
	mayBeExternal := true
	for d := l.globals[name]; d != nil; d = d.namesake {
		switch {
		case d.isOverridden:
			continue
		case d.body == nil:
			ids = append(ids, l.external(name))
		default:
			ids = append(ids, d.body.id)
		}
		mayBeExternal = mayBeExternal && d.binding == localOrWeak
	}
	if len(ids) == 0 {
		return l.undefined(name)
	}
	t := l.oneOf(ids)
	t.mayBeExternal = mayBeExternal
	return t
}

// undefined resolves a name that has no node: an alias, or else an external.
func (l *linker) undefined(name string) target {
	if symbol := l.program.global(name); symbol != nil {
		if t, found := l.aliasOf(l.program, symbol); found {
			return t
		}
	} else if base, found := baseVariant(name); found && l.globals[base] != nil {
		return l.resolveGlobal(base)
	}
	return target{id: l.external(name)}
}

func (l *linker) external(name string) graph.ID {
	id, found := l.externals[name]
	if !found {
		id = l.graph.Add(graph.Function{Name: name})
		l.externals[name] = id
	}
	return id
}

func (l *linker) oneOf(ids []graph.ID) target {
	slices.Sort(ids)
	ids = slices.Compact(ids)
	if len(ids) == 1 {
		return target{id: ids[0]}
	}
	return target{set: l.intern(ids)}
}

// intern returns the one set with these members.
func (l *linker) intern(ids []graph.ID) graph.SetID {
	key := make([]byte, 0, 4*len(ids))
	for _, id := range ids {
		key = binary.LittleEndian.AppendUint32(key, uint32(id))
	}
	set, found := l.sets[string(key)]
	if !found {
		set = l.graph.AddSet(ids)
		l.sets[string(key)] = set
	}
	return set
}
