package symname

import "strings"

// WithoutParameters turns "A::f(int) const" into "A::f".
func WithoutParameters(name string) string {
	depth := 0
	for i := strings.LastIndexByte(name, ')'); i > 0; i-- {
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
