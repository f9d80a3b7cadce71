package cause

import (
	"strconv"
	"strings"
)

// goPanic explains the end of a Go program, which leaves a core with GOTRACEBACK=crash.
func (c *crash) goPanic() *Cause {
	if c.findNamed("runtime.fatalpanic") >= 0 {
		return &Cause{Kind: Panic, Message: c.goPanicValue()}
	}
	depth := c.findNamed("runtime.throw", "runtime.fatal")
	if depth < 0 {
		return nil
	}
	cause := c.panicWithTextIn(depth, Cause{Kind: Panic, Detail: "a fatal error of Go's runtime", needsPlace: true})
	if cause.Message == "stack overflow" && c.findNamed("runtime.newstack") == depth+1 {
		cause.Kind, cause.Detail, cause.Message = StackOverflow, c.describeRecursion(), ""
	}
	return cause
}

// goPanicValue reads the value of the goroutine's panic, if that is a string or an integer.
// By now the runtime has replaced an error by its text.
func (c *crash) goPanicValue() string {
	const panicInG = 4                    // words: after the stack's two ends, and two guards
	const kindMask, kindOfString = 31, 24 // as in reflect.Kind
	const kindOfInt, kindOfInt64 = 2, 6
	g, _ := c.frames[0].Registers.Get(c.Processor.Linux.Goroutine)
	record := c.word(g, panicInG)
	for first := range 2 { // older versions have another field before the value
		kindOf, data := c.word(record, first), c.word(record, first+1)
		if !c.IsInModule(kindOf) {
			continue
		}
		switch kind := c.number(kindOf+2*c.wordSize()+7, 1) & kindMask; kind { // after two sizes, a hash and three bytes
		case kindOfString:
			return c.countedString(c.word(data, 0), c.word(data, 1))
		case kindOfInt, kindOfInt64:
			return strconv.FormatInt(int64(c.word(data, 0)), 10)
		}
		break
	}
	return ""
}

// rustPanic explains a panic that ends in abort. The frame that calls the hook has the message, once that was printed.
func (c *crash) rustPanic() *Cause {
	depth := c.find(func(f *function) bool {
		return strings.HasPrefix(f.name, "std::panicking::") && strings.Contains(f.name, "panic_with_hook")
	})
	if depth < 0 {
		return nil
	}
	return c.panicWithTextIn(depth+1, Cause{Kind: Panic})
}

// panicWithTextIn takes the message from the first pointer and length in a frame that give text.
func (c *crash) panicWithTextIn(depth int, cause Cause) *Cause {
	const longest = 1 << 20
	for slot := range c.slots(depth) {
		pointer, length := c.word(slot, 0), c.word(slot, 1)
		if text := c.countedString(pointer, length); length < longest && isText(text) {
			cause.Message, cause.InferredFrom = text, "a search of the stack for the message"
			break
		}
	}
	return &cause
}
