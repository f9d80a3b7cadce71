package calls

import (
	"slices"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/codemap/body"
	"github.com/innards-dev/innards/internal/symname"
)

// Where two branches end alike, gcc keeps one copy of that code, with its lines and its variables' locations:
//
//	10  if (a < b)                 10  jl   12
//	11      swap(p, lo);
//	12  else if (c < a)            12  jge  14
//	13      swap(p, hi);           13  call swap            serves lines 11 and 13
//
// The code is just that of "if (a < b || c < a)". What differs is the source, which has a call of swap on a line at
// which the code has none. So the other calls of swap in that function have no line, and if they are inlined, no arguments.
// Where the source cannot be had or does not name the callee, the same goes for a call that several lines lead to.
// clang gives merged code line 0 itself.
//
// The ends of two inlined calls may be merged too. A call inside one is then reached from outside, and not by its entry hook.

// instance is a subprogram's own function, or a call that was inlined into it.
type instance struct {
	outer *instance
	call  sourceCall // in outer
	file  string

	opening, first, last int                    // the line at which it starts, or 0, and those of its calls
	columns              map[lineCall][]int     // at which the code has calls
	verdicts             map[sourceCall]reading // of its calls
	entry                int                    // the step of its first call
	isEnteredSideways    bool
}

type lineCall struct {
	callee string // bare; empty for a call through a pointer
	line   int
}

type sourceCall struct {
	lineCall
	column int
}

// mixUp is what a call may have been merged with.
type mixUp uint8

const (
	withNone mixUp = iota
	withSameLine
	withOtherLine
)

// reading is what the source says of a call.
type reading struct {
	mixUp
	isPlain bool // the callee's own name is written there. Other macros may hide the call that one makes.
}

// placedCall is a call or a jump of the code.
type placedCall struct {
	in   *instance
	call sourceCall
	step int
}

// merging is what is known of the calls of one subprogram that gcc optimized.
type merging struct {
	*ways
	module *Module
	calls  map[uint64]placedCall // by the address after each
}

func bareName(name string) string { return symname.Unqualified(symname.Shortest(name)) }

// mergingAt returns nil for code in which any merged call is marked as such.
func (m *Module) mergingAt(address uint64) *merging {
	if m.code == nil || m.machine == nil {
		return nil
	}
	sub := m.subprogramAt(address)
	if sub == nil {
		return nil
	}
	if m.mergings == nil {
		m.mergings, m.sources, m.bareNames, m.bodies = map[*subprogram]*merging{}, map[string]*sourceText{}, map[string]string{}, body.NewReader(m.code)
	}
	g, isKnown := m.mergings[sub]
	if !isKnown {
		mayMerge := m.onlyGCC
		if f, err := m.bodies.FunctionAt(address); err == nil {
			mayMerge = f.Unit.IsByGCC() && !f.Unit.IsUnoptimized()
		}
		if mayMerge {
			g = newMerging(sub)
		}
		m.mergings[sub] = g
	}
	return g
}

func (m *Module) bareNameOf(link string) string {
	name, isKnown := m.bareNames[link]
	if !isKnown {
		name = bareName(link)
		m.bareNames[link] = name
	}
	return name
}

func newMerging(sub *subprogram) *merging {
	m := sub.module
	g := &merging{waysOf(sub), m, map[uint64]placedCall{}}
	targets := map[uint64]uint64{}
	for _, b := range slices.Concat(sub.calls, sub.jumps) {
		targets[b.next] = b.target
	}
	type inlinedAt struct {
		outer *instance
		call  sourceCall
	}
	instances := map[inlinedAt]*instance{}
	for i, s := range g.steps {
		target, isCall := targets[s.next]
		if !isCall {
			continue
		}
		var placed placedCall
		frames := m.framesAt(s.next - 1)
		for level, f := range slices.Backward(frames) {
			at := inlinedAt{placed.in, placed.call}
			if instances[at] == nil {
				instances[at] = &instance{outer: at.outer, call: at.call, entry: i, columns: map[lineCall][]int{}, verdicts: map[sourceCall]reading{}}
			}
			callee := m.nameOf(target)
			if level > 0 {
				callee = frames[level-1].Name
			}
			placed = placedCall{instances[at], sourceCall{lineCall{m.bareNameOf(callee), int(f.Line)}, int(f.Column)}, i}
			placed.in.note(placed, f)
		}
		g.calls[s.next] = placed
	}
	// A piece that was split off a function has no entry hook.
	if own, frames := instances[inlinedAt{}], m.framesAt(sub.body.Entry); own != nil && own.opening == 0 && len(frames) > 0 {
		own.opening = int(frames[len(frames)-1].Line)
	}
	g.findSideways()
	return g
}

const entryHook, exitHook = "__cyg_profile_func_enter", "__cyg_profile_func_exit"

func (in *instance) note(p placedCall, f codemap.Frame) {
	switch c := p.call; {
	case c.callee == exitHook || c.line == 0: // the hook may have the line of the caller
	case c.callee == entryHook:
		in.opening, in.file, in.entry = c.line, f.File, p.step
	default:
		if in.file == "" {
			in.file = f.File
		}
		if in.first == 0 || c.line < in.first {
			in.first = c.line
		}
		in.last = max(in.last, c.line)
		if !slices.Contains(in.columns[c.lineCall], c.column) {
			in.columns[c.lineCall] = append(in.columns[c.lineCall], c.column)
		}
	}
}

func (in *instance) holds(other *instance) bool {
	for other != nil && other != in {
		other = other.outer
	}
	return other == in
}

// findSideways marks the inlined calls that have an entry hook, and can be reached without it.
func (g *merging) findSideways() {
	for _, p := range g.calls {
		if p.in == nil || p.in.outer == nil || p.call.callee == exitHook {
			continue
		}
		inner := p.in
		if p.call.callee == entryHook {
			inner = inner.outer
		}
		for _, before := range g.callsBefore(p.step) {
			from := g.calls[before].in
			for in := inner; from != nil && in.outer != nil && !in.holds(from); in = in.outer {
				in.isEnteredSideways = in.isEnteredSideways || in.opening != 0
			}
		}
	}
}

// judge is for a call of an instance, whose code starts at a step.
func (g *merging) judge(in *instance, c sourceCall, step int) mixUp {
	source, isKnown := in.verdicts[c]
	if !isKnown {
		source = g.readSource(in, c)
		in.verdicts[c] = source
	}
	if source.isPlain || source.mixUp == withOtherLine {
		return source.mixUp
	}
	from := g.joinBefore(step)
	lineOf := func(i int) codemap.Frame { return g.module.code.Line(g.steps[i].at) }
	if slices.ContainsFunc(from, func(i int) bool { return lineOf(i).Line != lineOf(from[0]).Line }) {
		return withOtherLine
	} else if from != nil {
		return withSameLine
	}
	return source.mixUp
}

func (g *merging) readSource(in *instance, c sourceCall) (r reading) {
	written := g.module.sourceText(in.file).callsFrom(in.opening, in.last)
	own := slices.IndexFunc(written, func(w writtenCall) bool { return w.line == c.line && w.name == c.callee })
	r.isPlain = own >= 0
	if own < 0 { // that of a macro, or of a pointer
		own = slices.IndexFunc(written, func(w writtenCall) bool {
			return w.line == c.line && c.column <= w.paren && (w.column <= c.column || c.callee == "")
		})
	}
	if own < 0 {
		return r
	}
	r.isPlain = r.isPlain || c.callee == ""
	counts := map[int]int{}
	for _, w := range written {
		if w.name != written[own].name && w.name != c.callee {
			continue
		}
		counts[w.line]++
		switch found := len(in.columns[lineCall{c.callee, w.line}]); {
		case w.line != c.line && found == 0:
			return reading{mixUp: withOtherLine}
		case counts[w.line] > found:
			r.mixUp = withSameLine
		}
	}
	return r
}

// mayServeOtherLine reports whether the call that ends at an address, or the inlined call whose entry hook it is, may also be that of another line.
func (m *Module) mayServeOtherLine(address uint64, isOfHook bool) bool {
	g := m.mergingAt(address - 1)
	if g == nil {
		return false
	}
	p := g.calls[address]
	if isOfHook && p.in != nil {
		p.in, p.call = p.in.outer, p.in.call
	}
	return p.in != nil && g.judge(p.in, p.call, p.step) == withOtherLine
}

// mayServeOtherCall reports whether an entry hook, by where it returns to, may also be that of another inlined call, whose variables lie elsewhere.
func (m *Module) mayServeOtherCall(address uint64) bool {
	g := m.mergingAt(address - 1)
	if g == nil {
		return false
	}
	p := g.calls[address]
	for in := p.in; in != nil && in.outer != nil; in = in.outer {
		step := in.entry
		if in == p.in {
			step = p.step
		} else if in.isEnteredSideways {
			return true
		}
		if g.judge(in.outer, in.call, step) != withNone {
			return true
		}
	}
	return false
}
