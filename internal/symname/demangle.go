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
	name, ok := decode(bare)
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
	if strings.HasPrefix(symbol, "_R") {
		return decodeRust(symbol)
	}
	name, ok = decodeItanium(symbol)
	// The library leaves a comma before an empty pack that ends a list.
	return strings.ReplaceAll(name, ", >", ">"), ok
}

func decodeItanium(symbol string) (name string, ok bool) {
	offsets := dependentNames(symbol)
	if offsets == nil {
		return decodeAsItIs(keepUnderscores(symbol))
	}
	for _, d := range dialects {
		if name, ok := d.decode(symbol, offsets); ok {
			return name, true
		}
	}
	return "", false
}

// parses reports whether the library can read a C++ symbol, or one of Rust's legacy scheme.
func parses(symbol string) bool {
	_, ok := guarded(func() (string, error) {
		_, err := itanium.ToAST(symbol)
		return symbol, err
	})
	return ok
}

func decodeAsItIs(symbol string) (name string, ok bool) {
	return guarded(func() (string, error) { return itanium.ToString(symbol, itanium.MaxLength(longestNameBits)) })
}

// guarded makes a call to the library.
func guarded(call func() (string, error)) (name string, ok bool) {
	// The library panics on what it takes for impossible, which damaged names are not.
	defer func() {
		if recover() != nil {
			name, ok = "", false
		}
	}()
	name, err := call()
	// A name that reached the limit was cut short, and could be taken for another.
	return name, err == nil && name != "" && len(name) < 1<<longestNameBits
}
