// Package diff compares the types of two files by structure, and says what changed.
//
// Two declarations are the same if they are spelt alike down to the names of
// their structs, unions, enums and typedefs. The two definitions behind each
// such name are then a pair, to be compared in its turn. So a change is reported
// once, where it was made, and where a name has several definitions, each meets
// the one that is used in the same place.
package diff

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// Options says how to read the two files, and what to print.
type Options struct {
	Inputs [2]typeinfo.Options
	All    bool // count the types that only one file has, even if no symbol reaches them
	JSON   bool
	Quiet  bool
}

// Change is one difference. The fields are documented in docs/inspecting.md.
type Change struct {
	Subject string `json:"subject"`
	Kind    string `json:"kind"`
	Item    string `json:"item,omitempty"`
	Old     string `json:"old,omitempty"`
	New     string `json:"new,omitempty"`
	Message string `json:"message"`
}

// Diff prints how the types at the second path differ from those at the first,
// and reports whether they do.
func Diff(w io.Writer, paths [2]string, o Options) (differ bool, err error) {
	var inputs [2]*input
	for i, path := range paths {
		inputs[i], err = load(path, o.Inputs[i])
		if err != nil {
			return false, err
		}
	}
	for i, in := range inputs {
		// Of two raw files, nobody expects more than their types.
		if !in.hasSymbols() && (in.Machine != 0 || inputs[1-i].hasSymbols()) {
			o.Inputs[i].Log.Warnf(paths[i], "no symbols (stripped, or raw CTF), so variables and functions were not compared")
		}
	}
	changes := compare(inputs[0], inputs[1], o.All)
	switch {
	case o.Quiet:
	case o.JSON:
		err = writeJSON(w, changes)
	default:
		err = writeText(w, changes)
	}
	return len(changes) > 0, err
}

func load(path string, o typeinfo.Options) (*input, error) {
	info, err := typeinfo.Open(path, o)
	if err != nil {
		return nil, err
	}
	info.Narrow()
	info, err = info.Canonical()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	in := &input{Info: info}
	if info.Machine == 0 {
		return in, nil
	}
	return in, in.readLinkage(path)
}

// compare returns the changes from a to b, which must be canonical, in order of subject.
func compare(a, b *input, all bool) []Change {
	c := &comparer{sides: [2]*side{newSide(a), newSide(b)}, seen: map[visit]bool{}, alike: map[pair]bool{}}
	if x, y := a.Types.PointerSize(), b.Types.PointerSize(); x != y && x != 0 && y != 0 {
		c.resized("pointers", uint64(x), uint64(y))
	}
	if a.hasSymbols() && b.hasSymbols() {
		c.compareSymbols()
	} else {
		all = true
	}
	c.compareNamesakes()
	c.compareConstants(all)
	c.reportOneSided(all)
	return tidy(c.changes)
}

// tidy drops the repeats that several definitions of one name give.
func tidy(changes []Change) []Change {
	seen := map[Change]bool{}
	changes = slices.DeleteFunc(changes, func(c Change) bool {
		repeated := seen[c]
		seen[c] = true
		return repeated
	})
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Subject, b.Subject) })
	return changes
}

// side is one of the two files.
type side struct {
	*input
	definitions map[name][]*ctype.Type
	declared    map[name]bool // by a forward
	paired      map[*ctype.Type]bool
	// loose holds the types of what was added, removed or changed: the only
	// ways from a symbol to a type that the other side lacks.
	loose []*ctype.Type
}

// name is that of a typedef, struct, union or enum.
type name struct {
	kind ctype.Kind
	text string
}

func (n name) String() string { return n.kind.String() + " " + n.text }

func compareNames(a, b name) int {
	return cmp.Or(cmp.Compare(a.text, b.text), cmp.Compare(a.kind, b.kind))
}

func nameOf(t *ctype.Type) (name, bool) {
	if t.Kind == ctype.Forward {
		return name{t.Tag, t.Name}, true
	}
	return name{t.Kind, t.Name}, t.Name != "" && (t.Kind == ctype.Typedef || t.Kind.IsTagged())
}

func newSide(in *input) *side {
	s := &side{input: in, definitions: map[name][]*ctype.Type{}, declared: map[name]bool{}, paired: map[*ctype.Type]bool{}}
	for _, t := range in.Types.All() {
		if n, named := nameOf(t); t.Kind == ctype.Forward {
			s.declared[n] = true
		} else if named {
			s.definitions[n] = append(s.definitions[n], t)
		}
	}
	return s
}

func writeText(w io.Writer, changes []Change) error {
	out := bufio.NewWriter(w)
	for _, c := range changes {
		_, _ = fmt.Fprintln(out, status.Printable(c.Subject+": "+c.Message))
	}
	return out.Flush()
}

func writeJSON(w io.Writer, changes []Change) error {
	return jsonout.Write(w, struct {
		Schema  int      `json:"schema"`
		Equal   bool     `json:"equal"`
		Changes []Change `json:"changes"`
	}{jsonout.Schema, len(changes) == 0, append([]Change{}, changes...)})
}
