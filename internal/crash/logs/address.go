package logs

import (
	"fmt"
	"slices"
)

const otherBuild = "not the build that the log is from: %s"

// contradiction is a problem that shows a file to be the wrong one for all of a trace.
type contradiction struct{ error }

func (c contradiction) Unwrap() error { return c.error }

func (m *module) contradicts(format string, args ...any) error {
	return contradiction{problemf(m.path, otherBuild, fmt.Sprintf(format, args...))}
}

// addressOf returns the link-time address of a frame, if it is in this file.
func (m *module) addressOf(f *frame) (uint64, error) {
	address := f.offset
	switch f.origin {
	case fromSegment:
		return m.addressInSegment(f)
	case noOffset:
		if f.needsBias {
			return m.addressByBias(f)
		}
		return m.addressOfPC(f)
	case fromSymbol:
		if f.format == formatKernel {
			return m.addressInKernel(f)
		}
		return m.addressInSymbol(f)
	case fromMapping:
		address += m.start()
	}
	switch {
	case !m.canLoadAt(address, f.pc):
		return 0, m.contradicts("its %#x cannot be loaded at %#x", address, f.pc)
	case !m.holds(address):
		if !f.isFirst && len(m.File.ReadOnlyFrom(address)) > 0 { // a walk by frame pointers may take data for a caller
			return 0, contradiction{problemf(m.path, "it has no code at %#x, so that frame is stray, or it is not the build that the log is from", address)}
		}
		return 0, m.contradicts("it has no code at %#x", address)
	}
	return address, nil
}

// addressInSymbol tells namesakes apart by the pc's place in its page.
func (m *module) addressInSymbol(f *frame) (uint64, error) {
	symbols := m.named(f.symbol)
	if len(symbols) == 0 {
		return 0, m.contradicts("it has no function %s", f.symbol)
	}
	var fits []uint64
	for _, s := range symbols {
		if address := s.Address + f.offset; m.canLoadAt(address, f.pc) {
			fits = append(fits, address)
		}
	}
	fits = distinct(fits)
	switch {
	case len(fits) == 1:
		return fits[0], nil
	case len(fits) > 1:
		return 0, problemf(m.path, "several functions fit %s+%#x", f.symbol, f.offset)
	}
	return 0, m.contradicts("%s+%#x cannot be loaded at %#x", f.symbol, f.offset, f.pc)
}

// addressOfPC needs the load bias. If no earlier line gave it, the frame's name
// may: the bias is whole pages, so a function shorter than a page has at most
// one address with the pc's place in its page.
func (m *module) addressOfPC(f *frame) (uint64, error) {
	if address := f.pc - m.bias; m.hasBias && m.holds(address) {
		return address, nil
	}
	if !m.movable() {
		return 0, m.cannotPlace(f)
	}
	var fits []uint64
	names, isHandler := []string{f.symbol}, f.format == formatMySQL && f.isFirst && f.symbol == ""
	if isHandler {
		names = mysqlHandlers()
	} else if f.symbol == "" {
		names = nil
	}
	for _, name := range names {
		back := uint64(1)
		if f.exact {
			back = 0
		}
		for _, s := range m.candidatesFor(name) {
			first := (f.pc - back - s.Address) % pageSize
			for offset := first; offset < s.Size && offset <= first+pageSize; offset += pageSize {
				fits = append(fits, s.Address+offset+back)
			}
		}
	}
	// A name as common as "main" fits by chance, so a return address must also follow a call.
	fits = slices.DeleteFunc(distinct(fits), func(address uint64) bool { return isHandler && !m.mayEndCall(address) })
	if len(fits) == 1 && (f.exact || m.mayFollowCall(fits[0])) {
		return fits[0], nil
	}
	return 0, m.cannotPlace(f)
}

func (m *module) cannotPlace(f *frame) error {
	if m.hasBias || !m.movable() {
		return problemf(m.path, "it has no code at %s", f.label)
	}
	return problemf(m.path, "it is position-independent, and the log does not show where it was loaded, so %s cannot be placed", f.label)
}

func distinct(addresses []uint64) []uint64 {
	slices.Sort(addresses)
	return slices.Compact(addresses)
}
