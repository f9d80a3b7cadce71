package ctf

import (
	"strings"

	"github.com/innards-dev/innards/ctype"
)

// swappedSuffix ends the stored name of a number or enum that is [ctype.Type.Reversed],
// for which CTF has no field. Other readers at least show it, and do not take the type for its namesake.
const swappedSuffix = " (byte-swapped)"

func storedName(t *ctype.Type) string {
	if t.Reversed {
		return t.Name + swappedSuffix
	}
	return t.Name
}

func readByteOrder(t *ctype.Type) {
	if t.Hidden && (t.Kind == ctype.Integer || t.Kind == ctype.Float || t.Kind == ctype.Enum) {
		t.Name, t.Reversed = strings.CutSuffix(t.Name, swappedSuffix)
	}
}
