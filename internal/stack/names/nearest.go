package names

import "strings"

// Nearest finds what a misspelt word was meant to be.
type Nearest struct {
	Best string // "" if nothing offered was near

	word     string
	distance int // of Best, or the least that is too far
	row      []int
}

// NewNearest returns a search for a word.
func NewNearest(word string) *Nearest {
	const mostSlips = 3
	return &Nearest{word: strings.ToLower(word), distance: min(len(word)/4+1, mostSlips) + 1}
}

// Offer considers candidates. A compiler's clone of the word, such as "f.part.0", is as near as one slip.
func (n *Nearest) Offer(candidates ...string) {
	for _, candidate := range candidates {
		distance := n.distance
		if suffix, ok := strings.CutPrefix(candidate, n.word); ok && strings.HasPrefix(suffix, ".") {
			distance = 1
		} else if max(len(candidate)-len(n.word), len(n.word)-len(candidate)) < n.distance {
			distance = n.edits(strings.ToLower(candidate))
		}
		if distance < n.distance && distance < len(n.word) {
			n.Best, n.distance = candidate, distance
		}
	}
}

// edits returns the Levenshtein distance to the word.
func (n *Nearest) edits(candidate string) int {
	n.row = n.row[:0]
	for i := range len(n.word) + 1 {
		n.row = append(n.row, i)
	}
	for i := range len(candidate) {
		diagonal := i
		n.row[0] = i + 1
		for j := range len(n.word) {
			if candidate[i] != n.word[j] {
				diagonal++
			}
			diagonal, n.row[j+1] = n.row[j+1], min(diagonal, n.row[j]+1, n.row[j+1]+1)
		}
	}
	return n.row[len(n.word)]
}
