package ctf

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/testkit"
)

// spell describes a type from the outside in, as far as the first name.
func spell(g *ctype.Graph, t *ctype.Type) string {
	list := func(items []string) string { return "(" + strings.Join(items, ", ") + ")" }
	var items []string
	switch {
	case t.Kind == ctype.Integer && uint64(t.Bits) < 8*t.Size:
		return fmt.Sprintf("%s:%d", t.Name, t.Bits)
	case t.Kind.IsTagged() && t.Name != "", t.Kind == ctype.Forward:
		return t.Kind.String() + " " + t.Name
	case t.Name != "":
		return t.Name
	case t.Kind == ctype.Array:
		return fmt.Sprintf("[%d]%s", t.Count, spell(g, g.Type(t.Ref)))
	case t.Kind == ctype.Union:
		for _, m := range t.Members {
			items = append(items, m.Name+" "+spell(g, g.Type(m.Type)))
		}
		return "union" + list(items)
	case t.Kind == ctype.Function:
		for _, id := range t.Params {
			items = append(items, spell(g, g.Type(id)))
		}
		if t.Variadic {
			items = append(items, "...")
		}
		return list(items) + " " + spell(g, g.Type(t.Ref))
	}
	return t.Kind.String() + " " + spell(g, g.Type(t.Ref))
}

// Users keep such files for years, so these must always open whole. If this
// test fails, mend the code: never regenerate the files.
func TestStoredFilesStillOpen(t *testing.T) {
	offsets64, offsets32 := []uint64{0, 64, 128, 160, 161, 192, 224, 320}, []uint64{0, 32, 64, 96, 97, 128, 160, 256}
	for name, c := range map[string]struct {
		form    string
		size    uint64
		offsets []uint64
		symbols []string
	}{
		"v2-little.ctf":   {"v2 big=false zlib=false pointer=0", 48, offsets64, nil},
		"v3-big-zlib.ctf": {"v3 big=true zlib=true pointer=0", 36, offsets32, nil},
		"list.o":          {"v2 big=false zlib=false pointer=8", 48, offsets64, []string{"list.c:total", ":head", ":push"}},
	} {
		t.Run(name, func(t *testing.T) {
			same := func(want, got any) {
				t.Helper()
				if d := cmp.Diff(want, got); d != "" {
					t.Error(d)
				}
			}
			b := must(Open(filepath.Join("testdata", name)))(t)
			g := b.Types
			same(c.form, fmt.Sprintf("v%d big=%t zlib=%t pointer=%d", b.Version, b.BigEndian, b.Compressed, g.PointerSize()))
			same([]Label{{"1.0", g.Last()}}, b.Labels)

			node := g.Type(g.Resolve(must(g.Lookup("node_t"))(t)))
			var members, entries, symbols []string
			var offsets []uint64
			for _, m := range node.Members {
				members, offsets = append(members, m.Name+" "+spell(g, g.Type(m.Type))), append(offsets, m.Offset)
			}
			same([]string{
				"next pointer struct node", "name pointer const char", "state enum state", "urgent unsigned int:1",
				"retries unsigned int:3", " union(count int, ratio float)", "grid [2][3]short", "owner pointer forward owner",
			}, members)
			same(c.offsets, offsets)
			same(c.size, node.Size)
			same([]ctype.Enumerator{{Name: "IDLE"}, {Name: "BUSY", Value: 1}, {Name: "FAILED", Value: -1}},
				g.Type(must(g.Lookup("enum state"))(t)).Enumerators)

			for _, id := range b.Objects {
				entries = append(entries, spell(g, g.Type(id)))
			}
			same([]string{"int", "node_t", "(pointer node_t, ...) int"}, append(entries, spell(g, &b.Functions[0])))
			all, err := b.Symbols()
			for _, s := range all {
				symbols = append(symbols, s.File+":"+s.Name)
			}
			same(c.symbols, symbols)
			same(c.symbols == nil, err != nil)
		})
	}
}

func TestSamplesOfOtherTools(t *testing.T) {
	root := testkit.Samples(t)
	sizes := map[string]map[string]uint64{
		"illumos-v2.o":               {"struct s": 104, "int": 4, "char": 1, "enum small": 1, "long double": 16},
		"freebsd11-v2.o":             {"struct s": 104, "int": 4},
		"freebsd-v3.o":               {"struct s": 104, "int": 4},
		"openbsd-v2.ctf":             {"struct s": 104, "char": 1, "unsigned": 4, "float": 16},
		"freebsd-10.1-accf_data.ctf": {"struct accept_filter": 48, "int": 4},
		"freebsd-10.1-nullfs.ctf":    {"struct vnode": 472, "struct null_node": 40, "unsigned int": 4},
		"freebsd-10.1-tmpfs.ctf":     {"struct vnode": 472, "struct tmpfs_node": 232},
		"netbsd-echo.ctf":            {"struct __sbuf": 16},
	}
	objects, raw := must(filepath.Glob(root+"/*/*.o"))(t), must(filepath.Glob(root+"/*/*.ctf"))(t)
	for _, path := range slices.Concat(objects, raw) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			b := must(Open(path))(t)
			for name, want := range sizes[filepath.Base(path)] {
				if got := must(b.Types.Size(must(b.Types.Lookup(name))(t)))(t); got != want {
					t.Errorf("%s has %d bytes, want %d", name, got, want)
				}
			}
			if d := diff(b.File, must(Decode(must(b.Encode())(t), DecodeOptions{}))(t)); d != "" {
				t.Error(d)
			}
		})
	}

	t.Run("symbols", func(t *testing.T) {
		for _, name := range []string{"illumos-v2.o", "freebsd11-v2.o", "freebsd-v3.o"} {
			b := must(Open(filepath.Join(root, "classic-tools", name)))(t)
			if m := must(b.Types.Member(must(b.Symbol("gs"))(t).Type, "y"))(t); m.Offset != 768 {
				t.Errorf("%s: gs.y is at bit %d", name, m.Offset)
			}
		}
	})
	t.Run("child with parent", func(t *testing.T) {
		b := must(Open(root + "/classic-tools/child.o"))(t)
		if err := b.SetParent(must(Open(root + "/classic-tools/parent.o"))(t).File); err != nil {
			t.Fatal(err)
		}
		node := must(b.Types.Lookup("struct node"))(t)
		member := spell(b.Types, b.Types.Type(must(b.Types.Member(node, "o"))(t).Type))
		if nb := must(b.Symbol("nb"))(t); node != child+2 || nb.Type != node || member != "pointer forward opaque" {
			t.Errorf("struct node is %#x, nb is %#x, nb.o is %s", node, nb.Type, member)
		}
	})
}
