package unwind

import (
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/target"
)

// MainStack returns the stack that firmware's handlers run on: a kernel's array for that, or else what the linker script names.
// It is empty if neither is there.
func (u *Unwinder) MainStack() program.Range {
	var p *program.Program
	if whole, ok := u.process.(board).Process.(*target.Target); ok {
		p, _ = whole.Program.Program()
	}
	if p == nil {
		return program.Range{}
	}
	symbols, _ := p.Symbols() // whoever names the frames reports any damage
	for _, port := range rtos.Ports() {
		if array := symbols.Find(port.InterruptStack); port.InterruptStack != "" && array != nil && array.Size > 0 {
			return program.Range{Start: array.Address, End: array.Address + array.Size}
		}
	}
	for _, ends := range rtos.MainStackEnds() {
		if start, end := symbols.Find(ends.Bottom), symbols.Find(ends.Top); start != nil && end != nil && start.Address < end.Address {
			return program.Range{Start: start.Address, End: end.Address}
		}
	}
	if s := p.File.Section(".stack"); s != nil {
		return program.Range{Start: s.Address, End: s.Address + s.Size}
	}
	return program.Range{}
}
