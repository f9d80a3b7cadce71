package symname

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

// Demangle returns the source name of a C++ or Rust symbol, or of an Ada subprogram
// that is a library unit, spelt as c++filt -i spells it. Any other symbol, and one
// that is damaged or too long, comes back unchanged. A clone is shown as
// "f() [clone .cold]", and a version stays in place, as in "f()@@V1".
func Demangle(symbol string) string {
	// PowerPC64's first ABI puts a dot before the symbol of a function's code.
	bare := strings.TrimPrefix(symbol, ".")
	dot := symbol[:len(symbol)-len(bare)]
	if !strings.HasPrefix(bare, "_") || len(bare) > longestSymbol {
		return symbol
	}
	if strings.HasPrefix(bare, adaUnitPrefix) {
		return dot + DemangleAda(bare)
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

// Source returns the name that the programmer wrote for a symbol, given whether its source is Ada.
func Source(symbol string, isAda bool) string {
	if isAda {
		return DemangleAda(symbol)
	}
	return Demangle(symbol)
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
