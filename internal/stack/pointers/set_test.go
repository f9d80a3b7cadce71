package pointers

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSetsAgreeWithMaps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	fill := func() (s set, model map[element]bool) {
		model = map[element]bool{}
		for range random.IntN(40) {
			e := element(random.IntN(600))
			if isNew := s.insert(setOf(e)[0]) != 0; isNew == model[e] {
				t.Fatalf("inserting %d says that it is new: %v", e, isNew)
			}
			model[e] = true
		}
		return s, model
	}
	for range 500 {
		a, inA := fill()
		b, inB := fill()
		want := func(name string, got set, keeps func(element) bool) {
			kept := slices.DeleteFunc(slices.Sorted(maps.Keys(inA)), func(e element) bool { return !keeps(e) })
			if !slices.Equal(slices.Collect(got.all()), kept) {
				t.Fatalf("%s of %v is %v, want %v", name, a, got, kept)
			}
		}
		want("without", a.without(b), func(e element) bool { return !inB[e] })
		want("between", a.between(128, 320), func(e element) bool { return e >= 128 && e < 320 })
		want("from", a.from(256), func(e element) bool { return e >= 256 })
		if e := element(random.IntN(600)); a.holds(e) != (inA[e] || inA[e^1]) {
			t.Fatalf("%v holds %d: %v", a, e, a.holds(e))
		}
	}
}

func TestNetworkFiltersAndSpills(t *testing.T) {
	const function, first, second = firstFunction, element(128), element(130)
	w := network{firstLocation: first, mostLocations: 1, budget: 1000}
	w.overflow = w.newNode()
	source, mangled, functions := w.newNode(), w.newNode(), w.newNode()
	w.filterInto(source, mangled, mangle)
	w.filterInto(mangled, functions, functionsOnly)
	for _, e := range []element{function, first, second} {
		w.put(source, e)
	}
	w.solve()
	for n, want := range map[*node][]element{
		source: {outside, function, first}, mangled: {outside + 1, function + 1, first + 1}, functions: {function + 1}, w.overflow: {second},
	} {
		if got := slices.Collect(n.has.all()); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestMergeEqualsInsertingEachChunk(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sets [2]set
		for i := range sets {
			for _, e := range rapid.SliceOf(rapid.Uint32Max(1000)).Draw(t, "elements") {
				sets[i].insert(setOf(element(e))[0])
			}
		}
		want := slices.Clone(sets[0])
		for _, c := range sets[1] {
			want.insert(c)
		}
		sets[0].merge(sets[1])
		if !slices.Equal(sets[0], want) {
			t.Fatalf("got %v, want %v", sets[0], want)
		}
	})
}
