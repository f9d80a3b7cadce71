package code

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// largestMarker tells the address of something outside the file from a flag or a marker, such as SIG_IGN or -1.
const largestMarker = 16

// GivesForeign reports whether a word read at an address may point at code that is not the file's:
// it is in a chip's ROM or another program's flash, or a variable that holds such an address.
func (a *analysis) GivesForeign(address uint64, isTable bool) bool {
	if a.foreignVariables[address] || a.unread.holds(address) || a.ExternalAt(address&^(program.ExternalSpacing-1)) != nil {
		return true
	}
	if r := a.RelocationAt(address, 1); r != nil {
		return r.IsImported
	}
	in := a.SectionAt(address)
	if in == nil {
		// A folded index may move the address of a table just off its section.
		const farthestFold = 8192
		isNear := len(a.Allocated.Overlapping(address-min(address, farthestFold), address+farthestFold)) > 0
		return a.isOutside(address) && (!isTable || !isNear)
	}
	if a.IsHosted || in.End-address < uint64(a.word) {
		return false
	}
	startsOutside := func(s program.Section) bool {
		if address < s.Start || address >= s.End {
			return false
		}
		first, _ := a.Initial(&s, address, a.word)
		return a.mayPointOutside(first)
	}
	return startsOutside(*in) || slices.ContainsFunc(in.Layers, startsOutside)
}

// isImported reports whether the word at an address belongs to another file, or to a ROM that a symbol names.
func (a *analysis) isImported(address uint64) bool {
	r := a.RelocationAt(address, a.word)
	return (r != nil && r.IsImported) || a.rom[address] || a.ExternalAt(address&^(program.ExternalSpacing-1)) != nil
}

// mayPointOutside reports whether a number in firmware may be the address of something that the file lacks.
func (a *analysis) mayPointOutside(n uint64) bool {
	highest := ^uint64(0) >> (64 - 8*a.word)
	return !a.IsHosted && n > largestMarker && n < highest-largestMarker && a.isOutside(n)
}

// mayBeOutsideCode is mayPointOutside for a pointer to a function.
func (a *analysis) mayBeOutsideCode(pointer uint64) bool {
	const systemRegion = 0xe000_0000 // from which a Cortex-M never runs code
	mayBePlain := a.convention.PlainSet != nil && a.vectors == nil && pointer%4 == 0
	if a.codeBit != 0 && !mayBePlain && (pointer&a.codeBit == 0 || (a.vectors != nil && pointer >= systemRegion)) {
		return false
	}
	return a.mayPointOutside(pointer)
}

// kernelHelperAt returns what Linux has at an address of no file, or nil.
func (a *analysis) kernelHelperAt(address uint64) *arch.KernelHelper {
	if helper, isKnown := a.program.Processor.KernelHelpers[address]; isKnown && a.SectionAt(address) == nil {
		return new(helper)
	}
	return nil
}

// findROM lists the symbols that a linker script gives to what lies outside the file, and finds the data that points at them.
func (a *analysis) findROM() {
	rom := map[uint64]bool{}
	for _, s := range a.symbols.Absolute() {
		isAssemblersConstant := s.File != "" && s.Type() == elf.STT_NOTYPE
		if a.mayBeOutsideCode(s.Address) && !isAssemblersConstant && (s.Type() == elf.STT_FUNC || !a.isLoadAddress(s.Address)) {
			rom[s.Address] = true
		}
	}
	if len(rom) == 0 {
		return
	}
	a.rom = rom
	word := uint64(a.word)
	a.eachDataRange(func(s *program.Section, start, end uint64) {
		for at := (start + word - 1) &^ (word - 1); at+word <= end; at += word {
			if n := a.order.Uint(s.Data[at-s.Start:][:word]); rom[n] {
				a.addPointer(at, n)
			}
		}
	})
}

// isLoadAddress reports whether an address is in, or just after, the bytes that a segment has in flash.
func (a *analysis) isLoadAddress(address uint64) bool {
	for s := range a.program.File.SegmentsOfType(elf.PT_LOAD) {
		if address >= s.LoadAddress && address-s.LoadAddress <= s.Size {
			return true
		}
	}
	return false
}

// takenInROM returns the functions outside the file whose address is taken. A symbol with no type may
// as well be a size or a peripheral, so it counts if it has the Thumb bit, or is near something that is called.
func (b *builder) takenInROM() (taken []graph.ID) {
	const near = 1 << 20
	if len(b.rom) == 0 {
		return nil
	}
	var called []uint64
	for _, r := range b.routines {
		for i, call := range r.result.Calls {
			if r.callees[i] == nil && b.isOutside(call.Target) {
				called = append(called, call.Target)
			}
		}
	}
	slices.Sort(called)
	for _, address := range b.referenced {
		if !b.rom[address] {
			continue
		}
		next, _ := slices.BinarySearch(called, address-min(address, near))
		isFunction := slices.ContainsFunc(b.symbols.Absolute().At(address), func(s program.Symbol) bool { return s.Type() == elf.STT_FUNC })
		if isFunction || address&b.codeBit != 0 || (next < len(called) && called[next] <= address+near) {
			taken = append(taken, b.idOf(address&^b.codeBit))
		}
	}
	return taken
}

// addLazyBinding allows for the dynamic linker, which runs at the first call through a slot of the PLT.
// For a function of another file it is a part of the size that the user gives. For one of this file it is a call of its own.
func (b *builder) addLazyBinding(r *routine) {
	if !b.BindsLazily {
		return
	}
	// A stub of an unusual form, such as a retpoline, is walked as a part of its caller, which then reads the slot itself.
	var readDirectly []uint64
	for _, at := range r.result.Reads {
		if slot := b.lazySlotAt(at); slot != nil {
			readDirectly = append(readDirectly, slot.Value&^b.codeBit)
		}
	}
	for i, call := range r.result.Calls {
		if r.callees[i] != nil && r.callees[i].entry == call.Target && readDirectly == nil {
			continue // as most calls are, straight to a function
		}
		slot, isStub := b.Stubs()[call.Target]
		if (!isStub || b.lazySlotAt(slot) == nil) && !slices.Contains(readDirectly, call.Target) {
			continue
		}
		if l := b.ExternalAt(b.throughStub(call.Target)); l != nil && l.Name != "" {
			continue
		}
		resolver := b.idOf(b.AddExternal(program.External{Name: program.LazyResolver}) &^ b.codeBit)
		f := &b.graph.Functions[r.id]
		f.Calls = append(f.Calls, graph.Call{To: resolver, Tail: call.Tail, Depth: call.Depth, At: graph.At(call.At)})
	}
}

// lazySlotAt returns the relocation of a slot that the dynamic linker may fill at the first call, or nil.
func (a *analysis) lazySlotAt(address uint64) *program.Relocation {
	r := a.RelocationAt(address, a.word)
	if r == nil || !r.IsForCalls {
		return nil
	}
	if m := a.program.MemberAt(address); m != nil && !m.BindsLazily {
		return nil
	}
	return r
}

// assumeLazyImports marks the functions of other files that are reached through the dynamic linker.
func (b *builder) assumeLazyImports() {
	for _, r := range b.Relocations {
		l := b.ExternalAt(r.Value)
		if !b.BindsLazily || !r.IsForCalls || l == nil || l.Name == "" || l.Name == program.TLSResolver || b.lazySlotAt(r.Address) == nil {
			continue
		}
		if id, isUsed := b.outside[r.Value&^b.codeBit]; isUsed {
			b.assume(id, graph.Reason{Kind: graph.LazyBinding})
		}
	}
}
