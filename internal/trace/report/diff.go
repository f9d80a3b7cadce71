package report

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/jsonout"
)

// diff is a profile beside an older one.
type diff struct {
	preamble
	Old       preamble  `json:"old"`
	Functions []diffRow `json:"functions"`
}

type diffRow struct {
	functionRow
	Old sums `json:"old"`
}

// NewDiff compares two profiles, with the largest change first. Functions are
// matched by label, since a rebuild moves their lines and addresses.
func NewDiff(old, current *Profile, order Order) Report {
	d := &diff{current.preamble, old.preamble, []diffRow{}}
	indexes := map[string]int{}
	for i, row := range current.Functions {
		indexes[row.label] = i
		d.Functions = append(d.Functions, diffRow{functionRow: row})
	}
	for _, row := range old.Functions {
		if i, found := indexes[row.label]; found {
			d.Functions[i].Old = row.sums
			continue
		}
		gone := diffRow{row, row.sums}
		gone.sums = sums{}
		d.Functions = append(d.Functions, gone)
	}
	change := func(row diffRow) uint64 { return distance(order.of(row.Old), order.of(row.sums)) }
	slices.SortStableFunc(d.Functions, func(a, b diffRow) int { return cmp.Compare(change(b), change(a)) })
	return d
}

func (d *diff) WriteJSON(w io.Writer) error { return jsonout.Write(w, d) }

func (d *diff) WriteText(w io.Writer) error {
	const line = "%10v %11s  %10s %11s  %10s %11s  %s%s\n"
	out := newPrinter(w)
	out.printf(line, "Calls", "Change", "Total", "Change", "Self", "Change", "Function", "")
	count := func(n uint64) string { return strconv.FormatUint(n, 10) }
	for _, row := range d.Functions {
		mark := ""
		if row.Old.empty() {
			mark = " [new]"
		} else if row.empty() {
			mark = " [gone]"
		}
		out.printf(line, row.Calls, signed(row.Old.Calls, row.Calls, count),
			duration(row.Total), signed(row.Old.Total, row.Total, duration),
			duration(row.Self), signed(row.Old.Self, row.Self, duration), row.label, mark)
	}
	return out.Flush()
}

func distance(a, b uint64) uint64 { return max(a, b) - min(a, b) }

func signed(old, current uint64, format func(uint64) string) string {
	size := strings.TrimLeft(format(distance(old, current)), " ")
	switch {
	case current > old:
		return "+" + size
	case current < old:
		return "-" + size
	}
	return "="
}
