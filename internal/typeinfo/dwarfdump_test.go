package typeinfo

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// dumpedEntry is an entry as llvm-dwarfdump prints it.
type dumpedEntry struct {
	tag    string
	attrs  map[string]string
	parent *dumpedEntry
	indent int
}

type dump struct {
	entries []*dumpedEntry
	at      map[uint64]*dumpedEntry
}

func parseDump(text string) *dump {
	d := &dump{at: map[uint64]*dumpedEntry{}}
	head := regexp.MustCompile(`^(0x\w+):( +)DW_TAG_(\w+)`)
	var e *dumpedEntry
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		m := head.FindStringSubmatch(paragraph)
		if m == nil {
			continue
		}
		for e != nil && e.indent >= len(m[2]) {
			e = e.parent
		}
		e = &dumpedEntry{tag: m[3], attrs: map[string]string{}, parent: e, indent: len(m[2])}
		for _, attr := range strings.Split(paragraph, " DW_AT_")[1:] {
			name, value, _ := strings.Cut(strings.TrimSpace(attr), "\t(")
			e.attrs[name] = strings.TrimSuffix(value, ")")
		}
		d.entries, d.at[uint64(number(m[1]))] = append(d.entries, e), e
	}
	return d
}

func number(text string) int64 {
	first, _, _ := strings.Cut(text, " ")
	n, _ := strconv.ParseInt(first, 0, 64)
	return n
}

func (d *dump) typeOf(e *dumpedEntry) string {
	if origin, ok := e.attrs["abstract_origin"]; ok && e.attrs["type"] == "" {
		return d.typeOf(d.at[uint64(number(origin))])
	}
	_, name, _ := strings.Cut(e.attrs["type"], " ")
	return strings.Trim(name, `"`)
}

type dumpedRange struct {
	start, end int64
	expr       string
}

var dumpedRangePattern = regexp.MustCompile(`\[(0x\w+), (0x\w+)\)(?:: (.*))?`)

func parseRanges(text string) (ranges []dumpedRange) {
	for _, m := range dumpedRangePattern.FindAllStringSubmatch(text, -1) {
		ranges = append(ranges, dumpedRange{number(m[1]), number(m[2]), m[3]})
	}
	return ranges
}

func (e *dumpedEntry) code() []dumpedRange {
	if high, ok := e.attrs["high_pc"]; ok {
		return []dumpedRange{{start: number(e.attrs["low_pc"]), end: number(high)}}
	}
	if e.tag == "lexical_block" && e.attrs["ranges"] == "" {
		return e.parent.code()
	}
	return parseRanges(e.attrs["ranges"])
}

// during gives the ranges of a location, which are those of a scope unless it is a list.
func during(location string, scope *dumpedEntry) []dumpedRange {
	if !strings.HasPrefix(location, "DW_OP_") {
		return parseRanges(location)
	}
	ranges := scope.code()
	for i := range ranges {
		ranges[i].expr = location
	}
	return ranges
}

// locals describes the places of the variables whose types pass a test, as describeLocals does.
func (d *dump) locals(wanted func(typ string) bool) (lines []string) {
	for _, e := range d.entries {
		function := e.parent
		for function != nil && function.tag != "subprogram" {
			function = function.parent
		}
		if (e.tag != "variable" && e.tag != "formal_parameter") || function == nil || function.code() == nil || !wanted(d.typeOf(e)) {
			continue
		}
		for _, r := range during(e.attrs["location"], e.parent) {
			for _, place := range dumpedPlaces(r, function) {
				lines = append(lines, fmt.Sprintf("%#x %s %s", function.code()[0].start, d.typeOf(e), place))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

var (
	dumpedPiece    = regexp.MustCompile(`(.*?)(?:, )?(?:DW_OP_piece (\w+)(?:, )?|$)`)
	dumpedRegister = regexp.MustCompile(`^DW_OP_(b?)reg(\d+) \w+([-+]\d+)?(, DW_OP_stack_value)?$`)
	dumpedSlot     = regexp.MustCompile(`^DW_OP_fbreg ([-+]\d+)$`)
)

func dumpedPlaces(r dumpedRange, function *dumpedEntry) (places []string) {
	piece := int64(0)
	for _, part := range dumpedPiece.FindAllStringSubmatch(r.expr, -1) {
		add := func(start, end int64, where string, offset int64) {
			places = append(places, fmt.Sprintf("%#x-%#x %d+%d %s%+d", start, end, piece, number(part[2]), where, offset))
		}
		if m := dumpedRegister.FindStringSubmatch(part[1]); m != nil && m[1] == "b" && m[4] == "" {
			add(r.start, r.end, "at r"+m[2], number(m[3]))
		} else if m != nil {
			add(r.start, r.end, "in r"+m[2], number(m[3]))
		} else if slot := dumpedSlot.FindStringSubmatch(part[1]); slot != nil {
			for _, base := range during(function.attrs["frame_base"], function) {
				where, offset := "at cfa", number(slot[1])
				if m := dumpedRegister.FindStringSubmatch(base.expr); m != nil {
					where, offset = "at base r"+m[2], offset+number(m[3])
				}
				if r.start < base.end && cmp.Or(r.end-r.start, 1) > base.start-r.start {
					add(max(r.start, base.start), min(r.end, base.end), where, offset)
				}
			}
		}
		piece += number(part[2])
	}
	return places
}
