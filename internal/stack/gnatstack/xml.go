package gnatstack

import (
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// WriteXML writes the results as GNAT Studio reads them. The lists and paths are whole, whatever the text shows.
func (r *Report) WriteXML(w io.Writer) error {
	x := &xmlWriter{printer: r.printer(w)}
	x.line(`<?xml version="1.0" encoding="UTF-8"?>`)
	x.element("GNATstack_Information", func() {
		x.element("global", x.global)
		if largest := r.result.LargestFrames(r.options.LargestFrames); len(largest) > 0 {
			set(x, "bigframeset", "frame", largest, func(id graph.ID) {
				x.identity(id)
				x.usage("localstackusage", r.frame(id))
			})
		}
		set(x, "subprogramset", "subprogram", r.subprograms(), x.subprogram)
		set(x, "entryset", "entry", r.entries, x.entry)
	})
	return x.Flush()
}

type xmlWriter struct {
	printer
	indent string
}

func (x *xmlWriter) element(tag string, content func()) {
	x.line("%s<%s>", x.indent, tag)
	x.indent += " "
	content()
	x.indent = x.indent[1:]
	x.line("%s</%s>", x.indent, tag)
}

// set writes an element that holds one element for each item.
func set[T any](x *xmlWriter, tag, itemTag string, items []T, content func(T)) {
	x.element(tag, func() {
		for _, item := range items {
			x.element(itemTag, func() { content(item) })
		}
	})
}

func (x *xmlWriter) scalar(tag, kind string, value any) {
	x.line(`%s<%s type="%s"><value>%s</value></%[2]s>`, x.indent, tag, kind, xmlText(fmt.Sprint(value)))
}

// xmlText replaces the two characters that XML cannot hold and that line does not escape.
func xmlText(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(html.EscapeString(text), "\ufffe", `\ufffe`), "\uffff", `\uffff`)
}

func (x *xmlWriter) global() {
	accurate := "FALSE"
	if x.accurate() {
		accurate = "TRUE"
	}
	x.scalar("accurate", "booleans", accurate)
	x.element("cycleset", func() {
		for _, cycle := range x.result.Cycles {
			set(x, "cycle", "subprogram", closed(cycle), x.identity)
		}
	})
	set(x, "unboundedset", "unbounded", x.gaps.unbounded, func(g gap) {
		x.identity(g.function)
		set(x, "unboundedobjectset", "unboundedobject", g.reasons, func(reason graph.Reason) {
			x.scalar("object", "strings", object(reason))
			x.fileAndLine(reason.At)
		})
	})
	set(x, "externalset", "external", x.gaps.external, func(g gap) { x.identity(g.function) })
	set(x, "indirectset", "indirect", x.gaps.indirect, func(g gap) {
		x.identity(g.function)
		set(x, "indirectcallset", "indirectcall", g.reasons, func(reason graph.Reason) { x.fileAndLine(reason.At) })
	})
}

func (x *xmlWriter) subprogram(id graph.ID) {
	x.identity(id)
	x.usage("globalstackusage", x.total(id))
	x.usage("localstackusage", x.frame(id))
	set(x, "subprogramcalledset", "subprogram", x.callees(id), x.identity)
}

// entry gives the total under the name of a frame, as GNATstack does.
func (x *xmlWriter) entry(e entry) {
	x.identity(e.Function)
	x.usage("localstackusage", usage{bytes: e.total.bytes, unknown: e.total.unknown})
	set(x, "callchain", "subprogram", x.path(e), func(s step) { x.identity(s.function) })
}

func (x *xmlWriter) identity(id graph.ID) {
	x.scalar("prefixname", "strings", x.name(id))
	x.element("locationset", func() {
		if name, at := x.definition(id); at.File != "" {
			x.element("location", func() {
				x.scalar("subprogramname", "strings", name)
				x.fileAndLine(at)
				x.scalar("column", "integers", at.Column)
			})
		}
	})
}

func (x *xmlWriter) fileAndLine(at graph.Place) {
	at = x.graph.Resolve(at)
	x.scalar("file", "strings", at.File)
	x.scalar("line", "integers", at.Line)
}

func (x *xmlWriter) usage(tag string, u usage) {
	qualifier := "STATIC"
	if u.doubts&unbounded != 0 {
		qualifier = "UNBOUNDED"
	} else if u.unknown {
		qualifier = "UNKNOWN"
	}
	x.element(tag, func() {
		x.scalar("size", "integers", u.bytes)
		x.line("%s<qualifier><value>%s</value></qualifier>", x.indent, qualifier)
	})
}
