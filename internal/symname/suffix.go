package symname

import "strings"

// mostSuffixes is far above the number that compilers put on one name.
const mostSuffixes = 16

// suffixKind says why a compiler added a suffix to a link name.
type suffixKind uint8

const (
	noSuffix     suffixKind = iota
	cloneSuffix             // ".isra.0": a copy or a part of a function
	uniqueSuffix            // ".lto_priv.0": keeps the statics of different files apart
	numberSuffix            // ".1": the same, and also marks what gcc declared inside a function
)

// cutSuffix removes the last suffix that a compiler added to a link name.
func cutSuffix(link string) (rest string, kind suffixKind) {
	rest, number := cutWord(link)
	if number == "" || strings.Trim(number, "0123456789") != "" {
		return link, noSuffix
	}
	switch before, word := cutWord(rest); word {
	case "lto_priv", "llvm", "__uniq":
		return before, uniqueSuffix
	case "constprop", "isra", "part", "specialized", "clone":
		return before, cloneSuffix
	}
	return rest, numberSuffix
}

func cutWord(link string) (rest, word string) {
	if dot := strings.LastIndexByte(link, '.'); dot > 0 {
		return link[:dot], link[dot+1:]
	}
	return link, ""
}

// parts is a link name taken apart.
type parts struct {
	origin        string // without any suffix
	cloneSuffixes string
	isNumbered    bool
}

func split(link string) parts {
	p := parts{origin: link}
	for range mostSuffixes {
		rest, kind := cutSuffix(p.origin)
		switch kind {
		case noSuffix:
			return p
		case cloneSuffix:
			p.cloneSuffixes = p.origin[len(rest):] + p.cloneSuffixes
		case numberSuffix:
			p.isNumbered = true
		}
		p.origin = rest
	}
	return p
}

// Origin returns the link name of the function of the source that some code was made from.
func Origin(link string) string { return split(link).origin }

// IsClone reports whether a link name is that of a copy or a part of a function, as "parse.part.0" is.
func IsClone(link string) bool { return split(link).cloneSuffixes != "" }

// IsNumbered reports whether a link name has a bare number for a suffix, as "count.0" has.
func IsNumbered(link string) bool { return split(link).isNumbered }

// Unrenamed returns a link name without the suffixes that only keep statics apart:
// "run" for "run.lto_priv.0" or "run.1", and "run.isra.0" for "run.isra.0.llvm.12".
func Unrenamed(link string) string {
	p := split(link)
	return p.origin + p.cloneSuffixes
}

// Stem returns a link name without any suffix. Unlike [Origin], it also drops
// suffixes whose meaning is not known, such as those of "f._omp_fn.0" and "f.avx2".
func Stem(link string) string {
	dot := strings.IndexByte(link, '.')
	if dot <= 0 {
		return link
	}
	if !strings.HasPrefix(link, "_Z") || len(link) > longestSymbol || !mayHaveDottedIdentifier(link) {
		return link[:dot]
	}
	stem := link
	for range mostSuffixes {
		rest, _ := cutWord(stem)
		if _, ok := decode(rest); rest == stem || !ok {
			break
		}
		stem = rest
	}
	return stem
}

// mayHaveDottedIdentifier knows those of Rust ("a..b"), and gcc's for a coroutine's frame and an unnamed type.
func mayHaveDottedIdentifier(link string) bool {
	return strings.Contains(link, "..") || strings.Contains(link, ".Frame") || strings.Contains(link, ".frame") || strings.Contains(link, "._")
}

// ColdParent returns "f" for "f.cold", the rarely run blocks that gcc or clang moved out of f.
// They run in f's frame. Clang's "f.cold.1" has no parent: it is a function of its own, which f calls.
// With -fbasic-block-sections, "f.__part.3" and the landing pads in "f.eh" are such parts too.
func ColdParent(name string) (parent string, ok bool) {
	parent, last := cutWord(name)
	if last == "cold" || last == "eh" {
		return parent, true
	}
	if parent, word := cutWord(parent); word == "__part" && last != "" && strings.Trim(last, "0123456789") == "" {
		return parent, true
	}
	return "", false
}

// CutLocalAlias returns "f" for "f.localalias", the name by which gcc calls a global
// that no other module may replace. Any other link name comes back as it is.
func CutLocalAlias(link string) (original string, found bool) {
	original, found = strings.CutSuffix(Unrenamed(link), ".localalias")
	if !found {
		return link, false
	}
	return original, true
}

// appendAncestors appends what a clone was made from: "f.part.0" and "f" for "f.part.0.isra.0".
func appendAncestors(names []string, link string) []string {
	for range mostSuffixes {
		rest, kind := cutSuffix(link)
		if kind == noSuffix {
			break
		}
		if kind == cloneSuffix {
			names = append(names, rest)
		}
		link = rest
	}
	return names
}
