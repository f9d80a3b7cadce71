package members

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/symname"
)

func (x *Index) spelling(name string) string {
	common, isKnown := x.spellings[name]
	if !isKnown {
		common = symname.CommonSpelling(name)
		x.spellings[name] = common
	}
	return common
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
	if first != second || symname.WithoutArguments(a) != symname.WithoutArguments(b) {
		return false
	}
	return !hasCommonSpelling(a) || !hasCommonSpelling(b) || strings.Count(a, ",") != strings.Count(b, ",") || x.spelling(a) == x.spelling(b)
}
