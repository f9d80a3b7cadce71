package code

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortByAddress(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 300 {
		list, mask := make([]pointer, round), random.Uint64()&random.Uint64()>>random.IntN(64)
		for i := range list {
			list[i] = pointer{at: uint64(i), to: random.Uint64() & mask}
		}
		want := slices.SortedStableFunc(slices.Values(list), func(a, b pointer) int { return cmp.Compare(a.to, b.to) })
		sortByAddress(list, func(p *pointer) uint64 { return p.to })
		if !slices.Equal(list, want) {
			t.Fatalf("got %x\nwant %x", list, want)
		}
	}
}
