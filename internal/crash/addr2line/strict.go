package addr2line

import (
	"bytes"
	"math"
)

// parseWhole reads a line without cutting a word or a number short. Digits may be grouped, as in "0x0800_0400".
// Other text may follow an address, as in the output of nm, if the address cannot be a word or a count.
func parseWhole(line []byte) request {
	line = trimLine(line)
	word := firstWord(line)
	if number, ok := wholeNumber(word, 16); ok && (len(word) == len(line) || isPlainlyAddress(word)) {
		return request{isAddress: true, number: number}
	}
	plus := bytes.LastIndexByte(line, '+')
	if plus < 0 {
		return request{symbol: line}
	}
	offsetText, sizeText, hasSize := bytes.Cut(firstWord(bytes.TrimSpace(line[plus+1:])), []byte("/"))
	offset, hasOffset := wholeNumber(offsetText, 0)
	size, isSize := wholeNumber(sizeText, 0)
	if !hasOffset || hasSize != isSize {
		return request{symbol: line} // such as "operator+(A, A)"
	}
	return request{symbol: bytes.TrimSpace(line[:plus]), offset: offset, size: size}
}

func firstWord(text []byte) []byte {
	for i, c := range text {
		if c <= ' ' || c == ',' || c == ':' || c == ';' || c == ')' || c == ']' {
			return text[:i]
		}
	}
	return text
}

// isPlainlyAddress tells "0x40", "1149" and "ffffffff81000000" from the start of "3 errors" and "bad line".
func isPlainlyAddress(word []byte) bool {
	return bytes.ContainsAny(word, "xX") || (digitValue(word[0]) < 10 && len(word) >= 4) || (len(word) >= 8 && bytes.ContainsAny(word, "0123456789"))
}

func wholeNumber(text []byte, base uint64) (n uint64, ok bool) {
	digits := bytes.TrimPrefix(text, []byte("-"))
	if len(digits) == 0 || digitValue(digits[0]) >= 16 {
		return 0, false
	}
	n, rest := parseNumber(text, base)
	// A name may have underscores too, but does not start with a digit.
	if len(rest) > 0 && digitValue(digits[0]) < 10 {
		n, rest = parseNumber(bytes.Map(withoutSeparator, text), base)
	}
	return n, len(rest) == 0 && n != math.MaxUint64
}

// withoutSeparator drops what Rust, C++ and WinDbg put between groups of digits.
func withoutSeparator(c rune) rune {
	if c == '_' || c == '\'' || c == '`' {
		return -1
	}
	return c
}
