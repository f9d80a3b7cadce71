package symname

import (
	"slices"
	"strings"
)

// Fit is how closely a [Pattern] fits an entry. A greater one is closer.
type Fit uint8

// The fits.
const (
	NoFit       Fit = iota
	ByWildcard      // "*" or "?" had to stand for something
	ByOrigin        // the entry is a clone of what was named
	ByShortName     // the parameters were left out
	ByFullName      // a link name, or the whole name in the source
)

// Pattern is a name that the user wrote, which may have a file and wildcards. It tests
// entries one at a time, for a caller that meets them so, or has only a name or two to find.
type Pattern struct {
	whole  nameTest // the text, in case its colon is part of a name
	file   string   // "" if it has none
	inFile nameTest // what follows the file
}

// NewPattern reads a name or a pattern. Any text is one.
func NewPattern(text string) *Pattern {
	file, name, _ := CutFile(text)
	return &Pattern{whole: newNameTest(text), file: file, inFile: newNameTest(name)}
}

// String returns the text that the user wrote.
func (p *Pattern) String() string { return p.whole.text }

// Fit tests an entry. It calls isIn with the pattern's file, if it has one and the name fits.
func (p *Pattern) Fit(e *Entry, isIn func(file string) bool) Fit {
	fit := p.whole.fit(e)
	if p.file == "" {
		return fit
	}
	if closer := p.inFile.fit(e); closer > fit && isIn(p.file) {
		return closer
	}
	return fit
}

// nameTest is a pattern with no file.
type nameTest struct {
	text         string
	hasWildcards bool
	spellsResult bool
	literal      string // a part of the link name of whatever fits
	// If the text is a link name, these are the names in the source of what it was made from.
	source, adaSource string
}

func newNameTest(text string) nameTest {
	origin := Origin(Unversioned(text))
	return nameTest{
		text: text, hasWildcards: HasWildcards(text), spellsResult: spellsResult(text), literal: unmangledPart(text),
		source: Demangle(origin), adaSource: DemangleAda(origin),
	}
}

func (t *nameTest) fit(e *Entry) Fit {
	if !t.mayFit(e) {
		return NoFit
	}
	full := e.appendFullNames(nil)
	var originNames []string
	if origins, isClone := e.origins(); isClone {
		originNames = origins.appendFullNames(nil)
		// This comes first since "f(int) [clone .isra.0]" has the short name of f itself.
		if anyIs(appendShortNames(originNames, originNames), t.text, e.Ada) {
			return ByOrigin
		}
	}
	switch {
	case anyIs(full, t.text, e.Ada), t.isLostLinkName(e):
		return ByFullName
	case anyIs(appendShortNames(nil, full), t.text, e.Ada):
		return ByShortName
	case t.hasWildcards && anyMatches(forPattern(append(full, originNames...), t.spellsResult), t.text, e.Ada):
		return ByWildcard
	}
	return NoFit
}

// isLostLinkName reports whether the text could be the link name of an entry that has lost its own.
func (t *nameTest) isLostLinkName(e *Entry) bool {
	if e.Ada {
		return e.IsDemangled && e.Name == t.adaSource
	}
	return e.IsDemangled && e.Name == t.source
}

// mayFit spares most entries the demangler, which would take nearly all the time of a search.
func (t *nameTest) mayFit(e *Entry) bool {
	if e.Ada || e.IsDemangled {
		return true
	}
	hasLiteral := func(name string) bool { return strings.Contains(name, t.literal) }
	return hasLiteral(e.Name) || hasLiteral(e.Label) || slices.ContainsFunc(e.Aliases, hasLiteral)
}

// unmangledPart returns a part of a name that mangling leaves as it is: "pay" of "shop::pay(int)".
// It returns "" if there may be none.
func unmangledPart(name string) string {
	// Operators are mangled as codes, and so are these classes of std and their constructors.
	const abbreviated = "allocator basic_string basic_istream basic_ostream basic_iostream"
	last := Unqualified(WithoutParameters(name))
	isWord := strings.Trim(last, base62+"_") == ""
	if !isWord || strings.Contains(name, "operator") {
		return ""
	}
	// In "vtable for int" the last word is a code too.
	if strings.Contains(WithoutParameters(name), " ") {
		return ""
	}
	if strings.HasPrefix(name, "std::") && strings.Contains(abbreviated, last) {
		return ""
	}
	return last
}
