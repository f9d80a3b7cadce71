package show

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

const (
	indentWidth = 4
	// The comments of one entry line up, as far right as its longest line asks, within these columns.
	firstColumn, lastColumn = 32, 72
)

// line is code and the comment beside it.
type line struct{ code, comment string }

type page struct {
	g *ctype.Graph
	notes
	lines []line
}

func (p *page) add(depth int, code, comment string) {
	p.lines = append(p.lines, line{strings.Repeat(" ", indentWidth*depth) + status.Printable(code), status.Printable(comment)})
}

func writeText(w io.Writer, g *ctype.Graph, chosen []entry, users *users, notes notes) error {
	out := bufio.NewWriter(w)
	p, classes := page{g: g, notes: notes}, newClasses(g)
	wasLong := false
	for i, e := range chosen {
		d, err := expand(classes, e)
		if err != nil {
			_ = out.Flush()
			return err
		}
		p.lines = p.lines[:0]
		if use := users.of(e); use != nil {
			p.add(0, "/* "+use.String()+" */", "")
		}
		p.declaration(&d, 0, storage(e), remark(g, e, &d))
		if i > 0 && (wasLong || len(p.lines) > 1) {
			_ = out.WriteByte('\n')
		}
		wasLong = len(p.lines) > 1
		p.write(out)
	}
	return out.Flush()
}

func storage(e entry) string {
	switch {
	case e.static && e.threadLocal:
		return "static __thread "
	case e.threadLocal:
		return "__thread "
	case e.static:
		return "static "
	case e.symbol == "" && e.Kind == ctype.Typedef:
		return "typedef "
	}
	return ""
}

// remark returns the comment on an entry's last line.
func remark(g *ctype.Graph, e entry, d *declared) string {
	var facts []string
	if size, ok := e.size(g); ok {
		facts = append(facts, bytesText(size))
	} else if e.symbol == "" && e.Kind == ctype.Forward {
		facts = append(facts, "only declared")
	}
	if count, bits := d.holes(); count > 0 {
		facts = append(facts, amount(bits)+" in "+status.Count(count, "hole"))
	}
	if d.padding > 0 {
		facts = append(facts, amount(d.padding)+" of padding")
	}
	if e.local && !e.static {
		facts = append(facts, "local")
	}
	if e.file != "" {
		facts = append(facts, "in "+e.file)
	}
	return strings.Join(facts, "; ")
}

func (p *page) declaration(d *declared, depth int, prefix, comment string) {
	if d.defines == nil {
		p.add(depth, prefix+d.String()+";", comment)
		return
	}
	heading := ""
	if depth == 0 && len(d.members) > 0 {
		heading = "offset   size"
	}
	p.add(depth, prefix+d.Qualifiers+d.Specifier+" {", heading)
	for _, e := range d.defines.Enumerators {
		doubt := ""
		if other := p.unsigned(d.defines, e); other != 0 {
			doubt = fmt.Sprintf("or %#x", other)
		}
		p.add(depth+1, e.Name+" = "+d.defines.Constant(e)+",", doubt)
	}
	for i := range d.members {
		m := &d.members[i]
		if m.hole > 0 {
			p.add(depth+1, "/* hole: "+amount(m.hole)+" */", "")
		}
		comment := placeText(m.Place)
		if m.reversed {
			comment += " " + p.otherOrder
		}
		p.declaration(&m.declared, depth+1, "", comment)
	}
	for _, base := range d.virtualBases(p.g) {
		p.add(depth+1, "/* virtual base: "+base+" */", "")
	}
	if d.openEnded && len(d.virtualBases(p.g)) == 0 {
		p.add(depth+1, "/* padding, or virtual bases */", "")
	}
	if d.padding > 0 {
		p.add(depth+1, "/* padding: "+amount(d.padding)+" */", "")
	}
	p.add(depth, cdecl.Parts{Specifier: "}", Declarator: d.Declarator}.String()+";", comment)
}

func (p *page) write(out *bufio.Writer) {
	column := 0
	if len(p.lines) > 1 {
		column = firstColumn
	}
	for _, l := range p.lines {
		if l.comment != "" && len(l.code) < lastColumn {
			column = max(column, len(l.code))
		}
	}
	for _, l := range p.lines {
		if l.comment == "" {
			_, _ = fmt.Fprintln(out, l.code)
		} else {
			_, _ = fmt.Fprintf(out, "%-*s /* %s */\n", column, l.code, l.comment)
		}
	}
}

// placeText gives bytes, and for a bit-field bytes:bits.
func placeText(p cdecl.Place) string {
	switch {
	case p.BitField:
		return fmt.Sprintf("%4d:%d %6s", p.Offset/8, p.Offset%8, fmt.Sprintf(":%d", p.Bits))
	case !p.Sized:
		return fmt.Sprintf("%4d   %6s", p.Offset/8, "?")
	}
	return fmt.Sprintf("%4d   %6d", p.Offset/8, p.Bits/8)
}

func amount(bits uint64) string {
	odd := status.Count(int(bits%8), "bit")
	switch {
	case bits%8 == 0:
		return bytesText(bits / 8)
	case bits < 8:
		return odd
	}
	return bytesText(bits/8) + " " + odd
}

func bytesText(n uint64) string {
	if n == 1 {
		return "1 byte"
	}
	return strconv.FormatUint(n, 10) + " bytes"
}

// sizeOf is Graph.Size for a type whose ID is not at hand.
func sizeOf(g *ctype.Graph, t *ctype.Type) (uint64, bool) {
	switch {
	case t == nil:
		return 0, false
	case t.Kind == ctype.Pointer:
		return uint64(g.PointerSize()), true
	case t.Kind == ctype.Array:
		size, err := g.Size(t.Ref)
		return size * t.Count, err == nil
	case t.Kind == ctype.Typedef, t.Kind.IsQualifier():
		size, err := g.Size(t.Ref)
		return size, err == nil
	}
	return t.Size, t.Size > 0 || t.Kind.IsTagged()
}
