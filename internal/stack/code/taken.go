package code

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
)

func (b *builder) isReferenced(object *program.Symbol) bool {
	i, _ := slices.BinarySearch(b.referenced, object.Address)
	return i < len(b.referenced) && b.referenced[i] < object.End()
}

// findAddressTaken lists the functions whose address the program can come by, in any way that the file shows.
func (b *builder) findAddressTaken() {
	var personalities []uint64
	for _, entry := range b.unwind.Personalities {
		personalities = append(personalities, b.pointerTo(entry))
	}
	b.fromOffsets, b.inUnreadSlots = b.offsetTargets(), b.unreadSlots()
	sources := [][]uint64{b.referenced, personalities, b.ownResolvers(), b.inUnreadSlots, b.relativeTargets, b.fromOffsets, b.sharedVectors()}
	for _, pointers := range sources {
		for _, pointer := range pointers {
			if b.isTLSResolver(pointer) {
				continue
			}
			if id, ok := b.functionAt(pointer); ok {
				b.taken = append(b.taken, id)
			}
		}
	}
	b.findTagged()
	b.taken = slices.Concat(b.taken, b.tagged.functions(), b.takenInROM(), b.unreferenced())
	// libgcc's prologues for RISC-V return by t0, so no pointer is called to reach them, whatever number points there.
	b.taken = slices.DeleteFunc(b.taken, func(id graph.ID) bool { return strings.HasPrefix(b.graph.Functions[id].Name, "__riscv_save_") })
	slices.Sort(b.taken)
	b.taken = slices.Compact(b.taken)
}

// ownResolvers returns the resolvers of IFUNCs, if no dynamic linker is there to call them, so that the program's own start-up code does.
func (b *builder) ownResolvers() (pointers []uint64) {
	if b.program.File.Section(".interp") != nil || b.program.Entry() == 0 {
		return nil
	}
	for _, external := range b.Externals {
		if external.Name == "" {
			pointers = append(pointers, b.pointerTo(external.Resolver))
		}
	}
	return pointers
}

// unreadSlots returns what is in the slots of the GOT that no code is seen to read. The code may keep the GOT's address
// in a register that a loader sets. What is done with the other slots is known: many serve only for calls.
func (b *builder) unreadSlots() (pointers []uint64) {
	read := map[uint64]bool{}
	for _, slot := range b.Stubs() {
		read[slot] = true
	}
	word := uint64(b.word)
	for i := range b.Sections {
		s := &b.Sections[i]
		if !s.IsGOT() {
			continue
		}
		for _, r := range b.routines {
			first, _ := slices.BinarySearch(r.result.Reads, s.Start)
			for _, at := range r.result.Reads[first:] {
				if at >= s.End {
					break
				}
				read[at] = read[at] || !b.stored.Holds(at) // a walk does not learn what is in one that may change
			}
		}
		for at := s.Start; at+word <= s.End; at += word {
			r := b.RelocationAt(at, b.word)
			if read[at] || (r != nil && r.IsForCalls) || (r == nil && b.IsMovable && !b.HasRELR) {
				continue
			}
			if n, _ := b.Initial(s, at, b.word); n != 0 {
				pointers = append(pointers, n)
			}
		}
	}
	return pointers
}

// findRelativeTargets returns the functions that data names by 32 bits that are no whole pointer. Each word is tried as:
//
//   - a distance from the word itself, as in a kernel's lists;
//   - a distance from the last address before it that is referred to, as in a relative vtable;
//   - a 64-bit address that is cut short.
func (a *analysis) findRelativeTargets(referenced []uint64) (pointers []uint64) {
	low, high := noPlace, uint64(0)
	for i := range a.Sections {
		if s := &a.Sections[i]; s.IsCode {
			low, high = min(low, s.Start), max(high, s.End)
		}
	}
	isJumpTable := map[uint64]bool{}
	for _, r := range a.routines {
		for _, start := range r.result.JumpTables {
			isJumpTable[start] = true
		}
	}
	try := func(to uint64) {
		if a.word == 4 {
			to = uint64(uint32(to))
		}
		if to-low >= high-low {
			return
		}
		if entry := to &^ a.codeBit; (a.byEntry[entry] != nil || a.throughStub(entry) != entry) && a.fitsCode(to) {
			pointers = append(pointers, to)
		}
	}
	a.eachDataRange(func(s *program.Section, start, end uint64) {
		// What lies between functions is mostly padding, or code that has no symbol.
		if s.IsCode {
			objects := a.objects.From(start)
			if len(objects) == 0 {
				return
			}
			start = objects[0].Address
		}
		next, _ := slices.BinarySearch(referenced, start)
		base, inJumpTable := start, false
		for at := (start + 3) &^ 3; at+4 <= end; at += 4 {
			word := a.order.Uint32(s.Data[at-s.Start:])
			if word == 0 || a.vectors.holds(at) {
				continue
			}
			for ; next < len(referenced) && referenced[next] <= at; next++ {
				base, inJumpTable = referenced[next], isJumpTable[referenced[next]]
			}
			if inJumpTable && a.objects.Around(at) == nil {
				continue
			}
			// Small numbers are common, and next to the code they would pass for distances.
			const least = 8
			if distance := int64(int32(word)); distance > least || distance < -least {
				try(at + uint64(distance))
				try(base + uint64(distance))
			}
			isWhole := at%8 == 0 && at+8 <= end && a.order.Uint64(s.Data[at-s.Start:]) == uint64(word)
			if a.word == 8 && !a.IsMovable && !isWhole {
				try(uint64(word))
			}
		}
	})
	return pointers
}

// offsetTargets returns the addresses that code makes by adding a table's entries to something.
func (b *builder) offsetTargets() (pointers []uint64) {
	done := map[frame.Table]bool{}
	for _, r := range b.routines {
		for _, t := range r.result.Offsets {
			if done[t] {
				continue
			}
			done[t] = true
			count := entriesUpTo(t, b.endOfTable(t.Start, b.referenced))
			if t.Count != 0 && (t.IsChecked || t.Count < count) {
				count = t.Count
			}
			pointers = b.appendOffsets(pointers, t, count)
		}
	}
	return pointers
}

// appendOffsets stops in a table whose entries are seen to lead to data: to several places there, since a null entry may lead to one.
func (b *builder) appendOffsets(pointers []uint64, t frame.Table, count uint64) []uint64 {
	const mostPlaces = 8
	var inData []uint64
	for i := uint64(0); i < count && len(inData) <= mostPlaces; i++ {
		pointer, ok := t.Entry(b.analysis, i, b.word)
		switch {
		case ok && b.isInCodeSection(pointer):
			pointers = append(pointers, pointer)
		case !slices.Contains(inData, pointer):
			inData = append(inData, pointer)
		}
	}
	return pointers
}
