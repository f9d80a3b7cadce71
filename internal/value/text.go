package value

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
)

const (
	lineWidth = 100
	indention = "  "
)

// Text writes a value much as a C initializer: on one line if that fits after
// the given column, and otherwise with a line for each member. Names are brief unless they are to be full.
func (v *Value) Text(column int, full bool) string {
	var b strings.Builder
	shown := v.inTermsOfC(symname.Spelling(full))
	shown.write(&b, "", lineWidth-column)
	return b.String()
}

func (v *Value) write(b *strings.Builder, indent string, room int) {
	parts := v.parts()
	if line := v.line(room); len(line) <= room || parts == nil {
		b.WriteString(line)
		return
	}
	b.WriteString(v.opening())
	inner := indent + indention
	for i, left := 0, 0; i < len(parts); i++ {
		// Plain elements fill their lines.
		if part := &parts[i]; v.Kind == Array && part.parts() == nil && len(part.line(left))+2 <= left {
			b.WriteString(" " + part.line(left) + ",")
			left -= len(part.line(left)) + 2
		} else {
			b.WriteString("\n" + inner)
			start := b.Len()
			part.write(b, inner, lineWidth-len(inner)-1)
			b.WriteString(",")
			left = lineWidth - len(inner) - (b.Len() - start)
		}
	}
	if v.Cut != "" {
		b.WriteString("\n" + inner + v.cutNote())
	}
	b.WriteString("\n" + indent + "}" + v.repeatNote())
}

func (v *Value) parts() []Value {
	if v.Kind == Array {
		return v.Elements
	}
	return v.Members
}

// line gives up on a struct or array, with some text longer than room, once it cannot fit.
func (v *Value) line(room int) string {
	if hasBraces := v.Kind == Array || v.Kind == Struct || v.Kind == Union; !hasBraces || v.String != nil || v.Error != "" {
		return v.designator() + v.leaf() + v.repeatNote()
	}
	line, separator := v.opening(), ""
	for i, parts := 0, v.parts(); i < len(parts) && len(line) <= room; i++ {
		line, separator = line+separator+parts[i].line(room-len(line)), ", "
	}
	if v.Cut != "" {
		line += separator + v.cutNote()
	}
	return line + "}" + v.repeatNote()
}

func (v *Value) leaf() string {
	var words []string
	switch label := status.Printable(v.Label); {
	case v.Kind == Enum || v.Kind == Bool:
		words = append(words, cmp.Or(label, v.Number))
	case label == "":
		words = append(words, v.Number)
	case v.Kind == Integer:
		words = append(words, v.Number, label)
	default:
		words = append(words, v.Number, "<"+label+">")
	}
	if v.String != nil {
		words = append(words, `"`+*v.String+`"`)
	}
	if v.Cut != "" {
		words = append(words, v.cutNote())
	}
	if v.Error != "" {
		words = append(words, "<"+status.Printable(v.Error)+">")
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

func (v *Value) designator() string {
	if v.Name == "" {
		return v.before
	}
	return status.Printable(v.Name) + " = " + v.before
}

// opening marks a union, since at most one of its members means anything.
func (v *Value) opening() string {
	if v.Kind == Union {
		return v.designator() + "union {"
	}
	return v.designator() + "{"
}

func (v *Value) cutNote() string { return "... <" + v.Cut + ">" }

func (v *Value) repeatNote() string {
	if v.Repeats == 0 {
		return v.after
	}
	return fmt.Sprintf("%s <repeats %d times>", v.after, v.Repeats)
}
