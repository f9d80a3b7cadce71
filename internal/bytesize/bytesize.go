// Package bytesize reads a number of bytes, in the forms of linker scripts and of command lines alike.
package bytesize

import (
	"fmt"
	"strconv"
	"strings"
)

// Parse reads a size such as 1024, 0x400, 1K or 1 KiB. The units are K, M and G, which are powers of 1024.
// Case does not matter.
func Parse(text string) (uint64, error) {
	digits, shift := cutUnit(strings.ToLower(strings.TrimSpace(text)))
	base := 10
	if hex, isHex := strings.CutPrefix(digits, "0x"); isHex {
		digits, base = hex, 16
	} else if shift == 0 {
		digits = strings.TrimSuffix(digits, "b") // which in hexadecimal is a digit
	}
	number, err := strconv.ParseUint(strings.TrimSpace(digits), base, 64-shift)
	if err != nil {
		return 0, fmt.Errorf("%s is not a number such as 1024, 0x400 or 1K", text)
	}
	return number << shift, nil
}

// cutUnit returns a lower-case size without its unit, and the unit as a power of two.
func cutUnit(text string) (digits string, shift int) {
	for i, unit := range [...]string{"k", "m", "g"} {
		for _, ending := range [...]string{"", "b", "i", "ib"} {
			if digits, found := strings.CutSuffix(text, unit+ending); found {
				return digits, 10 * (i + 1)
			}
		}
	}
	return text, 0
}
