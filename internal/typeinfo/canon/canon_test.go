package canon

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// chain builds a unit from words such as "const [2] int". Each node refers to
// the next, and the last to the node given.
func chain(names *dedup.Set, text string, last dedup.Ref) *dedup.Unit {
	signed := uint8(ctype.Signed)
	nodes := map[string]dedup.Node{
		"const": {Kind: ctype.Const}, "volatile": {Kind: ctype.Volatile}, "restrict": {Kind: ctype.Restrict},
		"alias": {Kind: Alias}, "*": {Kind: ctype.Pointer}, ":3": {Kind: BitField, Bits: 3},
		"[2]": {Kind: ctype.Array, Size: 2}, "[3]": {Kind: ctype.Array, Size: 3},
		"T":           {Kind: ctype.Typedef, Name: names.Name("T")},
		"int":         {Kind: ctype.Integer, Name: names.Name("int"), Size: 4, Bits: 32, Detail: signed},
		"unsigned":    {Kind: ctype.Integer, Name: names.Name("unsigned"), Size: 4, Bits: 32},
		"enum":        {Kind: ctype.Enum, Size: 2},
		"signed-enum": {Kind: ctype.Enum, Size: 2, Detail: signed},
		"forward":     {Kind: ctype.Forward, Detail: uint8(ctype.Enum)},
	}
	var u dedup.Unit
	u.Reset()
	for word := range strings.FieldsSeq(text) {
		n := nodes[word]
		n.Ref = dedup.Ref(len(u.Nodes) + 1)
		u.Add(n)
	}
	u.Nodes[len(u.Nodes)-1].Ref = last
	return &u
}

func spell(names *dedup.Set, u *dedup.Unit, ref dedup.Ref) string {
	var words []string
	for ; ref != 0; ref = u.Nodes[ref].Ref {
		n := u.Nodes[ref]
		word := n.Kind.String()
		switch {
		case n.Kind == ctype.Pointer:
			word = "*"
		case n.Kind == ctype.Array:
			word = fmt.Sprintf("[%d]", n.Size)
		case n.Kind == ctype.Integer && uint64(n.Bits) != 8*n.Size:
			word = fmt.Sprintf("%s:%d size=%d signed=%d", names.Text(n.Name), n.Bits, n.Size, n.Detail)
		case n.Kind == ctype.Enum && n.Detail != 0:
			word = "signed-enum"
		case n.Name != 0:
			word = names.Text(n.Name)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestRewrite(t *testing.T) {
	names := dedup.NewSet(0)
	r := NewRewriter(names) // shared, so that a unit that leaks into the next one shows
	for _, c := range [][2]string{
		{"const int", "const int"},
		{"volatile const int", "const volatile int"},
		{"restrict volatile const * int", "const volatile restrict * int"},
		{"const const alias const int", "const int"},
		{"* volatile const * volatile const int", "* const volatile * const volatile int"},
		{"const [2] int", "[2] const int"},
		{"const [2] const int", "[2] const int"},
		{"volatile [2] const [3] int", "[2] [3] const volatile int"},
		{"const alias [2] alias [3] * int", "[2] [3] const * int"},
		{"const T [2] int", "const T [2] int"},
		{"volatile T const int", "volatile T const int"},
		{"alias alias int", "int"},
		{"* alias", "* void"},
		{"const alias", "const void"},
		{":3 int", "int:3 size=4 signed=1"},
		{":3 const T alias unsigned", "unsigned:3 size=4 signed=0"},
		{":3 enum", "unsigned short:3 size=2 signed=0"},
		{":3 signed-enum", "short:3 size=2 signed=1"},
		{":3 T enum T int", "short:3 size=2 signed=1"},
		{":3 signed-enum unsigned", "unsigned short:3 size=2 signed=0"},
		{":3 forward", "unsigned long long:3 size=8 signed=0"},
		{"signed-enum int", "enum"},
	} {
		u := chain(names, c[0], 0)
		r.Start(u)
		if err := r.Rewrite(); err != nil {
			t.Fatalf("%s: %v", c[0], err)
		}
		if got := spell(names, u, r.Final(1)); got != c[1] {
			t.Errorf("%s became %s, want %s", c[0], got, c[1])
		}
		for ref, n := range u.Nodes {
			if n.Kind == Alias || n.Kind == BitField || (n.Kind != dedup.Omitted && n.Ref != 0 && u.Nodes[n.Ref].Kind == dedup.Omitted) {
				t.Errorf("%s: node %d is left as %+v", c[0], ref, n)
			}
		}
	}
}

func TestEveryReferenceIsRedirected(t *testing.T) {
	names := dedup.NewSet(0)
	u := chain(names, "const [2] alias int", 0)
	u.Nodes[2].Index = 3
	u.Fields = []dedup.Field{{Type: 1}, {Type: 2}}
	u.Add(dedup.Node{Kind: ctype.Struct, Len: 2})
	r := NewRewriter(names)
	r.Start(u)
	if err := r.Rewrite(); err != nil {
		t.Fatal(err)
	}
	// The plain array is shared, so const must go on a copy.
	for i, want := range []string{"[2] const int", "[2] int"} {
		ref := u.Fields[i].Type
		if got := spell(names, u, ref); got != want || u.Nodes[ref].Index != 4 {
			t.Errorf("member %d is %s indexed by %d, want %s", i, got, u.Nodes[ref].Index, want)
		}
	}
}

func TestCycles(t *testing.T) {
	names := dedup.NewSet(0)
	r := NewRewriter(names)
	for _, c := range []struct {
		text string
		back dedup.Ref
		want error
	}{
		{"alias", 1, ErrCycle}, {"const volatile", 1, ErrCycle}, {"const [2]", 1, ErrCycle}, {"const [2] [3]", 2, ErrCycle},
		{"const [2] alias", 3, ErrCycle}, {":3 T T", 2, ErrCycle}, {":3 enum T", 3, ErrCycle},
		{"volatile const *", 1, nil},
	} {
		r.Start(chain(names, c.text, c.back))
		if err := r.Rewrite(); !errors.Is(err, c.want) {
			t.Errorf("%s, back to %d: got %v, want %v", c.text, c.back, err, c.want)
		}
	}
}

// These would overflow the stack if anything recursed, and hang if it were quadratic.
func TestLongChains(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	const length = 100_000
	names := dedup.NewSet(0)
	for link, want := range map[string]string{
		"volatile alias const ": "const volatile int",
		"const [2] ":            strings.Repeat("[2] ", length) + "const int",
		"T ":                    strings.Repeat("T ", length) + "int",
	} {
		u := chain(names, strings.Repeat(link, length)+"int", 0)
		for i := range dedup.Ref(length) {
			u.Add(dedup.Node{Kind: BitField, Bits: 3, Ref: i + 1})
		}
		r := NewRewriter(names)
		r.Start(u)
		err := r.Rewrite()
		if got := spell(names, u, r.Final(1)); err != nil || got != want || len(u.Nodes) > 12*length {
			t.Errorf("%q: %v, %d nodes, %.60s", link, err, len(u.Nodes), got)
		}
	}
}
