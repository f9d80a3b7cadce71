package cause

import (
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/target"
)

// askRuntimes returns nil unless the frames are those of a run-time system that is ending the program.
// What comes first may have led to the rest, as when a terminate handler fails an assertion.
func (c *crash) askRuntimes() *Cause {
	if c.isFromOutside() {
		return nil
	}
	for _, ask := range []func() *Cause{c.goPanic, c.rustPanic, c.termination, c.abort} {
		if cause := ask(); cause != nil {
			return cause
		}
	}
	return nil
}

func (c *crash) findAbort() int { return c.findNamed("abort", "__GI_abort") }

// abort explains a call of abort, or its like.
func (c *crash) abort() *Cause {
	depth := c.findAbort()
	isRaised := c.signal.Number == target.SIGABRT && !c.signal.IsFromKill() && (c.signal.IsSent() || c.raisedSignal() == target.SIGABRT)
	if isRaised && depth < 0 && c.findNamed("raise", "gsignal") < 0 && (c.findNamed("pthread_kill", "tgkill") >= 0 || !c.mayBeRaising()) {
		return nil // another thread may have sent it
	}
	if depth < 0 && !isRaised {
		return nil
	}
	said := c.glibcMessage(depth)
	if at := c.findNamed("__assert_fail", "__GI___assert_fail", "__assert_perror_fail", "__assert", "__libc_assert_fail"); at >= 0 {
		// Another thread may have failed since, and replaced the message.
		called := c.assertionFromCall(at, 0, 1, 2)
		if said == "" || !strings.Contains(said, called.subject) {
			return called
		}
		return &Cause{Kind: Assertion, Message: said, subject: conditionIn(said)}
	}
	if at := c.findNamed("std::__glibcxx_assert_fail"); at >= 0 {
		return c.assertionFromCall(at, 3, 0, 1)
	}
	if said != "" {
		return &Cause{Kind: Abort, Message: said}
	}
	if cause := c.ownReport(); cause != nil {
		return cause
	}
	if c.findNamed("__stack_chk_fail") >= 0 {
		return &Cause{Kind: Abort, Detail: "the stack protector found a frame overwritten"}
	}
	if depth < 0 {
		return c.namelessAbort()
	}
	return &Cause{Kind: Abort}
}

// conditionIn returns the condition that one of glibc's messages quotes, or "".
func conditionIn(message string) string {
	_, quoted, _ := strings.Cut(message, "`")
	return strings.TrimSuffix(quoted, "' failed.")
}

const sizeOfSize = 4

// glibcMessage returns what glibc said before it called abort, in the frame at some depth. It keeps that
// after a 32-bit size. The text is an old one if the program has survived an abort, and now calls abort itself.
func (c *crash) glibcMessage(depth int) string {
	if depth < 0 || depth+1 == len(c.frames) {
		return ""
	}
	library, caller := c.functionOf(depth).module, c.functionOf(depth+1)
	isOwn := library != c.Program || strings.Contains(caller.link, "__libc_message") || strings.HasPrefix(caller.link, "__assert")
	if caller.module != library || !isOwn {
		return ""
	}
	variable := library.Code().Symbols().Find("__abort_msg")
	if variable == nil {
		return ""
	}
	message := c.word(variable.Address+library.Bias, 0)
	if message == 0 {
		return ""
	}
	return strings.TrimSpace(c.cString(message + sizeOfSize))
}

// assertionFromCall is for a library that keeps no message. The numbers say which argument is which.
func (c *crash) assertionFromCall(depth, condition, file, line int) *Cause {
	arguments := c.constantArguments(depth + 1)
	cause := &Cause{Kind: Assertion, Message: c.cString(arguments[condition])}
	if cause.Message == "" {
		return cause
	}
	cause.subject = cause.Message
	if name := c.cString(arguments[file]); name != "" && arguments[line] != 0 {
		cause.Message = fmt.Sprintf("%s:%d: %s", name, arguments[line], cause.Message)
	}
	cause.inferFrom("the code that calls " + c.functionOf(depth).name)
	return cause
}

// ownReport recognizes a function by which a program reports a failure and aborts, such as Redis's
// _serverAssert or CPython's _Py_FatalErrorFunc: it has such a name, and is passed constant text.
func (c *crash) ownReport() *Cause {
	const nearest = 10
	for depth := min(len(c.frames), nearest) - 1; depth > 0; depth-- {
		callee := c.calleeOf(depth)
		name, kind := strings.ToLower(callee.name), Abort
		if strings.Contains(name, "assert") {
			kind = Assertion
		} else if !strings.Contains(name, "fatal") && !strings.Contains(name, "panic") {
			continue
		}
		var texts []string
		for _, argument := range c.constantArguments(depth) {
			if text := c.cString(argument); c.isConstant(argument) && isText(text) && !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
		if len(texts) > 0 {
			return &Cause{Kind: kind, Message: strings.Join(texts, ", "), InferredFrom: "the name and arguments of " + callee.name, depth: depth}
		}
	}
	return nil
}

func (c *crash) isConstant(address uint64) bool {
	return c.IsInModule(address) && !c.Permits(address, true)
}

// namelessAbort is for a C library with no symbols, as in a static program that was stripped.
// glibc's message is in pages of its own, which the frames that made it may still point at.
func (c *crash) namelessAbort() *Cause {
	const nearest, page = 6, 4 << 10
	cause := &Cause{Kind: Abort}
	if len(c.frames) == 0 {
		return cause
	}
	// abort is the first function that never returns.
	cause.depth = max(c.find(func(f *function) bool { return !c.isOrdinary(f) }), 0)
	for _, pointer := range c.pointersIn(min(nearest, len(c.frames)-1)) {
		if size := c.number(pointer, sizeOfSize); pointer%page != 0 || size == 0 || size%page != 0 || size > 16*page {
			continue
		}
		if said := c.cString(pointer + sizeOfSize); isText(said) && strings.HasSuffix(said, "\n") {
			cause.Message, cause.InferredFrom = strings.TrimSpace(said), "a search of the stack for the message"
			if condition := conditionIn(cause.Message); condition != "" {
				cause.Kind, cause.subject = Assertion, condition
			}
			return cause
		}
	}
	if library := c.functionOf(0).module; library != nil && library.Code() != nil {
		if header, _ := c.caughtException(0); header != 0 {
			c.describeException(cause, header)
			cause.Detail = "with an exception that is uncaught or being handled"
		}
	}
	return cause
}
