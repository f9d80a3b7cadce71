package symname

import (
	"slices"
	"testing"
)

// sample has one entry whose definition has a known file, which is not its unit.
type sample []Entry

func (s sample) Len() int          { return len(s) }
func (s sample) Entry(i int) Entry { return s[i] }

func (s sample) File(i int) string { return map[int]string{2: "/src/main.c"}[i] }

func newSample() sample {
	return sample{
		0:  {Name: "run", Unit: "net/io.c"},
		1:  {Name: "run.lto_priv.0", Unit: "disk/io.c"},
		2:  {Name: "run"},
		3:  {Name: "run"},
		4:  {Name: "_ZN1A1fEPc"},
		5:  {Name: "_ZN1A1fEi", Unit: "a.cc"},
		6:  {Name: "pkg__proc", Ada: true},
		7:  {Name: "fallback", Aliases: []string{"uart_irq"}},
		8:  {Name: "parse.part.0", Label: "parse.part", Unit: "p.c"},
		9:  {Name: "_ZN1A1fEi.isra.0", Unit: "a.cc"},
		10: {Name: "copy@@V2"},
		11: {Name: "_Z5titleB5cxx11v"},
		12: {Name: "_ZZ4tickvE5count"},
		13: {Name: "_ZN1AplERKS_"},
		14: {Name: "_ZNSaIcEC1Ev"},
		15: {Name: "_Z4loadIiESaIT_Ev"},
		16: {Name: "_ZSt4sortIiEvv"},
	}
}

// TestIndexAndPatternAgree holds the two ways of searching to one table, in which clones count.
func TestIndexAndPatternAgree(t *testing.T) {
	list := newSample()
	index := NewIndex[int](list)
	for name, want := range map[string][]int{
		"run": {0, 1, 2, 3}, "RUN": nil, "run.lto_priv.0": {1}, "uart_irq": {7},
		"io.c:run": {0, 1}, "./net/io.c:run": {0}, "o.c:run": nil, "main.c:run": {2}, "a.cc:A::f": {5, 9},
		"A::f": {4, 5, 9}, "A::f(char*)": {4}, "A::f(int)": {5, 9}, "_ZN1A1fEi": {5, 9}, "f": nil,
		"Pkg.Proc": {6}, "PKG__PROC": {6}, "Pkg.*": {6},
		"parse": {8}, "p.c:parse": {8}, "parse.part": {8}, "parse.part.0": {8},
		"copy": {10}, "copy@@V2": {10}, "copy@V1": nil,
		"title": {11}, "title()": {11}, "title[abi:cxx11]()": {11}, "tick()::count": {12}, "tick": nil,
		"A::operator+": {13}, "std::allocator<char>::allocator": {14},
		"std::*": {14, 16}, "load*": {15}, "load<int>": {15}, "void std::*": {16},
		"A::f*": {4, 5, 9}, "*_ir?": {7}, "disk/io.c:*": {1}, "r.*": nil, "*arse": {8}, "*:f": {4, 5, 9},
	} {
		own, clones := index.WithClones(name)
		if index.IsGlob(name) {
			own, clones = index.GlobWithClones(name)
		}
		if got := slices.Sorted(slices.Values(slices.Concat(own, clones))); !slices.Equal(got, want) {
			t.Errorf("the index has %v for %s, want %v", got, name, want)
		}
		var fitting []int
		pattern := NewPattern(name)
		for i := range list {
			if pattern.Fit(&list[i], func(file string) bool { return index.isIn(i, file) }) != NoFit {
				fitting = append(fitting, i)
			}
		}
		if !slices.Equal(fitting, want) {
			t.Errorf("the pattern %s fits %v, want %v", name, fitting, want)
		}
	}
}

func TestFits(t *testing.T) {
	clone := Entry{Name: "_Z1fi.isra.0"}
	traced := Entry{Name: "f(int)", IsDemangled: true}
	for _, c := range []struct {
		text  string
		entry Entry
		want  Fit
	}{
		{"f(int)", Entry{Name: "_Z1fi"}, ByFullName}, {"f", Entry{Name: "_Z1fi"}, ByShortName},
		{"_Z1fi.isra.0", clone, ByFullName}, {"f", clone, ByOrigin}, {"?", clone, ByWildcard},
		{"f", traced, ByShortName}, {"_Z1fi.isra.0", traced, ByFullName}, {"_Z1fl", traced, NoFit},
		{"pkg__proc", Entry{Name: "pkg.proc", Ada: true, IsDemangled: true}, ByFullName},
		{"run.lto_priv.0", Entry{Name: "run.lto_priv.1", IsDemangled: true}, NoFit},
	} {
		if got := NewPattern(c.text).Fit(&c.entry, nil); got != c.want {
			t.Errorf("%s fits %s by %d, want %d", c.text, c.entry.Name, got, c.want)
		}
	}
}

func TestUniqueNamesLeadBack(t *testing.T) {
	list := newSample()
	index := NewIndex[int](list)
	for id := range list {
		if got := index.All(index.Unique(id)); !slices.Equal(got, []int{id}) {
			t.Errorf("%s is %v, not %d", index.Unique(id), got, id)
		}
	}
	if got := index.Unique(3); got != "run#4" {
		t.Errorf("a namesake with no file is %s", got)
	}
	if index.byAnyName != nil || index.substrings != nil {
		t.Error("link names had every name demangled")
	}
}
