package debugfile

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// findSupplement returns the file into which dwz moved part of f's DWARF, or
// nil if f names none.
func findSupplement(f *elffile.File, p *places) (*elffile.File, error) {
	check := checkBuildID
	link, err := readLink(f, ".gnu_debugaltlink", parseAltLink)
	if link == nil && err == nil {
		check = checkChecksum
		link, err = readLink(f, ".debug_sup", parseSup)
	}
	if link == nil || link.isSupplement {
		return nil, err
	}
	s := p.search(f.Target)
	s.isNew(f.Name)
	accept := func(candidate *elffile.File) error { return check(candidate, link.id) }
	found := s.first(supplementPaths(f, link, p), accept)
	if found == nil {
		found, err = s.last(p.servers, link.id, accept)
	}
	switch {
	case found != nil:
		return found, nil
	case err != nil:
		return nil, noSupplementf(f, "cannot use debuginfod for the supplementary debug file: %w", err)
	case s.refusal != nil:
		return nil, noSupplementf(f, "cannot use the supplementary debug file %w (name the folder of the right one with --debug-dir)", s.refusal)
	}
	return nil, noSupplementf(f, "the supplementary debug file %s is missing (%s)", link.name, p.servers.remedy(link.id))
}

func supplementPaths(f *elffile.File, link *link, p *places) []string {
	beside, base := folders(spellings(f.Name)), filepath.Base(link.name)
	var named []string
	if rest, ok := strings.CutPrefix(link.name, systemDir+"/"); ok {
		named = within(p.dirs, rest, link.name)
	} else if filepath.IsAbs(link.name) {
		named = append(p.rooted(link.name), within(p.dirs, link.name)...)
	} else {
		// The link may have moved into a debug file, away from the program that it was made for.
		named = within(slices.Concat(beside, folders(p.names())), link.name)
	}
	return slices.Concat(named, p.byID(link.id, ".debug"), within(beside, base), within(p.dirs, filepath.Join(".dwz", base), base))
}

// checkChecksum compares the two files' .debug_sup sections.
func checkChecksum(candidate *elffile.File, want []byte) error {
	switch own, err := readLink(candidate, ".debug_sup", parseSup); {
	case err != nil:
		return err
	case own == nil || !own.isSupplement:
		return candidate.Errorf("it is not marked as one")
	case len(want) == 0:
		return candidate.Errorf("the link to it has no checksum to verify")
	case !bytes.Equal(own.id, want):
		return candidate.Errorf("its checksum %x does not match %x", own.id, want)
	}
	return nil
}
