package diff

import (
	"regexp"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/symname"
)

// This file takes the exports of C++ that have no entry in DWARF, and whose names tell what they depend on.

const undescribed = "its typeinfo is exported, but the class is not described (use -fno-eliminate-unused-debug-types or -fstandalone-debug)"

var (
	classTypeinfo = regexp.MustCompile(`^_ZTI[0-9NZ]`) // not that of a pointer, a function or a built-in type
	unnamedClass  = regexp.MustCompile(`(\{(lambda|unnamed).*\}|\$_\d+)$`)
	abiTag        = regexp.MustCompile(`\[abi:\w+\]`)
)

// skipUndescribedClasses notes the classes that other code can catch or cast to, and that a file does not define.
func (c *comparer) skipUndescribedClasses() {
	var classes []string
	for _, symbol := range c.typeinfos {
		class := strings.TrimPrefix(symname.Demangle(symname.Unversioned(symbol)), "typeinfo for ")
		if classTypeinfo.MatchString(symbol) && !isImplementations(class) && !unnamedClass.MatchString(class) {
			classes = append(classes, abiTag.ReplaceAllString(class, ""))
		}
	}
	for _, s := range c.sides {
		for _, class := range s.undefinedAmong(classes) {
			c.skip(class, undescribed)
		}
	}
}

// undefinedAmong takes demangled names. Some arguments of templates have no spelling in common with DWARF's,
// so such instances count as defined if the template has at least as many definitions left over.
func (s *side) undefinedAmong(classes []string) (undefined []string) {
	if len(classes) == 0 {
		return nil
	}
	defined, spare := map[string]bool{}, map[string]int{}
	for n := range s.definitions {
		t := s.definitions[n][0]
		if n.kind == ctype.Typedef { // it may be the only name of a class
			if class := s.Types.Type(t.Ref); class == nil || !class.Kind.IsTagged() || class.Name != "" {
				continue
			}
		}
		defined[symname.CommonSpelling(n.text)] = true
		spare[withoutArguments(n.text)]++
	}
	for _, class := range classes {
		if defined[symname.CommonSpelling(class)] {
			spare[withoutArguments(class)]--
		} else {
			spare[withoutArguments(inFunction(class))]--
			undefined = append(undefined, class)
		}
	}
	var lacking []string
	for _, class := range undefined {
		name := inFunction(class)
		if !defined[name] && spare[withoutArguments(name)] < 0 {
			lacking = append(lacking, class)
		}
	}
	return lacking
}

// inFunction returns "Local" for "f(int)::Local", as DWARF names it.
func inFunction(class string) string {
	plain := withoutArguments(class)
	if at := strings.LastIndexByte(plain, ')'); at >= 0 {
		_, class, _ = strings.Cut(plain[at:], "::")
	}
	return class
}

// isBorrowedDestructor reports whether a symbol is a destructor that clang made an alias of its base's, which has a type.
// Its name gives its prototype, and its code depends only on that base.
func (s *side) isBorrowedDestructor(sym symbol) bool {
	name := symname.Unversioned(sym.name)
	if !strings.HasSuffix(name, "D1Ev") && !strings.HasSuffix(name, "D2Ev") {
		return false
	}
	if s.typedCode == nil {
		s.typedCode = map[place]bool{}
		for i, t := range s.Functions {
			if e := &s.Symbols.Functions[i]; t.Kind == ctype.Function {
				s.typedCode[place{section: uint64(e.Section), value: e.Value}] = true
			}
		}
	}
	return s.typedCode[place{section: uint64(sym.elf.Section), value: sym.elf.Value}] && strings.Contains(symname.Demangle(name), "::~")
}
