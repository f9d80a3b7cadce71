package calls

// A coroutine that starts in the memory of a suspended one may be its heir, or its rival: some libraries
// run many on one stack, and copy the frames out and in again. No event says which, or whose turn it is:
//
//	first     enter body    enter yield                                 exit yield
//	second                                 enter body    enter yield
//
// The exit fits both. So the calls of the first are ended as inferred, and the stack keeps the frame in
// which it stopped. A rival can come back unnoticed only where the newcomer is in that same frame. Anywhere
// else its first event does not fit the innermost call. In both cases all the open calls become uncertain.
// A stack that is only used again, by coroutines that end in a frame of their own, keeps its exact times.

// stop is a frame in which a coroutine was last seen.
type stop struct {
	hook *point
	sp   uint64
}

// contest notes that the open calls may be those of a coroutine that has been copied out, and will be back.
func (s *stack) contest() {
	if s.rivals == nil {
		s.rivals = map[stop]bool{}
	}
	s.calls[0].key |= contested
	if s.isEmpty() {
		return
	}
	frame := &s.calls[s.frameOf(len(s.calls)-1)]
	s.rivals[stop{frame.site.hook, frame.sp}] = true
	for i := len(s.calls) - 1; i > 0 && s.calls[i].key&(contested|confusable) != contested|confusable; i-- {
		s.calls[i].key |= contested | confusable | uncertain
	}
}

// displace is for a new coroutine that starts where another did.
func (s *stack) displace(old *stack) {
	if !old.isEmpty() && old.diedAt == 0 {
		old.contest()
	}
	s.rivals = old.rivals
	if s.rivals != nil {
		s.contest()
	}
}

// noteMisfit is for an event that does not come straight from the innermost call.
func (s *stack) noteMisfit() {
	if s.rivals != nil {
		s.contest()
	}
}
