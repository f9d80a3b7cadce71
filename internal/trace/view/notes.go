package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/file"
)

// RecordedWith returns the flags that narrowed a recording, or "".
func RecordedWith(f file.Filter) string {
	var flags []string
	add := func(isGiven bool, flag string) {
		if isGiven {
			flags = append(flags, status.Printable(flag))
		}
	}
	add(f.Only != "", "--only "+f.Only)
	add(f.Exclude != "", "--exclude "+f.Exclude)
	add(f.OwnCode, "--own-code")
	add(f.Depth != 0, fmt.Sprint("--depth ", f.Depth))
	add(f.MinTime != 0, "--min-time "+strings.Replace(time.Duration(f.MinTime).String(), "µ", "u", 1))
	return strings.Join(flags, " ")
}

// PartialNote says which sums a recording's filter has made partial, or returns "".
func PartialNote(f file.Filter) string {
	if f.MinTime == 0 {
		return ""
	}
	return "the trace was recorded with " + RecordedWith(f) + ", so its figures are of the slow calls alone, and a self time includes all shorter calls"
}
