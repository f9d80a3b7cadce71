package code

import (
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/llvm"
)

// sitesOf settles the indirect calls whose targets the code shows, and leaves the others unresolved.
// One whose targets are known not to be among the functions whose address is taken gets a Detail that says why.
func (b *builder) sitesOf(r *routine) (sites []graph.Site) {
	for _, found := range r.result.Sites {
		site := graph.Site{Tail: found.Tail, Depth: found.Depth, At: graph.At(found.At)}
		site.IsInPart = found.Instruction != 0 && found.Instruction != found.At
		switch {
		case found.IsReturn:
			continue // until it is known whether this is a handler
		case found.IsNonSecure:
			site.Rule, site.Targets, site.Detail = graph.ByTable, b.gatewaySet(), "secure entry functions"
		case found.HasTargets():
			b.resolveByTables(r, &site, found)
		case found.IsForeign:
			site.Detail = "the pointer comes from memory that the file does not describe"
		case b.readsTLSDescriptor(r):
			resolver := b.idOf(b.AddExternal(program.External{Name: program.TLSResolver}) &^ b.codeBit)
			f := &b.graph.Functions[r.id]
			f.Calls = append(f.Calls, graph.Call{To: resolver, Depth: site.Depth, At: site.At})
		}
		if len(sites) == 0 || sites[len(sites)-1] != site {
			sites = append(sites, site)
		}
	}
	b.addResolverCalls(r, sites)
	return sites
}

// readsTLSDescriptor reports whether a routine forms the address of a TLS descriptor, so that any of its indirect calls may go through it.
func (b *builder) readsTLSDescriptor(r *routine) bool {
	if !b.HasExternal(program.TLSResolver) {
		return false
	}
	return slices.ContainsFunc(r.result.References, func(address uint64) bool {
		slot := b.RelocationAt(address, 2*b.word)
		return slot != nil && b.isTLSResolver(slot.Value)
	})
}

func (b *builder) isTLSResolver(pointer uint64) bool {
	l := b.ExternalAt(pointer)
	return l != nil && l.Name == program.TLSResolver
}

// resolveRemainingSites lets each site whose targets the code does not show reach every function whose address
// is taken, or, where LLVM recorded the types of the calls, those of them that have such a type.
func (b *builder) resolveRemainingSites() {
	// With no function whose address is taken, a pointer can only come from outside the file.
	if len(b.taken) == 0 || UnreadCode(b.program) != "" {
		return
	}
	b.graph.AddressTaken = b.graph.AddSet(b.taken)
	byTypes := map[string]graph.SetID{}
	dropsPointers := b.symbols.LacksStatics && slices.ContainsFunc(b.routines, (*routine).isFalsePointer)
	for id := range graph.ID(len(b.graph.Functions)) {
		f := &b.graph.Functions[id]
		for i := range f.Sites {
			site := &f.Sites[i]
			leadsElsewhere := site.Detail != "" && f.Source == graph.FromCode // see sitesOf
			isFollowed := site.Rule.IsFollowed() && site.Rule != graph.ByProvenFlow
			if (site.Rule != graph.Unresolved && site.Rule != graph.ByAddressTaken && !isFollowed) || leadsElsewhere {
				continue
			}
			if b.unread.proof != "" {
				site.Detail = "the first values of variables cannot be read"
				continue
			}
			if site.Rule == graph.Unresolved {
				site.Rule, site.Targets = graph.ByAddressTaken, b.graph.AddressTaken
			}
			isNarrowed := len(b.graph.Set(site.Targets)) < len(b.taken)
			if record := b.recordOf(f); record != nil && len(record.Indirect) > 0 {
				key := fmt.Sprint(site.Targets, record.Indirect)
				if byTypes[key] == 0 {
					byTypes[key] = b.graph.AddSet(b.ofTypes(site.Targets, record.Indirect))
				}
				if !isFollowed || len(b.graph.Set(byTypes[key])) < len(b.graph.Set(site.Targets)) {
					site.Rule, site.Targets, site.Detail = graph.ByPrototype, byTypes[key], strings.Trim(fmt.Sprint(record.Indirect), "[]")
				}
			}
			site.IsNarrowed = isNarrowed && site.Rule.IsGuess()
			if len(b.unread.names) > 0 {
				b.assume(id, graph.Reason{Kind: graph.UnreadData, Detail: strings.Join(b.unread.names, ", ")})
			}
			if dropsPointers {
				b.assume(id, graph.Reason{Kind: graph.GuessedExtent, Detail: "an address of bytes that do not read as a function is no target"})
			}
		}
	}
}

func (b *builder) recordOf(f *graph.Function) *llvm.Record {
	if b.Types == nil || !f.Place.InCode {
		return nil
	}
	return b.Types.Functions[f.Place.Address]
}

// ofTypes keeps the functions whose type is not known, such as those of a library.
func (b *builder) ofTypes(set graph.SetID, types []llvm.TypeID) []graph.ID {
	return slices.DeleteFunc(slices.Clone(b.graph.Set(set)), func(id graph.ID) bool {
		record := b.recordOf(&b.graph.Functions[id])
		return record != nil && record.Type != 0 && !slices.Contains(types, record.Type)
	})
}
