package symname

import (
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
)

func TestSuffixes(t *testing.T) {
	for _, c := range []struct {
		link, origin, unrenamed, stem string
		isClone, isNumbered           bool
	}{
		{"f", "f", "f", "f", false, false},
		{".f", ".f", ".f", ".f", false, false},
		{"f.1", "f", "f", "f", false, true},
		{"f.lto_priv.0", "f", "f", "f", false, false},
		{"f.__uniq.12.llvm.34", "f", "f", "f", false, false},
		{"f.part.0.isra.0", "f", "f.part.0.isra.0", "f", true, false},
		{"f.3.constprop.0.lto_priv.1", "f", "f.constprop.0", "f", true, true},
		{"f.cold", "f.cold", "f.cold", "f", false, false},
		{"f.avx2", "f.avx2", "f.avx2", "f", false, false},
	} {
		got := c
		got.origin, got.unrenamed, got.stem = Origin(c.link), Unrenamed(c.link), Stem(c.link)
		got.isClone, got.isNumbered = IsClone(c.link), IsNumbered(c.link)
		if got != c {
			t.Errorf("got %+v, want %+v", got, c)
		}
	}
}

func TestColdParent(t *testing.T) {
	for link, want := range map[string]string{"f.cold": "f", "f.isra.0.cold": "f.isra.0", "f.cold.1": "", "f": "", ".cold": ""} {
		if got, ok := ColdParent(link); got != want || ok != (want != "") {
			t.Errorf("%s gave %q, %t", link, got, ok)
		}
	}
}

func TestShortForms(t *testing.T) {
	check(t, Unversioned, [][2]string{{"f@V1", "f"}, {"f@@V1", "f"}, {"f@plt", "f"}, {"f", ""}, {"@f", ""}})
	check(t, func(link string) string {
		original, _ := CutLocalAlias(link)
		return original
	}, [][2]string{{"f.localalias", "f"}, {"f.localalias.3", "f"}, {"f.1", ""}})
	check(t, WithoutParameters, [][2]string{
		{"A::f(int) const", "A::f"}, {"g(void (*)(int)) [clone .cold]", "g"}, {"A::operator()(int)", "A::operator()"},
		{"f(int)::count", ""}, {"n::(anonymous namespace)::x", ""}, {"drop<(A, B)>", ""},
	})
	check(t, Unqualified, [][2]string{{"struct s", "s"}, {"a.c:f", "f"}, {"A::f(int, B::C)", "f(int, B::C)"}})
	check(t, Shortest, [][2]string{
		{"pay.isra.0", "pay"}, {"memcpy@@GLIBC_2.14", "memcpy"}, {"_ZN4shop3payEi", "shop::pay"},
		{"int shop::pay<std::pair<int, int> >(int) const", "shop::pay"},
	})
}

func TestSplitList(t *testing.T) {
	want := []string{"a", "f(int, char)", "map<a, b>::operator[]", "(anonymous namespace)::g", "operator<<", "operator>", "b"}
	if got := SplitList(strings.Join(want, ", ") + ",,"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestCutFile(t *testing.T) {
	for text, want := range map[string]string{
		"a.c:f": "a.c", "a.cc:A::f": "a.cc", `C:\a.c:f`: `C:\a.c`, "A::f": "", ":f": "", "f[abi:cxx11]()": "", `p.":="`: "",
	} {
		if file, _, found := CutFile(text); file != want || found != (want != "") {
			t.Errorf("%s has the file %q", text, file)
		}
	}
}

func TestWildcardsAgreeWithPathMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters []rune) string {
		w := make([]rune, random.IntN(7))
		for i := range w {
			w[i] = letters[random.IntN(len(letters))]
		}
		return string(w)
	}
	for range 20_000 {
		pattern, name := word([]rune("aé*?")), word([]rune("aé"))
		// path.Match lets a star take half of a character.
		ascii := strings.NewReplacer("é", "b")
		if want, _ := path.Match(ascii.Replace(pattern), ascii.Replace(name)); matchWildcards(pattern, name) != want {
			t.Fatalf("%q on %q gives %v", pattern, name, !want)
		}
	}
}

func TestSuggester(t *testing.T) {
	known := []string{"parse.part.0", "holes", "struct holes", "Budget", "a", "cache_entry"}
	for word, want := range map[string]string{
		"hoels": "holes", "budget": "Budget", "parse": "parse.part.0", "union holes": "holes,struct holes",
		"entry": "cache_entry", "b": "", "other": "",
	} {
		suggester := NewSuggester(word)
		suggester.Offer(known...)
		suggester.OfferLonger(known...)
		if got := strings.Join(suggester.Nearest(3), ","); got != want {
			t.Errorf("%s gave %q, want %q", word, got, want)
		}
	}
}
