package calls

import (
	"slices"

	"github.com/innards-dev/innards/internal/codemap"
)

// point is a return address, with what the file says of the frame that it returns to.
type point struct {
	module     *Module
	address    uint64
	id         uint32 // from 1
	kind       pointKind
	subprogram *subprogram // nil if the code cannot be read
	offset     uint64      // from the stack pointer up to the CFA; the least that it can be, unless exact
	exact      bool
	growsStack bool // it is in __morestack, which -fsplit-stack calls to go on in a new segment

	source     []codemap.Frame // outermost first
	isLookedUp bool
}

type pointKind uint8

const (
	afterCall    pointKind = iota
	afterSignal            // where a handler returns to
	afterContext           // made up for the first function of a new stack, as by makecontext
)

func (b *Builder) pointAt(m *Module, at Place) *point {
	address := at.Address
	p := m.points[address]
	if p != nil {
		return p
	}
	b.points++
	p = &point{module: m, address: address, id: b.points, offset: wordSize}
	m.points[p.address] = p
	switch {
	case m == b.nowhere && (at.IsUnmapped || address == 0):
		p.kind = afterContext
	case at.IsGenerated:
	case m == b.nowhere: // AArch64's handlers return to the vdso
		p.kind = afterSignal
	case m.machine == nil:
	case m.program.Processor.Linux.IsSignalReturn(m.bytesAt(p.address)):
		p.kind = afterSignal
	case m.bytesAt(p.address-1) != nil && !m.machine.EndsInCall(m.program.CodeBefore(p.address), p.address):
		p.kind = afterContext
	default:
		p.findFrame()
	}
	return p
}

func (p *point) findFrame() {
	p.subprogram = p.module.subprogramAt(p.address - 1)
	if p.subprogram == nil {
		return
	}
	if s, isNamed := p.module.symbolAt(p.address - 1); isNamed {
		p.growsStack = s.Name == "__morestack"
	}
	if offset, exact := p.subprogram.offsetAt(p.address); offset > 0 {
		p.offset, p.exact = uint64(offset), exact
	}
}

// leadsToNewSegment reports whether what lies between a call from the point and its parent is no part of the stack.
func (p *point) leadsToNewSegment(gap uint64) bool {
	const largestFrame = 1 << 30
	return p.growsStack || (p.kind == afterCall && min(gap, -gap) > largestFrame)
}

// catches reports whether control may come back to the point's function, past frames that never return.
func (p *point) catches() bool { return p.subprogram == nil || p.subprogram.catches }

// call returns the instruction that returns to the point.
func (p *point) call() (_ branch, found bool) {
	if p.subprogram != nil {
		if i := p.subprogram.callBefore(p.address); i >= 0 {
			return p.subprogram.calls[i], true
		}
	}
	return branch{}, false
}

// sourceFrames returns the function that holds the call, and then those inlined into it there.
func (p *point) sourceFrames() []codemap.Frame {
	if !p.isLookedUp && p.module.code != nil {
		p.source = p.module.framesAt(p.address - 1)
		slices.Reverse(p.source)
		p.isLookedUp = true
	}
	return p.source
}

// scope returns the inlined functions that the call is in, outermost first.
// Compilers give no line to a call that they merged from several places.
func (p *point) scope() (inlined []codemap.Frame, known bool) {
	frames := p.sourceFrames()
	if len(frames) == 0 || frames[len(frames)-1].Line == 0 {
		return nil, false
	}
	return frames[1:], true
}
