package code

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// indirectFunction is the function that stands for whichever one a resolver chooses. It gets its site later.
func (b *builder) indirectFunction(resolver uint64) graph.Function {
	f := graph.Function{Name: b.nameAt(resolver) + ".ifunc", Place: graph.At(resolver), Source: graph.FromCode}
	names := b.symbols.IFUNCs().At(resolver)
	if len(names) == 0 {
		names = slices.DeleteFunc(slices.Clone(b.symbols.IFUNCs()), func(s program.Symbol) bool { return b.resolverOf(&s) != resolver })
	}
	setNames(&f, names)
	return f
}

// resolverOf allows for GNU ld, which on PowerPC moves the symbol of an IFUNC to its stub.
func (b *builder) resolverOf(s *program.Symbol) uint64 {
	if l := b.ExternalAt(b.throughStub(s.Address)); l != nil && l.Name == "" {
		return l.Resolver
	}
	return s.Address
}

// addIndirectFunctions adds the IFUNCs that nothing calls, and gives each its candidates.
func (b *builder) addIndirectFunctions() {
	for _, s := range b.symbols.IFUNCs() {
		b.AddExternal(program.External{Resolver: b.resolverOf(&s)})
	}
	for _, l := range b.Externals {
		if l.Name != "" {
			continue
		}
		id, site := b.idOf(b.AddExternal(l)&^b.codeBit), graph.Site{Tail: true, At: graph.At(l.Resolver)}
		if r := b.byEntry[l.Resolver]; r != nil && len(r.result.Returned) > 0 {
			if targets := b.targetsOfSite(frame.Site{Targets: r.result.Returned}); targets.resolution == allKnown {
				site.Rule, site.Targets = graph.ByResolver, targets.set
			}
		}
		b.graph.Functions[id].Sites = []graph.Site{site}
	}
}

// addResolverCalls is for start-up code that goes through relocations with no addends. It finds each
// resolver in the slot that it then overwrites, where the rest of the analysis sees only the later value.
func (b *builder) addResolverCalls(r *routine, sites []graph.Site) {
	isInRelocations := func(address uint64) bool {
		s := b.SectionAt(address)
		return s != nil && s.Type == elf.SHT_REL
	}
	if len(sites) == 0 || b.word != 4 || !slices.ContainsFunc(r.result.References, isInRelocations) {
		return
	}
	for _, pointer := range b.ownResolvers() {
		id, isFunction := b.functionAt(pointer)
		for i := 0; isFunction && i < len(sites); i++ {
			f := &b.graph.Functions[r.id]
			f.Calls = append(f.Calls, graph.Call{To: id, Tail: sites[i].Tail, Depth: sites[i].Depth, At: sites[i].At})
		}
	}
}
