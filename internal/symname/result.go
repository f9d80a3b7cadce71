package symname

import "strings"

// The name of a template's instance starts with its return type, which is no part of what the
// function is called: "std::vector<int> load<int>(char const*)" is not in namespace std.

// WithoutResult returns a demangled name from where its scope starts. Most names stay as they are.
func WithoutResult(name string) string {
	if !strings.Contains(name, ">(") {
		return name
	}
	if inner, found := insideDeclarator(name); found {
		return inner
	}
	head := WithoutParameters(name)
	if head == name || !strings.HasSuffix(head, ">") {
		return name
	}
	// Going backwards avoids the return type, whose expressions need not have their angle brackets in pairs.
	masked, depth := maskOperators(head), 0
	for i := len(masked) - 1; i >= 0; i-- {
		switch masked[i] {
		case '>', ')', '}', ']':
			depth++
		case '<', '(', '{', '[':
			depth--
		case ' ':
			if depth != 0 || qualifiesScope(head[i:]) {
				continue
			}
			if strings.Contains(head[:i], "::operator ") { // a conversion, to a type of several words
				return name
			}
			return name[i+1:]
		}
	}
	return name
}

// qualifiesScope reports whether text is the middle of "A::f() const::{lambda(auto:1)#1}".
func qualifiesScope(text string) bool {
	for _, qualifier := range [...]string{" const", " volatile", " &&", " &"} {
		text = strings.TrimPrefix(text, qualifier)
	}
	return strings.HasPrefix(text, "::")
}

// maskOperators hides the brackets and spaces in the names of operators, and keeps the length.
func maskOperators(name string) string {
	const keyword = "operator"
	if !strings.Contains(name, keyword) {
		return name
	}
	var masked strings.Builder
	for {
		before, after, found := strings.Cut(name, keyword)
		masked.WriteString(before)
		if !found {
			return masked.String()
		}
		masked.WriteString(keyword)
		name = after
		if before != "" && strings.IndexByte(base62+"_", before[len(before)-1]) >= 0 {
			continue // as in "my_operator<int>"
		}
		for _, sign := range [...]string{"<=>", "<< ", "< ", "<<", "<", ">>", ">", "->", `"" `, " "} {
			if rest, isIt := strings.CutPrefix(after, sign); isIt {
				masked.WriteString(strings.Repeat("_", len(sign)))
				name = rest
				break
			}
		}
	}
}

// insideDeclarator finds the function in "void (*pick<int>(int))(char)" and "int (&row<int>()) [3]".
func insideDeclarator(name string) (inner string, found bool) {
	head := WithoutParameters(name)
	group := name[len(head):]
	if strings.HasSuffix(head, ")") { // the parameters were those of the return type
		outer := head
		head = WithoutParameters(outer)
		group = outer[len(head):]
	}
	if !strings.HasSuffix(head, " ") || !strings.Contains(group, ">(") {
		return "", false
	}
	inner = group[1:strings.LastIndexByte(group, ')')]
	if before, after, isMember := strings.Cut(inner, "::*"); isMember && !strings.Contains(before, "(") {
		inner = after
	}
	return strings.TrimLeft(inner, "*& "), true
}

// spellsResult reports whether a pattern has a place for a return type, as "void load<*" has.
func spellsResult(pattern string) bool {
	depth := 0
	for _, c := range []byte(maskOperators(pattern)) {
		switch c {
		case '<', '(', '{', '[':
			depth++
		case '>', ')', '}', ']':
			depth--
		case ' ':
			if depth == 0 {
				return true
			}
		}
		if c == '(' && depth == 1 { // what follows the parameters, such as " const", does not count
			depth = len(pattern)
		}
	}
	return false
}
