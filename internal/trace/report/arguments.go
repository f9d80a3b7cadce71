package report

import (
	"bytes"

	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/file"
)

// appendArguments appends those that were recorded, as in (key="a", n=3). A C++ name has brackets of its own.
func appendArguments(b []byte, arguments []file.Argument) []byte {
	if arguments == nil {
		return b
	}
	if bytes.ContainsRune(b, '(') {
		b = append(b, ' ')
	}
	b = append(b, '(')
	for i := range arguments {
		if i > 0 {
			b = append(b, ", "...)
		}
		b = append(b, status.Printable(arguments[i].Name+"="+arguments[i].Text())...)
	}
	return append(b, ')')
}

func appendArgumentsJSON(b []byte, arguments []file.Argument) []byte {
	if arguments == nil {
		return b
	}
	b = append(b, `,"arguments":[`...)
	for i, a := range arguments {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(append(b, `{"name":`...), jsonout.Quote(a.Name)...)
		for _, field := range [...][2]string{{"type", a.Type}, {"value", a.Value}, {"error", a.Error}, {"target", a.Target}} {
			if field[1] != "" {
				b = append(b, `,"`+field[0]+`":`+jsonout.Quote(field[1])...)
			}
		}
		if a.IsUncertain && a.Error == "" {
			b = append(b, `,"uncertain":true`...)
		}
		b = append(b, '}')
	}
	return append(b, ']')
}
