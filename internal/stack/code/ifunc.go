package code

import (
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// indirectFunction is the function that stands for whichever one a resolver chooses. It gets its site later.
func (b *builder) indirectFunction(resolver uint64) graph.Function {
	f := graph.Function{Name: addressName(resolver) + ".ifunc", Place: graph.At(resolver), Source: graph.FromCode}
	setNames(&f, symbolsAt(b.symbols.indirect, resolver))
	return f
}

// addIndirectFunctions adds the IFUNCs that nothing calls, and gives each its candidates.
func (b *builder) addIndirectFunctions() {
	for _, s := range b.symbols.indirect {
		b.addressOf(link{resolver: s.address})
	}
	for _, l := range b.links {
		if l.name != "" {
			continue
		}
		id, site := b.idOf(b.addressOf(l)&^b.codeBit), graph.Site{Tail: true, At: graph.At(l.resolver)}
		if r := b.byEntry[l.resolver]; r != nil && len(r.result.Returned) > 0 {
			if targets := b.targetsOfSite(frame.Site{Targets: r.result.Returned}); targets.outcome == allKnown {
				site.Rule, site.Targets = graph.ByResolver, targets.set
			}
		}
		b.graph.Functions[id].Sites = []graph.Site{site}
	}
}
