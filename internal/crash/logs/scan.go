package logs

import (
	"slices"
	"strconv"
	"strings"
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isHex(c byte) bool { return isDigit(c) || ('a' <= c|0x20 && c|0x20 <= 'f') }

func isNameByte(c byte) bool {
	return isDigit(c) || ('a' <= c|0x20 && c|0x20 <= 'z') || c == '_' || c == '.' || c == '$'
}

// span returns the length of the run of such bytes that s starts with.
func span(s string, belongs func(byte) bool) int {
	n := 0
	for n < len(s) && belongs(s[n]) {
		n++
	}
	return n
}

// spanBack is span from the end.
func spanBack(s string, belongs func(byte) bool) int {
	n := 0
	for n < len(s) && belongs(s[len(s)-1-n]) {
		n++
	}
	return n
}

func hasNumber(s string) bool { return strings.Contains(s, "0x") }

// hasMarkedNumber reports whether a "0x" follows one of the signs or words that formats put before an address.
// It spares most lines of a log the search for each format.
func hasMarkedNumber(s string) bool {
	for {
		before, after, found := strings.Cut(s, "0x")
		if !found {
			return false
		}
		before, s = strings.TrimRight(before, " "), after
		switch word := lastWord(before); {
		case word == "", word == "PC", word == "A0", strings.IndexByte("+[@#", word[len(word)-1]) >= 0,
			word == ":", word == "=" && strings.HasSuffix(before, "address ="), isIndex(word), namesRegister(word),
			(word == "at" || word == "by") && strings.HasPrefix(after[span(after, isHex):], ":"):
			return true
		}
	}
}

// namesRegister knows the words with which firmware prints a program counter or a return address.
func namesRegister(word string) bool {
	endings := []string{"pc:", "pc):", "lr:", "IP:", "ELn:", "blink:"}
	return strings.HasSuffix(word, ":") && slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
}

// isPadded reports whether an address is spelled with all the digits of a word.
func isPadded(label string) bool { return len(label) == len("0x")+8 || len(label) == len("0x")+16 }

func skipSpaces(s string) string { return strings.TrimLeft(s, " ") }

func lastWord(s string) string { return s[strings.LastIndexByte(s, ' ')+1:] }

// cutDigits reads the hexadecimal digits that s starts with.
func cutDigits(s string) (value uint64, rest string, ok bool) {
	n := span(s, isHex)
	if n == 0 || n > 16 {
		return 0, s, false
	}
	value, err := strconv.ParseUint(s[:n], 16, 64)
	return value, s[n:], err == nil
}

// cutHex reads the "0x1f" that s starts with.
func cutHex(s string) (value uint64, rest string, ok bool) {
	if digits, found := strings.CutPrefix(s, "0x"); found {
		value, rest, ok = cutDigits(digits)
		if ok {
			return value, rest, true
		}
	}
	return 0, s, false
}

// cutOffset splits "name+0x1f" at the given sign.
func cutOffset(s, sign string) (name string, offset uint64, ok bool) {
	i := strings.LastIndex(s, sign)
	if i < 0 {
		return s, 0, false
	}
	number := s[i+len(sign):]
	offset, rest, ok := cutHex(number)
	if number == "0" || (ok && rest == "") { // printf's %#x gives zero no prefix
		return s[:i], offset, true
	}
	return s, 0, false
}

// cutGroup splits "before(inside)", where inside may hold more parentheses.
func cutGroup(s string) (before, inside string, ok bool) {
	if !strings.HasSuffix(s, ")") {
		return s, "", false
	}
	for i, depth := len(s)-1, 0; i >= 0; i-- {
		switch s[i] {
		case ')':
			depth++
		case '(':
			depth--
			if depth == 0 {
				return s[:i], s[i+1 : len(s)-1], true
			}
		}
	}
	return s, "", false
}

// cutBuildID splits off a "(BuildId: 9f2c41d7)" and whatever follows it.
func cutBuildID(s string) (before, id string) {
	before, id, _ = strings.Cut(s, "(BuildId: ")
	return strings.TrimRight(before, " "), leadingID(id)
}

func leadingID(s string) string { return strings.ToLower(s[:span(s, isHex)]) }

// isPosition reports whether a word ends like "cart.c:88".
func isPosition(word string) bool {
	n := spanBack(word, isDigit)
	return n > 0 && n+1 < len(word) && word[len(word)-n-1] == ':'
}
