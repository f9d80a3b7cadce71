package ci

import (
	"slices"
	"testing"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// triangles has the forms in which GCC 15 writes a static, a weak and a global alias, and the IFUNC of target_clones.
const triangles = `graph: { title: "a.c"
node: { title: "a.c:early" label: "early\na.c:1:6" shape : triangle }
edge: { sourcename: "a.c:early" targetname: "a.c:body" label: "a.c:1:6" }
node: { title: "a.c:body" label: "body\na.c:2:13\n200 bytes (static)" }
node: { title: "public" label: "public\na.c:3:6" shape : triangle }
edge: { sourcename: "public" targetname: "a.c:body" label: "a.c:3:6" }
node: { title: "a.c:fast.resolver" label: "fast.resolver\na.c:4:1\n16 bytes (static)" }
node: { title: "fast" label: "fast\na.c:4:1" shape : triangle }
edge: { sourcename: "fast" targetname: "a.c:fast.resolver" label: "a.c:4:1" }
node: { title: "main" label: "main\na.c:5:5\n16 bytes (static)" }
edge: { sourcename: "main" targetname: "a.c:early" label: "a.c:5:12" }
edge: { sourcename: "main" targetname: "public" label: "a.c:5:17" }
edge: { sourcename: "main" targetname: "fast" label: "a.c:5:23" }
}`

func TestAliasNodes(t *testing.T) {
	g := mustLoad(t, triangles)
	body, main := g.Functions[0], g.Functions[2]
	var callees []string
	for _, call := range main.Calls {
		callees = append(callees, g.Functions[call.To].Name)
	}
	if !slices.Equal(callees, []string{"body", "body", "fast"}) || g.Functions[main.Calls[2].To].Source != graph.External {
		t.Errorf("main calls %q", callees)
	}
	if !slices.Equal(body.Aliases, []string{"early", "public"}) || !body.Has(graph.PlainAlias) {
		t.Errorf("got %+v", body)
	}
}

func TestWeakAliasNodeYieldsToAnOverride(t *testing.T) {
	g := mustLoad(t, triangles+`graph: { title: "b.c" node: { title: "early" label: "900 bytes (static)" } }`)
	if sites := sitesOf(g, &g.Functions[2]); !slices.Equal(sites, []string{"5 table body early"}) {
		t.Errorf("got %q", sites)
	}
}
