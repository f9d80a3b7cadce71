package ctype

import (
	"runtime/debug"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	const cycle, missing, kind = "made of itself", "does not exist", "unknown kind"
	for name, c := range map[string]struct {
		g    *Graph
		want string
	}{
		"empty":                    {New(8), ""},
		"linked list":              {filled(New(8), structOf("", Member{Type: 2}), to(Pointer, 1)), ""},
		"method":                   {filled(New(8), structOf("", Member{Type: 2}), to(Pointer, 3), to(Function, 1)), ""},
		"one type used twice":      {filled(New(8), structOf("", Member{Type: 2}, Member{Type: 3}), intType(), array(1, 2)), ""},
		"absent parent":            {filled(NewChild(8), to(Typedef, 1)), ""},
		"typedef of itself":        {filled(New(8), to(Typedef, 1)), cycle},
		"pointer to itself":        {filled(New(8), to(Pointer, 2), to(Const, 1)), cycle},
		"function taking itself":   {filled(New(8), Type{Kind: Function, Params: []ID{2}}, to(Pointer, 1)), cycle},
		"struct in its own member": {filled(New(8), structOf("", Member{Type: 2}), array(1, 1)), cycle},
		"cycle in a child":         {filled(NewChild(8), to(Typedef, ChildBase+1)), cycle},
		"missing target":           {filled(New(8), to(Pointer, 2)), missing},
		"missing index":            {filled(New(8), Type{Kind: Array, Index: 2}), missing},
		"missing parameter":        {filled(New(8), Type{Kind: Function, Params: []ID{2}}), missing},
		"missing member":           {filled(New(8), structOf("", Member{Type: 2})), missing},
		"child ID in a parent":     {filled(New(8), to(Pointer, ChildBase+1)), missing},
		"bare child bit":           {filled(NewChild(8), to(Pointer, ChildBase)), missing},
		"bad kind":                 {filled(New(8), Type{Kind: Restrict + 1}), kind},
		"forward without a tag":    {filled(New(8), Type{Kind: Forward}), kind},
	} {
		if err := c.g.Check(); (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestLongChainNeedsNoStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	const depth = 1_000_000
	g := New(8)
	g.Grow(depth + 1)
	for id := ID(1); id <= depth; id++ {
		g.Add(to(Typedef, id+1))
	}
	end := g.Add(intType())
	if size, err := g.Size(1); size != 4 || g.Resolve(1) != end {
		t.Errorf("size %d, %v; resolves to %d", size, err, g.Resolve(1))
	}
	for id := ID(longestRun + 1); id <= depth; id += longestRun + 1 {
		g.Type(id).Kind = Pointer
	}
	if err := g.Check(); err != nil {
		t.Errorf("with runs of the greatest length: %v", err)
	}
	g.Type(longestRun + 1).Kind = Const
	if g.Check() == nil {
		t.Error("a longer run passes")
	}
	g.Type(longestRun + 1).Kind = Pointer
	*g.Type(end) = to(Typedef, 1)
	if g.Check() == nil {
		t.Error("the chain passes once closed into a ring")
	}
}
