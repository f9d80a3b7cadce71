package code

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/program"
)

// The shape of a Cortex-M's vector table, and the registers that say where it is.
const (
	resetVector   = 1
	systemVectors = 16
	maxVectors    = 512
	erased        = 0xffffffff // flash that was never written

	sram, sramEnd = 0x2000_0000, 0x4000_0000

	privateBus   = 0xe0000000
	controlSpace = 0xe000e000 // the SCS, from which code may count
	controlBlock = 0xe000ed00 // the SCB
	vtor         = 0xe000ed08
)

// vectorTable is the words from start to end. Those before ownEnd are its own, and the rest may be something else as well.
type vectorTable struct{ start, ownEnd, end uint64 }

// holds reports false if there is no table.
func (t *vectorTable) holds(address uint64) bool {
	return t != nil && address >= t.start && address < t.end
}

// owns is holds for the words that are nothing else.
func (t *vectorTable) owns(address uint64) bool { return t.holds(address) && address < t.ownEnd }

// findVectorTable looks for a stack address followed by the reset handler, at the start of a section or of a fitting symbol.
func (a *analysis) findVectorTable() {
	if !a.program.Processor.MayBeCortexM || a.IsMovable || a.ObjectsGOT != 0 || a.program.File.Section(".interp") != nil {
		return
	}
	a.convention.ExceptionReturn = arch.LowestExceptionReturn
	isLowest := true
	for i := range a.Sections {
		s := &a.Sections[i]
		if a.program.IsFurther(s.Start) {
			continue
		}
		if a.tryVectorTable(s.Start, isLowest || namesVectors(s.Name)) {
			return
		}
		isLowest = false
	}
	for _, list := range []program.List{a.objects, a.symbols.Labels()} {
		for _, s := range list {
			if namesVectors(s.Name) && !a.program.IsFurther(s.Address) && a.tryVectorTable(s.Address, true) {
				return
			}
		}
	}
}

func namesVectors(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "vec") || strings.Contains(name, "isr")
}

// tryVectorTable adopts the table at an address if it looks like one, and adds its handlers as routines.
// Where none is expected, its reset vector must also be the file's entry point.
func (a *analysis) tryVectorTable(start uint64, expected bool) bool {
	sp, _ := a.vectorAt(start)
	reset, _ := a.vectorAt(start + 4)
	in := a.SectionAt(sp - 1) // the stack lies below its initial pointer
	isStack := sp != 0 && (sp%4 == 0 || (sp%4 == 3 && expected && sp >= sram && sp < sramEnd)) && (in == nil || in.Mutability != program.ReadOnly)
	const cannotUnwind = 1 // in .ARM.exidx, which would otherwise seem to name code at address 0
	isReset := reset != cannotUnwind && a.isHandler(reset) && (expected || reset&^1 == a.entryPoint())
	if !isStack || !isReset {
		return false
	}
	a.convention.InitialSP = sp &^ 3 // some scripts give the last byte of RAM, and the processor drops these bits
	// The numbers from which code may form the address of VTOR, as a base or as an offset from one.
	a.convention.Watched = []uint64{controlSpace, controlBlock, vtor, controlBlock - privateBus, vtor - privateBus, vtor - controlSpace}
	a.dropPlainSet()
	table := a.tableAt(start)
	a.vectors = &table
	entries := a.findGateways() // kept apart, since the searches need the routines sorted
	for at := start + 4; at < table.end; at += 4 {
		vector, _ := a.vectorAt(at)
		// A handler that runs from RAM may be among the data.
		isInData := vector&1 != 0 && at < table.ownEnd && !isReserved((at-start)/4) && !table.holds(vector)
		if a.isHandler(vector) || isInData {
			entries = append(entries, vector&^1)
		}
	}
	for _, entry := range entries {
		a.addRoutine(entry, 0)
	}
	a.sortRoutines()
	return true
}

func (a *analysis) vectorAt(address uint64) (uint64, bool) {
	in := a.SectionAt(address)
	if in == nil || in.End-address < 4 {
		return 0, false
	}
	return uint64(a.order.Uint32(in.Data[address-in.Start:])), true
}

func (a *analysis) isHandler(vector uint64) bool {
	return vector&1 != 0 && (a.byEntry[vector&^1] != nil || a.mayBeEntry(vector&^1))
}

// isReserved reports whether ARMv7-M leaves an exception number unused.
func isReserved(number uint64) bool { return (number >= 7 && number <= 10) || number == 13 }

// tableAt takes all of a section or a symbol that is the table's alone. But the processor reads on, and the vectors
// of the interrupts are often a second array. So the table runs to the first word after that which is no vector.
func (a *analysis) tableAt(start uint64) vectorTable {
	t := vectorTable{start: start, ownEnd: start + 8, end: start + 8}
	limit := start + 4*maxVectors
	if in := a.SectionAt(start); namesVectors(in.Name) {
		t.ownEnd = min(limit, in.End)
	} else if object := a.objects.Around(start); object != nil && object.Size > 4 {
		t.ownEnd = min(limit, object.End())
	}
	for at := t.end; at < limit; at += 4 {
		vector, _ := a.vectorAt(at)
		if a.byEntry[at] != nil && !a.vectorsResume(at, limit) {
			break
		}
		if at >= t.ownEnd && !a.mayBeVector(start, at) {
			if !a.vectorsResume(a.afterNumbers(at, limit), limit) {
				break
			}
			continue
		}
		if at < t.ownEnd || vector&1 != 0 {
			t.end = at + 4
		}
	}
	t.ownEnd = min(t.ownEnd, t.end)
	return t
}

// afterNumbers passes over the words from an address on that are no handlers. It returns limit if something else starts among
// them. With no symbols that cannot be told, so it passes over only one.
func (a *analysis) afterNumbers(from, limit uint64) uint64 {
	for at := from; at < limit; at += 4 {
		if object := a.objects.Around(at); object != nil && !strings.Contains(strings.ToLower(object.Name), "vector") {
			break
		}
		vector, _ := a.vectorAt(at)
		if at > from && (!a.symbols.Table.IsFull() || (vector&1 != 0 && a.byEntry[vector&^1] != nil)) {
			return at
		}
		if a.SectionAt(at) != a.SectionAt(from) || a.byEntry[at] != nil || a.byEntry[at+2] != nil {
			break
		}
	}
	return limit
}

// vectorsResume reports whether the first word from an address on that is not blank points at a function.
// Then the table has not ended, though a symbol says that code starts in it, or a slot holds a number.
func (a *analysis) vectorsResume(at, limit uint64) bool {
	for ; at < limit; at += 4 {
		if vector, inFile := a.vectorAt(at); !inFile || (vector != 0 && vector != erased) {
			return vector&1 != 0 && a.byEntry[vector&^1] != nil
		}
	}
	return false
}

// mayBeVector allows for the checksums and boot flags that vendors keep in reserved slots, for the room
// between two sections, and for a handler in ROM in an array that has others in the file.
func (a *analysis) mayBeVector(start, at uint64) bool {
	vector, inFile := a.vectorAt(at)
	if !inFile || vector == 0 || vector == erased || a.isHandler(vector) || isReserved((at-start)/4) {
		return true
	}
	array := a.objects.Around(at)
	if array == nil || vector&1 == 0 || a.SectionAt(vector) != nil {
		return false
	}
	hasHandler := false
	for word := array.Address; word < min(array.End(), start+4*maxVectors); word += 4 {
		other, _ := a.vectorAt(word)
		if other != 0 && other&1 == 0 {
			return false
		}
		hasHandler = hasHandler || a.isHandler(other)
	}
	return hasHandler
}

// sharedVectors returns the handlers in what follows the table, if the program refers to that too, and so may call them.
func (b *builder) sharedVectors() (vectors []uint64) {
	if b.vectors == nil {
		return nil
	}
	first, _ := slices.BinarySearch(b.referenced, b.vectors.ownEnd)
	if first == len(b.referenced) {
		return nil
	}
	for at := b.referenced[first] &^ 3; at < b.vectors.end; at += 4 {
		vector, _ := b.vectorAt(at)
		vectors = append(vectors, vector)
	}
	return vectors
}
