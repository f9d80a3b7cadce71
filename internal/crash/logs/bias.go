package logs

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// Many logs give only addresses in the process. The load bias of a position-independent file is then worked out from
// the whole trace, before any frame of it is placed. A bias is whole pages, so each name allows only a few:
//
//	0x5581d2a02b41 (unknown)
//	0x5581d2a02c10 pay     pay is 0x2bf0 to 0x3c20, with calls ending at 0x2c10 and 0x3c10: 0x5581d2a00000 or 0x5581d29ff000
//	0x5581d2a01132 main    main is 0x1120 to 0x1140:                                        0x5581d2a00000
//
// The bias that most frames allow is taken, and places the first frame too.

const (
	mostSurveyed = 256     // frames of one trace that are asked
	mostAnchors  = 8       // frames that are tried in every page of a file
	mostTries    = 1 << 21 // such tries in one file, which keeps a log of many traces quick

	valgrindBias = 0x108000 // where valgrind loads a position-independent program
)

// survey finds the biases of the files that a trace may be in.
func (p *placer) survey(trace []frame) {
	markInlined(trace)
	var files []*module
	framesIn := map[*module][]*frame{}
	for i := range trace[:min(len(trace), mostSurveyed)] {
		f := &trace[i]
		if f.origin != noOffset || f.isInlined {
			continue
		}
		found, _, _ := p.files.find(f)
		for _, m := range found {
			if _, isOffset := m.boostOffset(f); m.movable() && !isOffset && !slices.ContainsFunc(framesIn[m], func(old *frame) bool { return old.pc == f.pc }) {
				if framesIn[m] == nil {
					files = append(files, m)
				}
				framesIn[m] = append(framesIn[m], f)
			}
		}
	}
	for _, m := range files {
		if p.files.isOpen(m) && !m.isOverwritten { // a trace through very many files closes the first
			m.findBias(framesIn[m])
		}
	}
}

// markInlined finds the lines that list the functions at one address. Only the last of them names a symbol.
func markInlined(trace []frame) {
	first := 0
	for i := 1; i < len(trace); i++ {
		f, before := &trace[i], &trace[i-1]
		if f.pc != before.pc || f.symbol == trace[first].symbol { // a recursion has the same name again
			first = i
			continue
		}
		before.isInlined, f.repeats = true, true
		f.exact, f.stepped = before.exact, before.stepped
	}
}

func (m *module) findBias(frames []*frame) {
	votes := map[uint64]int{}
	for _, f := range frames {
		for _, bias := range m.biasesByName(f) {
			votes[bias]++
		}
	}
	if bias, ok := winner(votes); ok {
		m.learnBias(bias)
		m.isBiasGuessed = false
		return
	}
	f := frames[0]
	switch {
	case m.hasBias && slices.ContainsFunc(frames, func(f *frame) bool { return m.holds(f.pc - m.bias) }):
	case f.format == formatValgrind && f.module != "" && !isLibraryName(f.module) && m.holds(f.pc-valgrindBias):
		m.learnBias(valgrindBias)
	default:
		if bias, ok := winner(m.biasesByCalls(frames)); ok {
			m.learnBias(bias)
			m.isBiasGuessed = true
		}
	}
}

// winner returns the bias with more votes than any other.
func winner(votes map[uint64]int) (best uint64, ok bool) {
	most := 0
	for bias, n := range votes {
		if n >= most {
			best, ok, most = bias, n > most, n
		}
	}
	return best, ok
}

// biasesByName returns those that put a frame in the function that it names, or at its end.
func (m *module) biasesByName(f *frame) (biases []uint64) {
	if f.symbol == "" {
		return nil
	}
	for _, s := range m.candidatesFor(f.symbol) {
		for offset := (f.pc - s.Address) % pageSize; offset <= s.Size && m.holds(s.Address+offset); offset += pageSize {
			if address := s.Address + offset; m.suits(f, address) {
				biases = append(biases, f.pc-address)
			}
		}
	}
	return distinct(biases)
}

// suits reports whether a call ends at an address, if one must for this frame.
func (m *module) suits(f *frame, address uint64) bool {
	if f.stepped {
		return m.mayEndCall(address)
	}
	return f.exact || m.mayFollowCall(address)
}

// biasesByCalls is for a trace with no name that helps. It returns the biases by which every return address that falls
// in the file follows a call, with their number. About one address in 8 does so by chance, so a larger file needs more.
func (m *module) biasesByCalls(frames []*frame) map[uint64]int {
	frames = slices.DeleteFunc(slices.Clone(frames), func(f *frame) bool { return f.exact && !f.stepped })
	if m.Program.Processor.CallSet == nil || len(frames) < 2 {
		return nil
	}
	votes := map[uint64]int{}
	for _, s := range m.File.Segments {
		if !isCode(s) || m.Program.CodeFrom(s.Address+s.MemorySize-1) == nil {
			continue
		}
		needed := 2
		if frames[0].module == "" { // they may all be in other files
			needed++
		}
		for pages := s.MemorySize / pageSize; pages > 4; pages /= 8 {
			needed++
		}
		for _, anchor := range frames[:min(len(frames), mostAnchors)] {
			for offset := (anchor.pc - s.Address) % pageSize; offset < s.MemorySize && len(frames) >= needed; offset += pageSize {
				m.tries++
				if m.tries > mostTries {
					return nil
				}
				if bias := anchor.pc - s.Address - offset; m.suits(anchor, s.Address+offset) {
					if n := m.countCalls(frames, bias); n >= needed {
						votes[bias] = n
					}
				}
			}
		}
	}
	return votes
}

// countCalls returns how many frames a bias puts in the file, or 0 if one of them cannot be there.
func (m *module) countCalls(frames []*frame, bias uint64) (n int) {
	for _, f := range frames {
		switch address := f.pc - bias; {
		case !m.holds(address) && f.module == "":
		case !m.holds(address), !m.suits(f, address), f.symbol != "" && !m.isIn(f.symbol, address):
			return 0
		default:
			n++
		}
	}
	return n
}

// isIn reports whether an address is in a function or at its end. Tools differ in which of the two they name.
func (m *module) isIn(name string, address uint64) bool {
	for _, s := range m.candidatesFor(name) {
		if address-s.Address <= s.Size {
			return true
		}
	}
	return false
}

// addressByBias places a frame of a trace that was surveyed.
func (m *module) addressByBias(f *frame) (uint64, error) {
	if address := f.pc - m.bias; m.hasBias && m.holds(address) {
		return address, nil
	}
	if address, ok := m.boostOffset(f); ok {
		return address, nil
	}
	return 0, m.cannotPlace(f)
}

// boostOffset places a frame of Boost's newer releases, which print an offset in the file as if it were an address.
func (m *module) boostOffset(f *frame) (address uint64, ok bool) {
	if f.format != formatBoost || f.module == "" {
		return 0, false
	}
	return m.atFileOffset(f.pc)
}

func isCode(s elffile.Segment) bool { return s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 }

// atFileOffset returns the address of the code that is at an offset in the file.
func (m *module) atFileOffset(offset uint64) (uint64, bool) {
	for _, s := range m.File.Segments {
		if address := s.Address + offset - s.Offset; isCode(s) && offset-s.Offset < s.Size && m.holds(address) {
			return address, true
		}
	}
	return 0, false
}
