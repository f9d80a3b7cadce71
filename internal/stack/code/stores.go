package code

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/frame"
)

// learnOfStores takes in what some walks saw stored: into memory that should be constant, and
// addresses from outside the file into variables. It reports whether a walk must be made again.
func (p *program) learnOfStores(walked []*routine) (again bool) {
	var changed, nowForeign []frame.Range
	for _, r := range walked {
		for _, s := range r.result.Stores {
			if s.AtForeign || r.isFalsePointer() {
				continue
			}
			if extent, ok := p.constantsUnder(s); ok && !p.isWhollyStored(extent) {
				changed = append(changed, extent)
			}
			isForeign := s.Foreign || (s.IsKnown && p.mayPointOutside(s.Value))
			if isForeign && s.End == s.Start+uint64(p.word) && !p.foreignVariables[s.Start] {
				p.foreignVariables[s.Start], nowForeign = true, append(nowForeign, s.Range)
			}
		}
	}
	if len(changed)+len(nowForeign) == 0 {
		return false
	}
	changed, nowForeign = merged(changed), merged(nowForeign)
	p.stored = merged(append(p.stored, changed...))
	for _, r := range p.routines {
		found := &r.result
		usesChanged := anyWithin(found.Reads, changed) || anyWithin(found.References, changed)
		if usesChanged || (len(found.Sites) > 0 && anyWithin(found.Reads, nowForeign)) {
			r.walked, again = false, true
		}
	}
	return again
}

func anyWithin(addresses []uint64, ranges []frame.Range) bool {
	return len(ranges) > 0 && slices.ContainsFunc(addresses, func(at uint64) bool { return len(overlapping(ranges, at, at+1)) > 0 })
}

func (p *program) isWhollyStored(extent frame.Range) bool {
	known := overlapping(p.stored, extent.Start, extent.End)
	return len(known) == 1 && known[0].Start <= extent.Start && known[0].End >= extent.End
}

// constantsUnder returns the memory that a store may change, if that was taken for constant.
// One with an index may change its whole array, and no more.
func (p *program) constantsUnder(s frame.Store) (frame.Range, bool) {
	const longestNameless = 4096
	in := p.sectionAt(s.Start)
	if in == nil || (in.life == changing && !in.isCode()) {
		return frame.Range{}, false
	}
	object := p.symbols.objectAt(s.Start)
	switch {
	case s.End > s.Start && s.End-s.Start <= uint64(p.word):
		return s.Range, true
	case object != nil:
		return frame.Range{Start: object.address, End: object.end()}, object.end() > object.address
	case p.sizedAround(s.Start) != nil: // start-up code copies a function to RAM
		return frame.Range{}, false
	}
	end := min(in.end(), s.Start+longestNameless)
	if s.End != 0 {
		end = min(end, s.End)
	}
	return frame.Range{Start: s.Start, End: end}, end > s.Start
}

// distrustRAMCode takes the objects among the code that runs from RAM for variables. Such a section is often
// not marked as writable, whatever the program puts there. The section that the program starts in is left alone,
// since a program that runs wholly from RAM has its constants there.
func (p *program) distrustRAMCode() {
	objects, first := p.symbols.objects, p.sectionAt(p.entryPoint())
	for i := range p.sections {
		s := &p.sections[i]
		if !s.isCode() || s == first || !p.isInRAM(s) {
			continue
		}
		for _, object := range objects[firstFrom(objects, s.Address):firstFrom(objects, s.end())] {
			p.stored = append(p.stored, frame.Range{Start: object.address, End: object.end()})
		}
	}
	p.stored = merged(p.stored)
}

// isInRAM reports whether start-up code copies a section to its place, or that place is a Cortex-M's SRAM.
func (p *program) isInRAM(s *section) bool {
	const sram, sramEnd = 0x2000_0000, 0x4000_0000
	if p.vectors != nil && s.Address >= sram && s.Address < sramEnd {
		return true
	}
	return slices.ContainsFunc(p.file.Segments, func(segment elffile.Segment) bool {
		return segment.Type == elf.PT_LOAD && s.Address-segment.Address < segment.Size && segment.LoadAddress != segment.Address
	})
}
