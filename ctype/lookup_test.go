package ctype

import (
	"errors"
	"slices"
	"sync"
	"testing"
)

func TestLookup(t *testing.T) {
	parent, g := New(8), NewChild(8)
	forward := func(tag Kind, name string) Type { return Type{Kind: Forward, Tag: tag, Name: name} }

	parent.Add(Type{Kind: Integer, Name: "int", Size: 4, Bits: 3, Hidden: true})
	parent.Add(Type{Kind: Integer, Name: "short", Size: 2, Bits: 3, Hidden: true})
	parent.Add(Type{Kind: Integer, Name: "int", Size: 2, Bits: 16, Hidden: true})
	parent.Add(Type{Kind: Function, Name: "main"})
	parent.Add(structOf("shadowed"))
	parent.Add(forward(Struct, "node"))
	g.Add(forward(Struct, "node"))
	want := map[string][]ID{
		"int":              {parent.Add(intType())},
		"char":             {parent.Add(Type{Kind: Integer, Name: "char", Size: 1, Bits: 8, Hidden: true})},
		" unsigned\tlong ": {parent.Add(Type{Kind: Integer, Name: "unsigned long", Size: 8, Bits: 64})},
		"struct node":      {parent.Add(structOf("node"))},
		"node":             {parent.Add(Type{Kind: Typedef, Name: "node"})},
		"enum node":        {parent.Add(Type{Kind: Enum, Name: "node"})},
		"union opaque":     {parent.Add(forward(Union, "opaque"))},
		"struct shadowed":  {g.Add(structOf("shadowed"))},
		"struct twice":     {g.Add(structOf("twice")), g.Add(structOf("twice"))},

		"": nil, "struct": nil, "struct opaque": nil, "twice": nil, "short": nil, "main": nil,
	}
	if err := g.SetParent(parent); err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup // the first look-up builds the index, which the others must wait for
	for name, ids := range want {
		group.Go(func() {
			if got := g.LookupAll(name); !slices.Equal(got, ids) {
				t.Errorf("LookupAll(%q) = %v, want %v", name, got, ids)
			}
			id, err := g.Lookup(name)
			if !errors.Is(err, []error{ErrNotFound, nil, ErrAmbiguous}[len(ids)]) || (err == nil && id != ids[0]) {
				t.Errorf("Lookup(%q) = %v, %v; want %v", name, id, err, ids)
			}
		})
	}
	group.Wait()
}

func TestLookupSeesLaterTypes(t *testing.T) {
	g := New(8)
	_, before := g.Lookup("int")
	want := g.Add(intType())
	if got, after := g.Lookup("int"); before == nil || got != want {
		t.Errorf("before Add: %v; after: %v, %v", before, got, after)
	}
}
