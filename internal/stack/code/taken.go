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
//   - a distance from an address before it that is referred to, as in a relative vtable (see tableBases);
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
	mask := ^uint64(0) >> (64 - 8*a.word)
	try := func(to uint64) bool {
		to &= mask
		if to-low >= high-low || !a.leadsToEntry(to) {
			return false
		}
		pointers = append(pointers, to)
		return true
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
		bases, inJumpTable := tableBases{all: []uint64{start}}, false
		for at := (start + 3) &^ 3; at+4 <= end; at += 4 {
			word := a.order.Uint32(s.Data[at-s.Start:])
			if word == 0 || a.vectors.holds(at) {
				continue
			}
			for ; next < len(referenced) && referenced[next] <= at; next++ {
				bases.add(referenced[next], a.objects.Around(referenced[next]))
				inJumpTable = isJumpTable[referenced[next]]
			}
			if inJumpTable && a.objects.Around(at) == nil {
				continue
			}
			// Small numbers are common, and next to the code they would pass for distances.
			const least = 8
			if distance := int64(int32(word)); distance > least || distance < -least {
				try(at + uint64(distance))
				open := bases.openAt(at)
				// An object may have thousands, and most words lead from none of them into the code.
				if last, span := open[len(open)-1], open[len(open)-1]-open[0]; (last+uint64(distance)-low)&mask >= high-low+span {
					open = nil
				}
				bases.going = 0
				for _, base := range open {
					if try(base+uint64(distance)) && bases.going == 0 {
						bases.going = base
					}
				}
			}
			isWhole := at%8 == 0 && at+8 <= end && a.order.Uint64(s.Data[at-s.Start:]) == uint64(word)
			if a.word == 8 && !a.IsMovable && !isWhole {
				try(uint64(word))
			}
		}
	})
	return pointers
}

func (a *analysis) leadsToEntry(pointer uint64) bool {
	entry := pointer &^ a.codeBit
	return (a.byEntry[entry] != nil || a.throughStub(entry) != entry) && a.fitsCode(pointer)
}

// tableBases is the addresses that the words of a section may be measured from, as they are read in order.
// The last that is referred to is one. But code may form any address in the middle of a table, as the global pointer of RISC-V is.
// So an earlier one stays open to the end of its symbol, and for as long as its entries lead to functions.
type tableBases struct {
	all    []uint64        // so far, in order
	object *program.Symbol // that holds the last of them
	going  uint64          // the first from which the previous word led to a function, or 0
}

func (t *tableBases) add(base uint64, object *program.Symbol) {
	t.all, t.object = append(t.all, base), object
}

func (t *tableBases) openAt(at uint64) []uint64 {
	from := t.all[len(t.all)-1]
	if t.object != nil && at < t.object.End() {
		from = t.object.Address
	}
	if t.going != 0 {
		from = min(from, t.going)
	}
	first, _ := slices.BinarySearch(t.all, from)
	return t.all[first:]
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
			count := b.countOffsets(t)
			if t.Count != 0 && (t.IsChecked || t.Count < count) {
				count = t.Count
			}
			pointers = b.appendOffsets(pointers, t, count)
		}
	}
	return pointers
}

// countOffsets goes past an address that is referred to in a table with no symbol, while the entries lead to functions.
func (b *builder) countOffsets(t frame.Table) uint64 {
	count := entriesUpTo(t, b.endOfTable(t.Start, b.referenced))
	for most := entriesUpTo(t, b.endOfTable(t.Start, nil)); count < most; count++ {
		if pointer, ok := t.Entry(b.analysis, count, b.word); !ok || !b.leadsToEntry(pointer) {
			break
		}
	}
	return count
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
