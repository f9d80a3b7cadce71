package embed

import (
	"debug/elf"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elfedit"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/safefile"
)

// checkDebugOutput refuses a DebugOutput that would not keep the DWARF, and reports whether there is one to write.
// There is none if an earlier run has moved the DWARF there already.
func checkDebugOutput(f *elffile.File, o Options) (isNeeded bool, err error) {
	path := o.DebugOutput
	if path == "" {
		return false, nil
	}
	_, existing, err := safefile.Target(path)
	switch {
	case err != nil:
		return false, mapfile.Named(path, err)
	case mapfile.IsStream(path) || (existing != nil && !existing.Mode().IsRegular()):
		return false, fmt.Errorf("%s: --debug-out needs a regular file, for the program to name", path)
	case safefile.SamePlace(path, f.Name) || safefile.SamePlace(path, o.Output) || safefile.SamePlace(path, o.GSYMOutput):
		return false, fmt.Errorf("%s: the debug file needs a name of its own (give --debug-out another)", path)
	case dwarf.Present(f):
		return true, nil
	case debugfile.IsSeparateOf(f, path):
		return false, nil
	}
	return false, f.Errorf("it has no DWARF of its own for --debug-out to keep")
}

// writeDebugFile has f's DWARF on the disk before it returns the section that links to it.
func writeDebugFile(f *elffile.File, o Options) (elfedit.Section, error) {
	image, err := elfedit.DebugFile(f)
	if err != nil {
		return elfedit.Section{}, err
	}
	crc := crc32.NewIEEE()
	err = safefile.Write(o.DebugOutput, elfedit.ModeOf(f.Name)&^0o111, o.Log, func(w io.Writer) error {
		err := image.Write(io.MultiWriter(w, crc))
		if file, isFile := w.(*os.File); isFile && err == nil {
			return file.Sync()
		}
		return err
	})
	name := filepath.Base(o.DebugOutput)
	link := binio.Writer{Order: f.Order, Data: make([]byte, binio.AlignUp(uint64(len(name))+1, 4))}
	copy(link.Data, name)
	link.Uint32(crc.Sum32())
	section := elfedit.Section{Name: ".gnu_debuglink", Type: elf.SHT_PROGBITS, Align: 4, Data: link.Data}
	if f.Type == elf.ET_REL {
		section.Flags = elfedit.FlagExclude
	}
	return section, err
}
