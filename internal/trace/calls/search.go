package calls

// query asks for the innermost open call in the frame that an event comes from.
type query struct {
	at *point // in that frame's function
	sp uint64 // of that frame, at that point; or less

	exact    bool      // sp and the point's offset both are
	caller   *point    // if not nil, the frame's return address
	function *function // if not nil, the call's function
}

func (q *query) cfa() uint64 { return q.sp + q.at.offset }

func (q *query) accepts(call *open) bool {
	s, sub := call.site, q.at.subprogram
	switch {
	case q.caller != nil && s.caller != q.caller, q.function != nil && s.function != q.function:
		return false
	case q.exact && s.hook.exact:
		return call.cfa == q.cfa() && (s.hook.subprogram == sub || sub.isFragment || s.hook.subprogram.isFragment)
	case q.function != nil:
		return true
	case sub == nil:
		return s.hook.subprogram == nil && call.sp == q.sp
	}
	return s.hook.subprogram == sub || (sub.isFragment && s.hook.module == q.at.module && s.hook.subprogram != nil)
}

// find returns the index of the call that a query asks for, or 0.
func (s *stack) find(q *query) int {
	for i := s.above(q.sp); i > 0; i-- {
		call := &s.calls[i]
		if (q.exact && call.cfa > q.cfa()) || (q.at.subprogram == nil && q.function == nil && call.sp > q.sp) {
			break
		}
		// A frame that is still there has not shrunk since it was entered.
		if q.accepts(call) && (q.exact || s.calls[s.frameOf(i)].sp >= q.sp) {
			return i
		}
	}
	return 0
}

// find returns the stack and the index of the call that a query asks for, or nil.
func (t *Thread) find(q *query) (on *stack, index int) {
	if q.exact {
		if i := t.current.find(q); i > 0 {
			return t.current, i
		}
	}
	for _, s := range t.stacksNear(q.sp) {
		if i := s.find(q); i > 0 && (on == nil || s.calls[i].cfa < on.calls[index].cfa) {
			on, index = s, i
		}
	}
	return on, index
}
