// Package program is one ELF file as it is loaded: its memory, symbols, relocations,
// PLT and call frame information. Each is worked out once, when it is first asked
// for, so that every command gives the same name to the same address.
//
// Addresses are those of the link. In an object file an address is a section's Base
// plus an offset. Those of code never have Thumb's bit, though pointers to it do.
// Names share the file's memory, and must not be used after Close.
package program

import (
	"debug/elf"
	"fmt"
	"sync"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/gopcln"
	"github.com/innards-dev/innards/internal/format/gsym"
	"github.com/innards-dev/innards/internal/status"
)

// Options says where debug data is looked for, and who hears of what cannot be used.
type Options struct {
	DebugDirs []string
	Origin    debugfile.Origin // for a file of a process
	// IsAlone says that no separate debug file is to be looked for.
	IsAlone bool
	Log     status.Log
}

// Program is a linked file or an object. Its methods other than Close are safe for concurrent use.
type Program struct {
	File      *elffile.File
	Processor *arch.Processor
	// Members are the files that Link made it from, or nil.
	Members []*Member

	options Options
	opened  *debugfile.Debug

	debugFile          func() (*debugfile.Debug, error)
	dwarf              func() (*debugfile.Debug, error)
	gsym               func() *gsym.File
	goTable            func() (*gopcln.Table, error)
	symbols            func() (*Symbols, error)
	image              func() (*Image, error)
	callFrames         func() (*cfi.Table, error)
	separateCallFrames func() (*cfi.Table, error)

	codeSections func() []*elffile.Section
	build        func() *Build
	got          func() uint64
}

// New reads nothing yet. The caller keeps the file open until after Close.
func New(f *elffile.File, o Options) *Program {
	p := &Program{File: f, Processor: arch.Of(f), options: o}
	p.debugFile, p.dwarf, p.gsym = sync.OnceValues(p.findDebugFile), sync.OnceValues(p.readDWARF), sync.OnceValue(p.readGSYM)
	p.symbols, p.image = sync.OnceValues(p.readSymbols), sync.OnceValues(p.readImage)
	p.callFrames = sync.OnceValues(func() (*cfi.Table, error) { return cfi.Read(f) })
	p.separateCallFrames = sync.OnceValues(p.readSeparateCallFrames)
	p.codeSections, p.build = sync.OnceValue(p.findCodeSections), sync.OnceValue(p.readBuild)
	p.got, p.goTable = sync.OnceValue(p.findGOT), sync.OnceValues(p.readGoTable)
	return p
}

// OfGSYM returns the program that a plain GSYM file describes. It has functions and lines, and no memory.
func OfGSYM(name string, g *gsym.File, log status.Log) *Program {
	f := &elffile.File{Name: name}
	f.Type, f.Target = elf.ET_EXEC, elffile.Target{WordSize: 8, Order: binio.Little}
	p := New(f, Options{IsAlone: true, Log: log})
	p.gsym = func() *gsym.File { return g }
	return p
}

// Close releases any debug file.
func (p *Program) Close() {
	if p.opened != nil {
		p.opened.Close()
	}
	for _, m := range p.Members {
		m.Close()
	}
}

// Symbols returns the best symbols that can be had. With an error come those that were read before it.
func (p *Program) Symbols() (*Symbols, error) { return p.symbols() }

// Image returns the program's memory as it starts.
func (p *Program) Image() (*Image, error) { return p.image() }

// CallFrames returns the call frame information. With an error comes what was read before it.
func (p *Program) CallFrames() (*cfi.Table, error) { return p.callFrames() }

// DWARF returns the debug information, from the file itself or from a separate one.
// If there is none, it fails with dwarf.ErrNoDebugInfo.
func (p *Program) DWARF() (*debugfile.Debug, error) { return p.dwarf() }

// DWARFWithoutSupplement is for when DWARF has failed with a [debugfile.SupplementError].
func (p *Program) DWARFWithoutSupplement() (*debugfile.Debug, error) {
	return p.opened.WithoutSupplement()
}

// GSYM returns the compact table of functions and lines that is in the file, or nil.
func (p *Program) GSYM() *gsym.File { return p.gsym() }

// Entry returns the pointer to the program's first instruction.
func (p *Program) Entry() uint64 { return p.File.Entry }

func (p *Program) findDebugFile() (_ *debugfile.Debug, err error) {
	if p.options.IsAlone && !dwarf.Present(p.File) {
		return nil, p.File.Errorf("%w", dwarf.ErrNoDebugInfo)
	}
	p.opened, err = debugfile.FindFrom(p.File, p.options.Origin, p.options.DebugDirs)
	return p.opened, err
}

func (p *Program) readDWARF() (*debugfile.Debug, error) {
	debug, err := p.debugFile()
	if err == nil {
		err = debug.ReadWithLines()
	}
	if err != nil {
		return nil, err
	}
	return debug, nil
}

func (p *Program) readGSYM() *gsym.File {
	section := p.File.Section(gsym.SectionName)
	if section == nil {
		return nil
	}
	data, err := p.File.Contents(section)
	if err != nil {
		p.options.Log.Warn(err)
		return nil
	}
	g, err := gsym.Parse(data)
	if id := debugfile.BuildID(p.File); err == nil && !g.IsFor(id) {
		err = fmt.Errorf("it is for build ID %x, not %x", g.UUID, id)
	}
	if err != nil {
		p.options.Log.Warnf(p.File.Name, "%s is not used: %v", section.Name, err)
		return nil
	}
	return g
}
