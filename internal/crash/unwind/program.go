package unwind

import (
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/frame"
	loaded "github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/target"
)

// namelessSize is how much code is taken at a time where no symbol gives a size.
const namelessSize = 2048

// program shows a process to the instruction walker, at its run-time addresses.
// It takes every callee for an ordinary function.
type program struct {
	frame.Unanalysed
	target    *target.Target
	preserved insn.RegSet
}

// symbolAt returns the function around an address, at its address in the process.
func (p program) symbolAt(address uint64) (loaded.Symbol, bool) {
	m := p.target.ModuleAt(address)
	if m == nil || m.Code() == nil {
		return loaded.Symbol{}, false
	}
	s, ok := m.Code().SymbolAt(address - m.Bias)
	s.Address += m.Bias
	return s, ok
}

// entriesFor returns where the function around an address may start. A cold part belongs to its namesake.
func (p program) entriesFor(address uint64) (entries []uint64) {
	s, ok := p.symbolAt(address)
	if !ok {
		return nil
	}
	name, _, isCold := strings.Cut(s.Name, ".cold")
	if !isCold {
		return []uint64{s.Address}
	}
	m := p.target.ModuleAt(address)
	for _, owner := range m.Code().Symbols().CodeNamed(name) {
		entries = append(entries, owner.Address+m.Bias)
	}
	return entries
}

func (p program) Part(address uint64) (frame.Part, bool) {
	m := p.target.ModuleAt(address)
	if m == nil || !p.target.IsCode(address) {
		return frame.Part{}, false
	}
	part, size := frame.Part{Start: address}, uint64(namelessSize)
	if s, ok := p.symbolAt(address); ok && s.Size > 0 {
		part.Start, part.IsSized, size = s.Address, true, s.Size
	}
	code, _ := m.Constant(part.Start)
	part.Code = code[:min(size, uint64(len(code)))]
	return part, address-part.Start < uint64(len(part.Code))
}

func (p program) Callee(address uint64) frame.Callee {
	s, named := p.symbolAt(address)
	starts := named && s.Address == address
	return frame.Callee{IsEntry: p.target.IsCode(address), IsKnown: starts, StartsWithoutFrame: starts, Preserves: p.preserved}
}

// Constant reads any of a module's memory, so that a jump through the GOT is followed to where it was bound.
func (p program) Constant(address uint64, size int, _ bool) (uint64, bool) {
	var room [wordSize]byte
	if size > wordSize || p.target.ModuleAt(address) == nil || p.target.ReadMemory(room[:size], address) != nil {
		return 0, false
	}
	return binio.Little.Uint(room[:size]), true
}

func (p program) MayBeAddress(number uint64, _ bool) bool { return p.target.ModuleAt(number) != nil }

func (p program) PushedArguments(uint64) int64 { return 0 }
