package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/view"
)

// stackUse is the deepest point that each stack reached.
type stackUse struct {
	preamble
	Stacks []stackRow `json:"stacks"`
}

type stackRow struct {
	PID   int        `json:"pid"`
	TID   int        `json:"tid"`
	Stack int        `json:"stack"`
	Bytes *uint32    `json:"bytes"` // nil if the trace does not say
	Path  []frameRow `json:"path"`

	heading string
}

type frameRow struct {
	Function string `json:"function"`
	Bytes    uint32 `json:"bytes"` // that it adds to its caller's

	label string
}

// NewStackUse gives the most bytes that each stack was seen to use, and the path there.
func NewStackUse(v *view.View) Report {
	r := &stackUse{preambleOf(v), []stackRow{}}
	frames := framesBySite(v.Trace.Links)
	for _, s := range v.Stacks {
		row := stackRow{v.Trace.Processes[s.Process].PID, s.TID, s.Number, nil, []frameRow{}, heading(&v.Trace.Names, s.Stack)}
		var used uint32
		for _, frame := range s.Deepest {
			f, site := &v.Functions[v.FunctionAt[frame.Site]], &v.Trace.Sites[frame.Site]
			added := max(frame.Used, used) - used
			used += added
			if own, isKnown := frames[frame.Site]; isKnown && own < uint64(added) && len(row.Path) > 0 {
				row.Path[len(row.Path)-1].Bytes += added - uint32(own) // what the caller took after its hook, as with alloca
				added = uint32(own)
			}
			row.Path = append(row.Path, frameRow{f.Name, added, f.Label + position(site.File, site.Line)})
			row.Bytes = &used
		}
		r.Stacks = append(r.Stacks, row)
	}
	slices.SortStableFunc(r.Stacks, func(a, b stackRow) int { return cmp.Compare(b.bytes(), a.bytes()) })
	return r
}

// framesBySite returns how much stack the calls at each site had of their own at their entry hooks, where that is known.
func framesBySite(links []file.Link) map[file.SiteID]uint64 {
	frames := map[file.SiteID]uint64{}
	for _, l := range links {
		if l.Frame > 0 || l.Kind == file.Inlined {
			frames[l.Site] = max(frames[l.Site], l.Frame)
		}
	}
	return frames
}

func (s *stackRow) bytes() uint32 {
	if s.Bytes == nil {
		return 0
	}
	return *s.Bytes
}

func (r *stackUse) WriteJSON(w io.Writer) error { return jsonout.Write(w, r) }

func (r *stackUse) WriteText(w io.Writer) error {
	out := newPrinter(w)
	for i, s := range r.Stacks {
		if i > 0 {
			out.printf("\n")
		}
		if s.Bytes == nil {
			out.printf("%s: the trace does not say how much stack was used\n", s.heading)
			continue
		}
		out.printf("%s: at least %d bytes\n%10s  %10s  %s\n", s.heading, *s.Bytes, "Frame", "Total", "Function, and where it was called")
		printPath(out, s.Path)
	}
	return out.Flush()
}

// printPath gives one line to a frame that repeats, as in a recursion.
func printPath(out printer, path []frameRow) {
	var total uint32
	for len(path) > 0 {
		n, repeats := 1, ""
		for n < len(path) && path[n] == path[0] {
			n++
		}
		if n > 1 {
			repeats = fmt.Sprintf("  (%d times)", n)
		}
		total += uint32(n) * path[0].Bytes
		out.printf("%10d  %10d  %s%s\n", path[0].Bytes, total, path[0].label, repeats)
		path = path[n:]
	}
}
