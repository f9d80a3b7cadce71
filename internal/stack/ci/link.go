package ci

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
)

// Link joins the files' graphs into one. The linked program's symbols may be nil. Where nothing
// tells which of several bodies a call reaches, it is a Site with all of them as targets.
func Link(files []*File, linked *Symbols, log status.Log) (*graph.Graph, error) {
	l := newLinker(files, linked)
	if err := l.checkSizes(log); err != nil {
		return nil, err
	}
	for _, s := range l.scopes {
		l.defineBodies(s)
		l.defineAliases(s)
	}
	for _, f := range files {
		l.defineSymbols(f)
	}
	l.chooseAll()
	l.findWrappers()
	for _, s := range l.scopes {
		l.addFunctions(s)
	}
	l.nameAliases()
	for _, s := range l.scopes {
		l.addCalls(s)
		l.addContexts(s)
	}
	l.resolveDispatching()
	for _, s := range l.scopes {
		l.markStale(s, log)
	}
	l.markWeak(files)
	l.describeExternals()
	l.finish()
	return l.graph, nil
}

type linker struct {
	graph   *graph.Graph
	program *Symbols
	scopes  []*scope
	sources map[string]int // how many units have each base name

	globals         map[string]*definition // the first of each name
	multiplyDefined []string               // the names with several
	aliases         []*definition
	code            map[location]*definition
	copies          map[string]graph.ID // the one function for the weak bodies of a name
	merged          map[graph.ID]bool
	named           map[aliasKey]bool
	wrapped         map[string]bool // the names that may be, and whether each must be

	reached   map[string]target // what the multiply defined names resolved to
	externals map[string]graph.ID
	sets      map[string]graph.SetID      // by their members
	taken     map[graph.SetID]graph.SetID // the copies of those for the address-taken rule
	guessed   map[string]bool             // names for which the worst body is taken
	imported  map[string]bool             // made on first use
	adaSites  []adaSite

	spareCalls []graph.Call // empty, with room for every edge that is left
}

func newLinker(files []*File, linked *Symbols) *linker {
	l := &linker{
		graph: new(graph.Graph), program: linked, sources: map[string]int{},
		code: map[location]*definition{}, copies: map[string]graph.ID{}, merged: map[graph.ID]bool{},
		reached: map[string]target{}, externals: map[string]graph.ID{}, sets: map[string]graph.SetID{}, guessed: map[string]bool{},
		named: map[aliasKey]bool{}, taken: map[graph.SetID]graph.SetID{},
	}
	l.scopes = newScopes(files)
	bodies, edges := 0, 0
	for _, s := range l.scopes {
		l.sources[baseName(s.title)]++
		bodies, edges = bodies+len(s.bodies), edges+len(s.edges)
	}
	l.globals = make(map[string]*definition, bodies)
	l.graph.Functions = make([]graph.Function, 0, bodies+bodies/16)
	l.spareCalls = make([]graph.Call, 0, edges)
	return l
}

// checkSizes fails if no graph has sizes, and warns of each that lacks them if others do.
func (l *linker) checkSizes(log status.Log) error {
	var faults []error
	anySized := false
	for _, s := range l.scopes {
		if slices.ContainsFunc(s.unit.bodies, func(n node) bool { return n.sized }) {
			anySized = true
		} else if len(s.bodies) > 0 {
			flag := "-fcallgraph-info=su,da"
			if s.written() {
				flag = "-fstack-size-section"
			}
			faults = append(faults, fmt.Errorf("%s: the call graph records no frame sizes (compile with %s)", s.fileName, flag))
		}
	}
	if len(faults) > 0 && !anySized {
		return faults[0]
	}
	for _, fault := range faults {
		log.Warn(fault)
	}
	return nil
}

func (l *linker) chooseAll() {
	for _, name := range l.multiplyDefined {
		l.choose(name)
	}
	if l.program == nil {
		return
	}
	// A lone weak body may have lost to code that has no graph.
	for name, d := range l.globals {
		if d.binding != strong && d.namesake == nil {
			l.choose(name)
		}
	}
}

func (l *linker) addFunctions(s *scope) {
	for i := range s.bodies {
		d := &s.bodies[i]
		if !d.needed() {
			continue
		}
		f := s.function(&s.unit.bodies[i], d)
		if d.binding == weak && !d.isOverridden {
			d.id = l.addCopy(f)
		} else {
			d.id = l.graph.Add(f)
		}
		if n := &s.unit.bodies[i]; n.nodeExtras != nil {
			for _, alias := range n.aliases {
				l.named[aliasKey{d.id, alias}] = true
			}
		}
		if symbol := s.symbolOf(d, l.program); symbol != nil && !d.isOverridden {
			l.code[location{l.program, symbol.address}] = d
		}
	}
}

func (s *scope) function(n *node, d *definition) graph.Function {
	f := graph.Function{Name: d.name, Frame: n.frame, Source: graph.FromCompiler}
	s.describe(&f, n)
	f.Ada = f.Ada || symname.IsAdaFile(s.title)
	f.Task = f.Ada && isTaskBody(f.Name)
	if f.Task && f.Label == "" {
		f.Label = taskTypeName(f.Name)
	}
	if !s.written() && (d.isOverridden || d.binding == local || d.binding == localOrWeak) {
		f.Unit = s.title
		if isPartition(s.title) { // a temporary file, whose name changes with every link
			f.Unit = cmp.Or(n.place.File, s.title)
		}
	}
	if d.mayResolve {
		f.Reasons = append(f.Reasons, graph.Reason{Kind: graph.PlainAlias})
	}
	if !n.sized && !f.Has(graph.MissingFrame) {
		f.Reasons = append(f.Reasons, graph.Reason{Kind: graph.MissingFrame})
	}
	return f
}

// describe copies what the node of a body and that of an external have in common.
func (s *scope) describe(f *graph.Function, n *node) {
	f.Place, f.Ada = n.place, symname.IsAdaFile(n.place.File)
	if s.written() {
		f.Unit, _, _ = splitWritten(n.title)
	}
	if n.name != f.Name && (s.written() || strings.HasSuffix(n.title, "*"+f.Name)) {
		f.Label = n.name
	}
	if n.nodeExtras != nil {
		f.Aliases, f.Reasons = slices.Clone(n.aliases), slices.Clone(n.reasons)
	}
}

// addCopy makes one function of all the weak bodies of a name. Each call keeps
// the depth that it has in its own body, so the total is that of the worst.
func (l *linker) addCopy(f graph.Function) graph.ID {
	id, found := l.copies[f.Name]
	if !found {
		id = l.graph.Add(f)
		l.copies[f.Name] = id
		return id
	}
	first := &l.graph.Functions[id]
	if baseName(first.Place.File) != baseName(f.Place.File) || first.Place.Line != f.Place.Line {
		l.guessed[f.Name] = true
	}
	if f.Frame > first.Frame {
		first.Frame, first.Place = f.Frame, f.Place
	}
	first.Reasons = append(first.Reasons, f.Reasons...)
	l.merged[id] = true
	return id
}

// nameAliases lists each function's other global names, so that one that nothing calls can still be a root.
func (l *linker) nameAliases() {
	for _, d := range l.aliases {
		if !d.isOverridden {
			l.addAlias(d.body.id, d.name, d.binding)
		}
	}
	if l.program == nil {
		return
	}
	for i, s := range l.program.list {
		if s.binding != local && l.globals[s.name] == nil {
			l.aliasOf(l.program, &l.program.list[i])
		}
	}
}

// describeExternals gives each external the place where it was first declared.
func (l *linker) describeExternals() {
	for _, s := range l.scopes {
		for i := range s.declared {
			n := &s.declared[i]
			name, _ := s.linkName(n.title)
			if id, found := l.externals[name]; found && !s.written() && l.graph.Functions[id].Place.File == "" {
				s.describe(&l.graph.Functions[id], n)
			}
		}
	}
}

func (l *linker) finish() {
	for id := range l.merged {
		f := &l.graph.Functions[id]
		f.Calls, f.Sites, f.Reasons = distinct(f.Calls), distinct(f.Sites), distinct(f.Reasons)
	}
	if len(l.guessed) > 0 {
		l.graph.Notes = append(l.graph.Notes, l.guessNote())
	}
}

func (l *linker) guessNote() string {
	names := slices.Sorted(maps.Keys(l.guessed))
	for i, name := range names {
		names[i] = symname.Demangle(name)
	}
	note := "nothing tells which body of " + status.Examples(names) + " the link chose, so the worst is taken"
	if l.program == nil && slices.ContainsFunc(l.scopes, func(s *scope) bool { return s.symbols() == nil || s.optional() }) {
		note += " (keep each object beside its .ci, or add the linked program)"
	}
	return note
}

func distinct[T comparable](list []T) []T {
	seen := make(map[T]bool, len(list))
	return slices.DeleteFunc(list, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
