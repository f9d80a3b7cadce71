package dedup

import (
	"runtime/debug"
	"strconv"
	"sync"
	"testing"

	"github.com/innards-dev/innards/ctype"
)

// types is a unit in which the type at index i has ID i+1.
type types []ctype.Type

func integer(size uint64) ctype.Type {
	return ctype.Type{Kind: ctype.Integer, Name: "int", Size: size, Bits: uint16(8 * size)}
}
func pointer(to ctype.ID) ctype.Type { return ctype.Type{Kind: ctype.Pointer, Ref: to} }
func forward(name string) ctype.Type {
	return ctype.Type{Kind: ctype.Forward, Tag: ctype.Struct, Name: name}
}

func record(name string, members ...ctype.ID) ctype.Type {
	t := ctype.Type{Kind: ctype.Struct, Name: name, Size: 8}
	for _, id := range members {
		t.Members = append(t.Members, ctype.Member{Name: "m", Type: id})
	}
	return t
}

func unitOf(s *Set, list types) *Unit {
	var u Unit
	u.Reset()
	for i := range list {
		u.AddType(s, &list[i], func(id ctype.ID) Ref { return Ref(id) })
	}
	return &u
}

func merge(units ...types) *Result {
	s := NewSet(len(units))
	shaper := s.NewShaper()
	for i, list := range units {
		shaper.Add(i, unitOf(s, list))
	}
	return s.Merge(8)
}

func mergeConcurrently(units ...types) *Result {
	s := NewSet(len(units))
	var group sync.WaitGroup
	for i, list := range units {
		group.Go(func() { s.NewShaper().Add(i, unitOf(s, list)) })
	}
	group.Wait()
	return s.Merge(8)
}

func TestMerge(t *testing.T) {
	list := func(size uint64) types { return types{record("node", 2, 3), pointer(1), integer(size)} }
	indirect := func(size uint64) types {
		return types{record("outer", 2), pointer(3), record("middle", 4), pointer(5), record("inner", 6), integer(size)}
	}
	opaque := types{forward("node"), pointer(1)}
	for name, c := range map[string]struct {
		units []types
		want  [][]ctype.ID
	}{
		"nothing":                      {[]types{{}}, [][]ctype.ID{{}}},
		"equal cycles":                 {[]types{list(4), list(4)}, [][]ctype.ID{{1, 2, 3}, {1, 2, 3}}},
		"each node points at its own":  {[]types{list(4), list(8), list(4)}, [][]ctype.ID{{1, 2, 3}, {4, 5, 6}, {1, 2, 3}}},
		"forward with no definition":   {[]types{opaque, opaque}, [][]ctype.ID{{1, 2}, {1, 2}}},
		"forward with one definition":  {[]types{opaque, list(4)}, [][]ctype.ID{{2, 1}, {2, 1, 3}}},
		"forward with two definitions": {[]types{opaque, list(4), list(8)}, [][]ctype.ID{{1, 2}, {3, 4, 5}, {6, 7, 8}}},
		"forward of another tag":       {[]types{{forward("u")}, {{Kind: ctype.Union, Name: "u"}}}, [][]ctype.ID{{1}, {2}}},
		"indirect conflict": {
			[]types{indirect(4), indirect(8), {forward("outer")}},
			[][]ctype.ID{{1, 2, 3, 4, 5, 6}, {7, 8, 9, 10, 11, 12}, {13}},
		},
		"anonymous cycle, unrolled": {
			[]types{{record("", 2), pointer(1)}, {record("", 2), pointer(3), record("", 4), pointer(1)}},
			[][]ctype.ID{{1, 2}, {1, 2, 1, 2}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := merge(c.units...)
			for unit, ids := range c.want {
				for i, want := range ids {
					if got := r.ID(unit, Ref(i+1)); got != want {
						t.Errorf("type %d of unit %d became %d, want %d", i+1, unit, got, want)
					}
				}
			}
			checkAgainstReference(t, c.units, r)
		})
	}
}

func TestOnlyBitFieldsAreHidden(t *testing.T) {
	r := merge(types{
		integer(4), {Kind: ctype.Integer, Name: "void"}, {Kind: ctype.Struct, Hidden: true},
		{Kind: ctype.Integer, Name: "int", Size: 4, Bits: 3}, {Kind: ctype.Integer, Name: "int:8", Size: 1, Bits: 8},
	})
	for id, typ := range r.Types.All() {
		if typ.Hidden != (id > 3) {
			t.Errorf("type %d: %+v", id, typ)
		}
	}
}

// These would overflow the stack if anything recursed, and hang if it were quadratic.
func TestScale(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	const length = 100_000
	chain := func(name func(int) string, endSize uint64) types {
		list := make(types, 0, length+2)
		for i := range length {
			list = append(list, record(name(i), ctype.ID(i+2)))
		}
		return append(list, integer(endSize))
	}
	oneName, noName := func(int) string { return "s" }, func(int) string { return "" }
	wide := func(endSize uint64) types {
		members := make([]ctype.ID, length)
		for i := range members {
			members[i] = ctype.ID(i + 1)
		}
		return append(chain(oneName, endSize), record("wide", members...))
	}
	ring := func(size uint64) types {
		list := chain(noName, 4)
		list[length] = record("", 1)
		list[length].Size = size
		return list
	}
	for name, build := range map[string]func(uint64) types{
		"distinct names": func(size uint64) types { return chain(strconv.Itoa, size) },
		"one name":       func(size uint64) types { return chain(oneName, size) },
		"wide struct":    wide,
		"anonymous ring": ring,
	} {
		t.Run(name, func(t *testing.T) {
			a, b := build(2), build(4)
			r := merge(a, b, a)
			if r.Types.Len() != 2*len(a) || r.ID(0, 1) == r.ID(1, 1) || r.ID(0, 1) != r.ID(2, 1) {
				t.Errorf("%d types, want %d; heads %d, %d, %d", r.Types.Len(), 2*len(a), r.ID(0, 1), r.ID(1, 1), r.ID(2, 1))
			}
		})
	}
	t.Run("pointer chain", func(t *testing.T) {
		const depth = 1_000_000
		u := Unit{Nodes: make([]Node, 0, depth+2)}
		u.Reset()
		for i := range Ref(depth) {
			u.Add(Node{Kind: ctype.Pointer, Ref: i + 2})
		}
		u.Add(Node{Kind: ctype.Integer})
		s := NewSet(2)
		shaper := s.NewShaper()
		shaper.Add(0, &u)
		shaper.Add(1, &u)
		if r := s.Merge(8); r.Types.Len() != depth+1 || r.ID(1, 1) != 1 {
			t.Errorf("%d types, and the second head is %d", r.Types.Len(), r.ID(1, 1))
		}
	})
}

func TestNamesFromManyGoroutines(t *testing.T) {
	s := NewSet(0)
	var names [4][20_000]Name
	var group sync.WaitGroup
	for worker := range names {
		group.Go(func() {
			for i := range names[worker] {
				text := strconv.Itoa(i)
				names[worker][i] = s.Name(text)
				if s.Text(names[worker][i]) != text {
					t.Errorf("%q reads back as %q", text, s.Text(names[worker][i]))
				}
			}
		})
	}
	group.Wait()
	for worker := range names {
		if names[worker] != names[0] {
			t.Errorf("worker %d got other numbers", worker)
		}
	}
}

func TestTraitsAreJoinedAndSplitNoType(t *testing.T) {
	aligned, nonTrivial := record("s"), record("s")
	aligned.Align, nonTrivial.NonTrivial = 8, true
	g := merge(types{record("s")}, types{aligned}, types{nonTrivial}).Types
	if s := g.Type(1); g.Len() != 1 || s.Align != 8 || !s.NonTrivial {
		t.Errorf("got %d types, the first %+v", g.Len(), s)
	}
}
