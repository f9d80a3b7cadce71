package ctf_test

import (
	"fmt"
	"log"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
)

// The layout of a struct, read from an object that has no DWARF.
func Example() {
	b, err := ctf.Open("testdata/list.o")
	if err != nil {
		log.Fatal(err)
	}
	node, err := b.Types.Lookup("struct node")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("struct node has", b.Types.Type(node).Size, "bytes")
	for _, name := range []string{"name", "ratio", "grid"} {
		m, err := b.Types.Member(node, name)
		if err != nil {
			log.Fatal(err)
		}
		size, _ := b.Types.Size(m.Type)
		fmt.Printf("%s: %d bytes at %d\n", name, size, m.Offset/8)
	}
	// Output:
	// struct node has 48 bytes
	// name: 8 bytes at 8
	// ratio: 4 bytes at 24
	// grid: 12 bytes at 28
}

func ExampleBinary_Symbol() {
	b, err := ctf.Open("testdata/list.o")
	if err != nil {
		log.Fatal(err)
	}
	head, err := b.Symbol("head")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("head is a", b.Types.Type(head.Type).Name)

	push, err := b.Symbol("push")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("push returns", b.Types.Type(push.Prototype.Ref).Name)
	// Output:
	// head is a node_t
	// push returns int
}

func ExampleFile_Encode() {
	g := ctype.New(8)
	integer := g.Add(ctype.Type{Kind: ctype.Integer, Name: "int", Size: 4, Bits: 32, Flags: ctype.Signed})
	g.Add(ctype.Type{Kind: ctype.Struct, Name: "point", Size: 8, Members: []ctype.Member{
		{Name: "x", Type: integer},
		{Name: "y", Type: integer, Offset: 32},
	}})
	data, err := (&ctf.File{Types: g}).Encode()
	if err != nil {
		log.Fatal(err)
	}

	f, err := ctf.Decode(data, ctf.DecodeOptions{PointerSize: 8})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("version %d, %d types, %d bytes\n", f.Version, f.Types.Len(), len(data))
	// Output: version 2, 2 types, 87 bytes
}
