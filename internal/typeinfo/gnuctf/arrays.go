package gnuctf

import (
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
)

// Early versions of gcc store long a[2][3] as three arrays of two (GCC bug
// 114186). Nothing in the CTF shows it; only the compiler's version does.

type arrayOrder uint8

const (
	orderUnknown arrayOrder = iota
	orderReversed
	orderRight
)

// firstRightGCC is the first major version with the fix. Measured: 12.2, 12.4 and
// 13.2 to 13.4 reverse; 14.1 and 16.2 do not.
const firstRightGCC = 14

// firstCTFGCC is the first with -gctf. An older one in .comment built the start-up files.
const firstCTFGCC = 12

func arrayOrderOf(f *elffile.File) arrayOrder {
	section := f.Section(".comment")
	if section == nil {
		return orderUnknown
	}
	seen := map[arrayOrder]bool{}
	for comment := range strings.SplitSeq(string(f.Raw(section)), "\x00") {
		if major := gccMajor(comment); major >= firstRightGCC {
			seen[orderRight] = true
		} else if major >= firstCTFGCC {
			seen[orderReversed] = true
		}
	}
	switch {
	case len(seen) != 1:
		return orderUnknown
	case seen[orderRight]:
		return orderRight
	}
	return orderReversed
}

// gccMajor reads "GCC: (vendor) 12.2.0 date (more)". The vendor may hold versions and brackets.
func gccMajor(comment string) int {
	rest, isGCC := strings.CutPrefix(comment, "GCC: ")
	if !isGCC {
		return 0
	}
	depth := 0
	for _, word := range strings.Fields(rest) {
		if digits, _, dotted := strings.Cut(word, "."); depth == 0 && dotted {
			if major, err := strconv.Atoi(digits); err == nil {
				return major
			}
		}
		depth += strings.Count(word, "(") - strings.Count(word, ")")
	}
	return 0
}

// dimensions is a multidimensional array as it is stored, outermost first.
type dimensions struct {
	graph  *ctype.Graph
	ids    []ctype.ID
	counts []uint64
	inner  ctype.Type // the last array, whose element is not one
	shared bool       // something else refers to one of the inner arrays
}

// mendArrays keeps every ID. It adds types where ld made two arrays share an inner one.
func mendArrays(name string, dicts []*Dict, order arrayOrder, log status.Log) {
	if order == orderRight {
		return
	}
	arrays := findDimensions(dicts)
	for _, a := range arrays {
		if order == orderUnknown {
			a.flatten()
		} else {
			a.reverse()
		}
	}
	if order == orderUnknown && len(arrays) > 0 {
		log.Warnf(name, "gave one dimension to %s, since no single gcc version in .comment says in which order they are stored",
			status.Count(len(arrays), "multidimensional array"))
	}
}

// findDimensions returns the arrays whose order matters, and that are more than part of another.
func findDimensions(dicts []*Dict) []dimensions {
	const maxDimensions = 64                // gcc nests no deeper in practice, and it keeps this linear
	asElement := map[*ctype.Type]int{}      // of how many arrays each array is the element
	usedElsewhere := map[*ctype.Type]bool{} // by anything but an array
	for _, d := range dicts {
		note := func(id ctype.ID, byArray bool) {
			if t := d.Types.Type(id); t != nil && t.Kind == ctype.Array && byArray {
				asElement[t]++
			} else if t != nil && t.Kind == ctype.Array {
				usedElsewhere[t] = true
			}
		}
		for _, t := range d.Types.All() {
			t.Refs(func(id *ctype.ID) { note(*id, t.Kind == ctype.Array) })
		}
		for _, e := range slices.Concat(d.Objects, d.Variables) {
			note(e.Type, false)
		}
	}
	var arrays []dimensions
	for _, d := range dicts {
		for id, top := range d.Types.All() {
			if top.Kind != ctype.Array || (asElement[top] > 0 && !usedElsewhere[top]) {
				continue
			}
			a := dimensions{graph: d.Types}
			for t := top; t != nil && t.Kind == ctype.Array && len(a.ids) < maxDimensions; id, t = t.Ref, d.Types.Type(t.Ref) {
				a.ids = append(a.ids, id)
				a.counts = append(a.counts, t.Count)
				a.inner = *t
				isInParent := id&ctype.ChildBase != a.ids[0]&ctype.ChildBase
				if t != top && (asElement[t] > 1 || usedElsewhere[t] || isInParent) {
					a.shared = true
				}
			}
			// Even the same counts need an array of their own if an inner one is about to change.
			if reversed := a.reversedCounts(); !slices.Equal(reversed, a.counts) || (a.shared && len(a.ids) > 2) {
				arrays = append(arrays, a)
			}
		}
	}
	return arrays
}

func (a *dimensions) reversedCounts() []uint64 {
	reversed := slices.Clone(a.counts)
	slices.Reverse(reversed)
	return reversed
}

// reverse works from the innermost array outwards. It rewrites each in place, but copies inner ones if any is shared.
func (a *dimensions) reverse() {
	t := a.inner
	for i, count := range slices.Backward(a.reversedCounts()) {
		t.Count = count
		if i > 0 && a.shared {
			t.Ref = a.graph.Add(t)
		} else {
			*a.graph.Type(a.ids[i]) = t
			t.Ref = a.ids[i]
		}
	}
}

func (a *dimensions) flatten() {
	t := a.inner
	for _, count := range a.counts[:len(a.counts)-1] {
		t.Count *= count
	}
	*a.graph.Type(a.ids[0]) = t
}
