package backtrace

import (
	"fmt"

	"github.com/innards-dev/innards/internal/target"
)

// jsonStack is a task's stack, in bytes. Free stands in for Used where the size is not known.
type jsonStack struct {
	Size uint64  `json:"size,omitempty"`
	Used *uint64 `json:"used,omitempty"`
	Free *uint64 `json:"free,omitempty"`
	// Overflow is how far the stack pointer is, or was, below the stack.
	Overflow uint64 `json:"overflow,omitempty"`
	// Overflowed is also set if the overflow was caught, or its distance is not known.
	Overflowed bool `json:"overflowed,omitempty"`
	AtLeast    bool `json:"at_least,omitempty"`
	Trampled   bool `json:"trampled,omitempty"`
}

// stackOfTask returns nil if nothing is known.
func stackOfTask(t *target.Task) *jsonStack {
	if t == nil || (t.StackSize == 0 && !t.HasMark() && !t.HasOverflowed()) {
		return nil
	}
	s := &jsonStack{Size: t.StackSize, Overflow: t.Overrun, Overflowed: t.HasOverflowed(), AtLeast: t.IsLowerLimit(), Trampled: t.IsMarkInDoubt() && t.HasMark()}
	if used, isKnown := t.Used(); isKnown {
		s.Used = &used
	} else if t.IsPainted && t.Overrun == 0 {
		s.Free = &t.Free
	}
	return s
}

// String words a stack for the line below a thread's heading.
func (s *jsonStack) String() string {
	text := s.amount()
	if s.Overflowed {
		text = "stack overflow: " + text
	}
	switch {
	case s.Trampled:
		return text + ", but another task or a handler may have overflowed into it"
	case s.AtLeast && s.Free != nil:
		return text + ", and perhaps fewer"
	case s.AtLeast && (s.Used != nil || s.Overflow > 0):
		return text + ", and perhaps more"
	}
	return text
}

func (s *jsonStack) amount() string {
	switch {
	case s.Used != nil && *s.Used == s.Size:
		return fmt.Sprintf("all %d bytes of stack used", s.Size)
	case s.Used != nil:
		return fmt.Sprintf("%d of %d bytes of stack used", *s.Used, s.Size)
	case s.Overflow > 0:
		return fmt.Sprintf("the stack pointer went %d bytes below the stack", s.Overflow)
	case s.Free != nil:
		return fmt.Sprintf("%d bytes of stack never used", *s.Free)
	case s.Overflowed:
		return "its use is not known"
	}
	return fmt.Sprintf("%d bytes of stack", s.Size)
}
