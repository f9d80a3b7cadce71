package info

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// mostDWARFRead is the bytes of units up to which they are read whole, which takes about a fifth of a second.
const mostDWARFRead = 16 << 20

// dwarfFacts is the file's DWARF, wherever that is kept.
type dwarfFacts struct {
	census
	openErr error // from looking for it
	lost    error // why the debug file that it names is not used
	symbols table // of that file

	leavesOutMain      bool // start-up code and libraries often have no DWARF, but this is the user's own
	typesErr, linesErr error
	types              *typeinfo.Info // nil unless it was read whole
}

// found reports whether there is DWARF, which a command will then not do without, even if it cannot be read.
func (d *dwarfFacts) found() bool { return !errors.Is(d.openErr, dwarf.ErrNoDebugInfo) }

func (d *dwarfFacts) isLarge() bool    { return d.bytes > mostDWARFRead }
func (d *dwarfFacts) givesTypes() bool { return d.hasTypes && d.typesErr == nil }

func isDWARF(section *elffile.Section) bool { return strings.HasPrefix(section.PlainName(), ".debug_") }

func (s *survey) lookAtDWARF() {
	item := Item{Name: "dwarf", State: Present, Bytes: s.bytesOf(isDWARF)}
	debug, err := debugfile.Open(s.file, s.DebugDirs)
	d := &s.dwarf
	d.openErr = err
	if !d.found() {
		s.addLackOfDWARF(item, err)
		return
	}
	d.typesErr, d.linesErr = err, err
	if errors.As(err, new(*debugfile.SupplementError)) {
		item.State, item.Detail = Unusable, "it needs its supplement"
		s.add(item)
		s.add(Item{Name: "supplement", State: Missing, Detail: s.cause(err)})
		return
	} else if err != nil {
		s.addFault(item, err)
		return
	}
	defer debug.Close()
	d.census = takeCensus(debug)
	d.typesErr, d.linesErr = cmp.Or(d.entriesErr, d.splitErr), cmp.Or(d.entriesErr, d.lineTableErr, d.splitErr)
	item.Bytes = bytesIn(debug.File, isDWARF)
	if debug.File != s.file {
		item.Path, d.symbols = debug.File.Name, readTable(debug.File, elf.SHT_SYMTAB)
	}
	s.addDWARF(item)
	s.addOtherFiles(debug.File)
}

func (s *survey) addLackOfDWARF(item Item, err error) {
	switch lost, isLost := errors.AsType[*debugfile.LostError](err); {
	case dwarf.HasSplitUnits(s.file):
		item.Name, item.Detail = "split-dwarf", "read only through the program or object that it belongs to"
		if _, err := dwarf.ReadSplitFile(s.file); err != nil {
			s.addFault(item, err)
		} else {
			s.add(item)
		}
	case isLost:
		s.dwarf.lost = lost.Cause
		s.add(Item{Name: item.Name, State: Missing, Detail: s.dwarf.lost.Error()})
	default:
		s.addAbsent(item.Name, s.compileForDWARF())
	}
}

func (s *survey) compileForDWARF() string {
	remedy := s.compileWith("-g")
	if s.dwarf.hasForeign {
		remedy = forCAlone(remedy)
	}
	if !s.symbols.full.exists {
		remedy += ", " + keepSymbols
	}
	return remedy
}

// forCAlone narrows a remedy for a file with DWARF in other languages, whose types no flag makes readable.
func forCAlone(remedy string) string {
	return strings.Replace(remedy, "compile", "compile any C and C++", 1)
}

func (s *survey) addDWARF(item Item) {
	d := &s.dwarf
	damage := cmp.Or(d.entriesErr, d.lineTableErr)
	if !d.isLarge() && d.typesErr == nil && d.units > 0 && s.symbols.fault() == nil {
		s.readWhole()
		damage = cmp.Or(d.typesErr, d.linesErr)
	}
	if damage != nil {
		s.addFault(item, damage)
		return
	}
	var versions []string
	for _, version := range slices.Sorted(maps.Keys(d.versions)) {
		versions = append(versions, strconv.Itoa(int(version)))
	}
	item.Detail = fmt.Sprintf("version %s, %s", strings.Join(versions, " and "), status.Count(d.units, "unit"))
	switch {
	case d.units == 0:
		item.Detail = "only what dwz took out of other files"
	case !d.hasTypes && d.splitErr == nil:
		item.Detail += ", no C or C++ types"
	case d.isLarge():
		item.Detail += ", each checked only at its start"
	}
	s.add(item)
}

// readWhole does all the reading of innards embed.
func (s *survey) readWhole() {
	d := &s.dwarf
	d.types, d.typesErr = s.openTypes(typeinfo.DWARFSource)
	if d.typesErr == nil {
		d.hasTypes = d.types.Types.Len() > 0
	}
	lines := codemap.New(s.file, codemap.Options{DebugDirs: s.DebugDirs})
	defer lines.Close()
	_, d.linesErr = lines.GSYM()
	for _, main := range lines.Symbols().CodeNamed("main") {
		frames, _ := lines.AppendFrames(nil, main.Address)
		d.leavesOutMain = len(frames) > 0 && frames[0].Line == 0
	}
}

func (s *survey) openTypes(source typeinfo.Source) (*typeinfo.Info, error) {
	return typeinfo.Open(s.path, typeinfo.Options{Source: source, Parent: s.Parent, DebugDirs: s.DebugDirs})
}

// addOtherFiles adds what the file that holds the DWARF names in its turn.
func (s *survey) addOtherFiles(holder *elffile.File) {
	d := &s.dwarf
	if d.units > 0 && bytesIn(holder, named(".gnu_debugaltlink", ".debug_sup")) > 0 {
		s.add(Item{Name: "supplement", State: Present, Detail: "the file that dwz made was found"})
	}
	if d.splitErr != nil {
		d.splitErr = fmt.Errorf("%d of %s: %w", d.lostSplits, status.Count(d.skeletons, "unit"), d.splitErr)
		d.typesErr, d.linesErr = d.splitErr, d.splitErr
		s.add(Item{Name: "split-dwarf", State: Missing, Detail: d.splitErr.Error()})
	} else if d.skeletons > 0 {
		s.add(Item{Name: "split-dwarf", State: Present, Detail: status.Count(d.skeletons, "unit") + ", all found"})
	}
}
