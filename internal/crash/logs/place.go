package logs

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
)

// The reasons for which an answer is shown as less than certain.
const (
	doubtGuessed  = "the unwinder guessed this frame"
	doubtNoCall   = "no call precedes this address"
	doubtTitle    = "the log names another program"
	doubtSignal   = "the frame before may be a signal's"
	doubtHash     = "the file's SHA-256 is not the log's"
	doubtRelease  = "the log is from another release of Linux"
	doubtNewer    = "the file is newer than the log"
	doubtReplaced = "the file was replaced while the log was read"

	doubtServerID   = "the file's build ID is not the log's"
	doubtAfterCall  = "the fault may be just after this call"
	doubtOtherBuild = "another frame does not fit this file, which may be another build"
	doubtMapping    = "the log's mapping is not the size of this file's code"
	doubtBias       = "the load address is inferred from where calls end"
	doubtName       = "the log names another function"
	doubtExact      = "this may be a return address"
)

// answer is what is known of a frame. It shares no memory with a module, which
// may be closed before the answer is written.
type answer struct {
	frame     frame
	file      string
	address   uint64 // at link time, as it was looked up
	positions []position
	doubt     string
	witness   *witness // nil if a build ID vouches for the file
	repeated  bool     // the line before had the same frame
	problem   error    // why there are no positions, or poorer ones
}

// position is one function at an address. They come innermost first.
type position struct {
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     uint32 `json:"line,omitempty"`
	Column   uint32 `json:"column,omitempty"`
	Inlined  bool   `json:"inlined"`
}

// placer turns what a log claims into addresses in files.
type placer struct {
	files *modules

	// About the current run of frames:
	interrupted      bool      // the last was a signal's return, so the next is exact
	mayBeInterrupted bool      // the last could not be placed, and looks like one
	wasOutside       bool      // likewise, but such a frame often ends a trace
	refuted          []*module // files that one of them contradicted
	last             answer
	witnesses        []*witness
}

func (p *placer) endTrace() {
	p.refuted, p.witnesses, p.last = p.refuted[:0], p.witnesses[:0], answer{}
	p.wasOutside = false
}

// location is a frame placed in one file.
type location struct {
	module       *module
	address      uint64 // of the frame itself
	lookup       uint64 // the same, or inside the call before it
	found        []codemap.Frame
	signalReturn bool
	doubt        string
	isVouchedFor bool  // by a build ID
	damage       error // why found is from a lesser source than the file has
}

// answer places a frame. An empty line before it may part two traces, or only space one out.
func (p *placer) answer(f frame, afterBlank bool) answer {
	f.exact = f.exact || (p.interrupted && !f.isSettled)
	f.afterSignal, f.isFirst = ((p.mayBeInterrupted || (p.wasOutside && !afterBlank)) && !f.isSettled) || f.mayBeExact, p.last.frame.format == "" || afterBlank
	last := &p.last.frame
	// eu-stack -i has a line for each function at an address. In a recursion the name is the same too.
	isInliner := f.format == formatElfutils && last.format == f.format && f.pc == last.pc && !f.exact && (f.symbol != last.symbol || f.symbol == "")
	if f.isInlined {
		f.symbol = ""
	}
	if isInliner || f.repeats {
		f.exact, f.afterSignal = last.exact, last.afterSignal
	}
	s, err := p.choose(&f)
	secondLine := f.format == formatElfutils && f.buildID != "" // of a frame, from eu-stack -b
	if !secondLine {
		p.interrupted = s.signalReturn || isSignalReturnName(f.symbol) || isExceptionEntry(&f)
		p.mayBeInterrupted = (err != nil || s.doubt == doubtNoCall) && mayBeSignalReturn(&f)
		p.wasOutside = err != nil && isOutsideModules(&f, &p.last)
	}
	a := answer{frame: f, problem: err}
	if err == nil {
		if f.pc != 0 {
			s.module.learnBias(f.pc - s.address)
		}
		a.file, a.address, a.doubt, a.problem = s.module.path, s.lookup, s.doubt, s.damage
		if a.doubt == "" {
			a.doubt = s.module.FoldingAt(s.lookup, s.found[len(s.found)-1], codemap.Caller{}).Remark()
		}
		if !s.isVouchedFor {
			a.witness = p.witnessOf(s.module)
		}
		for i, found := range s.found {
			if found.NoLines {
				found.File = "" // the symbol table's may be an object, or the includer
			}
			a.positions = append(a.positions, position{
				strings.Clone(symname.Source(found.Name, found.Ada)), strings.Clone(found.File), found.Line, found.Column, i < len(s.found)-1,
			})
		}
		// Tools that list inlined calls repeat the address.
		a.repeated = a.file == p.last.file && a.address == p.last.address &&
			((((f.resolved && !f.needsBias) || isInliner) && f.symbol != last.symbol) || secondLine || f.repeats)
	}
	p.last = a
	return a
}

// choose returns the one place that fits the frame.
func (p *placer) choose(f *frame) (location, error) {
	candidates, how, err := p.files.find(f)
	if err != nil {
		return location{}, err
	}
	var locations []location
	for _, m := range candidates {
		s, refusal := p.tryVersions(m, f, how)
		if how != byBuildID && (len(candidates) == 1 || refusal == nil) {
			p.weigh(m, f, &s, refusal)
		}
		if refusal == nil {
			locations = append(locations, s)
		} else if err == nil {
			err = refusal
		}
	}
	if isMisnamed := func(s location) bool { return s.doubt == doubtName }; slices.ContainsFunc(locations, func(s location) bool { return !isMisnamed(s) }) {
		locations = slices.DeleteFunc(locations, isMisnamed)
	}
	switch {
	case len(locations) == 0 && len(candidates) > 1 && how == byDefault:
		return location{}, problemf(f.format+" frames", "%s cannot be placed in any of the files given", f.label)
	case len(locations) == 0:
		return location{}, err
	}
	for _, other := range locations[1:] {
		if first := locations[0].module; !first.hasID(other.module.buildID) {
			return location{}, problemf(first.path, "%s fits both this file and %s (give only one)", f.label, other.module.path)
		}
	}
	return locations[0], nil
}

func (p *placer) try(m *module, f *frame, how match) (location, error) {
	if how != byBuildID && slices.Contains(p.refuted, m) {
		return location{}, problemf(m.path, otherBuild, "an earlier frame contradicts it")
	}
	if m.isOverwritten {
		return location{}, problemf(m.path, "it is being overwritten")
	}
	f.doubt = ""
	address, err := m.addressOf(f)
	var s location
	if err == nil {
		s, err = m.examine(f, address, how)
	}
	if _, contradicts := errors.AsType[contradiction](err); contradicts && how == byName {
		p.refuted = append(p.refuted, m)
	}
	if err == nil {
		s.doubt = cmp.Or(p.files.doubtAbout(m, f, how), s.doubt, f.doubt)
		if m.isBiasGuessed && f.origin == noOffset {
			s.doubt = cmp.Or(s.doubt, doubtBias)
		}
	}
	return s, err
}

// examine applies the rule for return addresses, and checks the result against the log.
func (m *module) examine(f *frame, address uint64, how match) (location, error) {
	s := location{module: m, address: address, lookup: m.File.CodeAddress(address), isVouchedFor: how == byBuildID}
	if m.isVagueTailCall(f, address) {
		f.resolved = true
		return location{}, problemf(m.path, "%s is only the start of its function", f.label)
	}
	if f.guessed {
		s.doubt = doubtGuessed
	} else if how == byOnlyProgram {
		s.doubt = doubtTitle
	}
	if f.mayBeStepped {
		s.lookup, s.doubt = m.firstOfPairs(s.lookup)
	} else if f.isPastEnd || (f.mayBeOops && m.followsOops(s.lookup)) {
		s.lookup--
	}
	exact := (f.exact && (!f.isWarning || m.Program.Processor.Reports.WarnsByTrap)) || (f.isPair && m.pairsAreInCalls())
	if f.isKASAN && m.checksTags() {
		// Only the checks in ksize and krealloc are calls.
		exact = true
		if m.mayFollowCall(s.lookup) && !m.isOneLine(s.lookup-1, s.lookup) {
			s.doubt = cmp.Or(s.doubt, doubtExact)
		}
	}
	// The kernel patches its calls, and gdb adds frames for tail calls.
	vouched := f.format == formatKernel || (f.format == formatGDB && f.symbol != "")
	s.signalReturn = !exact && !vouched && m.isSignalReturn(s.lookup)
	switch {
	case s.signalReturn, exact && (!f.stepped || how == byBuildID || m.mayEndCall(s.lookup)):
	case !exact && !vouched && f.afterSignal:
		if m.mayFollowCall(s.lookup) && !m.isOneLine(s.lookup-1, s.lookup) {
			s.doubt = cmp.Or(s.doubt, doubtSignal)
			if f.mayBeExact {
				s.doubt = doubtExact
			}
		}
	case !exact && m.mayFollowCall(s.lookup):
		if f.isLink && !m.mayBeLink(s.lookup) {
			s.doubt = cmp.Or(s.doubt, doubtNoCall)
		}
		s.lookup--
	case !exact && !vouched && f.symbol != "" && f.origin == fromSymbol && f.offset == 0: // no call returns here
	case !exact && vouched:
		if f.format == formatKernel && !m.isOneLine(s.lookup-1, s.lookup) { // it may be exact, in a message that is not known
			s.doubt = cmp.Or(s.doubt, doubtNoCall)
		}
		s.lookup--
	case how == byBuildID || f.symbol != "" || (m.chosen && how != byTitle && how != byOnlyProgram), f.isFirst && !exact && how == byName:
		s.doubt = doubtNoCall // a handler may have put the faulting address in the list, or left itself out
	default:
		return location{}, missingCall{problemf(m.path, "no call precedes %s, so this may be another build (if it is not, give it with -e)", f.label)}
	}
	s.found, s.damage = m.AppendFrames(nil, s.lookup)
	if s.damage != nil && len(s.found) == 0 {
		return location{}, s.damage
	}
	if len(s.found) == 0 && s.signalReturn {
		s.found = []codemap.Frame{{Name: signalFrame}}
	}
	if len(s.found) == 0 && f.guessed { // such as a pointer to a function, which follows padding
		f.resolved = true
		return location{}, problemf(m.path, "%s is no return address", f.label)
	}
	if len(s.found) == 0 {
		return location{}, problemf(m.path, "no symbol or line at %#x (is it stripped? see -e and --debug-dir)", s.lookup)
	}
	switch {
	case how == byBuildID || f.origin == fromSymbol || f.symbol == "" || m.agrees(f, &s):
	case f.needsBias && m.isIn(f.symbol, s.address):
	case (f.needsBias || f.format == formatHotSpot) && len(m.candidatesFor(f.symbol)) == 0:
		// Tools spell the scopes of a name in their own ways.
		if own := func(name string) string { return symname.Unqualified(symname.Shortest(name)) }; own(f.symbol) != own(s.found[len(s.found)-1].Name) {
			s.doubt = doubtName
		}
	default:
		return location{}, m.contradicts("%#x is not in %s", s.lookup, f.symbol)
	}
	return s, nil
}

// isOneLine reports whether two addresses have the same functions and lines.
func (m *module) isOneLine(a, b uint64) bool {
	atA, _ := m.AppendFrames(nil, a)
	atB, _ := m.AppendFrames(nil, b)
	return slices.EqualFunc(atA, atB, func(x, y codemap.Frame) bool { return x.Name == y.Name && x.File == y.File && x.Line == y.Line })
}

// agrees reports whether the function that the log names is the one found.
func (m *module) agrees(f *frame, s *location) bool {
	if f.within != 0 {
		start := s.address - (f.within - 1)
		// On Thumb, either number may have had the low bit.
		codeBit := m.Program.Processor.CodeBit()
		return slices.ContainsFunc(m.candidatesFor(f.symbol), func(symbol program.Symbol) bool {
			return symbol.Address == start || symbol.Address == (start+codeBit)&^codeBit
		})
	}
	want := symname.Shortest(f.symbol)
	return slices.ContainsFunc(s.found, func(found codemap.Frame) bool {
		return symname.Shortest(found.Name) == want || symname.Source(found.Name, found.Ada) == f.symbol
	}) ||
		slices.ContainsFunc(m.candidatesFor(f.symbol), func(symbol program.Symbol) bool { return s.lookup-symbol.Address < max(symbol.Size, 1) })
}
