package ctype

import (
	"errors"
	"testing"
)

func TestSize(t *testing.T) {
	const child = ChildBase + 1
	for name, c := range map[string]struct {
		g    *Graph // its last type is measured
		want uint64
		err  error
	}{
		"integer":           {g: filled(New(8), intType()), want: 4},
		"float":             {g: filled(New(8), Type{Kind: Float, Size: 16}), want: 16},
		"packed enum":       {g: filled(New(8), Type{Kind: Enum, Size: 1}), want: 1},
		"empty struct":      {g: filled(New(8), Type{Kind: Struct})},
		"32-bit pointer":    {g: filled(New(4), to(Pointer, None)), want: 4},
		"qualified typedef": {g: filled(New(8), intType(), to(Const, 1), to(Typedef, 2), to(Volatile, 3)), want: 4},
		"array of arrays":   {g: filled(New(8), intType(), array(3, 1), array(2, 2)), want: 24},
		"flexible array":    {g: filled(New(8), intType(), array(0, 1))},
		"pointer to parent": {g: filled(NewChild(8), to(Pointer, 1), array(2, child)), want: 16},
		"void":              {g: filled(New(8), Type{Kind: Integer, Name: "void"}), err: ErrIncomplete},
		"function":          {g: filled(New(8), to(Function, None)), err: ErrIncomplete},
		"unknown":           {g: filled(New(8), Type{}), err: ErrIncomplete},
		"array of forwards": {g: filled(New(8), Type{Kind: Forward, Tag: Union}, array(2, 1)), err: ErrIncomplete},
		"no pointer size":   {g: filled(New(0), to(Pointer, None)), err: ErrIncomplete},
		"no type":           {g: New(8), err: ErrNotFound},
		"typedef to parent": {g: filled(NewChild(8), to(Typedef, 1)), err: ErrNoParent},
	} {
		if got, err := c.g.Size(c.g.Last()); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %d, %v; want %d, %v", name, got, err, c.want, c.err)
		}
	}
}

func TestSizeOfImpossibleTypes(t *testing.T) {
	for name, g := range map[string]*Graph{
		"overflow": filled(New(8), intType(), array(1<<31, 1), array(1<<31, 2)),
		"cycle":    filled(New(8), to(Typedef, 2), to(Const, 1)),
	} {
		if size, err := g.Size(g.Last()); err == nil {
			t.Errorf("%s has size %d", name, size)
		}
	}
}

func TestMember(t *testing.T) {
	g := New(8)
	integer := g.Add(intType())
	deep := g.Add(structOf("", Member{"deep", integer, 8}, Member{"near", integer, 40}))
	middle := g.Add(structOf("", Member{"", g.Add(to(Const, deep)), 32}))
	outer := g.Add(structOf("outer", Member{"", middle, 64}, Member{"near", integer, 256}, Member{"named", deep, 320}))
	alias := g.Add(to(Typedef, g.Add(to(Volatile, outer))))
	left, right := g.Add(structOf("left", Member{"", deep, 0})), g.Add(structOf("right", Member{"", deep, 0}))
	diamond := g.Add(structOf("diamond", Member{"", left, 0}, Member{"", right, 64}))
	siblings := g.Add(structOf("siblings", Member{"", deep, 0}, Member{"", outer, 64}))
	onlyNamed := g.Add(structOf("", Member{"named", deep, 0}))
	loop := g.Add(structOf("loop", Member{"", g.Last() + 1, 0}))
	forward := g.Add(Type{Kind: Forward, Tag: Struct, Name: "opaque"})

	for name, c := range map[string]struct {
		in     ID
		member string
		offset uint64
		err    error
	}{
		"nearest wins":           {outer, "near", 256, nil},
		"offsets add up":         {outer, "deep", 104, nil},
		"through a typedef":      {alias, "deep", 104, nil},
		"absent":                 {outer, "absent", 0, ErrNotFound},
		"empty name":             {outer, "", 0, ErrNotFound},
		"not in a named member":  {onlyNamed, "deep", 0, ErrNotFound},
		"not a struct":           {integer, "deep", 0, ErrNotFound},
		"one base by two paths":  {diamond, "deep", 0, ErrAmbiguous},
		"two bases":              {siblings, "near", 0, ErrAmbiguous},
		"struct that holds self": {loop, "deep", 0, ErrNotFound},
		"forward":                {forward, "deep", 0, ErrIncomplete},
	} {
		if m, err := g.Member(c.in, c.member); m.Offset != c.offset || !errors.Is(err, c.err) {
			t.Errorf("%s: got %v, %v; want offset %d, %v", name, m, err, c.offset, c.err)
		}
	}
}

func TestMemberInParent(t *testing.T) {
	child := filled(NewChild(8), structOf("s", Member{"", 2, 32}))
	if _, err := child.Member(child.Last(), "x"); !errors.Is(err, ErrNoParent) {
		t.Errorf("without the parent: %v", err)
	}
	if err := child.SetParent(filled(New(8), intType(), structOf("", Member{"x", 1, 8}))); err != nil {
		t.Fatal(err)
	}
	if m, err := child.Member(child.Last(), "x"); m != (Member{"x", 1, 40}) {
		t.Errorf("with the parent: %v, %v", m, err)
	}
}
