package unwind

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/target"
)

const (
	// mostTailCalls limits the functions that are walked to get from one entry to an address.
	mostTailCalls = 16
	// namelessSize is how much code is taken at a time where no symbol gives a size.
	namelessSize = 2048
)

// walker asks package frame about a process's code, and remembers the answers.
type walker struct {
	code     processCode
	frames   *frame.Walker
	paths    map[ends]path
	clobbers map[uint64]insn.RegSet // by entry
}

type ends struct{ entry, address uint64 }

// path is how a call to an entry comes to be at an address.
type path struct {
	layout *frame.Layout // at the address; nil if no known path leads there
	// mayExist says that some jump could not be followed, and so might lead there.
	mayExist bool
	// switchesStack says that the function with the address loads its stack pointer from elsewhere.
	switchesStack bool
	// entry, writes, usesFPU and mayReturn are of that function, or with no layout of the one at the entry.
	entry              uint64
	writes             insn.RegSet
	usesFPU, mayReturn bool
	// through has the entries of the functions that jump on to it, or with no layout of all that were tried.
	through []uint64
}

func newWalker(process Process, processor *arch.Processor) *walker {
	code := processCode{frame.Unanalysed{Machine: processor.Machine}, process, processor}
	convention := frame.Convention{Machine: processor.Machine}
	if processor.MayHavePlain {
		convention.PlainSet = processor.PlainSet
	}
	return &walker{code, frame.NewWalker(convention, code), map[ends]path{}, map[uint64]insn.RegSet{}}
}

// pathTo walks from an entry, and on through its tail calls, which leave the CFA as it is.
func (w *walker) pathTo(address, entry uint64) path {
	found, isKnown := w.paths[ends{entry, address}]
	if isKnown {
		return found
	}
	entries, through := []uint64{entry}, map[uint64][]uint64{}
	for i := 0; i < len(entries) && found.layout == nil; i++ {
		part, ok := w.code.Part(entries[i])
		if !ok || i >= mostTailCalls {
			found.mayExist = true
			continue
		}
		layout, result := w.frames.LayoutAt(&frame.Function{Entry: entries[i], Parts: []frame.Part{part}}, address)
		found.layout, found.switchesStack = layout, result.Has(frame.StackSwitch)
		hasIndirectTailCall := slices.ContainsFunc(result.Sites, func(s frame.Site) bool { return s.Tail })
		if hasIndirectTailCall || result.Has(frame.Undecodable) {
			found.mayExist = true
		}
		if i == 0 || layout != nil {
			found.writes, found.usesFPU, found.through = result.Writes, result.FPU, through[entries[i]]
			found.entry = entries[i]
			found.mayReturn = result.Returns || slices.ContainsFunc(result.Calls, func(c frame.Call) bool { return c.Tail })
		}
		for _, call := range result.Calls {
			if call.Tail && !slices.Contains(entries, call.Target) {
				entries = append(entries, call.Target)
				through[call.Target] = append(slices.Clip(through[entries[i]]), entries[i])
			}
		}
	}
	if found.layout == nil {
		found.through = entries
	}
	w.paths[ends{entry, address}] = found
	return found
}

// clobbersOf returns the preserved registers that the function at an entry does not give back when it returns or jumps on.
func (w *walker) clobbersOf(entry uint64) insn.RegSet {
	clobbers, isKnown := w.clobbers[entry]
	if part, ok := w.code.Part(entry); ok && !isKnown {
		result := w.frames.Walk(&frame.Function{Entry: entry, Parts: []frame.Part{part}})
		clobbers = result.Clobbers
		if w.code.processor.Linux == nil && leavesStackMoved(&result) { // the walk checks no such way out
			clobbers |= result.Writes
		}
		w.clobbers[entry] = clobbers
	}
	return clobbers
}

// partsOf returns the code of the function around an address, with its cold parts, or nil if no symbol gives its extent.
func (w *walker) partsOf(address uint64) []frame.Part {
	body, ok := w.code.Part(address)
	if !ok || !body.IsSized {
		return nil
	}
	parts := []frame.Part{body}
	symbols, bias := symbolsAt(w.code.process, address)
	for _, start := range symbols.ColdPartsOf(body.Start - bias) {
		if cold, ok := w.code.Part(start + bias); ok {
			parts = append(parts, cold)
		}
	}
	return parts
}

// processCode is a process as a [frame.Program], at its run-time addresses. It takes every callee for an ordinary function.
type processCode struct {
	frame.Unanalysed
	process   Process
	processor *arch.Processor
}

// Part takes the code from the file, where no debugger has planted a breakpoint.
func (c processCode) Part(address uint64) (frame.Part, bool) {
	if !c.process.IsCode(address) {
		return frame.Part{}, false
	}
	part, size := frame.Part{Start: address}, uint64(namelessSize)
	if s, isNamed := functionAt(c.process, address); isNamed && s.Size > 0 {
		part.Start, part.IsSized, size = s.Address, true, s.Size
	}
	code := c.from(part.Start)
	part.Code = code[:min(size, uint64(len(code)))]
	if c.processor.PlainSet != nil {
		c.describeSets(&part)
	}
	if c.processor.Linux == nil {
		part.Pads = c.padsOf(part.Start)
	}
	return part, address-part.Start < uint64(len(part.Code))
}

// from returns the file's code from an address on. Firmware may have it in a segment that can be written.
func (c processCode) from(address uint64) []byte {
	p, bias, _ := c.process.ProgramAt(address)
	if p == nil {
		return nil
	}
	code := p.File.ReadOnlyFrom(address - bias)
	if len(code) == 0 && c.processor.Linux == nil {
		return p.CodeFrom(address - bias)
	}
	return code
}

// ReadMemory is for running code that has already run. It reads no variable, which may have changed since, and no device.
func (c processCode) ReadMemory(b []byte, address uint64) error {
	if copy(b, c.from(address)) < len(b) {
		return target.ErrNotDumped
	}
	return nil
}

func (c processCode) Callee(address uint64) frame.Callee {
	s, isNamed := functionAt(c.process, address)
	starts := isNamed && s.Address == address
	callee := frame.Callee{IsEntry: c.process.IsCode(address), IsKnown: starts, StartsWithoutFrame: starts, Preserves: c.Machine.Preserved}
	if c.processor.Linux == nil {
		sets := setsAt(c.process, c.processor, address)
		callee.TakesOtherSet, callee.NeedsOtherSet = slices.Contains(sets, c.processor.PlainSet), sets[0] == c.processor.PlainSet
		callee.MustInline = isNamed && frame.IsHelper(s.Name)
		callee.ReturnsByTrap = frame.ReturnsByTrap(s.Name)
	}
	return callee
}

// Constant reads the GOT too, so that a jump through it is followed to where it was bound.
// It reads no variable, which may have changed since the code used it.
func (c processCode) Constant(address uint64, size int, _ bool) (uint64, bool) {
	var room [8]byte
	p, bias, _ := c.process.ProgramAt(address)
	isFixed := p != nil && (len(p.File.ReadOnlyFrom(address-bias)) > 0 || p.IsInSection(address-bias, (*program.Section).IsRELRO))
	if p != nil && c.processor.Linux == nil {
		if s, _ := functionAt(c.process, address); address-s.Address < s.Size && size <= len(p.CodeFrom(address-bias)) && size <= len(room) {
			return c.processor.Order.Uint(p.CodeFrom(address - bias)[:size]), true // a literal, even of a function in RAM
		}
		isFixed = isReadOnly(p.File, address-bias)
	}
	if size > len(room) || !isFixed || c.process.ReadMemory(room[:size], address) != nil {
		return 0, false
	}
	return c.processor.Order.Uint(room[:size]), true
}

// isReadOnly goes by sections, since a segment of firmware may hold variables too.
func isReadOnly(f *elffile.File, address uint64) bool {
	return slices.ContainsFunc(f.Sections, func(s elffile.Section) bool {
		return s.Loaded() && s.InFile() && address-s.Address < s.Size && !f.IsWritable(&s)
	})
}

func (c processCode) MayBeAddress(number uint64, _ bool) bool { return c.process.IsInModule(number) }
