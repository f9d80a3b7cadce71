package code

import (
	"debug/elf"
	"fmt"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/symname"
)

// unappliedIn returns the first relocation that was not applied to a run of an object's code, or nil.
func (a *analysis) unappliedIn(start, end uint64) *program.Unapplied {
	i := sort.Search(len(a.Unapplied), func(i int) bool { return a.Unapplied[i].Address >= start })
	if i == len(a.Unapplied) || a.Unapplied[i].Address >= end {
		return nil
	}
	return &a.Unapplied[i]
}

// flagUnapplied gives a problem to a routine whose bytes are not those that will run.
func (a *analysis) flagUnapplied(r *routine, walked []frame.Part) {
	for i := range walked {
		if found := a.unappliedIn(walked[i].Start, walked[i].Start+uint64(len(walked[i].Code))); found != nil {
			r.flagMisread(found.Address, fmt.Sprintf("a relocation of type %d cannot be applied", found.Type))
			return
		}
		if !a.program.Processor.Linking.RelocatesCode {
			continue
		}
		if patch := a.RelocationAt(walked[i].Start, len(walked[i].Code)); patch != nil {
			r.flagMisread(patch.Address, "the loader patches its code (compile with -fPIC)")
			return
		}
	}
}

func (r *routine) flagMisread(at uint64, detail string) {
	r.result.Problems = append(slices.DeleteFunc(r.result.Problems, func(p frame.Problem) bool { return p.Kind == frame.Undecodable }),
		frame.Problem{Kind: frame.Undecodable, At: at, Detail: detail})
	r.result.Returns = true
}

// isReplaceable reports whether a link may put something else in a symbol's place. Those of C++ have only equal copies.
func (a *analysis) isReplaceable(s program.Symbol) bool {
	if s.Bind() != elf.STB_WEAK {
		return false
	}
	m := a.program.MemberAt(s.Address)
	return m != nil && m.File.Type == elf.ET_REL && !m.IsModule && symname.Demangle(s.Name) == s.Name
}

// assumeWeakKept marks the weak functions of objects.
func (b *builder) assumeWeakKept(functions []*routine) {
	for _, r := range functions {
		if slices.ContainsFunc(r.names, b.isReplaceable) {
			b.assume(r.id, graph.Reason{Kind: graph.WeakKept})
		}
	}
}

// isPartOfProgram reports whether the first file is an object, and the files are not seen to be all that will be linked.
func (b *builder) isPartOfProgram() bool {
	if b.ObjectsGOT == 0 {
		return false
	}
	return b.program.Members[0].IsModule || b.symbols.CodeNamed("main") == nil || b.HasUndefined
}

// addTargetsInOtherObjects is for the rules that count on having seen every function that the program may store.
// The targets that they found stay, as the known part.
func (b *builder) addTargetsInOtherObjects() {
	if !b.isPartOfProgram() {
		return
	}
	hasContexts := map[graph.ID]bool{}
	for i := range b.graph.Contexts {
		hasContexts[b.graph.Contexts[i].Function] = true
	}
	for id := range graph.ID(len(b.graph.Functions)) {
		f := &b.graph.Functions[id]
		for _, site := range f.Sites {
			if site.Rule != graph.ByAddressTaken && site.Rule != graph.ByType && site.Rule != graph.ByVTable {
				continue
			}
			if hasContexts[id] { // which would replace all the sites at its address
				site.At = graph.Place{}
			}
			f.Sites = append(f.Sites, graph.Site{
				Tail: site.Tail, Depth: site.Depth, At: site.At, Member: site.Member, OfOtherMembers: site.OfOtherMembers,
				Detail: "other objects may hold targets",
			})
		}
	}
}

// addObjectEntries lists the functions by which the kernel starts and ends a module, or else the main of any object.
func (b *builder) addObjectEntries() {
	for i, m := range b.program.Members {
		var names []string
		switch {
		case m.IsModule && i == 0:
			names = []string{"init_module", "cleanup_module"}
		case !m.IsModule && m.File.Type == elf.ET_REL:
			names = []string{"main"}
		}
		symbols, _ := m.Symbols()
		for _, name := range names {
			for _, s := range symbols.CodeNamed(name) {
				if r := b.byEntry[s.Address]; r != nil && r.id >= 0 {
					b.graph.Entries = append(b.graph.Entries, r.id)
				}
			}
		}
	}
}

// fileAt names the place of some code that has no lines, if its address is not one of the first file.
func (a *analysis) fileAt(address uint64) string {
	switch m := a.program.MemberAt(address); {
	case m == nil:
	case m.File.Type == elf.ET_REL:
		if s := m.CodeSectionAt(address); s != nil {
			return fmt.Sprintf("%s(%s+%#x)", m.Name(), s.Name, address-m.File.Base(s.Index))
		}
	case a.program.IsFurther(address):
		return m.Name()
	}
	return ""
}
