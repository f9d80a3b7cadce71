package code

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/pointers"
)

// In a file that is not the whole program, other code has more ways to a static variable than the exported names:
//
//	extern struct dev *console;  console = &dev;       a variable that the other code defines
//	__attribute__((section("devs"))) struct dev dev;   __start_devs, or a list that a linker script makes
//	__attribute__((weak)) void hook(struct dev *);     a function that it replaces
//	__attribute__((weak)) const struct ops board;      a constant that it replaces

// shareWithOtherFiles describes the first three.
func (b *builder) shareWithOtherFiles(in *pointers.Input, functions []*routine) {
	if b.program.Members == nil && b.program.IsProgram() { // its linker has seen which names are variables
		return
	}
	for address, id := range b.outside {
		if b.ExternalAt(address) != nil {
			in.Functions[id].MayBeVariable, in.HasOpenNames = true, true
		}
	}
	if !b.isPartOfProgram() {
		return
	}
	for _, r := range functions {
		in.Functions[r.id].IsReplaceable = slices.ContainsFunc(r.names, b.isReplaceable)
	}
	shared := slices.Clone(in.SharedData)
	for i := range b.program.File.Sections {
		s, start := &b.program.File.Sections[i], b.program.File.Base(i)
		if m := b.program.MemberAt(start); m != nil && m.File.Type == elf.ET_REL && s.Loaded() && s.Size > 0 && mayBeGathered(s.Name, s.Flags) {
			shared = append(shared, program.Range{Start: start, End: start + s.Size})
		}
	}
	in.SharedData = program.Merge(shared)
}

// mayBeGathered reports whether a section has data, and a name that a compiler does not give unasked.
func mayBeGathered(name string, flags elf.SectionFlag) bool {
	usual := []string{
		".data", ".rodata", ".bss", ".sdata", ".srodata", ".sbss", ".ldata", ".lrodata", ".lbss", ".got", ".toc", ".literal",
		".eh_frame", ".sframe", ".gcc_except_table", ".ARM.ex", ".note",
	}
	isUsual := slices.ContainsFunc(usual, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	return flags&(elf.SHF_EXECINSTR|elf.SHF_TLS) == 0 && !isUsual && !program.IsKernelTable(name)
}

// distrustWeakConstants takes those of objects for variables. One with no size may reach to the end of its section.
func (a *analysis) distrustWeakConstants() {
	if a.ObjectsGOT == 0 {
		return
	}
	for _, s := range slices.Concat(a.symbols.Objects(), a.symbols.Markers()) {
		if !a.isConstant(s.Address) || !a.isReplaceable(s) {
			continue
		}
		end := s.End()
		if s.Size == 0 {
			end = a.SectionAt(s.Address).End
		}
		a.stored = append(a.stored, program.Range{Start: s.Address, End: end})
	}
	a.stored = program.Merge(a.stored)
}
