package ctf

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/innards-dev/innards/ctype"
)

const child = ctype.ChildBase

func filled(g *ctype.Graph, types ...ctype.Type) *ctype.Graph {
	for _, t := range types {
		g.Add(t)
	}
	return g
}

func fileOf(types ...ctype.Type) *File { return &File{Types: filled(ctype.New(0), types...)} }

func childOf(types ...ctype.Type) *File {
	return &File{ParentName: "p", Types: filled(ctype.NewChild(0), types...)}
}

func intType() ctype.Type {
	return ctype.Type{Kind: ctype.Integer, Name: "int", Size: 4, Bits: 32, Flags: ctype.Signed}
}

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func wantError(t *testing.T, name string, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("%s: got %v, want %q", name, err, text)
	}
}

func TestSetParent(t *testing.T) {
	for _, c := range []struct {
		want   string
		change func(f, parent *File)
	}{
		{"", func(_, _ *File) {}},
		{"", func(f, _ *File) { f.ParentLabel = "" }},
		{"", func(_, p *File) { p.Types = filled(ctype.New(0), intType()) }},
		{"not a child", func(f, _ *File) { f.Types = ctype.New(8) }},
		{"only one level", func(_, p *File) { p.Types = ctype.NewChild(8) }},
		{"byte order", func(_, p *File) { p.BigEndian = true }},
		{"ELF class", func(_, p *File) { p.Types = filled(ctype.New(4), intType()) }},
		{"no label", func(f, _ *File) { f.ParentLabel = "other" }},
		{"wrong parent: type 1", func(_, p *File) { p.Types = ctype.New(8) }},
		{"wrong parent: object 0", func(f, _ *File) { f.Objects = []ctype.ID{2} }},
		{"wrong parent: function 0", func(f, _ *File) { f.Functions = []ctype.Type{{Kind: ctype.Function, Ref: 2}} }},
	} {
		parent := &File{Types: filled(ctype.New(8), intType()), Labels: []Label{{"old", 1}, {"new", 1}}}
		f := &File{ParentName: "p", ParentLabel: "old", Types: filled(ctype.NewChild(8), ctype.Type{Kind: ctype.Typedef, Ref: 1})}
		c.change(f, parent)
		err := f.SetParent(parent)
		if c.want != "" {
			wantError(t, "SetParent", err, c.want)
		}
		if attached := f.Types.Parent() != nil; attached != (c.want == "") {
			t.Errorf("%q: attached is %t after error %v", c.want, attached, err)
		}
	}
}

// diff compares two files, apart from the unknown function entries that pad their ends.
func diff(want, got *File) string {
	type flat struct {
		File    File
		IsChild bool
		Types   []ctype.Type
	}
	flatten := func(f *File) flat {
		out := flat{File: *f, IsChild: f.Types.IsChild()}
		_, known := f.knownEntries()
		out.File.Types, out.File.Functions = nil, f.Functions[:known]
		for _, t := range f.Types.All() {
			out.Types = append(out.Types, *t)
		}
		return out
	}
	a, b := flatten(want), flatten(got)
	if reflect.DeepEqual(a, b) { // far quicker on large files
		return ""
	}
	return cmp.Diff(a, b, cmpopts.EquateEmpty())
}
