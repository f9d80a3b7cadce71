package dump

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfwire"
	"github.com/innards-dev/innards/internal/status"
)

// textWriter follows FreeBSD's ctfdump to the byte, since scripts parse it.
type textWriter struct {
	*subject
	out *bufio.Writer
}

func writeText(w io.Writer, s *subject, parts Parts) error {
	t := textWriter{s, bufio.NewWriterSize(w, 64<<10)}
	for _, part := range []struct {
		wanted bool
		title  string
		write  func()
	}{
		{parts.Header, "CTF Header", t.header},
		{parts.Labels, "Label Table", t.labels},
		{parts.Objects, "Data Objects", t.objectEntries},
		{parts.Functions, "Functions", t.functionEntries},
		{parts.Types, "Types", t.types},
		{parts.Strings, "String Table", t.stringTable},
		{parts.Statistics, "CTF Statistics", t.statistics},
	} {
		if part.wanted {
			const width = 78
			t.printf("\n- %s %s\n\n", part.title, strings.Repeat("-", width-len(part.title)-3))
			part.write()
		}
	}
	return t.out.Flush()
}

// printf leaves errors to Flush.
func (t textWriter) printf(format string, args ...any) { _, _ = fmt.Fprintf(t.out, format, args...) }

func shown(name string) string { return cmp.Or(status.Printable(name), "(anon)") }

func (t textWriter) header() {
	h := t.stored.Header
	line := func(name string, value any) { t.printf("  cth_%-8s = %v\n", name, value) }
	line("magic", fmt.Sprintf("0x%04x", ctfwire.Magic))
	line("version", h.Version)
	line("flags", fmt.Sprintf("0x%02x", h.Flags))
	line("parlabel", shown(t.ParentLabel))
	line("parname", shown(t.ParentName))
	line("lbloff", h.LabelOffset)
	line("objtoff", h.ObjectOffset)
	line("funcoff", h.FunctionOffset)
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
		entry := fmt.Sprintf("  [%d] %d", i, t.id(id))
		if i < len(t.objects) {
			t.printf("%-14s %s (%d)\n", entry, shown(t.objects[i].Name), t.objects[i].Index)
		} else {
			t.printf("%s\n", entry)
		}
	}
}

func (t textWriter) functionEntries() {
	for i := range t.Functions {
		if t.Functions[i].Kind != ctype.Function {
			continue
		}
		if t.printf("  [%d] FUNC ", i); i < len(t.functions) {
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
	if function.Variadic {
		args = append(args, "0")
	}
	t.printf("returns: %d args: (%s)\n", t.id(function.Ref), strings.Join(args, ", "))
}

func (t textWriter) types() {
	for id, typ := range t.Types.All() {
		if typ.Hidden {
			t.printf("  [%d] ", t.id(id))
		} else {
			t.printf("  <%d> ", t.id(id))
		}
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

func (t textWriter) stringTable() {
	for offset, text := range t.strings() {
		t.printf("  [%d] %s\n", offset, cmp.Or(status.Printable(text), `\0`))
	}
}
