package code

import (
	"debug/elf"
	"slices"
	"strings"
)

// The shape of a Cortex-M's vector table, and the registers that say where it is.
const (
	resetVector   = 1
	systemVectors = 16
	maxVectors    = 512
	erased        = 0xffffffff

	privateBus   = 0xe0000000
	controlSpace = 0xe000e000 // the SCS, from which code may count
	controlBlock = 0xe000ed00 // the SCB
	vtor         = 0xe000ed08

	leastExceptionReturn = 0xffffff80
)

// vectorTable is the words from start to end. Those before ownEnd are its own, and the rest may be something else as well.
type vectorTable struct{ start, ownEnd, end uint64 }

// holds reports false if there is no table.
func (t *vectorTable) holds(address uint64) bool {
	return t != nil && address >= t.start && address < t.end
}

// findVectorTable looks for a stack address followed by the reset handler, at the start of a section or of a fitting symbol.
func (p *program) findVectorTable() {
	if p.file.Machine != elf.EM_ARM || p.movable || p.file.Section(".interp") != nil {
		return
	}
	p.convention.ExceptionReturn = leastExceptionReturn
	for i := range p.sections {
		s := &p.sections[i]
		if p.tryVectorTable(s.Address, i == 0 || namesVectors(s.Name)) {
			return
		}
	}
	for _, list := range [][]symbol{p.symbols.objects, p.symbols.labels} {
		for _, s := range list {
			if namesVectors(s.name) && p.tryVectorTable(s.address, true) {
				return
			}
		}
	}
}

func namesVectors(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "vec") || strings.Contains(name, "isr")
}

func (p *program) tryVectorTable(start uint64, expected bool) bool {
	sp, _ := p.vectorAt(start)
	reset, _ := p.vectorAt(start + 4)
	in := p.sectionAt(sp - 1)
	if sp == 0 || sp%4 != 0 || (in != nil && in.life == fixed) || !p.isHandler(reset) || (!expected && reset&^1 != p.entryPoint()) {
		return false
	}
	p.convention.InitialSP, p.convention.Watched = sp, []uint64{controlSpace, controlBlock, vtor, controlBlock - privateBus, vtor - privateBus, vtor - controlSpace}
	if r := p.byEntry[p.entryPoint()]; r != nil && !p.symbols.hasMappings {
		r.a32 = false // whatever the entry point says, a Cortex-M has only Thumb
	}
	table := p.tableAt(start)
	p.vectors = &table
	entries := p.findGateways() // kept apart, since the searches need the routines sorted
	for at := start + 4; at < table.end; at += 4 {
		vector, _ := p.vectorAt(at)
		// A handler that runs from RAM may be among the data.
		isInData := vector&1 != 0 && at < table.ownEnd && !isReserved((at-start)/4) && !table.holds(vector)
		if p.isHandler(vector) || isInData {
			entries = append(entries, vector&^1)
		}
	}
	for _, entry := range entries {
		p.addRoutine(entry, 0)
	}
	p.sortRoutines()
	return true
}

func (p *program) vectorAt(address uint64) (uint64, bool) {
	in := p.sectionAt(address)
	if in == nil || in.end()-address < 4 {
		return 0, false
	}
	return uint64(p.order.Uint32(in.data[address-in.Address:])), true
}

func (p *program) isHandler(vector uint64) bool {
	return vector&1 != 0 && (p.byEntry[vector&^1] != nil || p.mayBeEntry(vector&^1))
}

func isReserved(number uint64) bool { return (number >= 7 && number <= 10) || number == 13 }

// tableAt takes all of a section or a symbol that is the table's alone. But the processor reads on, and the vectors
// of the interrupts are often a second array. So the table runs to the first word after that which is no vector.
func (p *program) tableAt(start uint64) vectorTable {
	t := vectorTable{start: start, ownEnd: start + 8, end: start + 8}
	limit := start + 4*maxVectors
	if in := p.sectionAt(start); namesVectors(in.Name) {
		t.ownEnd = min(limit, in.end())
	} else if object := p.symbols.objectAt(start); object != nil && object.size > 4 {
		t.ownEnd = min(limit, object.end())
	}
	for at := t.end; at < limit && p.byEntry[at] == nil; at += 4 {
		vector, _ := p.vectorAt(at)
		if at >= t.ownEnd && !p.mayBeVector(start, at) {
			break
		}
		if at < t.ownEnd || vector&1 != 0 {
			t.end = at + 4
		}
	}
	t.ownEnd = min(t.ownEnd, t.end)
	return t
}

// mayBeVector allows for the checksums and boot flags that vendors keep in reserved slots, for the room
// between two sections, and for a handler in ROM in an array that has others in the file.
func (p *program) mayBeVector(start, at uint64) bool {
	vector, inFile := p.vectorAt(at)
	if !inFile || vector == 0 || vector == erased || p.isHandler(vector) || isReserved((at-start)/4) {
		return true
	}
	array := p.symbols.objectAt(at)
	if array == nil || vector&1 == 0 || p.sectionAt(vector) != nil {
		return false
	}
	hasHandler := false
	for word := array.address; word < min(array.end(), start+4*maxVectors); word += 4 {
		other, _ := p.vectorAt(word)
		if other != 0 && other&1 == 0 {
			return false
		}
		hasHandler = hasHandler || p.isHandler(other)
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
