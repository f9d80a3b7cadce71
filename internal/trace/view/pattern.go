package view

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/symname"
)

// Patterns choose functions by name. In a pattern * stands for any text and ?
// for any one character. Brackets stand for themselves, as C++ names are full of them.
type Patterns []string

// Add adds a list of patterns. It splits at commas, but for those inside the
// brackets of a C++ name.
func (p *Patterns) Add(list string) {
	start, depth := 0, 0
	for i, c := range list + "," {
		switch {
		case c == '(' || c == '<':
			depth++
		case c == ')' || c == '>':
			depth = max(depth-1, 0)
		case (c == ',' && depth == 0) || i == len(list):
			if pattern := strings.TrimSpace(list[start:i]); pattern != "" {
				*p = append(*p, pattern)
			}
			start = i + 1
		}
	}
}

// Match reports whether a pattern matches a name, with or without its parameters.
func (p Patterns) Match(name string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		return match(pattern, name) || match(pattern, symname.WithoutParameters(name))
	})
}

// match needs to go back only to the last star: whatever an earlier one could
// take in addition, that one can take instead.
func match(pattern, name string) bool {
	p, n := []rune(pattern), []rune(name)
	i, j, star, resume := 0, 0, -1, 0
	for j < len(n) {
		switch {
		case i < len(p) && p[i] == '*':
			star, resume = i, j
			i++
		case i < len(p) && (p[i] == '?' || p[i] == n[j]):
			i, j = i+1, j+1
		case star >= 0:
			resume++
			i, j = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(string(p[i:]), "*") == ""
}
