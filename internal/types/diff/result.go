package diff

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/status"
)

// Change is one difference. The fields are documented in docs/inspecting.md.
type Change struct {
	Subject string `json:"subject"`
	Kind    string `json:"kind"`
	Item    string `json:"item,omitempty"`
	Old     string `json:"old,omitempty"`
	New     string `json:"new,omitempty"`
	Message string `json:"message"`
}

// Skip is something without which the files cannot be called equal, and which could not be compared.
type Skip struct {
	Symbol string `json:"symbol"` // or the type, or the part of a file
	Reason string `json:"reason"`
}

// result is the outcome of a comparison.
type result struct {
	symbols, types int // pairs that were compared
	skipped        []Skip
	changes        []Change
}

// addDetails takes from the comparison of two files' DWARF what that of their CTF could not see.
// The DWARF may be that of only some objects, so what it lacks is no change.
func (r *result) addDetails(dwarf *comparer) {
	type key struct{ subject, kind, item string }
	known := map[key]bool{}
	for _, c := range r.changes {
		known[key{c.Subject, c.Kind, c.Item}] = true
	}
	for _, c := range dwarf.changes {
		isOneSided := strings.HasPrefix(c.Kind, "symbol-") || c.Kind == "type-added" || c.Kind == "type-removed"
		if !isOneSided && !known[key{c.Subject, c.Kind, c.Item}] {
			r.changes = append(r.changes, c)
		}
	}
	stillSkipped := map[string]bool{}
	for _, s := range dwarf.skipped {
		stillSkipped[s.Symbol] = true
	}
	r.skipped = slices.DeleteFunc(r.skipped, func(s Skip) bool { return !stillSkipped[s.Symbol] })
	for _, s := range dwarf.skipped {
		if s.Reason == onlyDeclared || s.Reason == undescribed {
			r.skipped = append(r.skipped, s)
		}
	}
	r.skipped = withoutRepeats(r.skipped)
	r.symbols, r.types, r.changes = max(r.symbols, dwarf.symbols), max(r.types, dwarf.types), tidy(r.changes)
}

// tidy drops the repeats that several definitions of one name give, and sorts by subject.
func tidy(changes []Change) []Change {
	changes = withoutRepeats(changes)
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Subject, b.Subject) })
	return changes
}

func withoutRepeats[T comparable](list []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(list, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

// shortfall says why the files could be unequal although no change was found, or is nil.
func (r *result) shortfall() error {
	if len(r.skipped) == 0 {
		if r.symbols+r.types == 0 && len(r.changes) == 0 {
			return errors.New("nothing was compared, since no symbol or type is described in both files (compile with -g)")
		}
		return nil
	}
	var reasons []string
	names := map[string][]string{}
	for _, s := range r.skipped {
		if names[s.Reason] == nil {
			reasons = append(reasons, s.Reason)
		}
		names[s.Reason] = append(names[s.Reason], s.Symbol)
	}
	for i, reason := range reasons {
		reasons[i] = status.Examples(names[reason]) + ": " + reason
	}
	return fmt.Errorf("could not compare %s (--ignore leaves a name out)", strings.Join(reasons, "; "))
}

func (r *result) writeText(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, c := range r.changes {
		_, _ = fmt.Fprintln(out, status.Printable(c.Subject+": "+c.Message))
	}
	return out.Flush()
}

func (r *result) writeJSON(w io.Writer) error {
	return jsonout.Write(w, struct {
		Schema        int      `json:"schema"`
		Equal         bool     `json:"equal"`
		Compared      int      `json:"compared"`
		ComparedTypes int      `json:"compared_types"`
		Skipped       []Skip   `json:"skipped"`
		Changes       []Change `json:"changes"`
	}{jsonout.Schema, len(r.changes) == 0 && r.shortfall() == nil, r.symbols, r.types, append([]Skip{}, r.skipped...), append([]Change{}, r.changes...)})
}
