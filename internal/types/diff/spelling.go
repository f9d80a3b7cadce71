package diff

import (
	"slices"
	"strings"
	"unicode"
)

// Compilers spell the arguments of a template each in their own way:
//
//	gcc      Pool<Node const*, long unsigned int, 120>
//	clang    Pool<const Node *, unsigned long, 120UL>
//	both     Pool<Node const*,long unsigned,120>         the key: words in order, and numbers bare
//
// Types are paired by name, so the new file's names take the old one's spelling where they have one key.
// Between the two compilers, the instances of one template that have no common key are compared by their layouts.

// vtablePointer starts gcc's name for that member. clang gives it another name and another type.
const vtablePointer = "_vptr."

// adoptSpellings renames types of the second input. A key that two names share in either is left alone.
func adoptSpellings(inputs [2]*input) {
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
	var key strings.Builder
	for {
		end := strings.IndexAny(name, "<>,*&()[]")
		if end < 0 {
			return key.String() + strings.TrimSpace(name)
		}
		key.WriteString(wordsKey(strings.Fields(name[:end])))
		key.WriteByte(name[end])
		name = name[end+1:]
	}
}

func wordsKey(words []string) string {
	if slices.Contains(words, "long") || slices.Contains(words, "short") {
		words = slices.DeleteFunc(words, func(w string) bool { return w == "int" })
	}
	for i, w := range words {
		if number := strings.TrimRight(w, "UL"); strings.TrimFunc(strings.TrimPrefix(number, "-"), unicode.IsDigit) == "" && number != "" {
			words[i] = number
		}
	}
	slices.Sort(words)
	return strings.Join(words, " ")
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

// withoutArguments also drops the names of anonymous namespaces, which are <unnamed> to gcc.
func withoutArguments(name string) string {
	var kept []rune
	depth := 0
	for _, r := range strings.ReplaceAll(name, "(anonymous namespace)", "") {
		switch {
		case r == '<':
			depth++
		case r == '>':
			depth--
		case depth == 0:
			kept = append(kept, r)
		}
	}
	return string(kept)
}
