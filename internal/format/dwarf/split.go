package dwarf

import (
	"errors"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// With -gsplit-dwarf a unit's entries go to a .dwo file, which no linker sees.
// The program keeps a skeleton of the unit, with all that needs relocating: the
// addresses, the line table and, before DWARF 5, the range lists.

const splitSuffix = ".dwo"

// ErrOtherBuild is the fault of a split file that has no unit with a skeleton's ID.
var ErrOtherBuild = errors.New("its DWO ID does not match")

// Skeleton is what a program knows of one of its split units.
type Skeleton struct {
	Unit          *Unit
	Name, CompDir string // of the .dwo file, and the folder that the compiler ran in
	ID            uint64

	addrBase, rangesBase, baseAddress uint64
}

// Skeleton reports whether the unit only stands for a split one. The cursor
// must be on the unit's own entry.
func (c *Cursor) Skeleton() (*Skeleton, bool) {
	// Producers repeat the name in the split unit.
	if !c.Has(c.dwoNameField) || c.unit.sections.split {
		return nil, false
	}
	if _, isModule := c.Module(); isModule {
		return nil, false
	}
	id, ok := c.splitID()
	if !ok {
		c.Failf("a skeleton unit has no DWO ID")
	}
	s := &Skeleton{
		Unit: c.unit, Name: c.String(c.dwoNameField), CompDir: c.String(c.compDirField), ID: id,
		addrBase: c.addrBase, baseAddress: c.baseAddress,
	}
	s.rangesBase, _ = c.SectionOffset(c.rangesBaseField)
	return s, c.Err() == nil
}

func (c *Cursor) splitID() (uint64, bool) {
	c.Decode()
	if c.unit.Type == UnitSkeleton || c.unit.Type == UnitSplitCompile {
		return c.unit.signature, true
	}
	return c.Const(c.dwoIDField)
}

// Skeleton returns the skeleton of a unit that came from SplitFile.Unit, or nil.
func (u *Unit) Skeleton() *Skeleton { return u.skeleton }

// splitBases needs no attributes: each table of a split unit is alone in its
// section, or in its part of a package, and starts after its header.
func splitBases(u *Unit) (b bases) {
	if s := u.skeleton; s != nil {
		b.addrBase, b.rangesBase, b.baseAddress = s.addrBase, s.rangesBase, s.baseAddress
	}
	if u.Version >= 5 {
		initialLength := 2*uint64(u.OffsetSize) - 4
		b.strOffsetsBase, b.rngListsBase = initialLength+4, initialLength+8
		b.locListsBase = b.rngListsBase
	}
	return b
}

// SplitFile is a .dwo file, an object file with the same sections, or a .dwp
// package of many. It is immutable, and so safe for concurrent use.
type SplitFile struct {
	byID map[uint64]*Unit
}

// HasSplitUnits reports whether f is a file for ReadSplitFile.
func HasSplitUnits(f *elffile.File) bool { return f.Section(infoSection+splitSuffix) != nil }

// ReadSplitFile reads the unit headers of f, and its indexes if it is a package.
// Its errors, and those of its units, begin with the name of f.
func ReadSplitFile(f *elffile.File) (*SplitFile, error) {
	if !HasSplitUnits(f) {
		return nil, f.Errorf("it holds no split DWARF")
	}
	sections := &Sections{Order: f.Order, File: f.Name, split: true}
	if err := sections.read(f, splitSuffix); err != nil {
		return nil, err
	}
	compileIndex, err := f.DebugSection(compileIndexSection)
	if err != nil {
		return nil, err
	}
	typeIndex, err := f.DebugSection(typeIndexSection)
	if err != nil {
		return nil, err
	}
	return newSplitFile(sections, compileIndex, typeIndex)
}

func newSplitFile(sections *Sections, compileIndex, typeIndex []byte) (*SplitFile, error) {
	d, err := New(sections)
	if err != nil {
		return nil, err
	}
	s := &SplitFile{byID: map[uint64]*Unit{}}
	if len(compileIndex)+len(typeIndex) > 0 {
		return s, s.unpack(d, compileIndex, typeIndex)
	}
	c := NewCursor()
	for _, u := range d.Units {
		if u.DefinesType() {
			continue
		}
		c.Start(u)
		if c.Next() {
			if id, ok := c.splitID(); ok {
				s.byID[id] = u
			}
		}
		if c.Err() != nil {
			return nil, c.Err()
		}
	}
	return s, nil
}

// Unit returns the unit that a skeleton stands for, with the addresses that the
// skeleton gives it. It fails with ErrOtherBuild if that is not in the file.
func (s *SplitFile) Unit(skeleton *Skeleton) (*Unit, error) {
	found := s.byID[skeleton.ID]
	if found == nil {
		return nil, ErrOtherBuild
	}
	u, sections := *found, *found.sections
	sections.Addr, sections.Ranges = skeleton.Unit.sections.Addr, skeleton.Unit.sections.Ranges
	u.sections, u.skeleton = &sections, skeleton
	return &u, nil
}
