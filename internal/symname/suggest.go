package symname

import (
	"slices"
	"strings"
)

// Suggester finds what a misspelt word was meant to be. Case does not count.
type Suggester struct {
	word      string // in lower case
	tolerance int    // the most slips that a suggestion may be away
	near      []string
	distances map[string]int // of those
}

// NewSuggester returns a search for a word.
func NewSuggester(word string) *Suggester {
	const lettersPerSlip, mostSlips = 4, 3
	word = strings.ToLower(word)
	length := len(word) - (strings.IndexByte(word, ' ') + 1) // a keyword such as "struct" earns no slips
	// With as many slips as it has letters, a word would be near to anything.
	tolerance := min(1+length/lettersPerSlip, mostSlips, max(length-1, 0))
	return &Suggester{word: word, tolerance: tolerance, distances: map[string]int{}}
}

// Offer considers candidates. One that is the word with a compiler's suffix, or with
// another file, scope or keyword, is as near as one slip.
func (s *Suggester) Offer(candidates ...string) {
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		suffix, hasWord := strings.CutPrefix(lower, s.word)
		switch distance := editDistance(s.word, lower, s.tolerance); {
		case hasWord && strings.HasPrefix(suffix, "."):
			s.add(candidate, 1)
		case distance <= s.tolerance:
			s.add(candidate, distance)
		case Unqualified(lower) == Unqualified(s.word):
			s.add(candidate, 1)
		}
	}
}

// OfferLonger considers candidates that the word may be a part of. They come after all that Offer accepts.
func (s *Suggester) OfferLonger(candidates ...string) {
	const shortestPart = 4
	if len(s.word) < shortestPart {
		return
	}
	for _, candidate := range candidates {
		if candidate == Unqualified(candidate) && strings.Contains(strings.ToLower(candidate), s.word) {
			s.add(candidate, s.tolerance+len(candidate)-len(s.word))
		}
	}
}

func (s *Suggester) add(candidate string, distance int) {
	earlier, isListed := s.distances[candidate]
	if !isListed {
		s.near = append(s.near, candidate)
	}
	if !isListed || distance < earlier {
		s.distances[candidate] = distance
	}
}

// Nearest returns at most so many suggestions, the nearest first, and equals as they were offered.
func (s *Suggester) Nearest(most int) []string {
	slices.SortStableFunc(s.near, func(a, b string) int { return s.distances[a] - s.distances[b] })
	return s.near[:min(len(s.near), most)]
}

// Question returns "; did you mean a or b?", to end a message with, or "" if nothing is near.
func (s *Suggester) Question(most int) string {
	if len(s.near) == 0 {
		return ""
	}
	return "; did you mean " + strings.Join(s.Nearest(most), " or ") + "?"
}

// editDistance counts the insertions, deletions, changes and swaps that turn a into
// b. Any answer above limit means only that it is more.
func editDistance(a, b string, limit int) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	switch {
	case a == "" || b == "":
		return len(a) + len(b)
	case limit == 0 || len(a) > len(b)+limit || len(b) > len(a)+limit:
		return limit + 1
	}
	changed := editDistance(a[1:], b[1:], limit-1)
	deleted := editDistance(a[1:], b, limit-1)
	inserted := editDistance(a, b[1:], limit-1)
	best := min(changed, deleted, inserted)
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		swapped := editDistance(a[2:], b[2:], limit-1)
		best = min(best, swapped)
	}
	return 1 + best
}

// Suggest returns the name that is nearest to one that fits nothing, or "". It has a file if that one has.
func (x *Index[I]) Suggest(name string) string {
	_, bare, hasFile := CutFile(name)
	suggester := NewSuggester(bare)
	var names []string
	for i := range x.list.Len() {
		names = x.appendNames(names[:0], I(i))
		suggester.Offer(names...)
	}
	nearest := suggester.Nearest(1)
	if len(nearest) == 0 {
		return ""
	}
	if ids := x.All(nearest[0]); hasFile && ids != nil {
		return x.qualified(ids[0])
	}
	return nearest[0]
}
