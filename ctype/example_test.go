package ctype_test

import (
	"fmt"
	"log"

	"github.com/innards-dev/innards/ctype"
)

// A type may refer to one that is added later, which is how a cycle is built.
func Example() {
	g := ctype.New(8)
	integer := g.Add(ctype.Type{Kind: ctype.Integer, Name: "int", Size: 4, Bits: 32, Flags: ctype.Signed})
	pointer := g.Add(ctype.Type{Kind: ctype.Pointer})
	node := g.Add(ctype.Type{Kind: ctype.Struct, Name: "node", Size: 16, Members: []ctype.Member{
		{Name: "value", Type: integer},
		{Name: "next", Type: pointer, Offset: 64},
	}})
	g.Type(pointer).Ref = node
	if err := g.Check(); err != nil {
		log.Fatal(err)
	}
	for id, t := range g.All() {
		size, _ := g.Size(id)
		fmt.Printf("%d: %s %q, %d bytes\n", id, t.Kind, t.Name, size)
	}
	// Output:
	// 1: integer "int", 4 bytes
	// 2: pointer "", 8 bytes
	// 3: struct "node", 16 bytes
}

func ExampleGraph_Member() {
	// struct event { int kind; union { int key; }; };
	g := ctype.New(8)
	integer := g.Add(ctype.Type{Kind: ctype.Integer, Name: "int", Size: 4, Bits: 32, Flags: ctype.Signed})
	union := g.Add(ctype.Type{Kind: ctype.Union, Size: 4, Members: []ctype.Member{{Name: "key", Type: integer}}})
	event := g.Add(ctype.Type{Kind: ctype.Struct, Name: "event", Size: 8, Members: []ctype.Member{
		{Name: "kind", Type: integer},
		{Type: union, Offset: 32},
	}})
	key, err := g.Member(event, "key")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("key is at byte", key.Offset/8)
	// Output: key is at byte 4
}

// Two source files may give one tag different meanings.
func ExampleGraph_LookupAll() {
	g := ctype.New(8)
	g.Add(ctype.Type{Kind: ctype.Struct, Name: "state", Size: 4})
	g.Add(ctype.Type{Kind: ctype.Struct, Name: "state", Size: 24})

	_, err := g.Lookup("struct state")
	fmt.Println(err)
	for _, id := range g.LookupAll("struct state") {
		fmt.Println(g.Type(id).Size, "bytes")
	}
	// Output:
	// type "struct state" is ambiguous: it has 2 definitions
	// 4 bytes
	// 24 bytes
}
