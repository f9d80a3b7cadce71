package symname

import (
	"strconv"
	"strings"
)

// Rust's legacy scheme looks like a nested name of C++ whose last part is a hash, as in
// _ZN4shop6_flush17h0123456789abcdefE. An underscore that starts a part is padding only before "$",
// but the library always drops it. So each real one is doubled.

// keepUnderscores returns any symbol that is not of that scheme as it is.
func keepUnderscores(symbol string) string {
	rest, isNested := strings.CutPrefix(symbol, "_ZN")
	if !isNested || !strings.Contains(rest, "17h") {
		return symbol
	}
	doubled := []byte("_ZN")
	for {
		text := strings.TrimLeft(rest, "0123456789")
		length, err := strconv.Atoi(rest[:len(rest)-len(text)])
		if err != nil || length > len(text) {
			return symbol
		}
		part := text[:length]
		rest = text[length:]
		if strings.HasPrefix(part, "_") && !strings.HasPrefix(part, "_$") {
			part = "_" + part
		}
		doubled = append(strconv.AppendInt(doubled, int64(len(part)), 10), part...)
		if isRustHash(part) && (rest == "E" || strings.HasPrefix(rest, "E.")) {
			return string(doubled) + "E"
		}
	}
}

func isRustHash(part string) bool {
	return len(part) == 17 && part[0] == 'h' && strings.Trim(part[1:], "0123456789abcdef") == ""
}
