// Package embed puts compact types and lines into a linked file, as CTF and GSYM.
package embed

import (
	"debug/elf"
	"errors"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elfedit"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/gsym"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/types/emit"
)

// Options says what Embed writes.
type Options struct {
	Output      string
	StripDebug  bool
	GSYMOutput  string // also write the GSYM, uncompressed, to this file
	DebugOutput string // keep the DWARF in this separate debug file
	DebugDirs   []string
	Log         status.Log
}

// Sizes is what Embed did, in bytes as they are stored.
type Sizes struct {
	Before uint64 `json:"before"` // of the file
	After  uint64 `json:"after"`
	DWARF  uint64 `json:"dwarf"` // that the file had, relocations aside
	CTF    uint64 `json:"ctf"`
	GSYM   uint64 `json:"gsym"`
}

// Embed gives a file compressed CTF and GSYM, made from its DWARF, in one rewrite.
func Embed(path string, o Options) (Sizes, error) {
	f, err := elffile.Open(path)
	if err != nil {
		return Sizes{}, err
	}
	defer f.Close()
	if safefile.Same(o.GSYMOutput, path) || safefile.SamePlace(o.GSYMOutput, o.Output) {
		return Sizes{}, f.Errorf("the plain GSYM would overwrite the program (give --gsym-out another name)")
	}
	keepsDebug, err := checkDebugOutput(f, o)
	if err != nil {
		return Sizes{}, err
	}
	options := emit.Options{Output: o.Output, StripDebug: o.StripDebug, DebugIsKept: keepsDebug, Compress: true, Log: o.Log}
	earlier := buildOnEarlier(f, &options)
	w, err := emit.NewWriter(f, &options)
	if err != nil {
		return Sizes{}, err
	}
	info, err := typeinfo.FromDWARF(f, w.Symbols, typeinfo.Options{DebugDirs: o.DebugDirs, Log: o.Log, AsCTF: true})
	if IsDone(f, err) {
		return keepEmbedded(f, o)
	} else if err != nil {
		return Sizes{}, err
	}
	if earlier != nil && len(earlier.Objects) == len(info.Objects) && len(earlier.Functions) == len(info.Functions) {
		info, err = info.CompletedBy(earlier)
		if err != nil {
			return Sizes{}, f.Errorf("%w", err)
		}
	}
	info, err = info.WithCarried(f, o.Log)
	if err != nil {
		return Sizes{}, err
	}
	lines, err := gsymOf(f, o)
	if err != nil {
		return Sizes{}, err
	}
	if o.GSYMOutput != "" {
		if err := safefile.WriteBytes(o.GSYMOutput, lines, o.Log); err != nil {
			return Sizes{}, err
		}
	}
	section := elfedit.Compressed(f, elfedit.Section{Name: gsym.SectionName, Type: elf.SHT_PROGBITS, Align: 8, Data: lines})
	if f.Type == elf.ET_REL { // its addresses would be wrong in whatever this object is linked into
		section.Flags |= elfedit.FlagExclude
	}
	added := []elfedit.Section{section}
	if keepsDebug {
		link, err := writeDebugFile(f, o)
		if err != nil {
			return Sizes{}, err
		}
		added = append(added, link)
	}
	written, err := w.Write(info, added...)
	sizes := Sizes{Before: uint64(len(f.Data)), After: written.File, CTF: written.CTF, GSYM: uint64(len(section.Data))}
	for i := range f.Sections {
		if s := &f.Sections[i]; elfedit.IsDebug(s) && s.InFile() {
			sizes.DWARF += s.Size
		}
	}
	return sizes, err
}

// IsDone reports whether a file has all that Embed adds, and no DWARF to make it from. dwarfErr is from opening that.
func IsDone(f *elffile.File, dwarfErr error) bool {
	return errors.Is(dwarfErr, dwarf.ErrNoDebugInfo) && f.Section(gsym.SectionName) != nil && f.Section(ctfelf.SectionName) != nil
}

// keepEmbedded lets a build run the command again on a file that has lost its DWARF to it.
func keepEmbedded(f *elffile.File, o Options) (Sizes, error) {
	size, section := uint64(len(f.Data)), f.Section(gsym.SectionName)
	if o.GSYMOutput != "" {
		lines, err := f.Contents(section)
		if err == nil {
			err = safefile.WriteBytes(o.GSYMOutput, lines, o.Log)
		}
		if err != nil {
			return Sizes{}, err
		}
	}
	if err := elfedit.Copy(f, o.Output, o.Log); err != nil {
		return Sizes{}, err
	}
	o.Log.Notef(f.Name, "it has CTF and GSYM already, and no DWARF to make them again from")
	return Sizes{Before: size, After: size, CTF: f.Section(ctfelf.SectionName).Size, GSYM: section.Size}, nil
}

func gsymOf(f *elffile.File, o Options) ([]byte, error) {
	m := codemap.New(f, codemap.Options{DebugDirs: o.DebugDirs, Log: o.Log})
	defer m.Close()
	return m.GSYM()
}
