package debugfile

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
)

const installIt = "install its debug package, or name the folder with --debug-dir"

// findSeparate returns the debug file of an f that has no DWARF of its own.
func findSeparate(f *elffile.File, p *places) (*elffile.File, error) {
	id := BuildID(f)
	link, err := readLink(f, ".gnu_debuglink", parseDebugLink)
	switch {
	case err != nil:
		return nil, err
	case id == nil && link == nil && IsLTO(f):
		return nil, f.Errorf("an LTO object has %w that can be used (convert the linked file, or link with -z ctf)", dwarf.ErrNoDebugInfo)
	case id == nil && link == nil && dwarf.HasSplitUnits(f):
		return nil, f.Errorf("%w but split DWARF (name the program or object file that it belongs to)", dwarf.ErrNoDebugInfo)
	case id == nil && link == nil && f.Section(".stab") != nil:
		return nil, f.Errorf("%w but stabs (compile with -gdwarf-2 or later)", dwarf.ErrNoDebugInfo)
	case id == nil && link == nil:
		return nil, f.Errorf("%w (compile with -g or -gctf)", dwarf.ErrNoDebugInfo)
	}
	paths := p.byID(id, ".debug")
	if link != nil {
		beside := within(folders(p.names()), link.name, filepath.Join(".debug", link.name))
		paths = slices.Concat(paths, beside, p.mirrored(link.name))
	}
	s := p.search(f.Target)
	s.isNew(f.Name) // a link may have the file's own name
	if found := s.first(paths, func(candidate *elffile.File) error { return checkSeparate(candidate, id, link) }); found != nil {
		return found, nil
	}
	found, err := s.last(p.servers, id, func(candidate *elffile.File) error { return checkSeparate(candidate, id, nil) })
	switch {
	case found != nil:
		return found, nil
	case err != nil:
		return nil, lostf(f, "%w debuginfod: %w", ErrRefused, err)
	case s.refusal != nil:
		return nil, lostf(f, "%w %w (name the folder of the right debug file with --debug-dir)", ErrRefused, s.refusal)
	case link == nil: // linkers give a build ID to programs that never had DWARF, too
		return nil, f.Errorf("%w (compile with -g or -gctf), and no debug file has build ID %x (%s)", dwarf.ErrNoDebugInfo, id, p.servers.remedy(id))
	}
	wanted := link.name
	if id != nil {
		wanted += fmt.Sprintf(" with build ID %x", id)
	}
	return nil, lostf(f, "its debug file %s is missing (%s)", wanted, p.servers.remedy(id))
}

// checkSeparate prefers build IDs: they cost nothing to compare, and still hold
// after dwz or compression has changed the debug file's CRC.
func checkSeparate(candidate *elffile.File, id []byte, link *link) error {
	if link == nil || (id != nil && BuildID(candidate) != nil) {
		if err := checkBuildID(candidate, id); err != nil {
			return err
		}
	} else if crc := crc32.ChecksumIEEE(candidate.Data); crc != link.crc {
		return candidate.Errorf("its CRC %08x does not match %08x", crc, link.crc)
	}
	if !dwarf.Present(candidate) {
		return candidate.Errorf("it holds no DWARF")
	}
	return nil
}

func checkBuildID(candidate *elffile.File, want []byte) error {
	switch id := BuildID(candidate); {
	case id == nil:
		return candidate.Errorf("it has no build ID to match %x", want)
	case !bytes.Equal(id, want):
		return candidate.Errorf("its build ID %x does not match %x", id, want)
	}
	return nil
}

// IsSeparateOf reports whether the file at path is the debug file of f.
func IsSeparateOf(f *elffile.File, path string) bool {
	candidate, err := elffile.Open(path)
	if err != nil {
		return false
	}
	defer candidate.Close()
	link, _ := readLink(f, ".gnu_debuglink", parseDebugLink) // without it, the build IDs must match
	return checkSeparate(candidate, BuildID(f), link) == nil
}
