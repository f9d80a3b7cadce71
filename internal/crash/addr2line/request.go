package addr2line

import (
	"bytes"
	"math"
	"math/bits"
)

// request is what one line asks for: an address, or a symbol and an offset. Every
// line gets an answer, so none is an error.
type request struct {
	isAddress bool
	number    uint64 // the address; otherwise what GNU would take for it, which -a shows if there is no such symbol
	symbol    []byte
	offset    uint64
	size      uint64 // of the symbol, from the kernel's "name+0x4d/0x1a0"; 0 if not given
}

const spaces = " \t\r\n\v\f"

func trimLine(line []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))) }

// parseRequest reads as much of a line as makes sense, as GNU does.
func parseRequest(line []byte) request {
	line = trimLine(line)
	if len(line) == 0 {
		return request{}
	}
	var r request
	if digitValue(line[0]) < 10 || (digitValue(line[0]) < 16 && bytes.IndexByte(line, '+') < 0) {
		var rest []byte
		r.number, rest = parseNumber(line, 16)
		// "face" is an address, but "factor" is not 0xfac.
		r.isAddress = digitValue(line[0]) < 10 || !continuesName(rest)
		if r.isAddress {
			return r
		}
	}
	name, after, _ := bytes.Cut(line, []byte("+"))
	if bytes.IndexByte(name, '(') < 0 { // a C++ name has spaces between its parameters
		if end := bytes.IndexAny(name, spaces); end >= 0 {
			if len(bytes.TrimSpace(name[end:])) > 0 {
				after = nil
			}
			name = name[:end]
		}
	}
	r.symbol = bytes.TrimSpace(name)
	r.offset, after = parseNumber(bytes.TrimSpace(after), 0)
	if size, ok := bytes.CutPrefix(after, []byte("/")); ok {
		r.size, _ = parseNumber(size, 0)
	}
	return r
}

// continuesName reports whether what follows some hexadecimal digits makes a name of them,
// as in "factor", "add(int)", "a.c:run", "add.part.0" and "dec*".
func continuesName(rest []byte) bool {
	if len(rest) == 0 {
		return false
	}
	switch rest[0] {
	case '_', '(', '*':
		return true
	case ':':
		return bytes.HasPrefix(rest, []byte("::"))
	case '.', '/', '-', '?':
		return len(rest) > 1 && isLetter(rest[1])
	}
	return isLetter(rest[0])
}

func isLetter(c byte) bool { return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') }

// parseNumber reads the digits that text starts with, as C's strtoul does: a base
// of 0 goes by the prefix, and a number that is too large becomes the largest.
func parseNumber(text []byte, base uint64) (n uint64, rest []byte) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	switch {
	case len(text) > 2 && text[0] == '0' && text[1]|0x20 == 'x' && digitValue(text[2]) < 16:
		text, base = text[2:], 16
	case base == 0 && len(text) > 0 && text[0] == '0':
		base = 8
	case base == 0:
		base = 10
	}
	var overflow uint64
	for ; len(text) > 0 && digitValue(text[0]) < base; text = text[1:] {
		high, low := bits.Mul64(n, base)
		sum, carry := bits.Add64(low, digitValue(text[0]), 0)
		n, overflow = sum, overflow|high|carry
	}
	switch {
	case overflow != 0:
		return math.MaxUint64, text
	case negative:
		return -n, text
	}
	return n, text
}

// digitValue returns 16 for what is not a hexadecimal digit.
func digitValue(c byte) uint64 {
	switch {
	case '0' <= c && c <= '9':
		return uint64(c - '0')
	case 'a' <= c|0x20 && c|0x20 <= 'f':
		return uint64(c|0x20-'a') + 10
	}
	return 16
}
