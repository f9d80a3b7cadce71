package code

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// The shape of a Cortex-M's vector table, and of what the processor pushes when it takes an exception.
const (
	systemVectors = 16
	maxVectors    = 512
	erased        = 0xffffffff
	vtor          = 0xe000ed08 // the register that says where the table is

	basicFrame    = 8 * 4
	floatingFrame = 18 * 4 // s0 to s15, FPSCR and a reserved word
	alignmentWord = 4
	// Secure code that a non-secure handler interrupts also has its other registers pushed.
	secureFrame         = 10 * 4
	secureFloatingFrame = 16 * 4
)

type vectorTable struct{ start, end uint64 }

// findVectorTable looks for a stack address followed by the reset handler, at the start of a section or of a fitting symbol.
func (p *program) findVectorTable() {
	if p.file.Machine != elf.EM_ARM || p.movable || p.file.Section(".interp") != nil {
		return
	}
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
	if sp == 0 || sp%4 != 0 || in != nil && in.life == fixed || !p.isHandler(reset) || !expected && reset&^1 != p.entryPoint() {
		return false
	}
	p.convention.InitialSP, p.convention.Watched = sp, vtor
	p.vectors = &vectorTable{start, p.endOfVectors(start)}
	var handlers []uint64 // kept apart, since the searches need the routines sorted
	for at := start + 4; at < p.vectors.end; at += 4 {
		if handler, _ := p.vectorAt(at); p.isHandler(handler) {
			handlers = append(handlers, handler&^1)
		}
	}
	for _, handler := range handlers {
		p.addRoutine(handler, 0)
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

func isReserved(number uint64) bool { return number >= 7 && number <= 10 || number == 13 }

// endOfVectors trusts a section or a symbol that is all the table's. Failing those, it runs to the first word that is no vector.
func (p *program) endOfVectors(start uint64) uint64 {
	in := p.sectionAt(start)
	limit, isStated := min(in.end(), start+4*maxVectors), namesVectors(in.Name)
	if object := p.symbols.objectAt(start); object != nil && object.size > 4 && !isStated {
		limit, isStated = min(limit, object.end()), true
	}
	at := start + 8
	for ; at < limit && p.byEntry[at] == nil; at += 4 {
		if !isStated && !p.mayBeVector(start, at) {
			break
		}
	}
	return at
}

// mayBeVector allows for the checksums and boot flags that vendors keep in reserved slots.
func (p *program) mayBeVector(start, at uint64) bool {
	vector, ok := p.vectorAt(at)
	return ok && (vector == 0 || vector == erased || p.isHandler(vector) || isReserved((at-start)/4))
}

// extendVectors takes in the tables of interrupts that follow the system's vectors, which nothing else refers to.
func (b *builder) extendVectors() {
	for b.vectors != nil {
		next := b.symbols.objectAt(b.vectors.end)
		if next == nil || b.isReferenced(next) || next.end() > b.vectors.start+4*maxVectors {
			return
		}
		for at := next.address; at < next.end(); at += 4 {
			if !b.mayBeVector(b.vectors.start, at) {
				return
			}
		}
		b.vectors.end = next.end()
		b.listReferences()
	}
}

func (b *builder) addVectors() {
	if b.vectors == nil {
		return
	}
	table := &graph.VectorTable{InitialSP: b.convention.InitialSP, ExceptionFrame: b.exceptionFrame()}
	for at := b.vectors.start + 4; at < b.vectors.end; at += 4 {
		vector, _ := b.vectorAt(at)
		number := (at - b.vectors.start) / 4
		isElsewhere := vector&1 != 0 && vector != erased && !isReserved(number) && b.sectionAt(vector) == nil
		if b.isHandler(vector) || isElsewhere {
			table.Vectors = append(table.Vectors, graph.Vector{Number: int(number), Handler: b.idOf(vector &^ 1)})
		}
	}
	b.graph.Vectors = table
	b.checkForOtherTable(table.Vectors[0].Handler)
}

// checkForOtherTable looks for a write to VTOR, after which the handlers may be others.
func (b *builder) checkForOtherTable(reset graph.ID) {
	for _, r := range b.routines {
		if r.id >= 0 && slices.ContainsFunc(r.result.Watched, func(table uint64) bool { return table != b.vectors.start }) {
			name, f := b.graph.Functions[r.id].Name, &b.graph.Functions[reset]
			f.Reasons = append(f.Reasons, graph.Reason{Kind: graph.FixedVectors, Detail: name + " writes VTOR"})
			b.note(name + " writes VTOR: handlers that are installed at run time are not in the main stack's total")
			return
		}
	}
}

func (b *builder) exceptionFrame() int64 {
	usesFPU, isSecure := false, b.file.Section(".gnu.sgstubs") != nil
	for _, r := range b.routines {
		usesFPU = usesFPU || r.result.FPU && !r.pointedAt
	}
	size := int64(basicFrame + alignmentWord)
	if usesFPU {
		size += floatingFrame
	}
	if isSecure {
		size += secureFrame
	}
	if isSecure && usesFPU {
		size += secureFloatingFrame
	}
	return size
}
