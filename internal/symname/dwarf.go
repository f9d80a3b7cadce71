package symname

import "strings"

// InDWARF returns the name that gcc's DWARF gives to a C++ symbol: it has
// template arguments, but no result, scope or parameters, as in "step<long int>".
func InDWARF(symbol string) string {
	name := withoutABITags(WithoutParameters(Demangle(symbol)))
	if i := strings.LastIndex(name, "operator"); i >= 0 && strings.HasSuffix("::"+name[:i], "::") && !strings.Contains(name[i:], "::") {
		return name[i:]
	}
	start, depth := len(name), 0
	for ; start > 0 && (depth > 0 || (name[start-1] != ':' && name[start-1] != ' ')); start-- {
		switch name[start-1] {
		case '>':
			depth++
		case '<':
			depth--
		}
	}
	base, arguments, isTemplate := strings.Cut(name[start:], "<")
	if !isTemplate {
		return base
	}
	return base + "<" + strings.NewReplacer(
		"unsigned long long", "long long unsigned int", "unsigned long", "long unsigned int", "unsigned short", "short unsigned int",
		"long double", "long double", "long long", "long long int", "long", "long int", "short", "short int",
	).Replace(arguments)
}
