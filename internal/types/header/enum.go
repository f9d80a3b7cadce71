package header

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// enumValues returns the constants, and the fewest bytes that hold them all.
func enumValues(t *ctype.Type) (values []int64, size uint64) {
	for _, e := range t.Enumerators {
		if t.Size == 8 && t.Wide[e.Name] != "" {
			e.Value = math.MaxInt64 // it takes as many bytes
		}
		values = append(values, e.Value)
	}
	if len(values) == 0 { // C has no empty enum, so it gets a constant
		values = append(values, 0)
	}
	if cdecl.BytesFor(values) > t.Size && isWord(t.Size) { // only the low bytes count
		spare := 64 - 8*t.Size
		for i, v := range values {
			values[i] = v << spare >> spare
		}
	}
	return values, cdecl.BytesFor(values)
}

// enumAttribute returns what gives an enum its size, if its values do not.
func (t target) enumAttribute(size, needed uint64) string {
	switch {
	case !isWord(size), size == 8 && needed == 8, size == 4 && (needed == 4 || !t.shortEnums):
		return ""
	case size == needed:
		return " __attribute__((__packed__))"
	}
	return " __attribute__((__mode__(__" + [...]string{1: "QI", 2: "HI", 4: "SI", 8: "DI"}[size] + "__)))"
}

func (w *writer) enumBody(n *node, indent string) string {
	values, needed := enumValues(n.Type)
	var b strings.Builder
	b.WriteString("{\n")
	written := 0
	for i, v := range values {
		text := strconv.FormatInt(v, 10)
		if v == math.MinInt64 { // a minus sign is no part of a constant
			text = "-9223372036854775807 - 1"
		}
		if i < len(n.Enumerators) && n.Size >= 8 && n.Wide[n.Enumerators[i].Name] != "" {
			wide := n.Wide[n.Enumerators[i].Name]
			if n.Size > 8 { // no enum in C holds it, beside any negative ones
				fmt.Fprintf(&b, "%s\t/* %s = %s */\n", indent, n.enumerators[i], wide)
				continue
			}
			text = wide + "U"
		}
		written++
		fmt.Fprintf(&b, "%s\t%s = %s,\n", indent, n.enumerators[i], text)
	}
	if written == 0 {
		fmt.Fprintf(&b, "%s\t%s = 0,\n", indent, w.ordinary.unique(n.Name+"___empty"))
	}
	return b.String() + indent + "}" + w.target.enumAttribute(n.Size, needed)
}
