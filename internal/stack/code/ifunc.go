package code

import (
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// indirectFunction is the function that stands for whichever one a resolver chooses. It gets its site later.
func (b *builder) indirectFunction(resolver uint64) graph.Function {
	f := graph.Function{Name: b.nameAt(resolver) + ".ifunc", Place: graph.At(resolver), Source: graph.FromCode}
	setNames(&f, b.symbols.IFUNCs().At(resolver))
	return f
}

// addIndirectFunctions adds the IFUNCs that nothing calls, and gives each its candidates.
func (b *builder) addIndirectFunctions() {
	for _, s := range b.symbols.IFUNCs() {
		b.AddExternal(program.External{Resolver: s.Address})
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
