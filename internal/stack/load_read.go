package stack

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/inflate"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/ci"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/textfile"
)

// reader reads one input file.
type reader struct {
	contents
	section   string
	wantsCode bool
	options   program.Options // for a linked file
	messages  []string        // held back, so that their order does not depend on the workers
}

func (r *reader) log() status.Log {
	return status.Log{OnMessage: func(line string) { r.messages = append(r.messages, line) }}
}

func (in *Inputs) readFiles(paths []string) (*contents, error) {
	readers := make([]reader, len(paths))
	err := parallel.Each(len(paths), func(i int) error {
		readers[i].section, readers[i].wantsCode = in.Section, in.Source == SourceCode
		readers[i].options = program.Options{DebugDirs: in.DebugDirs, Log: in.Log}
		return readers[i].read(paths[i])
	})
	if err != nil {
		return nil, err
	}
	all := new(contents)
	for _, r := range readers {
		all.files, all.hasArchive = append(all.files, r.files...), all.hasArchive || r.hasArchive
		switch {
		case r.program != nil && all.program != nil: // only its code is read
			all.further = append(all.further, r.program)
			continue
		case r.program != nil:
			all.program = r.program
		}
		all.texts, all.decoded, all.bare = append(all.texts, r.texts...), append(all.decoded, r.decoded...), append(all.bare, r.bare...)
		for _, line := range r.messages {
			in.Log.Say(line)
		}
	}
	return all, nil
}

func (r *reader) read(path string) error {
	switch magic := mapfile.Peek(path, archive.MagicSize); {
	case archive.Is(magic):
		r.hasArchive = true
		return r.readArchive(path)
	case elffile.IsELF(magic) || inflate.Format(magic) != "":
		return r.readELF(path, false)
	}
	text, err := parseFile(path)
	if err != nil {
		return err
	}
	r.texts = append(r.texts, text)
	if text.IsEmpty() {
		r.log().Warnf(path, "the file is empty, so its functions are missing (was the compiler interrupted?)")
	}
	if text.HasGraph() || text.IsEmpty() {
		r.readObjectBeside(text, strings.TrimSuffix(path, ".ci"))
	}
	return nil
}

func parseFile(path string) (*ci.File, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return ci.Parse(path, text)
}

// readObjectBeside takes the symbols of the object that was compiled with a .ci. Analysis can do without them.
func (r *reader) readObjectBeside(text *ci.File, stem string) {
	for _, path := range []string{stem + ".o", stem + ".obj"} {
		object, err := elffile.Open(path)
		if err != nil {
			continue
		}
		symbols, err := ci.ReadSymbols(asObject(object))
		object.Close()
		switch {
		case err != nil:
			r.log().Warn(err)
		case text.Describes(symbols):
			text.Symbols, text.IsStale = symbols, false
			return
		default:
			text.IsStale = symbols != nil
			r.log().Warnf(text.Name, "%s does not define the same functions (is one of them left from an earlier build?)", path)
		}
	}
}

func (r *reader) readELF(path string, inArchive bool) error {
	f, err := elffile.Open(path)
	if err != nil {
		return err
	}
	if isLinked(f) {
		r.program = program.New(f, r.options)
		r.files = append(r.files, r.program)
		return r.readSections(r.program, inArchive)
	}
	err = r.readSections(asObject(f), inArchive)
	if mayReadCode := r.wantsCode || r.bare != nil; mayReadCode && !inArchive && f.Type == elf.ET_REL {
		r.files = append(r.files, program.New(f, r.options))
	} else {
		f.Close()
	}
	return err
}

// asObject returns a program that opens no other file, and so needs no Close.
func asObject(f *elffile.File) *program.Program {
	return program.New(f, program.Options{IsAlone: true})
}

func (r *reader) readArchive(path string) error {
	mapping, err := mapfile.Open(path)
	if err != nil {
		return err
	}
	defer mapping.Close()
	members, err := archive.Members(mapping.Data)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, m := range members {
		if err := r.readMember(path, m); err != nil {
			return err
		}
	}
	if len(r.texts)+len(r.decoded) == 0 || len(r.bare) > 0 {
		r.bare = []string{path}
	}
	return nil
}

func (r *reader) readMember(path string, m archive.Member) error {
	if m.Thin {
		return r.readELF(inFolder(filepath.Dir(path), strings.Clone(m.Name)), true)
	}
	if !elffile.IsELF(m.Data) {
		return nil
	}
	f, err := elffile.Parse(path+"("+m.Name+")", m.Data)
	if err != nil {
		return err
	}
	return r.readSections(asObject(f), true)
}

// readSections keeps an object that has no graph too: its symbols may override weak functions.
func (r *reader) readSections(p *program.Program, inArchive bool) error {
	records, err := ReadRecords(p, r.section, r.log())
	if err != nil {
		return err
	}
	if records.LLVM != nil {
		r.decoded = append(r.decoded, decoded{p.File.Name, records.LLVM})
		return nil
	}
	text := records.GCC
	if !text.HasGraph() {
		r.bare = append(r.bare, p.File.Name)
	}
	if p != r.program {
		text.InArchive = inArchive
		text.Symbols, err = ci.ReadSymbols(p)
	}
	r.texts = append(r.texts, text)
	return err
}
