package codemap

import (
	"debug/elf"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/dwarf"
)

// dwarfSource finds the unit that an address is in, and decodes it once.
type dwarfSource struct {
	owner *Map
	debug *debugfile.Debug
	code  spans // the sections of instructions
	units []lazyUnit

	// Units are found through .debug_aranges. Those that it leaves out, which
	// from clang is all of them, have their own entries read after the first miss.
	listed, unlisted func() *spans
	unreadable       error // the first such entry that could not be read; set by unlisted

	// decoders holds the idle ones. A sync.Pool would keep a closed file's data alive for two more collections,
	// each of which would then be put off for longer than the last.
	decoders chan *decoder

	// These are read only in the search for twins.
	starts     func() []dwarf.LineStart
	lineOwners func() []lineOwner
}

type lazyUnit struct {
	listed bool
	tables [details]struct {
		queued  atomic.Bool
		decoded sync.Once
		table   *unitTable
	}
}

// detail is how much of a unit is decoded.
type detail uint8

const (
	withScopes detail = iota
	linesAlone
	withDiscarded // functions, even those that the linker discarded, and no inlined calls
	details
)

// detailForLines allows for code at address zero, whose lines only the scopes tell from those of discarded code.
func (d *dwarfSource) detailForLines() detail {
	if d.inCode(dwarf.Range{High: 1}) {
		return withScopes
	}
	return linesAlone
}

func newDWARFSource(m *Map, debug *debugfile.Debug) *dwarfSource {
	d := &dwarfSource{owner: m, debug: debug, units: make([]lazyUnit, len(debug.Data.Units))}
	for i := range m.File.Sections {
		if s := &m.File.Sections[i]; s.Loaded() && s.Flags&elf.SHF_EXECINSTR != 0 {
			d.code.add(m.File.Base(i), m.File.Base(i)+s.Size, i)
		}
	}
	d.code.sort()
	d.listed, d.unlisted = sync.OnceValue(d.readListed), sync.OnceValue(d.readUnlisted)
	d.starts, d.lineOwners = sync.OnceValue(d.findStarts), sync.OnceValue(d.findLineOwners)
	d.decoders = make(chan *decoder, runtime.GOMAXPROCS(0))
	return d
}

// inCode rules out most of what a linker leaves of discarded code: addresses
// near zero, or near the top. Where real code is at zero, see decoder.isLive.
func (d *dwarfSource) inCode(r dwarf.Range) bool {
	return r.Low < r.High && (len(d.code.all) == 0 || d.code.first(r.Low) != nil)
}

func (d *dwarfSource) readListed() *spans {
	found := &spans{}
	aranges, err := d.debug.File.DebugSection(".debug_aranges")
	if err == nil {
		err = d.debug.Data.UnitRanges(aranges, func(u *dwarf.Unit, r dwarf.Range) {
			if d.inCode(r) {
				found.add(r.Low, r.High, u.Index)
			}
		})
	}
	if err != nil { // the section is only a short cut
		return &spans{}
	}
	for _, s := range found.all {
		d.units[s.item].listed = true
	}
	found.sort()
	return found
}

func (d *dwarfSource) mayHaveCode(u *dwarf.Unit) bool { return !u.DefinesType() && !u.InSupplement() }

func (d *dwarfSource) table(index int, wanted detail) *unitTable {
	u := &d.units[index].tables[wanted]
	u.decoded.Do(func() {
		var worker *decoder
		select {
		case worker = <-d.decoders:
		default:
			worker = newDecoder(d)
		}
		u.table = worker.decode(d.debug.Data.Units[index], wanted)
		select {
		case d.decoders <- worker:
		default:
		}
	})
	return u.table
}

// tablesAt yields the units that claim an address, the likeliest first.
func (d *dwarfSource) tablesAt(address uint64, wanted detail) iter.Seq[*unitTable] {
	return func(yield func(*unitTable) bool) {
		for _, index := range [...]func() *spans{d.listed, d.unlisted} {
			for unit := range index().holding(address) {
				if !yield(d.table(unit.item, wanted)) {
					return
				}
			}
		}
	}
}

func (d *dwarfSource) appendFrames(frames []Frame, address uint64) (_ []Frame, err error) {
	start := len(frames)
	for t := range d.tablesAt(address, withScopes) {
		frames = t.appendFrames(frames, address, d.owner)
		if t.err != nil {
			err = t.err
		}
		if len(frames) > start {
			return frames, err
		}
	}
	if err == nil && d.unreadable != nil && d.inCode(dwarf.Range{Low: address, High: address + 1}) {
		err = d.unreadable // the address may be in that unit
	}
	return frames, err
}

// appendDecoding appends a job for each unit that the addresses need, in the order of the file.
func (d *dwarfSource) appendDecoding(jobs []func(), addresses []uint64, wanted detail) []func() {
	var needed []int
	for _, address := range addresses {
		address = d.owner.File.CodeAddress(address)
		unit := d.listed().first(address)
		if unit == nil {
			unit = d.unlisted().first(address)
		}
		if unit != nil && !d.units[unit.item].tables[wanted].queued.Swap(true) {
			needed = append(needed, unit.item)
		}
	}
	slices.Sort(needed)
	for _, index := range needed {
		jobs = append(jobs, func() { d.table(index, wanted) })
	}
	return jobs
}
