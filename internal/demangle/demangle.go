// Package demangle turns the symbols of C++, Rust and Ada back into the names
// that the programmer wrote, spelt as c++filt -i spells them.
package demangle

import (
	"strings"

	itanium "github.com/ianlancetaylor/demangle"
)

// A mangled name may refer to its own earlier parts, so a short one can stand for
// gigabytes, and its length bounds the depth of the parser's recursion.
const (
	longestSymbol   = 1 << 16
	longestNameBits = 18
)

// Name returns the source name of a C++ or Rust symbol, or of an Ada subprogram
// that is a library unit. Any other symbol, and one that is damaged or too long,
// comes back unchanged. A clone is shown as "f() [clone .cold]", and a version
// stays in place, as in "f()@@V1".
func Name(symbol string) string {
	// PowerPC64's first ABI puts a dot before the symbol of a function's code.
	bare := strings.TrimPrefix(symbol, ".")
	dot := symbol[:len(symbol)-len(bare)]
	if !strings.HasPrefix(bare, "_") || len(bare) > longestSymbol {
		return symbol
	}
	if strings.HasPrefix(bare, adaUnitPrefix) {
		return dot + Ada(bare)
	}
	bare, version := cutVersion(bare)
	decoder := decode
	if strings.HasPrefix(bare, "_R") {
		decoder = decodeRust
	}
	name, ok := decoder(bare)
	if !ok {
		return symbol
	}
	return dot + name + version
}

// cutVersion splits off "@V1", "@@V1" or "@plt".
func cutVersion(symbol string) (bare, version string) {
	if i := strings.IndexByte(symbol, '@'); i >= 0 {
		return symbol[:i], symbol[i:]
	}
	return symbol, ""
}

func decode(symbol string) (name string, ok bool) {
	// The library panics on what it takes for impossible, which damaged names are not.
	defer func() {
		if recover() != nil {
			name, ok = "", false
		}
	}()
	name, err := itanium.ToString(symbol, itanium.MaxLength(longestNameBits))
	// A name that reached the limit was cut short, and could be taken for another.
	return name, err == nil && name != "" && len(name) < 1<<longestNameBits
}
