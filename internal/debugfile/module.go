package debugfile

import (
	"fmt"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// Module finds the module or precompiled header in which clang -gmodules left some types.
// It returns the file's units, which live as long as the Debug. It must not be called concurrently.
func (d *Debug) Module(module *dwarf.Skeleton) ([]*dwarf.Unit, error) {
	var data *dwarf.Data
	s := d.places.search(d.File.Target)
	f := s.first(d.splitPaths(module), func(f *elffile.File) (err error) {
		data, err = dwarf.ReadModule(f, module.ID)
		return err
	})
	switch {
	case f != nil:
		d.opened = append(d.opened, f)
		return data.Units, nil
	case s.refusal != nil:
		return nil, fmt.Errorf("cannot use the module %w", s.refusal)
	}
	return nil, fmt.Errorf("the module %s is missing (name its folder with --debug-dir)", compiledPath(module))
}
