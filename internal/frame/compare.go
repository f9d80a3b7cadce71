package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// comparison is what the flags were set from. A size of 0 means something unknown.
type comparison struct {
	left, right value
	size        uint8
}

func (w *Walker) compare(s *state, op *insn.Op) {
	c := &s.compared
	if op.Local {
		c = &w.local
	} else {
		s.holds = insn.Always
	}
	for _, r := range [...]insn.Reg{op.A, op.B} {
		w.markHalf(s, r, usedHalf)
		if v := &s.regs[r]; v.times() > 1 {
			*v = v.nameless() // it is this multiple that is limited
		}
	}
	*c = comparison{left: w.named(s, op.A), right: w.second(s, op, 0), size: w.sizeOf(op)}
	if c.left.kind() == number && c.right.kind() == number && c.left.isConstant() != c.right.isConstant() {
		w.lastLimit = c.right.lo
		if c.left.isConstant() {
			w.lastLimit = c.left.lo
		}
	}
}

// comparisonOf returns what the condition of the current instruction tests.
func (w *Walker) comparisonOf(s *state) *comparison {
	for i := range w.inst.Ops {
		if w.inst.Ops[i].Local {
			return &w.local
		}
	}
	return &s.compared
}

// decide evaluates a comparison of two certain constants, of an address with itself, or of two stack addresses.
// The stack pointer may be held against an aligned limit, which is then taken to be as low as it can be.
func (c *comparison) decide(when insn.Cond, sp *value) (holds, decided bool) {
	switch {
	case c.size == 0 || when >= insn.Sometimes:
		return false, false
	case c.left.isCertain() && c.right.isCertain(), c.left.isSameAddress(c.right):
		return evaluate(when, c.left.lo, c.right.lo, c.size), true
	case !c.left.isSlot() || !c.right.isSlot():
		return false, false
	}
	if c.left.flags() != c.right.flags() && (when <= insn.NotEqual || c.left != *sp || sp.has(realigned)) {
		return false, false
	}
	const middle = 1 << 62
	return evaluate(when, c.left.lo+middle, c.right.lo+middle, 8), true
}

func evaluate(when insn.Cond, a, b uint64, size uint8) bool {
	a, b = a&ones(size), b&ones(size)
	var holds bool
	switch when &^ 1 {
	case insn.Equal:
		holds = a == b
	case insn.Below:
		holds = a < b
	case insn.Above:
		holds = a > b
	case insn.Less:
		holds = signExtend(a, size) < signExtend(b, size)
	case insn.Greater:
		holds = signExtend(a, size) > signExtend(b, size)
	case insn.Negative:
		holds = signExtend(a-b, size) < 0
	}
	return holds != (when&1 != 0)
}

// mirrored gives the condition that holds of the two sides swapped.
var mirrored = [insn.OtherTimes + 1]insn.Cond{
	insn.Equal: insn.Equal, insn.NotEqual: insn.NotEqual,
	insn.Below: insn.Above, insn.Above: insn.Below, insn.BelowOrEqual: insn.AboveOrEqual, insn.AboveOrEqual: insn.BelowOrEqual,
	insn.Less: insn.Greater, insn.Greater: insn.Less, insn.LessOrEqual: insn.GreaterOrEqual, insn.GreaterOrEqual: insn.LessOrEqual,
	insn.Negative: insn.Sometimes, insn.NotNegative: insn.Sometimes, insn.Sometimes: insn.Sometimes, insn.OtherTimes: insn.Sometimes,
}

// narrows reports whether the two outcomes of a condition may show different things of the values.
func (c *comparison) narrows(when insn.Cond) bool {
	left, right := c.left.isConstant(), c.right.isConstant()
	isLimited := when > insn.NotEqual || c.left.isCounter() || c.right.isCounter()
	return c.size != 0 && when < insn.Sometimes && ((left && right) || (left != right && isLimited))
}

// assume narrows the copies of a compared value, on a path where a condition holds.
func (w *Walker) assume(s *state, c *comparison, when insn.Cond) {
	if s.lastLoad.branched {
		s.lastLoad = loaded{}
	}
	s.lastLoad.branched = true
	if c.size == 0 || when >= insn.Sometimes {
		return
	}
	v, limit := &c.left, &c.right
	if v.isConstant() && limit.isConstant() {
		if !evaluate(when, v.lo, limit.lo, c.size) {
			w.disown(s, v, when)
			w.disown(s, limit, when)
		}
		return
	}
	if v.isConstant() {
		v, limit, when = limit, v, mirrored[when]
	}
	if !limit.isConstant() || v.name() == 0 || v.times() != 1 {
		return
	}
	size, most := c.size, limit.lo&ones(c.size)
	if v.isCounter() && v.hi <= ones(size) && (when == insn.NotEqual || most >= wide) {
		w.trim(s, *v, when, most)
		return
	}
	if v.view() != 0 {
		size = min(size, v.view())
	}
	switch when {
	case insn.Below, insn.Less:
		most--
	case insn.Above, insn.Greater:
		w.eachCopy(s, v.name(), func(copy *value) { w.raise(copy, v, c.size, most+1) })
	case insn.AboveOrEqual, insn.GreaterOrEqual:
		w.eachCopy(s, v.name(), func(copy *value) { w.raise(copy, v, c.size, most) })
	}
	isSigned := when == insn.Less || when == insn.LessOrEqual
	isLimit := when == insn.Below || when == insn.BelowOrEqual || (isSigned && v.kind() == number && v.hi <= ones(c.size)>>1)
	if isLimit && most < wide && most <= ones(size) && (!isSigned || most <= ones(c.size)>>1) {
		w.eachCopy(s, v.name(), func(copy *value) { w.limit(copy, size, most) })
	}
}

// trim takes the end off the range of a loop's counter or pointer, where an unsigned comparison with a limit rules it out.
func (w *Walker) trim(s *state, v value, when insn.Cond, limit uint64) {
	most := limit - 1
	switch {
	case when == insn.BelowOrEqual:
		most = limit
	case when != insn.Below && (when != insn.NotEqual || limit != v.hi):
		return
	}
	if most < v.lo || most >= v.hi {
		return
	}
	trimmed := between(v.lo, v.lo+(most-v.lo)/v.stride*v.stride, v.stride, v.flags()|checked).namedAs(v)
	w.eachCopy(s, v.name(), func(copy *value) {
		if *copy == v {
			*copy = trimmed
		}
	})
}

// disown forgets a constant on a path that it rules out. The path is walked all the same, and must not index a table with it.
// Addresses stay, and so does the 0 of a weak function that is not defined.
func (w *Walker) disown(s *state, v *value, when insn.Cond) {
	if v.name() != 0 && !v.has(certain) && (v.lo != 0 || when > insn.NotEqual) && (v.lo == 0 || !w.program.Holds(v.lo, !v.has(address))) {
		w.eachCopy(s, v.name(), func(copy *value) { *copy = value{} })
	}
}

func (w *Walker) eachCopy(s *state, name uint32, do func(*value)) {
	for r := range w.registers {
		if s.regs[r].name() == name {
			do(&s.regs[r])
		}
	}
	for i := range s.slots {
		if s.slots[i].value.name() == name {
			do(&s.slots[i].value)
		}
	}
	if s.lastLoad.value.name() == name {
		do(&s.lastLoad.value)
	}
}

// raise starts an index that has no limit from its least value. A compiler may fold a subtraction
// of that into the address of a table, which then seems to be the table before it.
func (w *Walker) raise(v, compared *value, size uint8, least uint64) {
	const farthest = 4096
	if least < 2 || least > farthest || v.times() != 1 {
		return
	}
	switch {
	case v.kind() == unknown:
		v.tag, v.lo, v.stride = v.tag|indexed, least, 1
	case v.kind() == number && v.stride == 1 && v.lo < least && least < v.hi && v.hi <= ones(size) && v.view() == compared.view():
		v.lo = least
	}
}

// limit applies the fact that the low size bytes of the number that v is named for are at most most.
func (w *Walker) limit(v *value, size uint8, most uint64) {
	view := v.view()
	if view == 0 {
		view = w.word
	}
	times := uint64(v.times())
	isWhole := view <= size || (v.kind() == number && v.hi/times <= ones(size))
	limited := value{tag: number | checked, hi: most * times, stride: times}
	switch {
	case v.isConstant(), v.kind() == hint, v.kind() == indexed && v.lo != 0 && w.program.Holds(v.lo, !v.has(address)), most > ones(view)>>1 && (v.has(signedView) || most > ones(view)):
		return
	case v.kind() == narrow && v.stride == uint64(size) && v.hi <= most:
		return
	case !isWhole && times == 1:
		limited = value{tag: narrow | v.vague().flags(), hi: most, stride: uint64(size)}
	case !isWhole:
		return
	case v.kind() == indexed && v.has(stepped) && v.lo <= limited.hi:
		limited.lo, limited.stride = v.lo, v.stride
		limited.hi = v.lo + (limited.hi-v.lo)/v.stride*v.stride
	case v.kind() == number && v.lo <= limited.hi:
		limited.lo, limited.stride, limited.tag = v.lo, v.stride, number|checked|v.tag&address
		limited.hi = v.lo + (min(v.hi, limited.hi)-v.lo)/v.stride*v.stride
	}
	if limited.kind() == number && limited.lo == limited.hi {
		limited.stride = 0
	}
	*v = limited.namedAs(*v)
}
