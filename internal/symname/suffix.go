package symname

import "strings"

// mostSuffixes is far above the number that compilers put on one name.
const mostSuffixes = 16

// cutSuffix removes the last suffix that a compiler added to a link name. A clone is a copy or a part of
// a function. The other suffixes, clang's bare number among them, only keep the names of statics apart.
func cutSuffix(link string) (rest string, isClone, found bool) {
	rest, word := cutWord(link)
	if word == "" || strings.Trim(word, "0123456789") != "" {
		return link, false, false
	}
	switch before, kind := cutWord(rest); kind {
	case "lto_priv", "llvm", "__uniq":
		return before, false, true
	case "constprop", "isra", "part", "specialized", "clone":
		return before, true, true
	}
	return rest, false, true
}

func cutWord(link string) (rest, word string) {
	if i := strings.LastIndexByte(link, '.'); i > 0 {
		return link[:i], link[i+1:]
	}
	return link, ""
}

// split returns a link name without its suffixes, and those of them that mark a clone.
func split(link string) (origin, cloneSuffixes string) {
	for range mostSuffixes {
		rest, isClone, found := cutSuffix(link)
		if !found {
			break
		}
		if isClone {
			cloneSuffixes = link[len(rest):] + cloneSuffixes
		}
		link = rest
	}
	return link, cloneSuffixes
}

// Origin returns the link name of the function of the source that some code was made from.
func Origin(link string) string {
	origin, _ := split(link)
	return origin
}

// IsClone reports whether a link name is that of a copy or a part of a function, as "parse.part.0" is.
func IsClone(link string) bool {
	_, cloneSuffixes := split(link)
	return cloneSuffixes != ""
}

// Unrenamed returns the name that a symbol would have without link-time optimisation: "run" for "run.lto_priv.0".
func Unrenamed(link string) string {
	origin, cloneSuffixes := split(link)
	return origin + cloneSuffixes
}

// ColdParent returns "f" for "f.cold", the rarely run blocks that gcc or clang moved out of f.
// They run in f's frame. Clang's "f.cold.1" has no parent: it is a function of its own, which f calls.
func ColdParent(name string) (parent string, ok bool) {
	parent, ok = strings.CutSuffix(name, ".cold")
	if !ok || parent == "" {
		return "", false
	}
	return parent, true
}

// AppendAncestors appends "f.part.0" and "f" for "f.part.0.isra.0".
func AppendAncestors(names []string, link string) []string {
	for range mostSuffixes {
		rest, isClone, found := cutSuffix(link)
		if !found {
			break
		}
		if isClone {
			names = append(names, rest)
		}
		link = rest
	}
	return names
}
