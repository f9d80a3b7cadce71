package ci

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

const (
	lineBreak = `\n` // in a label: two characters
	builtIn   = "<built-in>"
	// maxBytes keeps the sum along any path far from overflow.
	maxBytes = 1 << 40
)

// label reads a node's label, in which every line may be missing:
//
//	f\na.c:5:5\n64 bytes (dynamic)\n1 dynamic objects\n v a.c:5:23\nunknown: KIND detail\nat: a.c:6:1
func (p *parser) label(n *node, label string) error {
	if name, rest, more := strings.Cut(label, lineBreak); p.inWrittenGraph() || !isSize(name) || (more && !isNumber(name[:1])) {
		n.name, label = p.plain(strings.TrimSpace(name)), rest
	}
	dynamic, objects := false, false
	for label != "" {
		var line string
		line, label = cutLine(label)
		var err error
		switch {
		case strings.HasPrefix(line, "unknown:"):
			err = p.reason(n, strings.TrimPrefix(line, "unknown:"))
		case strings.HasPrefix(line, "at: ") && n.nodeExtras != nil && len(n.reasons) > 0:
			n.reasons[len(n.reasons)-1].At = p.place(strings.TrimPrefix(line, "at: "))
		case objects && dynamic:
			n.extras().reasons = append(n.extras().reasons, dynamicObject(line))
		case strings.HasSuffix(line, " dynamic objects"):
			objects = true
		case !n.sized && isSize(line):
			dynamic, err = n.setSize(line)
		case !n.sized:
			n.place = p.place(line)
		}
		if err != nil {
			return err
		}
	}
	if dynamic && (n.nodeExtras == nil || len(n.reasons) == 0) {
		n.extras().reasons = []graph.Reason{{Kind: graph.DynamicFrame}}
	}
	return nil
}

// cutLine takes the first line off a label. A Windows path such as C:\new\a.c:1:2 stays whole.
func cutLine(label string) (line, rest string) {
	from := 0
	if drive := strings.Index(label, `:\`); drive > 0 && !strings.Contains(label[:drive], lineBreak) && !isNumber(label[drive-1:drive]) {
		from = drive + 1 + max(0, strings.IndexByte(label[drive+1:], ':'))
	}
	end := strings.Index(label[from:], lineBreak)
	if end < 0 {
		return strings.TrimSpace(label), ""
	}
	return strings.TrimSpace(label[:from+end]), label[from+end+len(lineBreak):]
}

// cutSize splits "96 bytes (static)".
func cutSize(line string) (number, qualifier string, found bool) {
	number, qualifier, found = strings.Cut(line, "bytes")
	if !found {
		number, qualifier, found = strings.Cut(strings.ToLower(line), "bytes")
	}
	return strings.TrimSpace(number), strings.TrimSpace(qualifier), found
}

func isSize(line string) bool {
	number, qualifier, found := cutSize(line)
	return found && number != "" && (qualifier == "" || (qualifier[0] == '(' && (number == unfilled || isNumber(number[:1]))))
}

func (n *node) setSize(line string) (dynamic bool, err error) {
	number, qualifier, _ := cutSize(line)
	if number == unfilled {
		return false, errUnfilled
	}
	n.sized = true
	n.frame, err = parseBytes(number)
	switch strings.ToLower(strings.ReplaceAll(qualifier, " ", "")) {
	case "", "(static)", "(dynamic,bounded)":
		return false, err
	case "(dynamic)":
		return true, err
	}
	return false, fmt.Errorf("%q is not (static), (dynamic) or (dynamic,bounded)", qualifier)
}

func parseBytes(text string) (int64, error) {
	digits, base := text, 10
	if hex, found := strings.CutPrefix(strings.ToLower(text), "0x"); found {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil || n > maxBytes {
		return 0, fmt.Errorf("%q is not a number of bytes between 0 and 2^40", text)
	}
	return int64(n), nil
}

func (p *parser) reason(n *node, text string) error {
	kind, detail, _ := strings.Cut(strings.TrimSpace(text), " ")
	if kind == "" {
		return errors.New(`"unknown:" needs a kind`)
	}
	r := graph.Reason{Kind: graph.Kind(kind), Detail: p.plain(detail)}
	if (!r.Kind.IsGap() && !p.inWrittenGraph()) || strings.Trim(kind, "abcdefghijklmnopqrstuvwxyz-") != "" {
		return fmt.Errorf("%q is not a kind of unknown", kind)
	}
	n.extras().reasons = append(n.extras().reasons, r)
	return nil
}

func dynamicObject(line string) graph.Reason {
	name, place, _ := strings.Cut(line, " ")
	if name == "(null)" {
		name = "alloca"
	}
	return graph.Reason{Kind: graph.DynamicFrame, At: parsePlace(place), Detail: name}
}

func (p *parser) place(text string) graph.Place {
	place := parsePlace(text)
	place.File = p.plain(place.File)
	return place
}

// parsePlace reads what Place.String writes. In an instance of an Ada generic, the places of
// the instantiations follow in brackets; they are dropped, since an indirect edge lacks them.
func parsePlace(text string) (place graph.Place) {
	if strings.HasSuffix(text, "]") {
		text, _, _ = strings.Cut(text, " [")
	}
	if hex, found := strings.CutPrefix(text, "0x"); found {
		if address, err := strconv.ParseUint(hex, 16, 64); err == nil {
			return graph.At(address)
		}
	}
	for range 2 {
		colon := strings.LastIndexByte(text, ':')
		digits := strings.TrimSpace(text[colon+1:])
		if colon < 0 || !isNumber(digits) {
			break
		}
		number, _ := strconv.ParseUint(digits, 10, 32) // the largest, if out of range
		text, place.Line, place.Column = strings.TrimSpace(text[:colon]), uint32(number), place.Line
	}
	if text == builtIn {
		return graph.Place{}
	}
	place.File = text
	return place
}

func isNumber(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}
