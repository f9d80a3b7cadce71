package symname

import "strings"

// WithoutParameters turns "A::f(int) const" into "A::f". A name that does not end
// in parameters, such as that of the variable "f(int)::count", stays as it is.
func WithoutParameters(name string) string {
	end := strings.LastIndexByte(name, ')')
	if end < 0 {
		return name
	}
	qualifiers, _, _ := strings.Cut(name[end+1:], " [") // as in " [clone .cold]"
	if strings.ContainsAny(qualifiers, ":>") {
		return name
	}
	depth := 0
	for i := end; i > 0; i-- {
		switch name[i] {
		case ')':
			depth++
		case '(':
			depth--
			if depth == 0 {
				return name[:i]
			}
		}
	}
	return name
}

// abiTag starts what demangling shows of a name that nobody wrote in the source, as in "title[abi:cxx11]".
const abiTag = "[abi:"

func withoutABITags(name string) string {
	before, rest, found := strings.Cut(name, abiTag)
	if !found {
		return name
	}
	kept := []string{before}
	for tagged := range strings.SplitSeq(rest, abiTag) {
		_, after, _ := strings.Cut(tagged, "]")
		kept = append(kept, after)
	}
	return strings.Join(kept, "")
}

// Unqualified returns a name without its file, its C++ scope, or a keyword such as "struct".
func Unqualified(name string) string {
	qualifiers := strings.LastIndexAny(WithoutParameters(name), " :")
	return name[qualifiers+1:]
}

// Shortest reduces a function's name, mangled or not, to what all tools agree on. It drops
// the return type, template arguments, parameters, and the suffix of a clone or a version.
func Shortest(name string) string {
	name = WithoutResult(Demangle(Unversioned(name)))
	name = strings.ReplaceAll(name, "(anonymous namespace)", "")
	var kept []byte
	depth := 0
	for _, c := range []byte(name) {
		switch {
		case c == '<' || c == '[':
			depth++
		case c == '>' || c == ']':
			depth = max(depth-1, 0)
		case depth > 0:
		case c == '(' || (c == '.' && len(kept) > 0):
			return lastWord(string(kept))
		default:
			kept = append(kept, c)
		}
	}
	return lastWord(string(kept))
}

func lastWord(name string) string {
	name = strings.TrimSpace(name)
	return name[strings.LastIndexByte(name, ' ')+1:]
}
