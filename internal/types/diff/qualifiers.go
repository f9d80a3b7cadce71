package diff

import "github.com/innards-dev/innards/ctype"

// dropOuterQualifiers turns each "const int (char *restrict)" into "int (char *)".
// Compilers record those as the definition has them, but they are no part of a function's type.
func (in *input) dropOuterQualifiers() {
	const longestChain = 16 // a damaged file may have a cycle
	drop := func(id *ctype.ID) {
		for range longestChain {
			t := in.Types.Type(*id)
			if t == nil || !t.Kind.IsQualifier() {
				return
			}
			*id = t.Ref
		}
	}
	for g := in.Types; g != nil; g = g.Parent() {
		for _, t := range g.All() {
			if t.Kind == ctype.Function {
				t.Refs(drop)
			}
		}
	}
	for i := range in.Functions {
		in.Functions[i].Refs(drop)
	}
}
