package merge

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/bitcode"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/gnuctf"
)

// Having debug information is not having types. A file may have been compiled with -g1, or for LTO
// without -g, or be the output of ld -r, in which one source with types stands beside one without.

// checkObject finds out whether an object that seems to have types, or to get them from LTO, does not.
func (r *reader) checkObject(in *input, f *elffile.File, info *typeinfo.Info) {
	switch {
	case r.Excuses(info.Symbols):
	case in.typed:
		in.hollow = len(r.sourcesWithoutTypes(f, info, r.DebugDirs)) > 0
	case !in.lto || !definesForLTO(f):
	case f.Section(".gnu.debuglto_.debug_info") == nil:
		in.hollow = true
	case len(info.Symbols.Files) == 2 && (!in.member || !in.claimed):
		in.ltoSource = strings.Clone(path.Base(info.Symbols.Files[1]))
	}
}

func definesForLTO(f *elffile.File) bool {
	return slices.ContainsFunc(f.Sections, func(s elffile.Section) bool { return strings.HasPrefix(s.Name, ".gnu.lto_.symtab") && s.Size > 0 })
}

func (r *reader) checkBitcode(in *input, data []byte, system bool) error {
	if !r.Require || system {
		return nil
	}
	module, err := bitcode.Read(data)
	if err != nil {
		return mapfile.Errorf(in.name, "%w", err)
	}
	in.hollow = module.Defines && !module.HasTypes && !r.Excuses(&ctfelf.Symbols{Files: []string{module.Source}})
	return nil
}

// checkAfterLTO finds the objects of gcc whose debug information, now in the output, turns out to have no types.
func (m *merger) checkAfterLTO() {
	coverage := sync.OnceValues(func() (typeinfo.Coverage, error) { return typeinfo.CoverageOf(m.linked, m.DebugDirs) })
	for i := range m.inputs {
		if in := &m.inputs[i]; in.ltoSource != "" {
			hasTypes, _ := coverage()
			in.hollow = hasTypes.Lacks(in.ltoSource)
		}
	}
}

// CheckSources fails if a file has the types of only some of its sources, and the policy does not excuse the others.
func (p *Policy) CheckSources(f *elffile.File, info *typeinfo.Info, debugDirs []string) error {
	lacking := slices.DeleteFunc(p.sourcesWithoutTypes(f, info, debugDirs), func(source string) bool { return !isCSource(source) })
	if len(lacking) > 0 {
		return f.Errorf("no types for %s: %s (compile with -g, or give -m)", status.Count(len(lacking), "source"), status.Examples(lacking))
	}
	return nil
}

// sourcesWithoutTypes goes by the names of sources in the symbol table, as illumos does.
func (p *Policy) sourcesWithoutTypes(f *elffile.File, info *typeinfo.Info, debugDirs []string) (lacking []string) {
	files := info.Symbols.Files[1:]
	typed, untyped := countTyped(info)
	if untyped == 0 || (typed > 0 && len(files) == 1) {
		return nil
	}
	hasTypes, err := typeinfo.CoverageOf(f, debugDirs)
	if (err != nil || gnuctf.Present(f)) && info.Types.Len()+typed > 0 { // CTF does not say which sources it came from
		return nil
	}
	for i, file := range files {
		name := path.Base(file)
		isAfterNote := i > 0 && files[i-1] == "abi-note.c"
		switch {
		case hasTypes[name], !isCompiled(name), isStartUp(name), name == "init.c" && isAfterNote:
		case !p.Excuses(&ctfelf.Symbols{Files: []string{name}}):
			lacking = append(lacking, name)
		}
	}
	return lacking
}

// countTyped leaves out clones and the like, which never have types.
func countTyped(info *typeinfo.Info) (typed, untyped int) {
	count := func(s *ctfelf.Symbol, isTyped bool) {
		if isTyped {
			typed++
		} else if !strings.Contains(s.Name, ".") {
			untyped++
		}
	}
	for i, id := range info.Objects {
		count(&info.Symbols.Objects[i], id != ctype.None)
	}
	for i, t := range info.Functions {
		count(&info.Symbols.Functions[i], t.Kind == ctype.Function)
	}
	return typed, untyped
}

// isCompiled rules out assembly, which cannot have types, and what a linker names in place of a source.
func isCompiled(file string) bool {
	return !slices.Contains([]string{"", ".", ".s", ".S", ".asm", ".o", ".os", ".oS"}, path.Ext(file))
}

// isStartUp recognises the sources of what a compiler adds to every link.
func isStartUp(file string) bool {
	return strings.HasPrefix(file, "crt") || strings.HasPrefix(file, "values-") ||
		slices.Contains([]string{"Scrt1.c", "rcrt1.c", "abi-note.c", "static-reloc.c", "elf-init.c", "common-crt.c", "gmon.c", "ssp_ns.c"}, file)
}
