package addr2line

import (
	"strconv"

	"github.com/innards-dev/innards/internal/codemap"
)

// appendJSON writes one line. What is not known is "", 0 or an empty list.
func (p *printer) appendJSON(b []byte, address uint64, frames []codemap.Frame, doubt string) []byte {
	b = strconv.AppendUint(append(b, `{"schema":1,"address":"0x`...), address, 16)
	b = append(b, `","frames":[`...)
	for i := range frames {
		f := &frames[i]
		if i > 0 {
			b = append(b, ',')
		}
		b = appendString(append(b, `{"function":`...), p.function(f))
		b = appendString(append(b, `,"file":`...), p.file(f))
		b = strconv.AppendUint(append(b, `,"line":`...), uint64(f.Line), 10)
		b = strconv.AppendUint(append(b, `,"column":`...), uint64(f.Column), 10)
		b = append(strconv.AppendBool(append(b, `,"inlined":`...), i < len(frames)-1), '}')
	}
	b = append(b, ']')
	if doubt != "" {
		b = appendString(append(b, `,"uncertain":`...), doubt)
	}
	return append(b, "}\n"...)
}

// appendString quotes a name, which once printable is UTF-8 with no control characters.
func appendString(b []byte, name string) []byte {
	name = printable(name)
	b = append(b, '"')
	start := 0
	for i := range len(name) {
		if name[i] == '"' || name[i] == '\\' {
			b, start = append(append(b, name[start:i]...), '\\'), i
		}
	}
	return append(append(b, name[start:]...), '"')
}
