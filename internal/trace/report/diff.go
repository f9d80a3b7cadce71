package report

import (
	"cmp"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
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
	// OldFile is set where only the name shows that this is the function which the older build had in that file.
	OldFile string `json:"old_file,omitempty"`
}

// NewDiff compares two profiles, with the largest change first.
func NewDiff(old, current *Profile, order Order) Report {
	d := &diff{current.preamble, old.preamble, []diffRow{}}
	pairs := pairFunctions(old, current)
	for i, row := range current.Functions {
		added := diffRow{functionRow: row}
		if before := pairs.earlier[i]; before != nil {
			added.Old, added.Pruned = before.sums, row.Pruned || before.Pruned
			if before.File != "" && row.File != "" && before.home != row.home {
				added.OldFile = before.File
			}
		}
		d.Functions = append(d.Functions, added)
	}
	for i, row := range old.Functions {
		if !pairs.isPaired[i] {
			gone := diffRow{functionRow: row, Old: row.sums}
			gone.sums, gone.IsMostlyHooks = sums{}, false
			d.Functions = append(d.Functions, gone)
		}
	}
	d.tellApart()
	change := func(row diffRow) uint64 { return distance(order.of(row.Old), order.of(row.sums)) }
	slices.SortStableFunc(d.Functions, func(a, b diffRow) int { return cmp.Compare(change(b), change(a)) })
	return d
}

// tellApart adds the file to a name that was the only one in its trace, but is not in both together.
func (d *diff) tellApart() {
	users := map[string]int{}
	for _, row := range d.Functions {
		users[row.Name]++
	}
	for i := range d.Functions {
		if row := &d.Functions[i]; users[row.Name] > 1 && row.hasBareLabel() {
			row.label = status.Printable(row.home) + ":" + row.label
		}
	}
}

func (r *functionRow) hasBareLabel() bool {
	name := status.Printable(r.Name)
	return r.label == name || r.label == symname.Brief(name)
}

func (d *diff) WriteJSON(w io.Writer) error { return jsonout.Write(w, d) }

func (d *diff) WriteText(w io.Writer) error {
	const line = "%10v %11s  %10s %11s  %10s %11s  %s%s\n"
	out := newPrinter(w)
	out.printf(line, "Calls", "Change", "Total", "Change", "Self", "Change", "Function", "")
	count := func(n uint64) string { return strconv.FormatUint(n, 10) }
	for _, row := range d.Functions {
		mark := ""
		switch {
		case row.Old.empty():
			mark = " [new]"
		case row.empty():
			mark = " [gone]"
		case row.OldFile != "":
			mark = " [was in " + status.Printable(path.Base(row.OldFile)) + "]"
		}
		out.printf(line, row.Calls, signed(row.Old.Calls, row.Calls, count),
			duration(row.Total), signed(row.Old.Total, row.Total, duration),
			duration(row.Self), signed(row.Old.Self, row.Self, duration), row.title(), mark)
	}
	if d.RecordedWith != d.Old.RecordedWith {
		out.printf("\nNote: the old trace was recorded with %s and the new one with %s, which alone makes their figures differ.\n",
			cmp.Or(d.Old.RecordedWith, "no filter"), cmp.Or(d.RecordedWith, "no filter"))
	} else {
		d.printFilterNote(out)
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
