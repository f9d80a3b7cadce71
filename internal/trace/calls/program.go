package calls

import "github.com/innards-dev/innards/internal/frame"

// program shows a module to the instruction walker. It takes every callee for an ordinary function.
type program struct {
	frame.Unanalysed
	*Module
}

func (p program) Callee(uint64) frame.Callee {
	return frame.Callee{IsEntry: true, Preserves: p.machine.Preserved}
}

func (p program) Part(address uint64) (frame.Part, bool) {
	part, _ := p.partAt(address)
	return part, part.Code != nil
}

func (p program) Constant(address uint64, size int, _ bool) (uint64, bool) {
	data := p.bytesAt(address)
	if len(data) < size {
		return 0, false
	}
	return p.file.Order.Uint(data[:size]), true
}

func (p program) MayBeAddress(number uint64, _ bool) bool { return p.bytesAt(number) != nil }

func (p program) PushedArguments(call uint64) int64 {
	if fde := p.frames.Find(call); fde != nil {
		if row, err := fde.RowAt(call); err == nil {
			return int64(row.ArgsSize)
		}
	}
	return 0
}
