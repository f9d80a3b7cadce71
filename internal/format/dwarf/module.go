package dwarf

import (
	"path"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// With -gmodules, clang leaves the types of a module or precompiled header in that
// file, and only declares them. A unit that looks like a skeleton names the file.

// Module returns the module that the unit stands for, if any. The cursor must be on the unit's own entry.
func (c *Cursor) Module() (*Skeleton, bool) {
	if !c.Has(c.dwoNameField) || !c.Has(c.dwoIDField) || c.Has(c.addrField) || c.Has(c.lowField) {
		return nil, false
	}
	c.Decode()
	name := c.String(c.dwoNameField)
	suffix := path.Ext(name)
	if c.unit.Version < 5 && suffix != ".pcm" && suffix != ".pch" && suffix != ".gch" { // later, a true skeleton has its ID in its header
		return nil, false
	}
	id, _ := c.Const(c.dwoIDField)
	return &Skeleton{Unit: c.unit, Name: name, CompDir: c.String(c.compDirField), ID: id}, true
}

// ReadModule reads the unit headers of the module that has the given ID. Its errors begin with the name of f.
func ReadModule(f *elffile.File, id uint64) (*Data, error) {
	sections, err := ReadSections(f)
	if err != nil {
		return nil, err
	}
	sections.File = f.Name
	d, err := New(sections)
	if err != nil {
		return nil, err
	}
	c := NewCursor()
	for _, u := range d.Units {
		c.Start(u)
		if c.Next() && !c.Has(c.dwoNameField) {
			if own, ok := c.splitID(); ok && own == id {
				return d, nil
			}
		}
	}
	return nil, f.Errorf("%w %#016x, so it is from another build", ErrOtherBuild, id)
}
