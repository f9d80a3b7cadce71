package debugfile

import (
	"crypto/md5"
	"os"
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
)

// checkNotRebuilt refuses a .dwo file of clang's that is from a later build, though it has the skeleton's ID.
// clang leaves the members of types out of that ID. What shows it is a source file that is no longer the one that
// the skeleton was compiled from, and that had changed by the time that the .dwo file was written in its place.
func (d *Debug) checkNotRebuilt(dwo *elffile.File, unit *dwarf.Unit, skeleton *dwarf.Skeleton) error {
	written, err := os.Stat(dwo.Name)
	inPlace, _ := os.Stat(compiledPath(skeleton))
	if err != nil || !os.SameFile(written, inPlace) || !isByClang(unit) {
		return nil //nolint:nilerr // a copy that was kept elsewhere is not overwritten by a build
	}
	files := d.sourcesOf(skeleton)
	for i := range uint32(files.Files()) {
		path := files.Path(i, skeleton.CompDir)
		source, err := os.Stat(path)
		if err == nil && !source.ModTime().After(written.ModTime()) && d.hasChanged(path, source, files.Checksum(i)) {
			return dwo.Errorf("it was written after %s changed, so it is from another build", path)
		}
	}
	return nil
}

func isByClang(unit *dwarf.Unit) bool {
	c := dwarf.NewCursor(dwarf.AttrProducer)
	c.Start(unit)
	if !c.Next() {
		return false
	}
	c.Decode()
	return strings.Contains(c.String(0), "clang")
}

// sourcesOf returns the header of a skeleton's line table, which has no files if it cannot be read.
func (d *Debug) sourcesOf(skeleton *dwarf.Skeleton) *dwarf.LineProgram {
	c, files := dwarf.NewCursor(dwarf.AttrStmtList), &dwarf.LineProgram{}
	section, err := d.Lines()
	c.Start(skeleton.Unit)
	if err != nil || !c.Next() {
		return files
	}
	c.Decode()
	if offset, hasLines := c.SectionOffset(0); !hasLines || files.Load(section, offset, skeleton.Unit) != nil {
		return &dwarf.LineProgram{}
	}
	return files
}

// hasChanged goes by the compiler's checksum, and before DWARF 5 by the time of the link.
func (d *Debug) hasChanged(path string, source os.FileInfo, compiled dwarf.Checksum) bool {
	if compiled == (dwarf.Checksum{}) {
		linked, err := os.Stat(d.File.Name)
		return err == nil && source.ModTime().After(linked.ModTime())
	}
	sum, isKnown := d.sourceSums.Load(path)
	if !isKnown {
		file, err := mapfile.Open(path)
		if err != nil {
			return false
		}
		defer file.Close()
		sum = dwarf.Checksum(md5.Sum(file.Data))
		d.sourceSums.Store(path, sum)
	}
	return sum != compiled
}
