package code

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
)

// recordStores takes in what some walks saw stored: into memory that should be constant, and
// addresses from outside the file into variables. It reports whether a walk must be made again.
func (a *analysis) recordStores(walked []*routine) (again bool) {
	var changed, nowForeign program.Ranges
	for _, r := range walked {
		for _, s := range r.result.Stores {
			if s.IsAtForeign || r.isFalsePointer() {
				continue
			}
			if extent, ok := a.constantsUnder(s); ok && !a.isWhollyStored(extent) {
				changed = append(changed, extent)
			}
			isForeign := s.IsForeign || (s.IsKnown && a.mayPointOutside(s.Value))
			if isForeign && s.End == s.Start+uint64(a.word) && !a.foreignVariables[s.Start] {
				a.foreignVariables[s.Start] = true
				nowForeign = append(nowForeign, s.Range)
			}
		}
	}
	if len(changed)+len(nowForeign) == 0 {
		return false
	}
	changed, nowForeign = program.Merge(changed), program.Merge(nowForeign)
	a.stored = program.Merge(append(a.stored, changed...))
	for _, r := range a.routines {
		found := &r.result
		usesChanged := anyWithin(found.Reads, changed) || anyWithin(found.References, changed)
		if usesChanged || (len(found.Sites) > 0 && anyWithin(found.Reads, nowForeign)) {
			r.walked, again = false, true
		}
	}
	return again
}

func anyWithin(addresses []uint64, ranges program.Ranges) bool {
	return len(ranges) > 0 && slices.ContainsFunc(addresses, func(at uint64) bool { return ranges.Holds(at) })
}

func (a *analysis) isWhollyStored(extent frame.Range) bool {
	known := a.stored.Overlapping(extent.Start, extent.End)
	return len(known) == 1 && known[0].Start <= extent.Start && known[0].End >= extent.End
}

// constantsUnder returns the memory that a store may change, if that was taken for constant.
// One with an index may change its whole array, and no more.
func (a *analysis) constantsUnder(s frame.Store) (frame.Range, bool) {
	const longestNameless = 4096
	in := a.SectionAt(s.Start)
	if in == nil || (in.Mutability == program.Writable && !in.IsCode) {
		return frame.Range{}, false
	}
	object := a.objects.Around(s.Start)
	switch {
	case s.End > s.Start && s.End-s.Start <= uint64(a.word):
		return s.Range, true
	case object != nil:
		return frame.Range{Start: object.Address, End: object.End()}, object.End() > object.Address
	case a.sizedAround(s.Start) != nil: // start-up code copies a function to RAM
		return frame.Range{}, false
	}
	end := min(in.End, s.Start+longestNameless)
	if s.End != 0 {
		end = min(end, s.End)
	}
	return frame.Range{Start: s.Start, End: end}, end > s.Start
}

// distrustRAMCode takes the objects among the code that runs from RAM for variables. Such a section is often
// not marked as writable, whatever the program puts there. The section that the program starts in is left alone,
// since a program that runs wholly from RAM has its constants there.
func (a *analysis) distrustRAMCode() {
	first := a.SectionAt(a.entryPoint())
	for i := range a.Sections {
		s := &a.Sections[i]
		if !s.IsCode || s == first || !a.isInRAM(s) {
			continue
		}
		for _, object := range a.objects.Within(s.Start, s.End) {
			a.stored = append(a.stored, frame.Range{Start: object.Address, End: object.End()})
		}
	}
	a.stored = program.Merge(a.stored)
}

// isInRAM reports whether start-up code copies a section to its place, or that place is a Cortex-M's SRAM.
func (a *analysis) isInRAM(s *program.Section) bool {
	if a.vectors != nil && s.Start >= sram && s.Start < sramEnd {
		return true
	}
	return slices.ContainsFunc(a.program.File.Segments, func(segment elffile.Segment) bool {
		return segment.Type == elf.PT_LOAD && s.Start-segment.Address < segment.Size && segment.LoadAddress != segment.Address
	})
}
