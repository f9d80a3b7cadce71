package calls

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/frame"
)

// host is a function of the machine code: what has a frame, and holds inlined functions.
type host struct {
	module *Module
	body   frame.Function
	calls  []branch // those of the first part come first

	walk      *frame.Result // nil until call frame information falls short
	alignment int64         // that its prologue rounds the stack pointer to, or 0

	frame, total uint64 // the most stack that it was seen to use: itself, and with its callees

	isFragment bool // a cold part whose owner is not known
	isEntered  bool // one of its entry hooks has been seen
	isTraced   bool // and was its own, so each of its frames should have an open call
	catches    bool // control may come back to it, past frames that never return
	switches   bool // it calls swapcontext
}

// hostAt returns the function that holds an address, or nil.
func (m *Module) hostAt(address uint64) *host {
	part, name := m.partAt(address)
	if part.Code == nil {
		return nil
	}
	if h := m.hosts[part.Start]; h != nil {
		return h
	}
	h := &host{module: m}
	m.hosts[part.Start] = h
	h.body.Parts = m.withOtherHalf(part, name)
	h.body.Entry = h.body.Parts[0].Start
	offset, known := m.cfiOffset(h.body.Entry)
	h.isFragment = m.frames.Find(h.body.Entry) != nil && (!known || offset != m.machine.pushed)
	for i := range h.body.Parts {
		m.hosts[h.body.Parts[i].Start] = h
		h.survey(&h.body.Parts[i])
	}
	return h
}

// partAt returns the code around an address, as a symbol or else an FDE bounds it.
func (m *Module) partAt(address uint64) (_ frame.Part, name string) {
	var start, size uint64
	if s, ok := m.symbolAt(address); ok && s.Size > 0 {
		start, size, name = s.Address, s.Size, s.Name
	} else if fde := m.frames.Find(address); fde != nil {
		start, size = fde.Start, fde.End-fde.Start
	}
	code := m.bytesAt(start)
	if size == 0 || size > uint64(len(code)) {
		return frame.Part{}, ""
	}
	return frame.Part{Start: start, Code: code[:size], IsSized: true}, name
}

// withOtherHalf returns a function's body and then its cold part, given either.
func (m *Module) withOtherHalf(part frame.Part, name string) []frame.Part {
	if name == "" {
		return []frame.Part{part}
	}
	other, _, isCold := strings.Cut(name, ".cold")
	if !isCold {
		other += ".cold"
	}
	namesakes := m.code.Symbols(other)
	if len(namesakes) > 1 || len(m.code.Symbols(name)) > 1 {
		own, _ := m.code.SymbolAt(part.Start)
		namesakes = slices.DeleteFunc(namesakes, func(s codemap.Symbol) bool { return s.File != own.File })
	}
	if len(namesakes) != 1 {
		return []frame.Part{part}
	}
	half, _ := m.partAt(namesakes[0].Address)
	switch {
	case half.Code == nil:
		return []frame.Part{part}
	case isCold:
		return []frame.Part{half, part}
	}
	return []frame.Part{part, half}
}

// survey finds the calls and the landing pads of a part.
func (h *host) survey(part *frame.Part) {
	m := h.module
	pads, err := m.frames.LandingPads(part.Start)
	part.IsAllCode = err != nil
	for _, p := range pads {
		part.Pads = append(part.Pads, frame.Pad{Range: frame.Range{Start: p.Start, End: p.End}, Landing: p.Pad})
	}
	h.catches = h.catches || m.isAnonymous() || (!m.onlyGCC && (len(pads) > 0 || err != nil))
	named := map[uint64]bool{0: true}
	for b := range m.machine.branches(part.Code, part.Start) {
		if !b.isCall {
			continue
		}
		h.calls = append(h.calls, b)
		if !named[b.target] {
			named[b.target] = true
			name := m.nameOf(b.target)
			h.catches = h.catches || isCatcher(name)
			h.switches = h.switches || strings.HasSuffix(name, "swapcontext")
		}
	}
}

// callBefore returns the index of the call that returns to an address, or -1.
func (h *host) callBefore(address uint64) int {
	return slices.IndexFunc(h.calls, func(b branch) bool { return b.next == address })
}

// opensFrame reports whether the entry hook that returns to an address is the first that the host calls.
func (h *host) opensFrame(address, function uint64) bool {
	i := h.callBefore(address)
	if i < 0 || h.isFragment {
		return false
	}
	return i == 0 || (function == h.body.Entry && !slices.ContainsFunc(h.calls[:i], func(b branch) bool { return b.target == h.calls[i].target }))
}
