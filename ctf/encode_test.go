package ctf

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/innards-dev/innards/ctype"
)

func TestLimits(t *testing.T) {
	ints := func(n int) []ctype.Type { return slices.Repeat([]ctype.Type{intType()}, n) }
	function := func(n int, variadic bool) ctype.Type {
		return ctype.Type{Kind: ctype.Function, Params: slices.Repeat([]ctype.ID{1}, n), Variadic: variadic}
	}
	enum := func(value int) *File {
		return fileOf(ctype.Type{Kind: ctype.Enum, Size: 8, Enumerators: []ctype.Enumerator{{Value: int64(value) + math.MaxInt32}}})
	}
	for _, c := range []struct {
		name     string
		limit    int
		build    func(n int) *File
		liftedV3 bool
	}{
		{"types", 0x7fff, func(n int) *File { return fileOf(ints(n)...) }, true},
		{"types of a child", 0x7ffe, func(n int) *File { return childOf(ints(n)...) }, true},
		{"ID in the parent", 0x7fff, func(n int) *File { return childOf(ctype.Type{Kind: ctype.Pointer, Ref: ctype.ID(n)}) }, true},
		{"members", 1023, func(n int) *File { return fileOf(ctype.Type{Kind: ctype.Union, Members: make([]ctype.Member, n)}) }, true},
		{"enumerators", 1023, func(n int) *File {
			return fileOf(ctype.Type{Kind: ctype.Enum, Enumerators: make([]ctype.Enumerator, n)})
		}, true},
		{"parameters", 1023, func(n int) *File { return childOf(function(n, false)) }, true},
		{"parameters before an ellipsis", 1022, func(n int) *File { return childOf(function(n, true)) }, true},
		{"parameters of an entry", 1023, func(n int) *File {
			f := childOf()
			f.Functions = []ctype.Type{function(n, false)}
			return f
		}, true},
		{"short member offset", 0xffff, func(n int) *File { return fileOf(sizedStruct(8191, uint64(n))) }, true},
		{"bit offset", 255, func(n int) *File { return fileOf(ctype.Type{Kind: ctype.Integer, BitOffset: uint16(n)}) }, false},
		{"array count", 0, func(n int) *File { return fileOf(ctype.Type{Kind: ctype.Array, Count: math.MaxUint32 + uint64(n)}) }, false},
		{"enumerator value", 0, enum, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			readsBackAs := func(f *File, version int) {
				got := must(Decode(must(f.Encode())(t), DecodeOptions{}))(t)
				f.Version = version
				if d := diff(f, got); d != "" {
					t.Error(d)
				}
			}
			readsBackAs(c.build(c.limit), 2)
			over := c.build(c.limit + 1)
			if c.liftedV3 {
				readsBackAs(over, 3)
				over.Version = 2
			}
			if _, err := over.Encode(); !errors.Is(err, ErrDoesNotFit) {
				t.Errorf("over the limit: %v", err)
			}
		})
	}
}

func TestUnsignedEnumeratorKeepsItsBits(t *testing.T) {
	f := fileOf(ctype.Type{Kind: ctype.Enum, Size: 4, Enumerators: []ctype.Enumerator{{Value: 0x80000000}}})
	f = must(Decode(must(f.Encode())(t), DecodeOptions{}))(t)
	if got := f.Types.Type(1).Enumerators[0].Value; got != math.MinInt32 {
		t.Errorf("got %#x", got)
	}
}

func TestEncodeRefuses(t *testing.T) {
	for want, f := range map[string]*File{
		"no type graph":   {},
		"version 4":       {Version: 4, Types: ctype.New(0)},
		"name its parent": {Types: ctype.NewChild(0)},
		"and no other":    {Types: ctype.New(0), ParentLabel: "L"},
		"object 0":        {Types: ctype.New(0), Objects: []ctype.ID{1}},
		"function 0":      {Types: ctype.New(0), Functions: []ctype.Type{{Kind: ctype.Function, Ref: 1}}},
		"NUL":             fileOf(ctype.Type{Kind: ctype.Struct, Name: "a\x00b"}),
		"made of itself":  fileOf(ctype.Type{Kind: ctype.Const, Ref: 1}),
		"ellipsis":        fileOf(ctype.Type{Kind: ctype.Function, Params: []ctype.ID{ctype.None}}),
	} {
		_, err := f.Encode()
		wantError(t, "Encode", err, want)
	}
}

func randomFile(r *rand.Rand) *File {
	coin := func() bool { return r.IntN(2) == 0 }
	name := func() string { return []string{"", "a", "ab", "b", "größe"}[r.IntN(5)] }
	size := func() uint64 { return r.Uint64() >> (4 + r.IntN(60)) }
	f := fileOf(intType())
	if coin() {
		f = childOf(intType())
	}
	f.Version, f.BigEndian, f.Compressed = 2+r.IntN(2), coin(), r.IntN(8) == 0
	g := f.Types
	earlier := func() ctype.ID {
		if g.IsChild() && coin() {
			return 1 + ctype.ID(r.IntN(0x7fff))
		}
		return g.Last() - ctype.ID(r.IntN(g.Len()))
	}
	function := func() ctype.Type {
		t := ctype.Type{Kind: ctype.Function, Ref: earlier(), Variadic: coin()}
		for range r.IntN(4) {
			t.Params = append(t.Params, earlier())
		}
		return t
	}
	for range r.IntN(30) {
		t := ctype.Type{Kind: ctype.Kind(r.IntN(14))}
		switch t.Kind {
		case ctype.Unknown:
		case ctype.Integer:
			t.Size, t.Bits, t.BitOffset, t.Flags = size(), uint16(r.Uint32()), uint16(r.IntN(256)), ctype.IntFlags(r.IntN(8))
		case ctype.Float:
			t.Size, t.Bits, t.Format = size(), uint16(r.Uint32()), 1+ctype.FloatFormat(r.IntN(12))
		case ctype.Array:
			t.Ref, t.Index, t.Count = earlier(), earlier(), uint64(r.Uint32())
		case ctype.Function:
			t = function()
		case ctype.Struct, ctype.Union:
			t.Size = size()
			for range r.IntN(4) {
				t.Members = append(t.Members, ctype.Member{Name: name(), Type: earlier(), Offset: r.Uint64N(8*t.Size + 1)})
			}
		case ctype.Enum:
			t.Size = size()
			for range r.IntN(4) {
				t.Enumerators = append(t.Enumerators, ctype.Enumerator{Name: name(), Value: int64(int32(r.Uint32()))})
			}
		case ctype.Forward:
			t.Tag = ctype.Struct + ctype.Kind(r.IntN(3))
		default:
			t.Ref = earlier()
		}
		t.Name, t.Hidden = name(), coin()
		g.Add(t)
		if r.IntN(4) == 0 {
			f.Labels = append(f.Labels, Label{name(), g.Last()})
		}
	}
	for range r.IntN(4) {
		f.Objects = append(f.Objects, earlier())
		f.Functions = append(f.Functions, ctype.Type{}, function())
	}
	return f
}

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(1000) {
		f := randomFile(rand.New(rand.NewPCG(seed, 0)))
		data := must(f.Encode())(t)
		got := must(Decode(data, DecodeOptions{}))(t)
		clear(data) // the result must not share it
		if d := diff(f, got); d != "" {
			t.Fatalf("seed %d: %s", seed, d)
		}
	}
}
