package cause

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
)

// goPanic explains the end of a Go program, which leaves a core with GOTRACEBACK=crash.
func (c *crash) goPanic() *Cause {
	if c.findNamed("runtime.fatalpanic") >= 0 {
		cause := &Cause{Kind: Panic, Message: strings.Join(c.goPanicValues(), "; then, in a deferred call: ")}
		for depth := range c.frames {
			if c.functionOf(depth).name == "runtime.gopanic" {
				cause.depth = depth
			}
		}
		return cause
	}
	depth := c.findNamed("runtime.throw", "runtime.fatal")
	if depth < 0 {
		return nil
	}
	cause := c.panicWithTextIn(depth, Cause{Kind: Panic, Detail: "a fatal error of Go's runtime"})
	if cause.Message == "stack overflow" && c.findNamed("runtime.newstack") == depth+1 {
		cause.Kind, cause.Detail, cause.Message = StackOverflow, c.describeRecursion(), ""
	}
	return cause
}

// goPanicValues reads the goroutine's panics, oldest first. Each record has a type, a value and a link to the one before.
func (c *crash) goPanicValues() (values []string) {
	const panicInG = 4 // words: after the stack's two ends, and two guards
	g, _ := c.frames[0].Registers.Get(c.Processor.Linux.Goroutine)
	record, first := c.word(g, panicInG), 0
	if !c.IsInModule(c.word(record, 0)) { // older versions have another field before the type
		first = 1
	}
	for range mostFrames {
		if kindOf := c.word(record, first); kindOf != 0 { // runtime.Goexit leaves a record with none
			values = append(values, c.goValue(kindOf, c.word(record, first+1)))
		}
		record = c.word(record, first+2)
		if record == 0 {
			break
		}
	}
	values = slices.Compact(values) // a value that was recovered, and passed to panic again
	slices.Reverse(values)
	for i := 0; i < len(values) && len(values) > 1; i++ {
		values[i] = cmp.Or(values[i], "(a value that is not text)")
	}
	const mostShown = 4
	if len(values) > mostShown {
		values = append(values[:mostShown], "...")
	}
	return values
}

// goValue reads a string or a number. By now the runtime has replaced an error by its text.
func (c *crash) goValue(kindOf, data uint64) string {
	const kindMask = 31
	if !c.IsInModule(kindOf) {
		return ""
	}
	kind := reflect.Kind(c.number(kindOf+2*c.wordSize()+7, 1) & kindMask) // after two sizes, a hash and three bytes
	size := int(min(c.word(kindOf, 0), 8))
	switch {
	case kind == reflect.String:
		return c.countedString(c.word(data, 0), c.word(data, 1))
	case size == 0 || size&(size-1) != 0:
	case kind >= reflect.Int && kind <= reflect.Int64:
		return strconv.FormatInt(binio.SignExtend(c.number(data, size), 8*size), 10)
	case kind >= reflect.Uint && kind <= reflect.Uintptr:
		return strconv.FormatUint(c.number(data, size), 10)
	case kind == reflect.Float64:
		return strconv.FormatFloat(math.Float64frombits(c.number(data, size)), 'g', -1, 64)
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
