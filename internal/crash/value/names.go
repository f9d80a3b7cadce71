package value

import (
	"strings"

	"github.com/innards-dev/innards/internal/format/ctfelf"
)

// holds reports whether a symbol covers an address. One of no size has its first byte alone.
func holds(s *ctfelf.Symbol, address uint64) bool { return address-s.Value < max(s.Size, 1) }

func unversioned(symbol string) string {
	name, _, _ := strings.Cut(symbol, "@")
	return name
}

// withoutUniqueSuffix removes what LTO adds to keep the statics of different files apart.
func withoutUniqueSuffix(symbol string) string {
	for _, suffix := range [...]string{".llvm.", ".lto_priv.", ".__uniq."} {
		if name, number, found := strings.Cut(symbol, suffix); found && span(number, isDigit) == len(number) {
			symbol = name
		}
	}
	return symbol
}
