package pointers

import "testing"

func TestAfterOpenParenthesis(t *testing.T) {
	for text, want := range map[string]string{
		"connect<Store>(Store*, void (Store":    "Store",
		"f(int (*)(int), void (Box<void (int)>": "Box<void (int)>",
		"Store":                                 "",
	} {
		if got := afterOpenParenthesis(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestIsRustName(t *testing.T) {
	for name, want := range map[string]bool{
		"_ZN6traits6sample17h1b80bf6af25589bcE":          true,
		"_ZN6traits6sample17h1b80bf6af25589bcE.llvm.123": true,
		"_RNvCs1_6traits6sample":                         true,
		"_ZN6traits6sampleEv":                            false,
		"_Reset":                                         false,
	} {
		if isRustName(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}
