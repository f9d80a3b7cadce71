package catch

import (
	"fmt"
	"strconv"
	"strings"
)

// frame is a line of a report, as report.c in the C runtime writes it:
//
//	#3 0x55d0c0de122a (/opt/shop+0x122a) (BuildId: 9f2c41d7) [scanned] [12 times]
type frame struct {
	number, address string // as written
	path            string // empty for an address in no module
	offset          uint64 // the link-time address, less one if it is a return address
	buildID         string
	marks           string // each in brackets, after a space
}

// parseFrame reads from both ends, since a path may hold anything.
func parseFrame(line string) (f frame, ok bool) {
	number, rest, _ := strings.Cut(line, " ")
	if !strings.HasPrefix(number, "#") || !strings.HasPrefix(rest, "0x") {
		return frame{}, false
	}
	f.number = number
	f.address, _, _ = strings.Cut(rest, " ")
	rest = rest[len(f.address):]
	end := strings.LastIndexByte(rest, ')') + 1
	place := rest[:end]
	f.marks = rest[end:]
	if place == "" {
		return f, true
	}
	const idLabel = " (BuildId: "
	if i := strings.LastIndex(place, idLabel); i >= 0 && !strings.Contains(place[i:], "+") {
		place, f.buildID = place[:i], place[i+len(idLabel):len(place)-1]
	}
	place, opened := strings.CutPrefix(strings.TrimSuffix(place, ")"), " (")
	plus := strings.LastIndex(place, "+0x")
	if !opened || plus < 0 {
		return frame{}, false
	}
	offset, err := strconv.ParseUint(place[plus+len("+0x"):], 16, 64)
	f.path, f.offset = unescaped(place[:plus]), offset
	return f, err == nil
}

// unescaped restores the control characters of a path, which are written as in \012.
func unescaped(path string) string {
	for c := range ' ' {
		path = strings.ReplaceAll(path, fmt.Sprintf(`\%03o`, c), string(c))
	}
	return path
}
