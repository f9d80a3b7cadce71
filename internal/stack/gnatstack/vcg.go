package gnatstack

import (
	"bytes"
	"io"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
)

const vcgStart = `graph: { title: "Callgraph information:"`

// IsVCG reports whether a file that starts so is what WriteVCG writes.
func IsVCG(start []byte) bool { return bytes.HasPrefix(start, []byte(vcgStart)) }

// WriteVCG writes the whole call graph. What has no known frame is an ellipse.
func (r *Report) WriteVCG(w io.Writer) error {
	p := r.printer(w)
	p.line(vcgStart)
	for _, id := range r.subprograms() {
		title, label, shape := r.vcgTitle(id), vcgText(r.name(id)), ""
		if _, at := r.definition(id); at.File != "" {
			label += `\n` + vcgText(at.String())
		}
		if id == indirectCall || r.graph.Functions[id].Source == graph.External {
			shape = " shape : ellipse"
		}
		p.line(`node: { title: "%s" label: "%s\nLocal: %s\nAccumulated: %s"%s }`, title, label, r.figure(r.frame(id)), r.figure(r.total(id)), shape)
		for _, callee := range r.callees(id) {
			p.line(`edge: { sourcename: "%s" targetname: "%s" }`, title, r.vcgTitle(callee))
		}
	}
	p.line("}")
	return p.Flush()
}

func (r *Report) vcgTitle(id graph.ID) string {
	if id == indirectCall {
		return "__indirect_call"
	}
	return vcgText(r.index.Unique(id))
}

func vcgText(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(status.Printable(text), `\`, `\\`), `"`, `\"`)
}
