package logs

import (
	"bytes"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"
)

const escape = 0x1b

// unwrapper recovers the lines that a program printed from a line of a log. The
// result is only searched, never copied, so it may lose what no frame holds.
type unwrapper struct{ buffer []byte }

// split yields the lines within l that are not blank, without colour codes.
// A quotation mark ends a line too, which parts a JSON string from its record.
func (u *unwrapper) split(l line) iter.Seq[string] {
	return func(yield func(string) bool) {
		u.decode(l.text, l.joined)
		for text := range strings.SplitSeq(string(u.buffer), "\n") {
			text = strings.TrimSpace(text)
			if text != "" && !yield(text) {
				return
			}
		}
	}
}

func (u *unwrapper) decode(text []byte, quotedPrintable bool) {
	out := u.buffer[:0]
	for len(text) > 0 {
		n := 0
		for n < len(text) && isPlain(text[n]) {
			n++
		}
		if n > 0 {
			out, text = append(out, text[:n]...), text[n:]
			continue
		}
		r, size := decodeRune(text, quotedPrintable)
		switch {
		case r == escape:
			size += controlSequence(text[size:])
		case r == '\n' || r == '\r' || r == '"':
			out = append(out, '\n')
		case r == '\t' || r == '\u00a0':
			out = append(out, ' ')
		case r == utf8.RuneError: // a path need not be UTF-8
			out = append(out, text[:size]...)
		case r >= ' ' && r != '\ufeff':
			out = utf8.AppendRune(out, r)
		}
		text = text[size:]
	}
	u.buffer = out
}

// isPlain reports whether a byte always stands for itself.
func isPlain(c byte) bool {
	return c >= ' ' && c < utf8.RuneSelf && c != '\\' && c != '#' && c != '^' && c != '=' && c != '"'
}

// decodeRune reads one character in any of the spellings that logs give it.
func decodeRune(text []byte, quotedPrintable bool) (r rune, size int) {
	switch text[0] {
	case '\\':
		return decodeBackslash(text)
	case '#': // rsyslog
		if r, ok := code(text[1:], 3, 8); ok && (r == '\n' || r == '\r' || r == '\t' || r == escape) {
			return r, 4
		}
	case '^': // cat -v, editors
		if len(text) > 1 && strings.IndexByte("MJI[", text[1]) >= 0 {
			return rune(text[1] - '@'), 2
		}
	case '=': // a short line shows no sign of the encoding but its escaped spaces
		if r, ok := code(text[1:], 2, 16); ok && r < utf8.RuneSelf && (quotedPrintable || r == ' ' || r == '\t') {
			return r, 3
		}
	}
	return utf8.DecodeRune(text)
}

// decodeBackslash takes a run of backslashes as one, as JSON is often nested.
func decodeBackslash(text []byte) (r rune, size int) {
	rest := bytes.TrimLeft(text, `\`)
	size = len(text) - len(rest)
	if len(rest) == 0 {
		return '\\', size
	}
	if i := strings.IndexByte(`nrte/"`, rest[0]); i >= 0 {
		return rune("\n\r\t\x1b/\""[i]), size + 1
	}
	if r, ok := code(rest[1:], 4, 16); ok && rest[0] == 'u' {
		return r, size + 5
	}
	if r, ok := code(rest[1:], 2, 16); ok && rest[0] == 'x' {
		return r, size + 3
	}
	if r, ok := code(rest, 3, 8); ok {
		return r, size + 3
	}
	return '\\', size
}

func code(text []byte, digits, base int) (rune, bool) {
	if len(text) < digits || !isHex(text[0]) || !isHex(text[digits-1]) {
		return 0, false
	}
	n, err := strconv.ParseUint(string(text[:digits]), base, 16)
	return rune(n), err == nil
}

// controlSequence returns the length of what follows the escape of a colour code.
func controlSequence(text []byte) int {
	if bytes.HasPrefix(text, []byte("(B")) { // part of tput sgr0
		return 2
	}
	if len(text) == 0 || text[0] != '[' {
		return 0
	}
	for i := 1; i < len(text) && text[i] >= '0'; i++ {
		if text[i] >= '@' {
			return i + 1
		}
	}
	return 0
}
