package dump

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/status"
)

// textWriter follows FreeBSD's ctfdump to the byte, since scripts parse it.
// What illumos does otherwise is in illumos.go.
type textWriter struct {
	*subject
	out     *bufio.Writer
	illumos bool
}

func writeText(w io.Writer, subjects []*subject, o Options) error {
	out := bufio.NewWriterSize(w, 64<<10)
	for _, s := range subjects {
		textWriter{s, out, o.Illumos}.write(o.Parts)
	}
	return out.Flush()
}

func (t textWriter) write(parts Parts) {
	width, functions, types := 78, t.functionEntries, t.types
	if t.illumos {
		width, functions, types = 81, t.illumosFunctions, t.illumosTypes
	}
	for _, part := range []struct {
		wanted bool
		title  string
		write  func()
	}{
		{t.member != "", "Archive Member", func() { t.printf("  %s\n", shown(t.member)) }},
		{parts.Header, "CTF Header", t.headerFields},
		{parts.Labels, "Label Table", t.labels},
		{parts.Objects, "Data Objects", t.objectEntries},
		{parts.Objects && t.variables != nil, "Variables", t.variableEntries},
		{parts.Functions, "Functions", functions},
		{parts.Types, "Types", types},
		{parts.Strings, "String Table", t.stringEntries},
		{parts.Statistics, "CTF Statistics", t.statistics},
	} {
		if part.wanted {
			t.printf("\n- %s %s\n\n", part.title, strings.Repeat("-", width-len(part.title)-3))
			part.write()
		}
	}
}

// printf leaves errors to Flush.
func (t textWriter) printf(format string, args ...any) { _, _ = fmt.Fprintf(t.out, format, args...) }

func shown(name string) string { return cmp.Or(status.Printable(name), "(anon)") }

func (t textWriter) headerFields() {
	h := t.header
	line := func(name string, value any) { t.printf("  cth_%-8s = %v\n", name, value) }
	line("magic", fmt.Sprintf("0x%04x", h.Magic))
	line("version", h.Version)
	line("flags", fmt.Sprintf("0x%02x", h.Flags))
	line("parlabel", shown(h.ParentLabel))
	line("parname", shown(h.ParentName))
	if h.gnuHeader != nil {
		line("cuname", shown(h.Source))
	}
	line("lbloff", h.LabelOffset)
	line("objtoff", h.ObjectOffset)
	line("funcoff", h.FunctionOffset)
	if h.gnuHeader != nil {
		line("objtidxoff", h.ObjectIndexOffset)
		line("funcidxoff", h.FunctionIndexOffset)
		line("varoff", h.VariableOffset)
	}
	line("typeoff", h.TypeOffset)
	line("stroff", h.StringOffset)
	line("strlen", h.StringLength)
}

func (t textWriter) labels() {
	for _, label := range t.Labels {
		t.printf("  %5d %s\n", t.id(label.Last), shown(label.Name))
	}
}

func (t textWriter) objectEntries() {
	for i, id := range t.Objects {
		var symbol ctf.Symbol
		if i < len(t.objects) {
			symbol = t.objects[i]
		}
		t.objectEntry(i, id, symbol)
	}
}

func (t textWriter) variableEntries() {
	for i, v := range t.variables {
		t.objectEntry(i, v.Type, ctf.Symbol{Name: v.Name})
	}
}

func (t textWriter) objectEntry(index int, id ctype.ID, symbol ctf.Symbol) {
	entry, width := fmt.Sprintf("  [%d] %d", index, t.id(id)), 14
	if t.illumos {
		width++
	}
	switch {
	case symbol.Name == "":
		t.printf("%s\n", entry)
	case symbol.Index == 0: // GNU CTF goes by name
		t.printf("%-*s %s\n", width, entry, shown(symbol.Name))
	default:
		t.printf("%-*s %s (%d)\n", width, entry, shown(symbol.Name), symbol.Index)
	}
}

func (t textWriter) functionEntries() {
	for i := range t.Functions {
		if t.Functions[i].Kind != ctype.Function {
			continue
		}
		t.printf("  [%d] FUNC ", i)
		if i < len(t.functions) {
			t.printf("(%s) ", shown(t.functions[i].Name))
		}
		t.signature(&t.Functions[i])
	}
}

func (t textWriter) signature(function *ctype.Type) {
	var args []string
	for _, id := range function.Params {
		args = append(args, strconv.FormatUint(uint64(t.id(id)), 10))
	}
	if function.Variadic && t.illumos {
		args = append(args, "...")
	} else if function.Variadic {
		args = append(args, "0")
	}
	t.printf("returns: %d args: (%s)\n", t.id(function.Ref), strings.Join(args, ", "))
}

func (t textWriter) typeID(id ctype.ID, typ *ctype.Type) {
	if typ.Hidden {
		t.printf("  [%d] ", t.id(id))
	} else {
		t.printf("  <%d> ", t.id(id))
	}
}

func (t textWriter) types() {
	for id, typ := range t.Types.All() {
		t.typeID(id, typ)
		if typ.Kind == ctype.Unknown {
			t.printf("\n")
			continue
		}
		t.printf("%s %s", strings.ToUpper(typ.Kind.String()), shown(typ.Name))
		t.typeDetails(typ)
	}
}

func (t textWriter) typeDetails(typ *ctype.Type) {
	switch typ.Kind {
	case ctype.Integer, ctype.Float:
		t.printf(" encoding=%s offset=%d bits=%d\n", encodingName(typ), typ.BitOffset, typ.Bits)
	case ctype.Array:
		t.printf(" content: %d index: %d nelems: %d\n\n", t.id(typ.Ref), t.id(typ.Index), typ.Count)
	case ctype.Function:
		t.printf(" ")
		t.signature(typ)
	case ctype.Struct, ctype.Union:
		t.printf(" (%d bytes)\n", typ.Size)
		for _, m := range typ.Members {
			t.printf("\t%s type=%d off=%d\n", shown(m.Name), t.id(m.Type), m.Offset)
		}
		t.printf("\n")
	case ctype.Enum:
		t.printf("\n")
		for _, e := range typ.Enumerators {
			t.printf("\t%s = %d\n", shown(e.Name), e.Value)
		}
		t.printf("\n")
	case ctype.Forward:
		t.printf("\n")
	default:
		t.printf(" refers to %d\n", t.id(typ.Ref))
	}
}

func encodingName(t *ctype.Type) string {
	if t.Kind == ctype.Float {
		formats := [...]string{
			"SINGLE", "DOUBLE", "COMPLEX", "DCOMPLEX", "LDCOMPLEX", "LDOUBLE",
			"INTERVAL", "DINTERVAL", "LDINTERVAL", "IMAGINARY", "DIMAGINARY", "LDIMAGINARY",
		}
		if index := int(t.Format) - 1; index >= 0 && index < len(formats) {
			return formats[index]
		}
		return strconv.Itoa(int(t.Format))
	}
	flags := [...]string{"SIGNED", "CHAR", "BOOL", "VARARGS"}
	if t.Flags == 0 || t.Flags>>len(flags) != 0 {
		return fmt.Sprintf("%#x", uint8(t.Flags))
	}
	var set []string
	for bit, name := range flags {
		if t.Flags&(1<<bit) != 0 {
			set = append(set, name)
		}
	}
	return strings.Join(set, " ")
}

func (t textWriter) stringEntries() {
	for offset, text := range t.strings() {
		t.printf("  [%d] %s\n", offset, cmp.Or(status.Printable(text), `\0`))
	}
}
