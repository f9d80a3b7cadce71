package output

import (
	"path"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/format/dwarf"
)

// sources is the paths of the files that a program was compiled from. An earlier build of it has another build ID,
// but is made from the same sources.
type sources struct {
	main  string          // that of the function, or ""
	units map[string]bool // nil without DWARF; empty for the file of dwz -m
}

// areLike goes by main where there is one, since two programs may share all the rest.
func (s sources) areLike(other sources) bool {
	if s.main != "" || other.main != "" {
		return s.main == other.main
	}
	shared := 0
	for unit := range s.units {
		if other.units[unit] {
			shared++
		}
	}
	return 2*shared > min(len(s.units), len(other.units))
}

// sourcesOf returns none for a file whose DWARF cannot be read.
func sourcesOf(file string) sources {
	code, err := codemap.Open(file, codemap.Options{})
	if err != nil {
		return sources{}
	}
	defer code.Close()
	if !dwarf.Present(code.File) {
		return sources{}
	}
	debug, err := code.Program.DWARF()
	if err != nil {
		return sources{}
	}
	s := sources{units: map[string]bool{}}
	const nameField, folderField = 0, 1
	c := dwarf.NewCursor(dwarf.AttrName, dwarf.AttrCompDir)
	for _, u := range debug.Data.Units {
		c.Start(u)
		if c.Next() {
			c.Decode()
			if name := c.String(nameField); name != "" || c.Tag != dwarf.TagPartialUnit { // those of dwz look alike in every file
				s.units[path.Clean(c.String(folderField)+"/"+name)] = true
			}
		}
	}
	if main := code.Symbols().Find("main"); main != nil {
		if frames, _ := code.AppendFrames(nil, main.Address); len(frames) > 0 {
			s.main = strings.Clone(frames[len(frames)-1].File)
		}
	}
	return s
}
