package debugfile

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// Split is the unit that a skeleton stands for.
type Split struct {
	Unit *dwarf.Unit
	// Packaged says that Unit came from a .dwp file, so that its Data is shared
	// with other units and lives as long as the Debug.
	Packaged bool

	file *elffile.File // if it was opened for this unit
}

// Close ends the life of a unit that is not Packaged, and of its strings.
func (s *Split) Close() {
	if s.file != nil {
		s.file.Close()
	}
}

type splitPackage struct {
	name string
	*dwarf.SplitFile
}

// Split finds the unit that one of Data's skeletons stands for. Each call opens
// the .dwo file anew, so that the caller decides how many stay in memory. Like
// those of a cursor, its errors do not name the program.
func (d *Debug) Split(skeleton *dwarf.Skeleton) (*Split, error) {
	split := &Split{}
	read := func(f *elffile.File) error {
		file, err := dwarf.ReadSplitFile(f)
		if err != nil {
			return err
		}
		split.Unit, err = file.Unit(skeleton)
		if err != nil {
			return f.Errorf("%w %#016x, so it is from another build", err, skeleton.ID)
		}
		return nil
	}
	readFresh := func(f *elffile.File) error {
		if err := read(f); err != nil {
			return err
		}
		return d.checkNotRebuilt(f, split.Unit, skeleton)
	}
	// This is an object from -gsplit-dwarf=single, unless "ld -r" has joined
	// several, which leaves their .dwo sections unusable.
	if len(d.Data.Units) == 1 && dwarf.HasSplitUnits(d.File) && read(d.File) == nil {
		return split, nil
	}
	d.findPackages.Do(d.openPackages)
	for _, p := range d.packages {
		if u, err := p.Unit(skeleton); err == nil {
			return &Split{Unit: u, Packaged: true}, nil
		}
	}
	s := d.places.search(d.File.Target)
	split.file = s.first(d.splitPaths(skeleton), readFresh)
	if split.file != nil {
		return split, nil
	}
	const remedy = "rebuild, or name the folder of the right file with --debug-dir"
	missing := "the split DWARF file " + compiledPath(skeleton) + " is missing"
	switch {
	case s.refusal != nil:
		return nil, fmt.Errorf("cannot use the split DWARF file %w (%s)", s.refusal, remedy)
	case d.badPackage != nil:
		return nil, fmt.Errorf("%s, and cannot use %w (%s)", missing, d.badPackage, remedy)
	case len(d.packages) > 0:
		return nil, fmt.Errorf("%s, and %s has no unit with its DWO ID %#016x (%s)", missing, d.packages[0].name, skeleton.ID, remedy)
	}
	return nil, fmt.Errorf("%s (rebuild, or name its folder with --debug-dir)", missing)
}

// compiledPath returns where the compiler wrote the .dwo file.
func compiledPath(s *dwarf.Skeleton) string {
	if filepath.IsAbs(s.Name) {
		return s.Name
	}
	return filepath.Join(s.CompDir, s.Name)
}

func (d *Debug) splitPaths(s *dwarf.Skeleton) []string {
	compiled := compiledPath(s)
	dirs := append(folders(d.places.names()), filepath.Dir(d.File.Name))
	return append(d.places.rooted(compiled), within(append(slices.Compact(dirs), d.places.dirs...), compiled, s.Name, filepath.Base(s.Name))...)
}

// openPackages opens every candidate, since only a unit's ID can tell which is right.
func (d *Debug) openPackages() {
	const suffix = ".dwp"
	var beside, mirrored []string
	for _, name := range d.places.names() {
		beside = append(beside, name+suffix)
		mirrored = append(mirrored, d.places.mirrored(filepath.Base(name)+suffix)...)
	}
	beside = append(beside, d.File.Name+suffix, strings.TrimSuffix(d.File.Name, ".debug")+suffix)
	paths := slices.Concat(beside, d.places.byID(BuildID(d.program), suffix), mirrored)
	s := d.places.search(d.File.Target)
	for i := range paths {
		f := s.first(paths[i:i+1], func(f *elffile.File) error {
			file, err := dwarf.ReadSplitFile(f)
			if err == nil {
				d.packages = append(d.packages, splitPackage{f.Name, file})
			}
			return err
		})
		if f != nil {
			d.opened = append(d.opened, f)
		}
	}
	d.badPackage = s.refusal
}
