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
}

// stackOfTask returns nil if nothing is known.
func stackOfTask(t *target.Task) *jsonStack {
	used, isKnown := t.Used()
	switch {
	case isKnown:
		return &jsonStack{Size: t.StackSize, Used: &used, Overflow: t.Overrun}
	case t != nil && t.Overrun > 0:
		return &jsonStack{Overflow: t.Overrun}
	case t == nil || (t.StackSize == 0 && !t.IsPainted):
		return nil
	case t.IsPainted:
		return &jsonStack{Free: &t.Free}
	}
	return &jsonStack{Size: t.StackSize}
}

// String words a stack for the line below a thread's heading.
func (s *jsonStack) String() string {
	const smallFrame = 32 // which may have left this much paint unwritten
	switch {
	case s.Overflow > 0 && s.Used != nil:
		return fmt.Sprintf("stack overflow: %d of %d bytes of stack used", *s.Used, s.Size)
	case s.Overflow > 0:
		return fmt.Sprintf("stack overflow: the stack pointer went %d bytes below the stack", s.Overflow)
	case s.Free != nil:
		return fmt.Sprintf("%d bytes of stack never used", *s.Free)
	case s.Used == nil:
		return fmt.Sprintf("%d bytes of stack", s.Size)
	case *s.Used == s.Size:
		return fmt.Sprintf("all %d bytes of stack used, and perhaps more", s.Size)
	case s.Size-*s.Used < smallFrame:
		return fmt.Sprintf("%d of %d bytes of stack used, and perhaps more", *s.Used, s.Size)
	}
	return fmt.Sprintf("%d of %d bytes of stack used", *s.Used, s.Size)
}
