package dedup

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/innards-dev/innards/ctype"
)

// mapped returns a copy of t with each reference replaced.
func mapped(t ctype.Type, replace func(ctype.ID) ctype.ID) ctype.Type {
	t.Members, t.Params = slices.Clone(t.Members), slices.Clone(t.Params)
	t.Refs(func(id *ctype.ID) {
		if *id != ctype.None {
			*id = replace(*id)
		}
	})
	return t
}

// referenceClasses is the definition of "the same", with no thought for speed.
// All types start in one class, and are relabelled by their contents and their
// targets' classes until nothing splits. A forward takes the class of its
// name's definitions while they have just one.
func referenceClasses(units []types) [][]ctype.ID {
	type tag struct {
		kind ctype.Kind
		name string
	}
	var contents [][]string
	var classes [][]ctype.ID
	for _, list := range units {
		var texts []string
		for _, t := range list {
			texts = append(texts, fmt.Sprint(mapped(t, func(ctype.ID) ctype.ID { return 1 })))
		}
		contents, classes = append(contents, texts), append(classes, make([]ctype.ID, len(list)))
	}
	for {
		labels, definitions := map[string]ctype.ID{}, map[tag][]ctype.ID{}
		next := make([][]ctype.ID, len(units))
		for u, list := range units {
			next[u] = make([]ctype.ID, len(list))
			for i, t := range list {
				key := []byte(contents[u][i])
				t.Refs(func(id *ctype.ID) {
					if *id != ctype.None {
						key = append(key, byte(classes[u][*id-1]), byte(classes[u][*id-1]>>8))
					}
				})
				if labels[string(key)] == 0 {
					labels[string(key)] = ctype.ID(len(labels) + 1)
					if t.Kind.IsTagged() && t.Name != "" {
						definitions[tag{t.Kind, t.Name}] = append(definitions[tag{t.Kind, t.Name}], ctype.ID(len(labels)))
					}
				}
				next[u][i] = labels[string(key)]
			}
		}
		for u, list := range units {
			for i, t := range list {
				if found := definitions[tag{t.Tag, t.Name}]; t.Kind == ctype.Forward && len(found) == 1 {
					next[u][i] = found[0]
				}
			}
		}
		if reflect.DeepEqual(next, classes) {
			return classes
		}
		classes = next
	}
}

// checkAgainstReference wants one merged type for each class, with its members' contents.
func checkAgainstReference(t *testing.T, units []types, r *Result) {
	t.Helper()
	idOf, classOf := map[ctype.ID]ctype.ID{}, map[ctype.ID]ctype.ID{}
	for u, classes := range referenceClasses(units) {
		merged := func(id ctype.ID) ctype.ID { return r.ID(u, Ref(id)) }
		for i, class := range classes {
			id := merged(ctype.ID(i + 1))
			if idOf[class] == 0 && classOf[id] == 0 {
				idOf[class], classOf[id] = id, class
			}
			if idOf[class] != id || classOf[id] != class {
				t.Fatalf("type %d of unit %d is wrongly merged or wrongly kept apart in %v", i+1, u, units)
			}
			want, got := mapped(units[u][i], merged), *r.Types.Type(id)
			resolved := want.Kind == ctype.Forward && got.Kind == want.Tag && got.Name == want.Name
			if !resolved && !reflect.DeepEqual(want, got) {
				t.Fatalf("type %d of unit %d is %+v, want %+v", i+1, u, got, want)
			}
		}
	}
	if r.Types.Len() != len(idOf) {
		t.Fatalf("%d types for %d classes", r.Types.Len(), len(idOf))
	}
}

// randomUnits varies one unit a little at a time, as a program's files do:
// unrelated units would have nothing to merge.
func randomUnits(r *rand.Rand) []types {
	size, names := 1+r.IntN(14), []string{"a", "", "b", "c", "d", "e", "f"}[:1+r.IntN(7)]
	name := func() string { return names[r.IntN(len(names))] }
	ref := func() ctype.ID { return ctype.ID(r.IntN(size + 1)) }
	random := func() ctype.Type {
		switch r.IntN(14) {
		case 0:
			return integer(4 << r.IntN(2))
		case 1:
			return ctype.Type{Kind: ctype.Float, Size: 4, Bits: 32, Format: ctype.FloatFormat(1 + r.IntN(2))}
		case 2:
			return forward(name())
		case 3:
			return ctype.Type{Kind: ctype.Array, Ref: ref(), Index: ref(), Count: r.Uint64N(2)}
		case 4:
			return ctype.Type{Kind: ctype.Function, Ref: ref(), Params: []ctype.ID{ref()}, Variadic: r.IntN(2) == 0}
		case 5:
			return ctype.Type{Kind: ctype.Enum, Name: name(), Enumerators: []ctype.Enumerator{{Name: "e", Value: -r.Int64N(2)}}}
		case 6, 7, 8:
			return pointer(ref())
		case 9, 10:
			return record(name(), ref(), ref())
		}
		return record(name(), ref())
	}
	base := make(types, size)
	for i := range base {
		base[i] = random()
	}
	units := make([]types, 1+r.IntN(5))
	for u := range units {
		list := slices.Clone(base)
		if r.IntN(3) == 0 {
			list[r.IntN(size)] = random()
		}
		place := r.Perm(size)
		units[u] = make(types, size)
		for i, t := range list {
			if t.Kind.IsTagged() && t.Name != "" && r.IntN(5) == 0 {
				t = ctype.Type{Kind: ctype.Forward, Tag: t.Kind, Name: t.Name}
			}
			units[u][place[i]] = mapped(t, func(id ctype.ID) ctype.ID { return ctype.ID(place[id-1] + 1) })
		}
	}
	return units
}

func listOf(r *Result) (list types) {
	for _, t := range r.Types.All() {
		list = append(list, *t)
	}
	return list
}

func TestRandomUnits(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		units := randomUnits(random)
		r := merge(units...)
		checkAgainstReference(t, units, r)
		if !reflect.DeepEqual(listOf(merge(listOf(r))), listOf(r)) {
			t.Fatalf("seed %d: merging the result changes it", seed)
		}
		if !reflect.DeepEqual(listOf(mergeConcurrently(units...)), listOf(r)) {
			t.Fatalf("seed %d: the result depends on which unit is added first", seed)
		}
		random.Shuffle(len(units), func(i, j int) { units[i], units[j] = units[j], units[i] })
		checkAgainstReference(t, units, merge(units...))
	}
}
