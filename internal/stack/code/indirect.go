package code

import (
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/llvm"
)

// listReferences sorts the addresses that data and code refer to.
func (b *builder) listReferences() {
	all := make([]uint64, 0, 2*len(b.pointers))
	b.eachReference(func(address uint64) { all = graph.AppendDoubling(all, address) })
	slices.Sort(all)
	b.referenced = slices.Compact(all)
}

func (b *builder) isReferenced(object *symbol) bool {
	i, _ := slices.BinarySearch(b.referenced, object.address)
	return i < len(b.referenced) && b.referenced[i] < object.end()
}

// findAddressTaken makes a set of the functions that are referred to.
func (b *builder) findAddressTaken() {
	var taken []graph.ID
	for _, address := range b.referenced {
		if id, ok := b.functionAt(address); ok {
			taken = append(taken, id)
		}
	}
	// With no such function, a pointer can only come from outside the file.
	if slices.Sort(taken); len(taken) > 0 {
		b.graph.AddressTaken = b.graph.AddSet(slices.Compact(taken))
	}
}

// settleSites gives the last two rules to the sites that no other rule served.
func (b *builder) settleSites() {
	byTypes := map[string]graph.SetID{}
	for id := range b.graph.Functions {
		f := &b.graph.Functions[id]
		for i := range f.Sites {
			site := &f.Sites[i]
			if site.Rule != graph.Unresolved || b.graph.AddressTaken == 0 {
				continue
			}
			site.Rule, site.Targets = graph.ByAddressTaken, b.graph.AddressTaken
			if record := b.recordOf(f); record != nil && len(record.Indirect) > 0 {
				site.Rule, site.Detail = graph.ByPrototype, strings.Trim(fmt.Sprint(record.Indirect), "[]")
				if byTypes[site.Detail] == 0 {
					byTypes[site.Detail] = b.graph.AddSet(b.takenOfTypes(record.Indirect))
				}
				site.Targets = byTypes[site.Detail]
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

// takenOfTypes keeps the functions whose type is not known, such as those of a library.
func (b *builder) takenOfTypes(types []llvm.TypeID) []graph.ID {
	return slices.DeleteFunc(slices.Clone(b.graph.Set(b.graph.AddressTaken)), func(id graph.ID) bool {
		record := b.recordOf(&b.graph.Functions[id])
		return record != nil && record.Type != 0 && !slices.Contains(types, record.Type)
	})
}
