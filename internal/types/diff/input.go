package diff

import (
	"debug/elf"
	"strings"

	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// input is a file's types and symbols, and what only its ELF tables say about those.
type input struct {
	*typeinfo.Info
	tables
	path      string
	debugDirs []string
}

// tables is what is read of a file before its types are.
type tables struct {
	form    form
	isRaw   bool
	hasCTF  bool
	byClang bool
	dynamic []export // of a library
	conventions
	// lostVersions marks the debug file of a library that has versions. Only those from .symver show in it.
	lostVersions bool
}

// form says what a file offers to other code.
type form uint8

const (
	otherForm form = iota // what a program exports depends on its linker and libraries
	object                // or an archive of them
	library
)

// export is a definition in a library's .dynsym.
type export struct {
	elffile.Symbol
	version elffile.Version
}

func readTables(path string, debugDirs []string) (tables, error) {
	mapping, err := elffile.Map(path)
	if err != nil {
		return tables{}, err
	}
	defer mapping.Close()
	switch {
	case archive.Is(mapping.Data):
		return tables{form: object, conventions: conventionsOfArchive(path, debugDirs)}, nil
	case !elffile.IsELF(mapping.Data):
		return tables{isRaw: true, hasCTF: true}, nil
	}
	f, err := elffile.Parse(path, mapping.Data)
	if err != nil {
		return tables{}, err
	}
	t := tables{hasCTF: f.Section(ctfelf.SectionName) != nil}
	t.add(f, debugDirs)
	if comment := f.Section(".comment"); comment != nil && comment.InFile() {
		t.byClang = strings.Contains(string(f.Raw(comment)), "clang")
	}
	switch dynamic := f.SectionOfType(elf.SHT_DYNSYM); {
	case f.Type == elf.ET_REL:
		t.form = object
	case f.Type == elf.ET_DYN && dynamic != nil && !f.IsPIE():
		t.form = library
		t.dynamic, err = readExports(f, dynamic)
	case f.Type == elf.ET_DYN && dynamic == nil && hasHeader(f, ".dynsym"):
		err = t.readDebugFile(f)
	}
	return t, err
}

func readExports(f *elffile.File, dynamic *elffile.Section) (exports []export, err error) {
	table, err := f.SymbolTable(dynamic)
	if err != nil {
		return nil, err
	}
	versions, err := f.Versions(table.Len())
	if err != nil {
		return nil, err
	}
	for i, version := range versions {
		s, err := table.At(i)
		if err != nil {
			return nil, err
		}
		namesVersion := s.Section == elffile.SectionAbsolute && s.Name == version.Name
		if s.IsExported() && !namesVersion && !isToolchains(s.Name) {
			s.Name = strings.Clone(s.Name)
			exports = append(exports, export{s, version})
		}
	}
	return exports, nil
}

// loadBoth reads two files to the same degree of detail: if one gives CTF, the other gives only what CTF can hold.
func loadBoth(paths [2]string, options [2]typeinfo.Options) (inputs [2]*input, err error) {
	for i, path := range paths {
		inputs[i] = &input{}
		inputs[i].tables, err = readTables(path, options[i].DebugDirs)
		if err != nil {
			return inputs, err
		}
	}
	var messages [2]status.Held
	load := func(i int, asCTF bool) (err error) {
		o := options[i]
		messages[i] = status.Held{}
		o.Log.OnMessage, o.AsCTF, o.AllSymbols = messages[i].Log().OnMessage, asCTF, !asCTF
		o.Targets = true
		inputs[i].path, inputs[i].debugDirs = paths[i], o.DebugDirs
		inputs[i].Info, err = typeinfo.Open(paths[i], o)
		return err
	}
	first, second := 0, 1
	if inputs[1].hasCTF && !inputs[0].hasCTF { // so that the DWARF need not be read twice
		first, second = 1, 0
	}
	if err := load(first, false); err != nil {
		return inputs, err
	}
	err = load(second, inputs[first].UsesCTF)
	isAllCTF := inputs[first].hasCTF && inputs[first].UsesCTF
	if err == nil && usesCTF(inputs) && !isAllCTF {
		err = load(first, true)
	}
	if err != nil {
		return inputs, err
	}
	for i, in := range inputs {
		messages[i].Release(options[i].Log)
		if usesCTF(inputs) {
			in.Narrow()
		}
		in.dropOuterQualifiers()
		if inputs[0].byClang != inputs[1].byClang {
			in.spellOutArrays()
		}
		canonical, err := in.Canonical()
		if err != nil {
			return inputs, mapfile.Errorf(paths[i], "%w", err)
		}
		in.Info = canonical
	}
	return inputs, nil
}

func usesCTF(inputs [2]*input) bool { return inputs[0].UsesCTF || inputs[1].UsesCTF }

// hasAllSymbols reports whether the file still lists what it does not export, and its types follow that list.
func (in *input) hasAllSymbols() bool { return in.Symbols.IsFull && !in.Unbound }
