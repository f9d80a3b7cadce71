package logs

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/program"
)

// ownDigits is the width of an address in the text of "innards backtrace".
const ownDigits = 12

// readOwn reads what follows the number in our own reports, which pad it to three places:
//
//	#2   0x5581d2a02b41 pay at cart.c:88 (inlined)    backtrace: as in gdb
//	#3   0x5581d2a02b41 ?? in shop+0x2b41
//	#2   pay at cart.c:88 (shop+0x2b40)               catch: 1 is already subtracted
func (p *parser) readOwn(number, text string) (f frame, ok bool) {
	isTop := number == "0"
	if !strings.HasPrefix(text, "  ") && (len(number) < 3 || !p.inOwn) {
		return f, false
	}
	text = skipSpaces(text)
	f = frame{format: formatInnards, guessed: strings.Contains(text, " a scan")}
	text, _, _ = strings.Cut(text, " (uncertain: ")
	pc, rest, hasPC := cutHex(text)
	if !hasPC {
		ok = !strings.HasPrefix(text, "pc ") && f.readCatch(text)
		f.stepped = !isTop
		return f, ok
	}
	f.pc, f.label, f.needsBias, f.isTop = pc, text[:len(text)-len(rest)], true, isTop
	if len(f.label) != len("0x")+ownDigits || !strings.HasPrefix(rest, " ") || strings.HasPrefix(rest, " in ") {
		return f, false
	}
	f.exact = isTop || p.nextExact || pc == p.ownExactPC
	f.isInlined, p.ownExactPC = strings.Contains(rest, " (inlined)"), 0
	if f.exact && f.isInlined {
		p.ownExactPC = pc
	}
	for _, remark := range []string{" (folded into ", " (inlined)", " (inferred", " (tail call"} {
		rest, _, _ = strings.Cut(rest, remark)
	}
	name, position, _ := strings.Cut(rest, " at ")
	if i := strings.LastIndex(rest, " in "); i >= 0 && !isPosition(position) {
		name = name[:min(i, len(name))]
		if module, offset, ok := cutOffset(rest[i+len(" in "):], "+"); ok {
			f.module, f.origin, f.offset = module, fromBias, offset
		}
	}
	f.resolved = isPosition(position) || strings.HasSuffix(rest, signalFrame)
	if !strings.Contains(text, " (folded into ") {
		f.symbol = known(name)
	}
	if strings.Contains(text, " (tail call") { // it follows a jump
		f.exact, f.isPastEnd = true, true
	}
	return f, true
}

func (f *frame) readCatch(text string) bool {
	before, inside, _ := cutGroup(text)
	module, offset, ok := cutOffset(inside, "+")
	f.label, f.module, f.origin, f.offset, f.exact = inside[len(module):], module, fromBias, offset, true
	name, _, hasPosition := strings.Cut(before, " at ")
	f.resolved = hasPosition
	if !strings.Contains(before, " (folded into ") {
		f.symbol = known(name)
	}
	return ok && module != "" && strings.HasSuffix(before, " ")
}

// marks are what our crash handler says of a frame, at the end of its line.
type marks struct{ isSignal, isGuess bool }

func cutMarks(text string) (rest string, m marks) {
	for _, mark := range [...]string{" [signal]", " [scanned]", " [follows no call]"} {
		if before, after, found := strings.Cut(text, mark); found {
			text = before + after
			m.isSignal, m.isGuess = m.isSignal || mark == " [signal]", m.isGuess || mark == " [scanned]"
		}
	}
	return text, m
}

// isVagueTailCall reports whether a frame gives only the start of its function, as ours do if several jumps may have left it.
func (m *module) isVagueTailCall(f *frame, address uint64) bool {
	return f.isPastEnd && f.symbol != "" && slices.ContainsFunc(m.candidatesFor(f.symbol), func(s program.Symbol) bool { return s.Address == address })
}
