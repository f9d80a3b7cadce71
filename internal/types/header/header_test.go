package header

import (
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/testkit"
)

// strangeGraph has what no C compiler would write: members that overlap or
// stick out, arrays of void, functions that return arrays, clashing names.
func strangeGraph(seed uint64) (*ctype.Graph, Contents) {
	const count = 80
	r := rand.New(rand.NewPCG(seed, 0))
	names := []string{"", "", "", "a", "b", "c", "a___2", "int", "x::y<z>", "1st", "pad___1", "anon___1"}
	name := func() string { return names[r.IntN(len(names))] }
	g := ctype.New(8)
	earlier := func() ctype.ID { return ctype.ID(r.IntN(g.Len() + 1)) }
	g.Add(ctype.Type{Kind: ctype.Integer, Name: "void"})
	for g.Len() < count {
		t := ctype.Type{Kind: ctype.Kind(r.IntN(int(ctype.Restrict)))}
		switch t.Kind {
		case ctype.Integer, ctype.Float:
			t.Name, t.Size = name(), []uint64{1, 2, 3, 4, 8, 16}[r.IntN(6)]
			t.Bits = uint16(8 * t.Size)
			if t.Kind == ctype.Integer && r.IntN(2) == 0 {
				t.Bits = uint16(1 + r.IntN(int(t.Bits)))
			}
		case ctype.Array:
			t.Ref, t.Count = earlier(), r.Uint64N(3)
		case ctype.Function:
			t.Ref, t.Params, t.Variadic = earlier(), []ctype.ID{earlier()}[:r.IntN(2)], r.IntN(2) == 0
		case ctype.Struct, ctype.Union:
			t.Name, t.Size = name(), r.Uint64N(40)
			for range r.IntN(6) {
				t.Members = append(t.Members, ctype.Member{Name: name(), Type: earlier(), Offset: r.Uint64N(8*t.Size+9) &^ (7 * r.Uint64N(2))})
			}
		case ctype.Enum:
			t.Name, t.Size = name(), []uint64{1, 2, 3, 4, 8}[r.IntN(5)]
			for range r.IntN(3) {
				t.Enumerators = append(t.Enumerators, ctype.Enumerator{Name: name(), Value: int64(r.Uint64()) >> r.IntN(64)})
			}
		case ctype.Forward:
			t.Name, t.Tag = name(), ctype.Struct+ctype.Kind(r.IntN(3))
		case ctype.Typedef:
			t.Name, t.Ref = name(), earlier()
		case ctype.Pointer, ctype.Const, ctype.Volatile:
			t.Ref = earlier()
		}
		g.Add(t)
	}
	c := Contents{Assert: true}
	for id, t := range g.All() {
		if was := t.Ref; t.Kind == ctype.Pointer && r.IntN(2) == 0 { // make cycles
			t.Ref = earlier()
			if g.Check() != nil {
				t.Ref = was
			}
		}
		if t.Kind == ctype.Typedef || (t.Kind.IsTagged() && t.Name != "") {
			c.Types = append(c.Types, t)
		} else if r.IntN(3) == 0 {
			c.Symbols = append(c.Symbols, Symbol{Name: fmt.Sprint("s", id), Type: t})
		}
	}
	return g, c
}

func TestAnyGraphGivesAHeaderThatCompiles(t *testing.T) {
	d := testkit.NewDir(t)
	var files []string
	for seed := range uint64(150) {
		g, contents := strangeGraph(seed)
		var header strings.Builder
		if err := Write(&header, g, elf.EM_X86_64, contents); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		files = append(files, fmt.Sprintf("%d.c", seed))
		d.Write(files[seed], header.String())
	}
	for _, cc := range []string{"x86_64-linux-gnu-gcc", "clang --target=x86_64-linux-gnu"} {
		d.Do(cc + " -w -fsyntax-only " + strings.Join(files, " "))
	}
}
