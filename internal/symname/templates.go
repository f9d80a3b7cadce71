package symname

import (
	"regexp"
	"slices"
	"strings"
)

// Compilers spell the arguments of a template in their own ways, and one program may be built by several:
//
//	GCC      Ring<long unsigned int, 3, char const*, (Mode)1>
//	Clang    Ring<unsigned long, 3U, const char *, Mode::Fast>
//
// The first three arguments have a common spelling. The last has none, so only the template's name can be compared.

var wordRun = regexp.MustCompile(`\w+( \w+)*`)

// CommonSpelling is the same for the ways to write a built-in type or a number. It leaves qualifiers out.
func CommonSpelling(name string) string {
	if !strings.Contains(name, "<") {
		return name
	}
	return strings.ReplaceAll(wordRun.ReplaceAllStringFunc(name, func(run string) string {
		if run[0] >= '0' && run[0] <= '9' {
			return strings.TrimRight(run, "uUlL")
		}
		words := slices.DeleteFunc(strings.Fields(run), func(word string) bool { return word == "const" || word == "volatile" })
		if len(words) > 1 {
			words = slices.DeleteFunc(words, func(word string) bool { return word == "int" })
		}
		slices.Sort(words)
		return strings.Join(words, "+")
	}), " ", "")
}

// WithoutArguments returns "Ring::Node" for "Ring<int>::Node".
func WithoutArguments(name string) string {
	depth := 0
	return strings.Map(func(r rune) rune {
		switch {
		case r == '<':
			depth++
		case r == '>':
			depth--
		case depth == 0:
			return r
		}
		return -1
	}, name)
}
