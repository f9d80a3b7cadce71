package report

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/innards-dev/innards/internal/trace/file"
)

// The text of replay folds what a loop repeats. Calls are alike if their lines are, but for the times, and so are
// those of all their callees. One that was blocked is not like one that was not. Once a caller's latest callees are
// four rounds of the same, those become one:
//
//	10 us  serve                   10 us  serve
//	 1 us    read                   4 us    read (4 times in turn, longest 1 us)
//	 2 us    reply                  5 us    reply (4 times in turn, longest 2 us)
//	 1 us    read
//	 1 us    reply  ...
//
// Each further round is added as it ends. Lines wait in memory while they may still be folded, up to mostWaiting bytes.
const (
	leastRounds  = 4
	longestRound = 8 // calls
	mostWaiting  = 1 << 20
	lineBytes    = 96 // about what a line takes besides its text
)

// mostIndented is the depth beyond which a number takes the place of more
// indentation, which would grow with the square of a deep recursion.
const mostIndented = 40

// line stands for one call, or for several that are alike.
type line struct {
	shape
	from, to       int // its text
	calls          uint64
	total, longest uint64
	split          file.Split // of the total
}

// shape is what lines must share to be folded, besides their text.
type shape struct {
	depth  int
	rounds uint64 // how many of its calls one call of its caller made
	turn   int    // how many different calls a round has
}

// subtree is a call that has ended. Its lines reach up to those of the next.
type subtree struct {
	first int    // line
	hash  uint64 // of the functions and their rounds, which tells most that differ
}

// level is an open call.
type level struct {
	first    int // line, or -1 once that is printed
	function int32
	callees  []subtree
	// The latest loop among them ends before callees[loopEnd], and has turn calls in a round.
	loopEnd, turn int
}

// treePrinter prints call trees.
type treePrinter struct {
	out     printer
	isFull  bool // nothing is folded
	lines   []line
	text    []byte
	levels  []level // the first stands for the caller of the outermost calls
	indents []byte
}

func newTreePrinter(out printer, isFull bool) *treePrinter {
	return &treePrinter{out: out, isFull: isFull, levels: []level{{first: -1}}, indents: bytes.Repeat([]byte("  "), 1+mostIndented)}
}

// enter takes a call of a function, and its text.
func (p *treePrinter) enter(function int32, took uint64, split file.Split, text []byte) {
	depth := len(p.levels) - 1
	// Filled in place, since copying a line takes as long as printing it.
	p.lines = slices.Grow(p.lines, 1)[:len(p.lines)+1]
	l := &p.lines[len(p.lines)-1]
	l.depth, l.rounds, l.turn, l.from, l.to = depth, 1, 1, len(p.text), len(p.text)+len(text)
	l.calls, l.total, l.longest, l.split = 1, took, took, split
	p.levels = slices.Grow(p.levels, 1)[:depth+2]
	if p.isFull {
		p.print(l, text)
		p.lines = p.lines[:0]
		return
	}
	call := &p.levels[depth+1]
	call.first, call.function, call.callees, call.loopEnd, call.turn = len(p.lines)-1, function, call.callees[:0], 0, 0
	p.text = append(p.text, text...)
	if len(p.text)+lineBytes*len(p.lines) > mostWaiting {
		p.flush()
	}
}

func (p *treePrinter) exit() {
	call := &p.levels[len(p.levels)-1]
	p.levels = p.levels[:len(p.levels)-1]
	if p.isFull || call.first < 0 {
		return
	}
	hash := uint64(call.function)
	for _, callee := range call.callees {
		const prime = 1099511628211
		hash = (hash*prime+callee.hash)*prime + p.lines[callee.first].rounds
	}
	caller := &p.levels[len(p.levels)-1]
	caller.callees = append(caller.callees, subtree{call.first, hash})
	p.fold(caller)
}

// fold looks for a loop that the latest callee completes a round of.
func (p *treePrinter) fold(caller *level) {
	loose := len(caller.callees) - caller.loopEnd
	if loose == caller.turn && p.merge(caller, caller.turn, 2) {
		return
	}
	for turn := 1; turn <= min(longestRound, loose/leastRounds); turn++ {
		if p.merge(caller, turn, leastRounds) {
			return
		}
	}
}

// merge adds the latest rounds to the first of them, and reports false if they differ.
func (p *treePrinter) merge(caller *level, turn, rounds int) bool {
	callees := caller.callees[len(caller.callees)-turn*rounds:]
	for i := len(callees) - 1; i >= turn; i-- {
		if callees[i].hash != callees[i-turn].hash {
			return false
		}
	}
	lines, size := p.lines[callees[0].first:], callees[turn].first-callees[0].first
	if len(lines) != size*rounds {
		return false
	}
	for i := size; i < len(lines); i++ {
		a, b := &lines[i-size], &lines[i]
		isShapedAlike := a.depth == b.depth && (a.depth == lines[0].depth || a.shape == b.shape)
		if !isShapedAlike || (a.split.Blocked == 0) != (b.split.Blocked == 0) || !bytes.Equal(p.textOf(a), p.textOf(b)) {
			return false
		}
	}
	for i := size; i < len(lines); i++ {
		lines[i%size].add(&lines[i])
	}
	for _, callee := range callees[:turn] {
		l := &p.lines[callee.first]
		l.rounds, l.turn = l.rounds+uint64(rounds-1), turn
	}
	p.lines, p.text = p.lines[:callees[turn].first], p.text[:lines[size].from]
	caller.callees = caller.callees[:len(caller.callees)-turn*(rounds-1)]
	caller.loopEnd, caller.turn = len(caller.callees), turn
	return true
}

func (l *line) add(other *line) {
	l.calls, l.total, l.longest = l.calls+other.calls, l.total+other.total, max(l.longest, other.longest)
	l.split = l.split.Plus(other.split)
}

func (p *treePrinter) textOf(l *line) []byte { return p.text[l.from:l.to] }

// flush prints the lines that wait. No later call is folded into them.
func (p *treePrinter) flush() {
	for i := range p.lines {
		p.print(&p.lines[i], p.textOf(&p.lines[i]))
	}
	p.lines, p.text = p.lines[:0], p.text[:0]
	for i := range slices.Backward(p.levels) {
		call := &p.levels[i]
		wasPrinted := call.first < 0
		*call = level{first: -1, callees: call.callees[:0]}
		if wasPrinted { // as were all further out, which have had no callee since
			return
		}
	}
}

func (p *treePrinter) print(l *line, text []byte) {
	b := append(appendDuration(p.out.AvailableBuffer(), l.total), p.indents[:2+2*min(l.depth, mostIndented)]...)
	if l.depth > mostIndented {
		b = append(strconv.AppendInt(append(b, '['), int64(l.depth), 10), "] "...)
	}
	b = append(b, text...)
	if l.split.CPU != l.total {
		b = appendSplit(b, l.split)
	}
	if l.calls > 1 {
		b = append(strconv.AppendUint(append(b, " ("...), l.calls, 10), " times"...)
		if l.turn > 1 {
			b = append(b, " in turn"...)
		}
		b = append(appendTrimmed(append(b, ", longest "...), l.longest), ')')
	}
	p.out.line(b)
}
