// Package debugfile finds the DWARF of an ELF file wherever it is kept: in the
// file, in a separate debug file, in a dwz supplement, in .dwo files, in a .dwp
// package or on a debuginfod server. docs/debug-files.md lists the places.
//
// Names of files come from the binary and are not trusted. Only regular files
// are opened, and none is used unless it is shown to be from the same build.
package debugfile

import (
	"os"
	"sync"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/parallel"
)

// Debug is the DWARF of one file. Its methods other than Close may be called concurrently.
type Debug struct {
	File *elffile.File // that holds Data: the one given to Open, or its separate debug file
	Data *dwarf.Data   // with the supplement's units; see Split for what skeletons stand for

	// Lines returns .debug_line, which is inflated once.
	Lines func() ([]byte, error)
	// Lists are those of Data. Like Lines, they can be loaded before it or meanwhile.
	Lists dwarf.Lists

	program *elffile.File
	places  *places
	opened  []*elffile.File

	findPackages sync.Once
	packages     []splitPackage
	badPackage   error
	sourceSums   sync.Map // by path
}

// Open finds the DWARF of f and reads its unit headers. It searches dirs, then
// the system's folder, then the servers in DEBUGINFOD_URLS. If there is none, it
// fails with dwarf.ErrNoDebugInfo. The result must be closed before f is.
func Open(f *elffile.File, dirs []string) (*Debug, error) { return open(f, dirs, os.Getenv) }

// Find is the first half of Open. It finds the File, and leaves Data to ReadWithLines.
func Find(f *elffile.File, dirs []string) (*Debug, error) { return FindFrom(f, Origin{}, dirs) }

// FindFrom is Find for a file of a process.
func FindFrom(f *elffile.File, origin Origin, dirs []string) (*Debug, error) {
	return openWith(f, newPlaces(f.Name, origin, dirs, newDebuginfod(os.Getenv)), func(*Debug) error { return nil })
}

func open(f *elffile.File, dirs []string, getenv func(string) string) (*Debug, error) {
	return openWith(f, newPlaces(f.Name, Origin{}, dirs, newDebuginfod(getenv)), (*Debug).readUnits)
}

func openWith(f *elffile.File, p *places, read func(*Debug) error) (*Debug, error) {
	d := &Debug{File: f, program: f, places: p}
	d.Lines = sync.OnceValues(func() ([]byte, error) { return d.File.DebugSection(".debug_line") })
	err := d.findFile()
	if err == nil {
		d.Lists = dwarf.NewLists(d.File)
		err = read(d)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Debug) findFile() error {
	if !dwarf.Present(d.program) {
		separate, err := findSeparate(d.program, d.places)
		if err != nil {
			return err
		}
		separate.PlaceLike(d.program)
		d.File, d.opened = separate, append(d.opened, separate)
	}
	return nil
}

// ReadWithLines reads the unit headers into Data, and inflates Lines meanwhile.
func (d *Debug) ReadWithLines() error {
	return parallel.EachIfLarge(len(d.File.Data), 2, func(job int) error {
		if job == 0 {
			return d.readUnits()
		}
		_, _ = d.Lines() // it keeps its error for whoever needs the lines
		return nil
	})
}

// WithoutSupplement returns what can be read after a SupplementError: the lines and the ranges of
// code, but only some names. The result lives as long as d, and needs no closing.
func (d *Debug) WithoutSupplement() (*Debug, error) {
	sections, err := d.readSections()
	if err != nil {
		return nil, err
	}
	sections.LacksSupplement = true
	data, err := dwarf.New(sections)
	return &Debug{File: d.File, Data: data, Lines: d.Lines, Lists: d.Lists, program: d.program, places: d.places}, err
}

func (d *Debug) readSections() (*dwarf.Sections, error) {
	sections, err := dwarf.ReadSections(d.File)
	sections.Lists = d.Lists
	if err == nil && d.File != d.program {
		sections.File = d.File.Name
	}
	return sections, err
}

func (d *Debug) readUnits() error {
	sections, err := d.readSections()
	if err != nil {
		return err
	}
	supplement, err := findSupplement(d.File, d.places)
	if err != nil {
		return err
	}
	if supplement != nil {
		d.opened = append(d.opened, supplement)
		sections.Supplement, err = dwarf.ReadSections(supplement)
		if err != nil {
			return err
		}
		sections.Supplement.File = supplement.Name
	}
	d.Data, err = dwarf.New(sections)
	if err != nil {
		return d.program.Errorf("%w", err)
	}
	return nil
}

// Close ends the life of Data, of the units of packages, and of their strings.
func (d *Debug) Close() {
	for _, f := range d.opened {
		f.Close()
	}
	d.opened = nil
}
