package cdecl

import (
	"errors"
	"testing"

	"github.com/innards-dev/innards/ctype"
)

type builder struct{ *ctype.Graph }

func (b builder) wrap(id ctype.ID, kinds ...ctype.Kind) ctype.ID {
	for _, kind := range kinds {
		id = b.Add(ctype.Type{Kind: kind, Ref: id})
	}
	return id
}

func (b builder) array(id ctype.ID, count uint64) ctype.ID {
	return b.Add(ctype.Type{Kind: ctype.Array, Ref: id, Count: count})
}

func (b builder) function(result ctype.ID, variadic bool, params ...ctype.ID) ctype.ID {
	return b.Add(ctype.Type{Kind: ctype.Function, Ref: result, Variadic: variadic, Params: params})
}

func (b builder) integer(name string, size uint64, bits uint16) ctype.ID {
	return b.Add(ctype.Type{Kind: ctype.Integer, Name: name, Size: size, Bits: bits})
}

func TestDeclaration(t *testing.T) {
	const pointer, constant = ctype.Pointer, ctype.Const
	parent := builder{ctype.New(8)}
	i, void := parent.integer("int", 4, 32), parent.integer("void", 0, 0)
	b := builder{ctype.NewChild(8)}
	if err := b.SetParent(parent.Graph); err != nil {
		t.Fatal(err)
	}
	handler := b.wrap(b.function(void, false, i), pointer)
	for _, c := range []struct {
		id             ctype.ID
		named, unnamed string
	}{
		{i, "int x", "int"},
		{ctype.None, "? x", "?"},
		{b.wrap(i, constant, pointer, constant), "const int *const x", "const int *const"},
		{b.wrap(i, pointer, ctype.Restrict, ctype.Volatile, pointer), "int *volatile restrict *x", "int *volatile restrict *"},
		{b.array(b.array(b.wrap(i, pointer), 3), 2), "int *x[2][3]", "int *[2][3]"},
		{b.array(b.wrap(b.array(i, 0), constant), 2), "const int x[2][0]", "const int [2][0]"},
		{b.wrap(b.array(i, 0), constant, pointer), "const int (*x)[]", "const int (*)[]"},
		{b.wrap(b.array(handler, 2), constant), "void (*const x[2])(int)", "void (*const[2])(int)"},
		{b.function(handler, false, i, handler), "void (*x(int, void (*)(int)))(int)", "void (*(int, void (*)(int)))(int)"},
		{b.function(i, true, i), "int x(int, ...)", "int (int, ...)"},
		{b.function(i, true), "int x(...)", "int (...)"},
		{b.function(i, false), "int x(void)", "int (void)"},
		{b.integer("int", 4, 3), "int x:3", "int:3"},
		{b.integer("int:8", 1, 8), "int x:8", "int:8"},
		{b.wrap(b.Add(ctype.Type{Kind: ctype.Union}), pointer), "union {...} *x", "union {...} *"},
		{b.Add(ctype.Type{Kind: ctype.Forward, Tag: ctype.Enum, Name: "e"}), "enum e x", "enum e"},
	} {
		for name, want := range map[string]string{"x": c.named, "": c.unnamed} {
			if got := Declaration(b.Graph, b.Type(c.id), name); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	b := builder{ctype.New(8)}
	i := b.integer("int", 4, 32)
	long, deep, wide := i, i, i
	for range MaxParts {
		long = b.wrap(long, ctype.Pointer)
	}
	for range MaxDepth + 1 {
		deep = b.wrap(b.function(i, false, deep), ctype.Pointer)
	}
	for range 60 {
		wide = b.wrap(b.function(i, false, wide, wide), ctype.Pointer)
	}
	for _, id := range []ctype.ID{long, deep, wide} {
		if _, err := (Printer{Types: b.Graph}).Split(b.Type(id), "x"); !errors.Is(err, ErrTooComplex) {
			t.Errorf("type %d: got %v", id, err)
		}
		if got := Declaration(b.Graph, b.Type(id), "x"); got != "<too complex> x" {
			t.Errorf("type %d: got %.40q", id, got)
		}
	}
	if got := Declaration(b.Graph, b.Type(long-1), ""); len(got) != len("int ")+MaxParts-1 {
		t.Errorf("a chain just within the limit gave %.40q", got)
	}
}
