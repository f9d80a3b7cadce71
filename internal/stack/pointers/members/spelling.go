package members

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

// commonSpelling is the same for the ways to write a built-in type or a number. It leaves qualifiers out.
func commonSpelling(name string) string {
	if !strings.Contains(name, "<") {
		return name
	}
	return unspaced(wordRun.ReplaceAllStringFunc(name, func(run string) string {
		if run[0] >= '0' && run[0] <= '9' {
			return strings.TrimRight(run, "uUlL")
		}
		words := slices.DeleteFunc(strings.Fields(run), func(word string) bool { return word == "const" || word == "volatile" })
		if len(words) > 1 {
			words = slices.DeleteFunc(words, func(word string) bool { return word == "int" })
		}
		slices.Sort(words)
		return strings.Join(words, "+")
	}))
}

func (x *Index) spelling(name string) string {
	common, isKnown := x.spellings[name]
	if !isKnown {
		common = commonSpelling(name)
		x.spellings[name] = common
	}
	return common
}

// withoutArguments returns "Ring::Node" for "Ring<int>::Node".
func withoutArguments(name string) string {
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

// hasCommonSpelling reports false for a name with no arguments, or with casts, characters, addresses or types that have no name.
func hasCommonSpelling(name string) bool {
	return strings.Contains(name, "<") && !strings.ContainsAny(name, "('{&") &&
		!slices.ContainsFunc([]string{"nullptr", "omplex", "<unnamed"}, func(part string) bool { return strings.Contains(name, part) })
}

// mayBeOneClass reports whether two names may be spellings of one class. A compiler may leave default arguments out.
func (x *Index) mayBeOneClass(a, b string) bool {
	first, _, _ := strings.Cut(a, "<")
	second, _, _ := strings.Cut(b, "<")
	if first != second || withoutArguments(a) != withoutArguments(b) {
		return false
	}
	return !hasCommonSpelling(a) || !hasCommonSpelling(b) || strings.Count(a, ",") != strings.Count(b, ",") || x.spelling(a) == x.spelling(b)
}
