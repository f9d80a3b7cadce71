package value

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/innards-dev/innards/internal/target"
)

// readString reads what a char pointer points at, a page at a time, so that a
// string that ends just before a hole is whole.
func (r *reader) readString(v *Value, address uint64) {
	var text []byte
	for limit := min(r.limits.Length, maxScan); ; {
		at := address + uint64(len(text))
		chunk := make([]byte, min(restOfPage(at), limit+1-uint64(len(text))))
		n := target.ReadPrefix(r.process, chunk, at)
		before, _, ended := bytes.Cut(chunk[:n], []byte{0})
		text = append(text, before...)
		switch {
		case ended:
		case n < len(chunk):
			v.Error = unreadable(r.process, at+uint64(n)).Error()
			if len(text) == 0 {
				return
			}
		case uint64(len(text)) > limit:
			text, v.Cut = text[:limit], "more beyond --length"
		default:
			continue
		}
		v.String = new(escape(text, '"'))
		return
	}
}

// readChars reads an array of char. Only the NULs at its very end are left out,
// since it may hold something other than a string.
func (r *reader) readChars(v *Value, address, count uint64) {
	text := make([]byte, min(count, r.limits.Length, maxScan))
	n := uint64(target.ReadPrefix(r.memory, text, address))
	if n < uint64(len(text)) {
		v.String, v.Error = new(escape(text[:n], '"')), unreadable(r.memory, address+n).Error()
		return
	}
	text = bytes.TrimRight(text, "\x00")
	v.String = new(escape(text, '"'))
	if n < count && !r.isZero(address+n, count-n) {
		v.Cut = beyondLength(count - uint64(len(text)))
	}
}

func (r *reader) isZero(address, size uint64) bool {
	var first [1]byte
	return r.memory.ReadMemory(first[:], address) == nil && first[0] == 0 && r.runLength(address, 1, size) == size
}

// escape writes bytes as C would read them between two of the quote. Printable UTF-8 stays.
func escape(text []byte, quote rune) string {
	const controls, letters = "\a\b\t\n\v\f\r", "abtnvfr"
	var b strings.Builder
	for len(text) > 0 {
		c, size := utf8.DecodeRune(text)
		switch control := strings.IndexRune(controls, c); {
		case c == quote || c == '\\':
			b.WriteString(`\` + string(c))
		case control >= 0:
			b.WriteString(`\` + letters[control:control+1])
		case c != utf8.RuneError && unicode.IsPrint(c):
			b.WriteRune(c)
		case c == 0 && (len(text) == 1 || !isDigit(text[1])):
			b.WriteString(`\0`)
		default:
			fmt.Fprintf(&b, `\%03o`, text[0])
			size = 1
		}
		text = text[size:]
	}
	return b.String()
}
