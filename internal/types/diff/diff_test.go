package diff

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// tangle returns structs with few names that point to one another. Type i has ID i+1.
func tangle(r *rand.Rand) []ctype.Type {
	const structs = 12
	var types []ctype.Type
	for i := range structs {
		t := ctype.Type{Kind: ctype.Struct, Name: string(rune('a' + r.IntN(3))), Size: 16}
		for j := range 1 + r.IntN(2) {
			t.Members = append(t.Members, ctype.Member{Name: string(rune('p' + j)), Type: ctype.ID(2 + 2*r.IntN(structs)), Offset: uint64(64 * j)})
		}
		types = append(types, t, ctype.Type{Kind: ctype.Pointer, Ref: ctype.ID(2*i + 1)})
	}
	return types
}

func shuffled(t *testing.T, r *rand.Rand, types []ctype.Type) *input {
	order := r.Perm(len(types))
	g := ctype.New(8)
	for _, i := range order {
		g.Add(typeinfo.Relinked(types[i], func(id ctype.ID) ctype.ID { return ctype.ID(slices.Index(order, int(id)-1) + 1) }))
	}
	info, err := typeinfo.Untyped(g, &ctfelf.Symbols{}).Canonical()
	if err != nil {
		t.Fatal(err)
	}
	return &input{Info: info, tables: tables{isRaw: true}}
}

func changesOf(a, b *input) []Change { return compare([2]*input{a, b}, &Options{}).changes }

func TestIDsDoNotMatter(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		types := tangle(r)
		if changes := changesOf(shuffled(t, r, types), shuffled(t, r, types)); len(changes) > 0 {
			t.Fatalf("seed %d: a graph differs from itself: %v", seed, changes)
		}
		changed := slices.Clone(types)
		changed[0].Size++
		first := changesOf(shuffled(t, r, types), shuffled(t, r, changed))
		if len(first) == 0 {
			t.Fatalf("seed %d: the change was missed", seed)
		}
		if second := changesOf(shuffled(t, r, types), shuffled(t, r, changed)); !slices.Equal(first, second) {
			t.Fatalf("seed %d: got %v and then %v", seed, first, second)
		}
	}
}

func TestDialectsOfBitFields(t *testing.T) {
	ours := ctype.Type{Kind: ctype.Integer, Name: "unsigned int", Size: 4, Bits: 3}
	for name, want := range map[string]bool{"unsigned int:3": true, "colour:3": true, "unsigned long:3": false} {
		if got := spelledAlike(&ours, &ctype.Type{Kind: ctype.Integer, Name: name, Size: 1, Bits: 3, Hidden: true}); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
