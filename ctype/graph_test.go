package ctype

import "testing"

func filled(g *Graph, types ...Type) *Graph {
	for _, t := range types {
		g.Add(t)
	}
	return g
}

func intType() Type              { return Type{Kind: Integer, Name: "int", Size: 4, Bits: 32, Flags: Signed} }
func to(kind Kind, ref ID) Type  { return Type{Kind: kind, Ref: ref} }
func array(n uint64, of ID) Type { return Type{Kind: Array, Count: n, Ref: of} }

func structOf(name string, members ...Member) Type {
	return Type{Kind: Struct, Name: name, Size: 64, Members: members}
}

func TestTypeByID(t *testing.T) {
	parent := filled(New(8), intType())
	child := filled(NewChild(8), to(Pointer, 1))
	if child.Last() != ChildBase+1 || NewChild(8).Last() != None || child.Type(1) != nil {
		t.Fatalf("before SetParent: last %#x, type 1 %v", child.Last(), child.Type(1))
	}
	if err := child.SetParent(parent); err != nil {
		t.Fatal(err)
	}
	for id, want := range map[ID][2]bool{
		None: {}, 1: {true, true}, 2: {}, ChildBase: {}, ChildBase + 1: {false, true}, ChildBase + 2: {}, ^None: {},
	} {
		if got := [2]bool{parent.Type(id) != nil, child.Type(id) != nil}; got != want {
			t.Errorf("type %#x in parent and child: %v, want %v", id, got, want)
		}
	}
}

func TestSetParentRefuses(t *testing.T) {
	for name, c := range map[string]struct{ child, parent *Graph }{
		"not a child":       {New(8), New(8)},
		"parent is a child": {NewChild(8), NewChild(8)},
		"parent too small":  {filled(NewChild(8), to(Pointer, 2)), filled(New(8), intType())},
	} {
		if err := c.child.SetParent(c.parent); err == nil || c.child.Parent() != nil {
			t.Errorf("%s: error %v, parent %v", name, err, c.child.Parent())
		}
	}
}
