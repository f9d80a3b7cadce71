package ci

import (
	"strings"

	"github.com/innards-dev/innards/internal/symname"
)

// linkName takes the symbol out of a title. GCC puts the unit before statics and weak
// functions, and a star before a name given with asm("name").
func (u *unit) linkName(title string) (name string, prefixed bool) {
	if u.written() {
		_, name, prefixed = splitWritten(title)
		return name, prefixed
	}
	colon := strings.LastIndexByte(title, ':')
	return strings.TrimPrefix(title[colon+1:], "*"), colon >= 0
}

// isPartition knows the title of a graph from LTO, which runs when the linker has chosen among weak bodies.
func isPartition(title string) bool { return strings.Contains(title, ".ltrans") }

// guessBinding tells from names alone whether a function with the unit in its title is static or weak.
func guessBinding(name, unit string) binding {
	switch {
	case symname.IsAdaFile(unit), isPartition(unit), symname.Stem(name) != name, strings.HasPrefix(name, "_ZL"), strings.Contains(name, "_GLOBAL__"):
		return local
	case isMangled(name):
		return weak
	}
	return localOrWeak
}

func isMangled(name string) bool { return strings.HasPrefix(name, "_Z") }

// baseVariant returns the C2 constructor or D2 destructor of which a C1 or D1 with no body is an alias.
func baseVariant(name string) (string, bool) {
	if !isMangled(name) {
		return "", false
	}
	for i := len(name) - 1; i > 2; i-- {
		if name[i] == '1' && strings.IndexByte("CDI", name[i-1]) >= 0 {
			// Only the variants demangle alike: ADC1 and ADC2 do not.
			if base := name[:i] + "2" + name[i+1:]; symname.Demangle(base) == symname.Demangle(name) {
				return base, true
			}
		}
	}
	return "", false
}

// adaEntity drops the numbers that tell apart nested and overloaded subprograms: "p__f__2.7" is "p__f".
func adaEntity(name string) string {
	for _, separator := range [...]string{".lto_priv.", ".", "__"} {
		if i := strings.LastIndex(name, separator); i > 0 && isNumber(name[i+len(separator):]) {
			name = name[:i]
		}
	}
	return name
}

// simpleName returns an Ada subprogram's own name, and its package's.
func simpleName(symbol string) (scope, name string) {
	entity := adaEntity(symbol)
	end := strings.LastIndex(entity, "__")
	if end < 0 {
		return "", entity
	}
	// The predefined p___size has an underscore of its own.
	return strings.TrimSuffix(entity[:end], "_"), entity[end+2:]
}

func samePackage(a, b string) bool {
	scopeA, _ := simpleName(a)
	scopeB, _ := simpleName(b)
	return scopeA == scopeB
}

// isTaskBody knows GNAT's suffixes for the body of a single task and of a task type.
func isTaskBody(name string) bool {
	entity := adaEntity(name)
	return strings.HasSuffix(entity, "TKB") || strings.HasSuffix(entity, "TB")
}

// taskTypeName returns the source name for the body of a task type, which demangling leaves as it is, or else "".
func taskTypeName(body string) string {
	if name, found := strings.CutSuffix(adaEntity(body), "TB"); found {
		return symname.DemangleAda(name)
	}
	return ""
}

// isThunk knows GNAT's names, such as p__T215s, for what an interface's table calls on the way to an operation.
func isThunk(symbol string) bool {
	_, name := simpleName(symbol)
	return strings.HasPrefix(name, "T") && isNumber(strings.TrimRight(name[1:], "sb"))
}
