package frame

// maxInlining limits the inlined calls within one another.
const maxInlining = 4

// inlinedCall is a call whose target is walked as a part of the function. Each is a calling context with blocks of its own.
type inlinedCall struct {
	outer              int32
	nesting            int
	at, target, resume uint64
}

// inlinedCalls interns those calls.
type inlinedCalls struct {
	list  []inlinedCall // 0 is the function itself
	index map[inlinedCall]int32
}

func (c *inlinedCalls) reset() {
	c.list = append(c.list[:0], inlinedCall{})
	c.index = Emptied(c.index)
}

// of returns the innermost call that a state is inside of.
func (c *inlinedCalls) of(s *state) *inlinedCall { return &c.list[s.inlining] }

// enter puts a state inside a further call.
func (c *inlinedCalls) enter(s *state, at, target, resume uint64) {
	call := inlinedCall{outer: s.inlining, nesting: c.of(s).nesting + 1, at: at, target: target, resume: resume}
	if c.index[call] == 0 {
		c.index[call] = int32(len(c.list))
		c.list = append(c.list, call)
	}
	s.inlining = c.index[call]
}

func (c *inlinedCalls) leave(s *state) { s.inlining = c.of(s).outer }

// resumesAt reports whether an address is where the innermost call returns to.
func (c *inlinedCalls) resumesAt(s *state, address uint64) bool {
	return s.inlining != 0 && c.of(s).resume == address
}

// position returns the current instruction, or the call through which the function itself came to it.
func (c *context) position(s *state) uint64 {
	at := c.at
	for i := s.inlining; i != 0; i = c.inlined.list[i].outer {
		at = c.inlined.list[i].at
	}
	return at
}
