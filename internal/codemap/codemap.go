// Package codemap turns code addresses into source frames. It is the engine
// behind package symbolize, with the further means that innards's own commands need.
//
// Its sources, best first, are DWARF, GSYM, Go's table and the symbol tables. Each is read
// when it is first needed, and DWARF one unit at a time.
package codemap

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/gsym"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/status"
)

// Options says where debug data is looked for, and who hears of what cannot be used.
type Options struct {
	DebugDirs []string
	Log       status.Log
}

// Frame is a place in the source. Its strings must not be used after Close.
type Frame struct {
	Name                        string // as the linker has it; empty if unknown
	File                        string
	Line, Column, Discriminator uint32
	Ada                         bool // so Name is in GNAT's encoding
	NoLines                     bool // from a symbol alone, whose File is that of the symbol table
}

// Map is one file's code. Its methods other than Close are safe for concurrent use.
type Map struct {
	Program *program.Program
	File    *elffile.File // the Program's

	log          status.Log
	release      func()
	dwarf        *dwarfSource // nil if there is none
	symbols      func() *program.Symbols
	sizeless     func() program.List
	callSites    func() *program.CallSites
	jumps        func() map[uint64]program.List
	dropsSymbols func() bool // of the functions that its linker folds
	bodies       sync.Map    // what bodiesAt has found, by address
	incomplete   error       // why dwarf lacks names, or nil
}

// Open reads an ELF file, or a plain GSYM file.
func Open(path string, o Options) (*Map, error) {
	if gsym.Is(mapfile.Peek(path, 4)) {
		return openGSYM(path, o)
	}
	f, err := elffile.Open(path)
	if err != nil {
		return nil, err
	}
	m := New(f, o)
	m.release = func() {
		m.Program.Close()
		f.Close()
	}
	return m, nil
}

// New is Open for a file that the caller keeps open.
func New(f *elffile.File, o Options) *Map {
	m := Of(program.New(f, program.Options{DebugDirs: o.DebugDirs, Log: o.Log}), o.Log)
	m.release = m.Program.Close
	return m
}

// Of returns the Map of a program that the caller keeps open.
func Of(p *program.Program, log status.Log) *Map {
	m := &Map{Program: p, File: p.File, log: log, release: func() {}}
	m.symbols, m.sizeless = sync.OnceValue(m.readSymbols), sync.OnceValue(m.findSizeless)
	m.callSites, m.jumps = sync.OnceValue(p.ReadCallSites), sync.OnceValue(m.findJumps)
	m.dropsSymbols = sync.OnceValue(m.findDropsSymbols)
	debug, err := p.DWARF()
	switch {
	case err == nil:
		m.dwarf = newDWARFSource(m, debug)
	case !errors.Is(err, dwarf.ErrNoDebugInfo) || errors.Is(err, debugfile.ErrRefused):
		log.Warn(err)
	}
	if errors.As(err, new(*debugfile.SupplementError)) && p.GSYM() == nil {
		m.incomplete = err
		if debug, err := p.DWARFWithoutSupplement(); err == nil {
			m.dwarf = newDWARFSource(m, debug)
		}
	}
	return m
}

func openGSYM(path string, o Options) (*Map, error) {
	mapping, err := mapfile.Open(path)
	if err != nil {
		return nil, err
	}
	g, err := gsym.Parse(mapping.Data)
	if err != nil {
		mapping.Close()
		return nil, mapfile.Errorf(path, "%w", err)
	}
	m := Of(program.OfGSYM(path, g, o.Log), o.Log)
	m.release = mapping.Close
	return m, nil
}

// Close releases the files.
func (m *Map) Close() { m.release() }

// AppendFrames appends the frames of a link-time address, innermost first, or
// none if it is in no known code. In an object file an address is a section's
// Base plus an offset. With an error come the frames that a lesser source gives.
func (m *Map) AppendFrames(frames []Frame, address uint64) (_ []Frame, err error) {
	address = m.File.CodeAddress(address)
	start := len(frames)
	if m.dwarf != nil {
		frames, err = m.dwarf.appendFrames(frames, address)
	}
	if len(frames) == start || err != nil {
		frames, err = m.preferGSYM(frames, start, address, err)
	}
	if len(frames) == start {
		var goErr error
		frames, goErr = m.appendGoFrames(frames, address)
		err = cmp.Or(err, goErr)
	}
	if len(frames) == start {
		if s, ok := m.symbols().CodeAt(address); ok {
			frames = append(frames, Frame{Name: s.Name, File: m.Program.SourceOf(s), NoLines: true})
		}
	}
	for i := start; i < len(frames); i++ {
		// Neither GSYM nor a symbol table records a language.
		frames[i].Ada = strings.HasSuffix(frames[i].File, ".adb") || strings.HasSuffix(frames[i].File, ".ads")
	}
	if err != nil {
		err = m.File.Errorf("%w", err)
	}
	return frames, err
}

// preferGSYM replaces frames[start:], and their error, if GSYM knows the address.
func (m *Map) preferGSYM(frames []Frame, start int, address uint64, err error) ([]Frame, error) {
	g := m.Program.GSYM()
	if g == nil {
		return frames, err
	}
	lesser := len(frames)
	frames, gsymErr := appendGSYMFrames(frames, g, address)
	if len(frames) == lesser {
		return frames, cmp.Or(err, gsymErr)
	}
	return slices.Delete(frames, start, lesser), nil
}

func appendGSYMFrames(frames []Frame, g *gsym.File, address uint64) ([]Frame, error) {
	var buffer [16]gsym.Location
	locations, err := g.AppendLocations(buffer[:0], address)
	for i := len(locations) - 1; i >= 0; i-- {
		l := &locations[i]
		if l.Name == program.NamelessInGSYM {
			l.Name = ""
		}
		frames = append(frames, Frame{Name: l.Name, File: l.Path, Line: l.Line, NoLines: l.Path == "" && len(locations) == 1})
	}
	return frames, err
}

// Prepare decodes, on all cores, what looking these addresses up will need.
func (m *Map) Prepare(addresses []uint64) {
	const many = 8 // among so many addresses, some will need the symbols
	var jobs []func()
	if len(addresses) > many && m.dwarf != nil {
		jobs = append(jobs, func() { m.SymbolAt(0) })
	}
	if m.dwarf == nil {
		jobs = append(jobs, func() { m.Program.GSYM() })
	} else {
		jobs = m.dwarf.appendDecoding(jobs, addresses, withScopes)
	}
	parallel.Do(jobs...)
}

// Line returns the innermost frame, which may lack its Name, of an address that is known to be in a function.
// It is empty if there are no lines. It decodes half as much as AppendFrames does.
func (m *Map) Line(address uint64) Frame {
	address = m.File.CodeAddress(address)
	if m.dwarf != nil {
		for t := range m.dwarf.tablesAt(address, m.dwarf.detailForLines()) {
			if at := t.sourceAt(address); at.file != dwarf.EndOfSequence {
				return t.frame("", at)
			}
		}
	}
	// With an error come the frames of a lesser source.
	if frames, _ := m.AppendFrames(nil, address); len(frames) > 0 && !frames[0].NoLines {
		return frames[0]
	}
	return Frame{}
}

// PrepareLines is Prepare for Line.
func (m *Map) PrepareLines(addresses []uint64) {
	if m.dwarf != nil {
		parallel.Do(m.dwarf.appendDecoding(nil, addresses, m.dwarf.detailForLines())...)
	}
}
