package view

import (
	"math/rand/v2"
	"path"
	"slices"
	"testing"
)

func TestMatchAgreesWithPathMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters []rune) string {
		w := make([]rune, random.IntN(7))
		for i := range w {
			w[i] = letters[random.IntN(len(letters))]
		}
		return string(w)
	}
	for range 20_000 {
		pattern, name := word([]rune("ab*?")), word([]rune("ab"))
		if want, _ := path.Match(pattern, name); match(pattern, name) != want {
			t.Fatalf("%q on %q gives %v", pattern, name, !want)
		}
	}
}

func TestPatternsOfCxxNames(t *testing.T) {
	var p Patterns
	p.Add("map<a, b>::operator[], f(int, char),,(anonymous namespace)::g,operator<")
	if want := (Patterns{"map<a, b>::operator[]", "f(int, char)", "(anonymous namespace)::g", "operator<"}); !slices.Equal(p, want) {
		t.Fatalf("the list splits into %q", p)
	}
	for name, want := range map[string]bool{
		"map<a, b>::operator[](int) const": true, "f(int, char)": true, "f(int)": false,
		"(anonymous namespace)::g(void (*)(int))": true, "operator<(a, b)": true, "operator<<(a, b)": false,
	} {
		if p.Match(name) != want {
			t.Errorf("%s gives %v", name, !want)
		}
	}
}
