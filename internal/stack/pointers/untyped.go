package pointers

import (
	"debug/elf"
	"regexp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
)

// What code or data with no types stores may be in any member that it fits, as with a vendor's driver:
//
//	struct dev radio = {1, radio_poll};      built without -g, and called as  d->poll()  by code that has types
//
// The C library and a kernel's port have no types either, but they fill only their own structs. Their functions
// would fit every member, so they count only for the structs that such code is seen to be given.

// runtimeName matches the names that C libraries and the ports of kernels keep for themselves. Newlib's std fills a FILE.
var runtimeName = regexp.MustCompile(`^(__[a-z]|_(IO|Unwind|dl|nl|tx)_|(_[a-z_]+_r|std|global_stdio_init|pxPortInitialiseStack)($|\.))`)

// isRuntimesOwn reports whether a variable with no type, and a function that it starts with, are both the runtime's.
// The variable's name alone does not tell: linkers' lists have such names, as does what a compiler makes of a program's
// own initializers. The last has a dot, as in __compound_literal.0 and __const.main.ops.
func (t *typedSolver) isRuntimesOwn(a *area, id graph.ID) bool {
	f := &t.flow.functions[id]
	return !a.isGap && runtimeName.MatchString(a.name) && !strings.Contains(a.name, ".") &&
		!f.hasTypes() && slices.ContainsFunc(f.Names, runtimeName.MatchString)
}

// strayFrom returns where the functions go that code of some name stores with no type.
func (t *typedSolver) strayFrom(name string) *node {
	if runtimeName.MatchString(name) {
		return t.foreign
	}
	return t.loose
}

// storeHooks is for a program with no types that sets a member of a library's struct, such as stdout->_write.
// What it may store there counts as followed, so that no fact about the library takes it out.
func (b *body) storeHooks(value *node, words []members.Word) {
	if b.hasTypes() {
		return
	}
	for _, w := range words {
		if !isMember(w) || w.Prototype == nil || b.strayFrom(b.Names[0]) != b.loose {
			continue
		}
		cell, stored := b.cell(w.Member), b.readAs(value, w.Prototype)
		b.noteEdge(stored, cell)
		b.eachFunction(stored, func(id graph.ID, e element) {
			if !b.flow.functions[id].hasTypes() {
				b.put(cell, e.plain())
			}
		})
	}
}

// addThreadLocals makes loose the functions that thread-local variables start with. Those have no address to find a type by.
func (t *typedSolver) addThreadLocals() {
	file, word := t.Program.File, uint64(t.word)
	for i := range file.Sections {
		if s := &file.Sections[i]; s.Flags&elf.SHF_TLS == 0 || s.Type == elf.SHT_NOBITS {
			continue
		}
		image := t.Image.SectionAt(file.Base(i))
		if image == nil {
			continue
		}
		for at := image.Start; at+word <= image.End; at++ {
			n, isAddress, isKnown := t.wordAt(image, at)
			for _, id := range t.functionsBehind(lift.Term{Offset: int64(n), Flags: lift.IsAddress}) {
				if isKnown && isAddress && t.flow.functions[id].IsTaken {
					t.take(id, origin{kind: graph.Initial, node: t.loose})
				}
			}
		}
	}
}
