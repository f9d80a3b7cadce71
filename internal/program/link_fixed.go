package program

import (
	"bytes"
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// checkFixed refuses files that disagree about what is at an address, or about the address of a name.
func (l *linker) checkFixed() error {
	fixed := slices.DeleteFunc(slices.Clone(l.Members), func(m *Member) bool { return m.Bias != 0 || m.isObject() })
	for i, later := range fixed {
		for _, earlier := range fixed[:i] {
			if err := settleOverlaps(earlier, later); err != nil {
				return err
			}
		}
	}
	for _, m := range fixed {
		m.Memory = memoryOf(m.loaded)
		for _, other := range fixed {
			if err := l.checkAddresses(m, other); err != nil {
				return err
			}
		}
	}
	return nil
}

// settleOverlaps unloads a section that is only a copy of a part of the other file's, or only keeps room for it.
func settleOverlaps(earlier, later *Member) error {
	for i := range later.loaded.Sections {
		theirs := &later.loaded.Sections[i]
		if len(earlier.Memory.Overlapping(theirs.Address, theirs.Address+theirs.Size)) == 0 {
			continue
		}
		for j := range earlier.loaded.Sections {
			ours := &earlier.loaded.Sections[j]
			start, end := max(ours.Address, theirs.Address), min(ours.Address+ours.Size, theirs.Address+theirs.Size)
			switch {
			case !takesMemory(ours) || !takesMemory(theirs) || start >= end:
				continue
			case later.isPlaceholder(theirs):
				theirs.Flags &^= elf.SHF_ALLOC
			case earlier.isPlaceholder(ours) || isCopy(earlier, ours, later, theirs):
				ours.Flags &^= elf.SHF_ALLOC
			case isCopy(later, theirs, earlier, ours):
				theirs.Flags &^= elf.SHF_ALLOC
			default:
				return later.File.Errorf("its section %s and section %s of %s disagree about the address %#x", theirs.Name, ours.Name, earlier.File.Name, start)
			}
			if theirs.InFile() {
				earlier.borrowed = Merge(append(earlier.borrowed, Range{start, end}))
			}
		}
	}
	return nil
}

func (m *Member) isPlaceholder(s *elffile.Section) bool {
	return !s.InFile() && m.table.Table.IsFull() && len(m.table.Objects().Within(s.Address, s.Address+s.Size)) == 0
}

// isCopy reports whether all the bytes of one file's section are in another's, at the same addresses.
func isCopy(m *Member, part *elffile.Section, other *Member, whole *elffile.Section) bool {
	const kind = elf.SHF_EXECINSTR | elf.SHF_WRITE
	offset := part.Address - whole.Address
	if !part.InFile() || !whole.InFile() || offset > whole.Size || part.Flags&kind&^whole.Flags != 0 {
		return false
	}
	return bytes.HasPrefix(other.loaded.Raw(whole)[offset:], m.loaded.Raw(part))
}

// checkAddresses holds the addresses that a linker script or --just-symbols gave to one file against another's symbols.
// A ROM may have a table of jumps, in which __call_memcpy stands for memcpy.
func (l *linker) checkAddresses(m, other *Member) error {
	if m == other {
		return nil
	}
	bit := l.Processor.CodeBit()
	for _, given := range m.table.Absolute() {
		defined := slices.DeleteFunc(other.table.named(given.Name, functionKind, objectKind), func(s *Symbol) bool { return s.Bind() == elf.STB_LOCAL })
		if len(defined) == 0 || given.Bind() == elf.STB_LOCAL {
			continue
		}
		isMeant := func(s Symbol) bool { return s.Name == given.Name || strings.HasSuffix(s.Name, "_"+given.Name) }
		agrees := func(m *Member) bool {
			there := slices.Concat(m.table.Functions().At(given.Address&^bit), m.table.Labels().At(given.Address&^bit), m.table.Objects().At(given.Address))
			return m.Bias == 0 && slices.ContainsFunc(there, isMeant)
		}
		if !slices.ContainsFunc(l.Members, agrees) {
			return other.File.Errorf("it has %s at %#x, but %s was linked with the address %#x (is it another version?)",
				given.Name, defined[0].Address, m.File.Name, given.Address&^bit)
		}
	}
	return nil
}
