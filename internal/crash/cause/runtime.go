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
	isRaised := c.signal.Number == target.SIGABRT && c.signal.IsSent() && !c.signal.IsFromKill()
	if isRaised && depth < 0 && c.findNamed("pthread_kill", "tgkill") >= 0 && c.findNamed("raise", "gsignal") < 0 {
		return nil // another thread may have sent it
	}
	if depth < 0 && !isRaised {
		return c.ownAssertion()
	}
	said := c.glibcMessage(depth)
	if at := c.findNamed("__assert_fail", "__GI___assert_fail", "__assert_perror_fail", "__assert", "__libc_assert_fail"); at >= 0 {
		if said != "" {
			_, condition, _ := strings.Cut(said, "`")
			return &Cause{Kind: Assertion, Message: said, subject: condition}
		}
		return c.assertionFromCall(at, 0, 1, 2)
	}
	if at := c.findNamed("std::__glibcxx_assert_fail"); at >= 0 {
		return c.assertionFromCall(at, 3, 0, 1)
	}
	if said != "" {
		return &Cause{Kind: Abort, Message: said}
	}
	if cause := c.ownAssertion(); cause != nil {
		return cause
	}
	if c.findNamed("__stack_chk_fail") >= 0 {
		return &Cause{Kind: Abort, Detail: "the stack protector found a frame overwritten"}
	}
	return &Cause{Kind: Abort}
}

// glibcMessage returns what glibc said before it called abort, in the frame at some depth. It keeps that
// after a 32-bit size. The text is an old one if the program has survived an abort, and now calls abort itself.
func (c *crash) glibcMessage(depth int) string {
	const sizeOfSize = 4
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

// ownAssertion recognizes the function that a program's own assert macro calls, such as Redis's _serverAssert:
// it has such a name, is passed constant text, and has ended the program on purpose.
func (c *crash) ownAssertion() *Cause {
	const nearest = 8
	if c.signal.Number != target.SIGABRT {
		return nil
	}
	for depth := range min(len(c.frames), nearest) {
		name := c.functionOf(depth).name
		if !strings.Contains(strings.ToLower(name), "assert") || c.isOrdinary(c.functionOf(depth)) {
			continue
		}
		var texts []string
		for _, argument := range c.constantArguments(depth + 1) {
			if text := c.cString(argument); c.IsInModule(argument) && isText(text) && !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
		if len(texts) > 0 {
			return &Cause{Kind: Assertion, Message: strings.Join(texts, ", "), InferredFrom: "the name and arguments of " + name}
		}
	}
	return nil
}
