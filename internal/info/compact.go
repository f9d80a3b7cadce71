package info

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elfedit"
	"github.com/innards-dev/innards/internal/format/gsym"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/gnuctf"
)

var errOtherBuild = errors.New("it is for another build")

// compactFacts is what stands in for DWARF: both kinds of CTF, and GSYM.
type compactFacts struct {
	hasSun, hasGNU bool // whether sound or not
	sunErr, gnuErr error
	isChild        bool
	gsym           gsymFacts
}

type gsymFacts struct {
	functions, withLines int // that can be read
	err                  error
}

func (s *survey) lookAtCTF() {
	c := &s.compact
	c.hasSun, c.hasGNU = s.file.Section(ctfelf.SectionName) != nil, gnuctf.Present(s.file)
	switch {
	case c.hasSun:
		c.isChild, c.sunErr = s.addSunCTF(s.file.Data, s.bytesOf(named(ctfelf.SectionName)), s.Parent)
	case s.dwarf.givesTypes() || (c.hasGNU && !s.dwarf.found()):
		s.add(Item{Name: "ctf", State: Absent, Remedy: s.run("ctf convert")})
	default:
		s.addAbsent("ctf", s.runOnceThereIsDWARF("ctf convert"))
	}
	if c.hasGNU {
		dicts, err := gnuctf.Read(s.file, status.Log{})
		c.gnuErr = err
		s.addGNUCTF(dicts, s.bytesOf(named(".ctf")), err)
	}
}

// run words the remedy of rewriting the file.
func (s *survey) run(command string) string {
	if s.isSigned() {
		command += " -o OUT"
	}
	return "run innards " + command
}

func (s *survey) isSigned() bool { return elfedit.CheckRewritable(s.file, s.path) != nil }

// runOnceThereIsDWARF leaves DWARF that is lost or damaged to its own item.
func (s *survey) runOnceThereIsDWARF(command string) string {
	if s.dwarf.lost != nil || s.dwarf.typesErr != nil || s.dwarf.linesErr != nil {
		return ""
	}
	return s.compileForDWARF() + ", then " + s.run(command)
}

// addSunCTF takes the whole of an ELF file or of a raw one.
func (r *Report) addSunCTF(data []byte, size uint64, parent string) (isChild bool, err error) {
	item := Item{Name: "ctf", State: Present, Bytes: size}
	binary, err := ctf.Load(r.path, data)
	if err != nil {
		r.addFault(item, err)
		return false, err
	}
	item.Detail = fmt.Sprintf("version %d, %s", binary.Version, status.Count(binary.Types.Len(), "type"))
	if _, err := binary.Symbols(); err != nil && r.Kind != RawCTF {
		item.Detail += "; " + r.cause(err)
	}
	r.add(item)
	if !binary.Types.IsChild() {
		return false, nil
	}
	if _, err := typeinfo.FindParent(r.path, binary, parent); err != nil {
		r.add(Item{Name: "ctf-parent", State: Missing, Detail: r.cause(err), Remedy: "give it with --parent"})
	} else {
		r.add(Item{Name: "ctf-parent", State: Present, Detail: binary.ParentName})
	}
	return true, nil
}

func (r *Report) addGNUCTF(dicts []*gnuctf.Dict, size uint64, err error) {
	item, types := Item{Name: "gnu-ctf", State: Present, Bytes: size}, 0
	if err != nil {
		r.addFault(item, err)
		return
	}
	for _, d := range dicts {
		types += d.Types.Len()
	}
	item.Detail = status.Count(types, "type")
	r.add(item)
}

func (s *survey) lookAtGSYM() {
	section := s.file.Section(gsym.SectionName)
	switch {
	case section == nil && s.embedClaim().Works != No:
		s.add(Item{Name: "gsym", State: Absent, Remedy: s.run("embed")})
	case section == nil:
		s.addAbsent("gsym", s.runOnceThereIsDWARF("embed"))
	default:
		if data, err := s.file.Contents(section); err != nil {
			s.compact.gsym.err = err
			s.addFault(Item{Name: "gsym", Bytes: section.Size}, err)
		} else {
			s.compact.gsym, _ = s.addGSYM(data, section.Size, debugfile.BuildID(s.file))
		}
	}
}

// addGSYM also returns the build ID that the GSYM is for.
func (r *Report) addGSYM(data []byte, size uint64, buildID []byte) (facts gsymFacts, uuid []byte) {
	item := Item{Name: "gsym", State: Present, Bytes: size}
	g, err := gsym.Parse(data)
	if err == nil && !g.IsFor(buildID) {
		err = fmt.Errorf("%w, with the ID %x", errOtherBuild, g.UUID)
	}
	if err == nil {
		facts, uuid = readGSYM(g), g.UUID
	}
	facts.err = cmp.Or(err, facts.err)
	if facts.err != nil {
		r.addFault(item, facts.err)
		return facts, uuid
	}
	item.Detail = fmt.Sprintf("%s, %d with lines", status.Count(facts.functions, "function"), facts.withLines)
	r.add(item)
	return facts, uuid
}

// readGSYM looks up the first byte of every function, since records are checked only as they are used.
func readGSYM(g *gsym.File) (facts gsymFacts) {
	var locations []gsym.Location
	for i := range g.Len() {
		code, _, err := g.Function(i)
		if err == nil {
			locations, err = g.AppendLocations(locations[:0], code.Low)
		}
		if err != nil {
			facts.err = cmp.Or(facts.err, err)
			continue
		}
		facts.functions++
		if len(locations) > 0 && locations[0].Path != "" {
			facts.withLines++
		}
	}
	return facts
}
