package code

import (
	"maps"

	"github.com/innards-dev/innards/internal/program"
)

// Constant reads memory that does not change once the program has started. Start-up code also keeps
// variables in RELRO memory, so a lone word there is taken to be the one in the file only if it is an address.
func (a *analysis) Constant(address uint64, size int, isIndexed bool) (uint64, bool) {
	s := a.SectionAt(address)
	if s == nil {
		return a.slotWithoutBytes(address, size)
	}
	isLiteral := a.isLiteralInRAM(s, address)
	if (s.Mutability == program.Writable && !isLiteral) || len(a.stored.Overlapping(address, address+uint64(size))) > 0 {
		return 0, false
	}
	if a.ObjectsGOT != 0 {
		if object := a.objects.Around(address); object != nil && a.isReplaceable(*object) {
			return 0, false
		}
	}
	n, ok := a.Initial(s, address, size)
	if !ok || isIndexed || isLiteral || s.Mutability == program.ReadOnly || s.IsGOT() {
		return n, ok
	}
	isAddress := size == a.word && n != 0 && (a.SectionAt(n) != nil || a.ExternalAt(n) != nil)
	return n, isAddress
}

// isLiteralInRAM reports whether an address is inside a function that firmware keeps among its variables.
func (a *analysis) isLiteralInRAM(s *program.Section, address uint64) bool {
	if s.Mutability != program.Writable || !s.IsCode || a.codeBit == 0 || a.objects.Around(address) != nil {
		return false
	}
	symbols, _ := a.program.Symbols() // those that could be read will do
	return symbols.Functions().Around(address) != nil
}

// slotWithoutBytes reads a slot of a PLT that the file has only the relocation of.
func (a *analysis) slotWithoutBytes(address uint64, size int) (uint64, bool) {
	r := a.RelocationAt(address, size)
	if r == nil || !r.IsKnown || r.Address != address || size != a.word || (!r.IsForCalls && a.ExternalAt(r.Value) == nil) {
		return 0, false
	}
	return r.Value, true
}

// isStub reports whether an address is that of a stub of a PLT.
func (a *analysis) isStub(address uint64) bool {
	if a.program.Processor.Linking.EachStub == nil { // they have sections of their own
		return false
	}
	_, isPlain := a.Stubs()[address]
	_, isBased := a.convention.BasedStubs[address]
	return isPlain || isBased
}

func (a *analysis) isConstant(address uint64) bool {
	s := a.SectionAt(address)
	return s != nil && s.Mutability != program.Writable
}

// MayBeAddress reports whether a number may be the address of code or of a constant.
func (a *analysis) MayBeAddress(n uint64, isPlain bool) bool {
	// Thumb code loads its addresses, or builds them from halves: a small immediate is only a number.
	if isPlain && (a.IsMovable || (a.codeBit != 0 && n <= 0xffff)) {
		return false
	}
	s := a.SectionAt(n)
	if s == nil {
		return a.ExternalAt(n) != nil || a.rom[n]
	}
	mayBeCodeInRAM := !isPlain && n&a.codeBit != 0
	return s.Mutability != program.Writable || s.IsCode || mayBeCodeInRAM
}

// IsStoredTo reports whether the program is seen to store at an address that should be constant.
func (a *analysis) IsStoredTo(address uint64) bool { return a.stored.Holds(address) }

// isOutside reports whether an address is of memory that the file says nothing of.
func (a *analysis) isOutside(address uint64) bool {
	const nullPages = 1 << 16
	return !a.Allocated.Holds(address) && a.ExternalAt(address) == nil && (!a.IsHosted || address >= nullPages)
}

// resolveStubs finds where each entry of a PLT leads.
func (a *analysis) resolveStubs() {
	slots := a.Stubs()
	a.stubs = make(map[uint64]uint64, len(slots))
	maps.Copy(a.stubs, a.Veneers)
	for stub, slot := range slots {
		pointer, ok := a.Constant(slot, a.word, false)
		// A slot that no relocation fills may lead back into the PLT.
		if _, isStub := slots[pointer&^a.codeBit]; ok && pointer != 0 && !isStub {
			a.stubs[stub] = pointer &^ a.codeBit
		}
	}
}

// throughStub returns where a call to an address ends up.
func (a *analysis) throughStub(address uint64) uint64 {
	if target, isStub := a.stubs[address]; isStub {
		return target
	}
	return address
}

func (a *analysis) IsNamed(address uint64) bool {
	if object := a.objects.Around(address - 1); object != nil && object.End() == address {
		return true
	}
	s := a.symbols
	return len(a.objects.At(address))+len(s.Labels().At(address))+len(s.Markers().At(address))+len(s.Absolute().At(address)) > 0
}
