package diff

import (
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/symname"
)

// gcc and clang spell the arguments of a template each in their own way, and types are paired by name. So between
// the two, the new file's names take the old one's spelling where they have one key, which is their common spelling.
// The instances of one template that have no common key are compared by their layouts.

// vtablePointer starts gcc's name for that member. clang gives it another name and another type.
const vtablePointer = "_vptr."

// adoptSpellings renames types of the second input. A key that two names share in either is left alone.
func adoptSpellings(inputs [2]*input) {
	if inputs[0].byClang == inputs[1].byClang {
		return
	}
	before, after := spellingsOf(inputs[0]), spellingsOf(inputs[1])
	renamed := map[string]string{}
	for key, names := range after {
		if old := before[key]; len(old) == 1 && len(names) == 1 {
			renamed[names[0]] = old[0]
		}
	}
	for _, t := range inputs[1].Types.All() {
		if name, found := renamed[t.Name]; found {
			t.Name = name
		}
	}
}

// spellingsOf returns the names that compilers differ on, by their keys.
func spellingsOf(in *input) map[string][]string {
	names, seen := map[string][]string{}, map[string]bool{}
	for _, t := range in.Types.All() {
		if (strings.Contains(t.Name, "<") || strings.HasSuffix(t.Name, vaListTag)) && !seen[t.Name] {
			key := spellingKey(t.Name)
			names[key], seen[t.Name] = append(names[key], t.Name), true
		}
	}
	return names
}

const vaListTag = "__va_list_tag"

func spellingKey(name string) string {
	if name == "typedef "+vaListTag+" "+vaListTag { // as g++ has it
		return vaListTag
	}
	return symname.CommonSpelling(name)
}

// areOfOneTemplate reports whether two types, one from each compiler, have names that differ only in a template's arguments.
func (c *comparer) areOfOneTemplate(p pair) bool {
	if c.sides[0].byClang == c.sides[1].byClang || p[0] == nil || p[1] == nil {
		return false
	}
	a, isNamed := nameOf(p[0])
	b, _ := nameOf(p[1])
	return isNamed && a.kind == b.kind && withoutArguments(a.text) == withoutArguments(b.text)
}

// pointIntoOneTemplate does the same for two pointers to members, whose targets are still to be compared.
func (c *comparer) pointIntoOneTemplate(p pair) bool {
	if c.sides[0].byClang == c.sides[1].byClang || p[0] == nil || p[1] == nil || p[0].Target == ctype.None || p[1].Target == ctype.None {
		return false
	}
	return withoutArguments(p[0].Source) == withoutArguments(p[1].Source)
}

// withoutArguments also drops the names of anonymous namespaces, which are <unnamed> to gcc.
func withoutArguments(name string) string {
	return symname.WithoutArguments(strings.ReplaceAll(name, "(anonymous namespace)", ""))
}
