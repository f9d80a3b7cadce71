package ci

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// writtenTitle marks a graph whose strings are escaped, and in which a title with a unit is a static for certain.
const writtenTitle = "innards call graph"

// Write prints a graph as one .ci, from which Link gives the same functions, frames, calls and reasons.
// Every size then counts as the compiler's.
func Write(w io.Writer, g *graph.Graph) error {
	out := writer{bufio.NewWriter(w), g, uniqueTitles(g), sharedSets(g), withContexts(g)}
	out.printf("graph: { title: \"%s\"\n", writtenTitle)
	out.printf("node: { title: \"%s\" label: \"Indirect Call Placeholder\" shape : ellipse }\n", placeholder)
	out.sets()
	for id := range g.Functions {
		out.node(graph.ID(id))
		out.edges(graph.ID(id))
	}
	out.contexts()
	out.printf("}\n")
	return out.buffer.Flush()
}

type writer struct {
	buffer      *bufio.Writer
	graph       *graph.Graph
	titles      []string
	shared      []bool // by SetID
	hasContexts []bool // by function
}

// sharedSets chooses the sets that are written once, and not as an edge for each site and target. Likely targets, and a context's, have no other form.
func sharedSets(g *graph.Graph) []bool {
	const fewTargets = 2
	used, shared := make([]bool, len(g.Sets)+1), make([]bool, len(g.Sets)+1)
	for i := range g.Functions {
		for _, site := range g.Functions[i].Sites {
			shared[site.Targets] = used[site.Targets] && len(g.Set(site.Targets)) > fewTargets
			used[site.Targets] = true
		}
	}
	for i := range g.Functions {
		for _, site := range g.Functions[i].Sites {
			shared[site.Likely] = shared[site.Likely] || len(g.Set(site.Likely)) > 0
		}
	}
	for _, c := range g.Contexts {
		for _, site := range c.Sites {
			shared[site.Targets] = true
		}
	}
	return shared
}

func (w writer) sets() {
	for set, isShared := range w.shared {
		if !isShared {
			continue
		}
		w.printf("set: { title: \"%d\"\n", set)
		for _, id := range w.graph.Set(graph.SetID(set)) {
			w.printf("  member: \"%s\"\n", w.titles[id])
		}
		w.printf("}\n")
	}
}

// printf leaves errors to Flush, for which the buffer keeps them.
func (w writer) printf(format string, args ...any) { _, _ = fmt.Fprintf(w.buffer, format, args...) }

// uniqueTitles returns "name" or "unit:name" for each function, and "unit#2:name" for the second of a kind.
func uniqueTitles(g *graph.Graph) []string {
	titles := make([]string, len(g.Functions))
	seen := make(map[[2]string]int, len(titles))
	seen[[2]string{"", placeholder}] = 1
	for id := range g.Functions {
		f := &g.Functions[id]
		key := [2]string{f.Unit, f.Name}
		seen[key]++
		prefix := escape(f.Unit, "#,")
		if seen[key] > 1 || f.Name == "" {
			prefix += "#" + strconv.Itoa(seen[key])
		}
		titles[id] = escape(f.Name, ":,")
		if prefix != "" {
			titles[id] = prefix + ":" + titles[id]
		}
	}
	return titles
}

// splitWritten undoes uniqueTitles.
func splitWritten(title string) (unit, name string, prefixed bool) {
	colon := strings.LastIndexByte(title, ':')
	unit, _, _ = strings.Cut(title[:max(colon, 0)], "#")
	return unescape(unit), unescape(title[colon+1:]), colon >= 0
}

func (w writer) node(id graph.ID) {
	f := &w.graph.Functions[id]
	w.printf(`node: { title: "%s" label: "%s\n%s`, w.titles[id], escape(cmp.Or(f.Label, f.Name), ""), cmp.Or(w.place(f.Place), builtIn))
	switch {
	case !hasFrameSize(f):
	case f.Has(graph.DynamicFrame):
		w.printf(`\n%d bytes (dynamic)`, f.Frame)
	default:
		w.printf(`\n%d bytes (static)`, f.Frame)
	}
	for _, r := range f.Reasons {
		w.printf(`\nunknown: %s`, strings.TrimSpace(string(r.Kind)+" "+escape(r.Detail, ":")))
		if at := w.place(r.At); at != "" {
			w.printf(`\nat: %s`, at)
		}
	}
	w.printf(`"`)
	for _, alias := range f.Aliases {
		w.attribute("alias", escape(alias, ""))
	}
	if f.Source == graph.External {
		w.printf(" shape : ellipse")
	}
	w.printf(" }\n")
}

func hasFrameSize(f *graph.Function) bool {
	return f.Source != graph.External && (f.Frame != 0 || !f.Has(graph.MissingFrame))
}

func (w writer) edges(id graph.ID) {
	f := &w.graph.Functions[id]
	if f.Source == graph.External {
		return
	}
	for _, c := range f.Calls {
		w.edge(id, w.titles[c.To], graph.Site{At: c.At, Depth: c.Depth, Tail: c.Tail})
	}
	for _, s := range f.Sites {
		targets := w.graph.Set(s.Targets)
		if len(targets) == 0 || w.shared[s.Targets] {
			w.edge(id, placeholder, s)
			continue
		}
		for _, to := range targets {
			w.edge(id, w.titles[to], s)
		}
	}
}

func (w writer) edge(from graph.ID, target string, s graph.Site) {
	w.printf(`edge: { sourcename: "%s" targetname: "%s"`, w.titles[from], target)
	w.attribute("label", w.place(s.At))
	if s.Rule != graph.Unresolved {
		w.attribute("rule", s.Rule.String())
	}
	if w.shared[s.Targets] {
		w.attribute("set", strconv.Itoa(int(s.Targets)))
	}
	if w.shared[s.Likely] {
		w.attribute("likely", strconv.Itoa(int(s.Likely)))
	}
	if len(w.graph.Set(s.OfOtherMembers)) == 0 { // else a list for the member would replace them
		w.attribute("field", escape(s.Member, ""))
	}
	w.attribute("detail", escape(s.Detail, ""))
	if s.Depth != w.graph.Functions[from].Frame {
		w.attribute("depth", strconv.FormatInt(s.Depth, 10))
	}
	if w.hasContexts[from] {
		w.attribute("address", fmt.Sprintf("%#x", s.At.Address))
	}
	if s.Tail {
		w.attribute("tail", "yes")
	}
	w.printf(" }\n")
}

func (w writer) attribute(key, value string) {
	if value != "" {
		w.printf(` %s: "%s"`, key, value)
	}
}

func (w writer) place(p graph.Place) string {
	p = w.graph.Resolve(p)
	p.File = escape(p.File, ":[")
	return p.String()
}

// escape writes %XX for what would end a string or a line, be trimmed, or drive a terminal, and for the bytes in also.
func escape(s, also string) string {
	var out strings.Builder
	padded := strings.TrimSpace(s) != s
	for _, c := range []byte(s) {
		if c < ' ' || c == 0x7f || c == '"' || c == '\\' || c == '%' || (padded && (c == ' ' || c > 0x7f)) || strings.IndexByte(also, c) >= 0 {
			fmt.Fprintf(&out, "%%%02X", c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}

func unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	var out []byte
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '%' && i+2 < len(s) {
			if code, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				c, i = byte(code), i+2
			}
		}
		out = append(out, c)
	}
	return string(out)
}
