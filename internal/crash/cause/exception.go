package cause

// An exception of the Itanium C++ ABI is one block. With 64 bits, libstdc++ and libc++abi agree on most of it:
//
//	word -10  the type_info          -6  the exception caught before    -5  how many handlers it is in
//	word   0  the unwinder's header, whose first word names the library   4  the object
//
// std::rethrow_exception throws a second block, which points at the first one's object.
// Before it calls std::terminate, the library counts the exception as caught, which makes it
// the head of a list in the thread's variables. Those have no symbol, and are searched for it.

import (
	"debug/elf"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/symname"
)

const (
	classOfGNU, classOfLLVM = 0x474e5543_432b2b00, 0x434c4e47_432b2b00 // "GNUCC++" and "CLNGC++"; 1 more if rethrown
	wordOfType, wordOfCount = -10, -5
	wordOfEarlier           = -6
	wordOfCatcher           = 3 // where the unwinder notes the stack pointer of the frame that catches it
	wordOfObject            = 4
	startOfGNU, startOfLLVM = -10, -12
)

// termination explains a call of std::terminate.
func (c *crash) termination() *Cause {
	depth := c.findNamed("std::terminate", "std::__terminate", "__cxxabiv1::__terminate", "__cxa_call_terminate", "__clang_call_terminate")
	thrower := c.findNamed("__cxa_throw", "__cxa_rethrow", "std::rethrow_exception", "__gxx_personality_v0")
	if aborts := c.findAbort(); depth < 0 && (aborts < 0 || thrower < aborts) {
		return nil
	}
	if c.findNamed("__cxa_pure_virtual") >= 0 {
		return &Cause{Kind: Abort, Detail: "a pure virtual function was called"}
	}
	cause := &Cause{Kind: Exception}
	inLibrary := depth
	if depth < 0 {
		inLibrary = thrower
	}
	header, isSure := c.caughtException(inLibrary)
	if !isSure {
		header = c.exceptionOnStack(max(depth, thrower))
		cause.inferFrom("a search of the stack for the exception")
	}
	header = c.beforeHandler(cause, header, inLibrary)
	switch {
	case header != 0:
		c.describeException(cause, header)
		if !c.followsThrow(cause, inLibrary) {
			cause.Kind, cause.subject = Abort, ""
			cause.Message = strings.TrimSuffix("std::terminate was called while an exception was being handled: "+cause.Message, ": ")
		}
		return cause
	case !isSure && c.findNamed("__cxa_throw", "__gxx_personality_v0") >= 0: // a rethrow also ends here if there is nothing to throw
		return &Cause{Kind: Exception}
	}
	return &Cause{Kind: Abort, Detail: "std::terminate was called"}
}

// isThrower reports whether a function calls std::terminate only for an exception that can go no further.
func (f *function) isThrower() bool {
	return slices.Contains([]string{
		"__cxa_throw", "__cxa_rethrow", "std::rethrow_exception", "__gxx_personality_v0",
		"__cxa_call_terminate", "__clang_call_terminate", "__cxa_call_unexpected",
	}, f.name)
}

// followsThrow reports whether a throw, a rethrow or a breach of noexcept led to the library's frame at some depth.
// Otherwise the program asked to end, as the destructor of a running std::thread does.
func (c *crash) followsThrow(cause *Cause, depth int) bool {
	for at := depth; at < min(len(c.frames), nearFrames); at++ {
		if c.functionOf(at).isThrower() {
			return true
		}
	}
	for depth < len(c.frames) && strings.HasSuffix(c.functionOf(depth).name, "terminate") && c.functionOf(depth).isSystem() {
		depth++
	}
	if depth == len(c.frames) {
		cause.inferFrom("the thread's latest exception, as the caller of std::terminate is not known")
		return true
	}
	// A thrower's cold part has no symbol in a stripped library, nor has clang's helper in a stripped program.
	if caller := c.functionOf(depth); caller.link == "" && caller.module != nil && (caller.isSystem() || c.isLikeClangsHelper(caller)) {
		cause.inferFrom("the nameless code that calls std::terminate")
		return true
	}
	return false
}

// isLikeClangsHelper reports whether a function only passes its argument to one function, and then calls another.
func (c *crash) isLikeClangsHelper(f *function) bool {
	const longest = 32
	if len(f.code) > longest {
		return false
	}
	calls := 0
	for _, in := range c.instructions(f) {
		setsArgument := slices.ContainsFunc(in.Ops, func(op insn.Op) bool { return op.Dst == c.Processor.Machine.Arguments[0] })
		if in.Flow == insn.Call {
			calls++
		} else if in.Flow != insn.Next || setsArgument {
			return false
		}
	}
	return calls == 2
}

// beforeHandler passes over the exceptions that the terminate handler, called by the frame at some depth, has thrown
// and caught. It may have rethrown and caught the fatal one too, but that one the library's frames still point at.
func (c *crash) beforeHandler(cause *Cause, header uint64, depth int) uint64 {
	wasThrown := c.find((*function).isThrower) >= depth
	for range nearFrames {
		if header == 0 || !c.wasCaughtBelow(header, depth) || c.isHeldAbove(header, depth) {
			break
		}
		earlier := c.caughtAt(c.word(header, wordOfEarlier))
		if earlier == 0 && (wasThrown || int32(c.word(header, wordOfCount)) > 1) {
			break
		}
		if earlier != 0 && !c.isHeldAbove(earlier, depth) {
			cause.inferFrom("the order of the exceptions, of which the terminate handler has caught the latest")
		}
		header = earlier
	}
	return header
}

// wasCaughtBelow reports whether an exception was last caught by a frame of the program's own that is inside the one at some depth.
func (c *crash) wasCaughtBelow(header uint64, depth int) bool {
	catcher := c.word(header, wordOfCatcher)
	for at := range depth {
		start, _ := c.sp(&c.frames[at])
		end, _ := c.sp(&c.frames[at+1])
		if f := c.functionOf(at); start <= catcher && catcher < end && start != 0 {
			return f.module != nil && !f.isSystem()
		}
	}
	return false
}

// isHeldAbove reports whether a register points at an exception in the frame at some depth, or in its nearest callers.
func (c *crash) isHeldAbove(header uint64, depth int) bool {
	const nearest = 3 // __terminate, terminate and the thrower
	for at := depth; at < min(depth+nearest, len(c.frames)); at++ {
		for r := range uint32(insn.MostGeneral) {
			if pointer, _ := c.frames[at].Registers.Get(r); pointer == header || pointer == header+wordOfObject*c.wordSize() || c.caughtAt(pointer) == header {
				return true
			}
		}
	}
	return false
}

// caughtAt returns the header of the caught exception whose block starts at an address, or 0.
func (c *crash) caughtAt(start uint64) uint64 {
	for _, first := range []int{startOfGNU, startOfLLVM} {
		if header := start - uint64(first)*c.wordSize(); c.startOf(header) == first {
			return header
		}
	}
	return 0
}

// startOf returns the word at which the block of a caught exception starts, or 0 if there is no such header.
func (c *crash) startOf(header uint64) int {
	if c.wordSize() != 8 || header%16 != 0 || !c.Permits(header, true) || int32(c.word(header, wordOfCount)) == 0 {
		return 0
	}
	return map[uint64]int{classOfGNU: startOfGNU, classOfLLVM: startOfLLVM}[c.word(header, 0)&^1]
}

// caughtException returns the header of the thread's latest exception, or 0, from the thread-local
// variables of the library that a frame is in. It is not sure if they cannot be read.
func (c *crash) caughtException(depth int) (header uint64, isSure bool) {
	const mostBytes = 1 << 20
	library := c.functionOf(depth).module
	segment := library.Code().File.SegmentOfType(elf.PT_TLS)
	block, err := c.ThreadLocal(c.thread, library, 0)
	if segment == nil || err != nil {
		return 0, false
	}
	for at := binio.AlignUp(block, c.wordSize()); at-block < min(segment.MemorySize, mostBytes); at += c.wordSize() {
		if header := c.caughtAt(c.word(at, 0)); header != 0 {
			return header, true
		}
	}
	// libc++abi may keep its list elsewhere, and a truncated core may have lost the block.
	return 0, strings.HasPrefix(library.Name, "libstdc++") && !c.Truncated
}

// exceptionOnStack returns the header of an exception that the frames up to some depth point at, or 0.
func (c *crash) exceptionOnStack(outermost int) uint64 {
	for _, pointer := range c.pointersIn(outermost) {
		for _, header := range []uint64{pointer, pointer - wordOfObject*c.wordSize(), c.caughtAt(pointer)} {
			if c.startOf(header) != 0 {
				return header
			}
		}
	}
	return 0
}

func (c *crash) describeException(cause *Cause, header uint64) {
	object := header + wordOfObject*c.wordSize()
	if class := c.word(header, 0); class == classOfGNU+1 {
		object = c.word(header, startOfGNU)
	} else if class == classOfLLVM+1 {
		object = c.word(header, startOfLLVM+1)
	}
	typeInfo := c.word(object, wordOfType-wordOfObject)
	mangled := c.nameOfType(typeInfo)
	if mangled == "" {
		return
	}
	name, isDemangled := strings.CutPrefix(symname.Demangle("_ZTS"+mangled), "typeinfo name for ")
	if !isDemangled {
		name = mangled
	}
	cause.Message, cause.subject = name, mangled
	if text := c.textOfException(object, typeInfo); text != "" {
		cause.Message += ": " + text
	}
}

func (c *crash) nameOfType(typeInfo uint64) string {
	return strings.TrimPrefix(c.cString(c.word(typeInfo, 1)), "*") // which marks a type of one file
}

func (c *crash) textOfException(object, typeInfo uint64) string {
	const wordOfWhat = 2
	switch name := c.nameOfType(typeInfo); {
	case name == "i":
		return strconv.Itoa(int(int32(c.number(object, 4))))
	case name == "PKc", name == "Pc", name == "Ss", strings.HasPrefix(name, "NSt7__cxx1112basic_stringIc"):
		return c.cString(c.word(object, 0))
	}
	budget := 256
	base, isStandard := c.findBase(object, typeInfo, "St9exception", &budget)
	if !isStandard {
		return ""
	}
	if text, isKnown := c.resultOfCall(c.word(c.word(base, 0), wordOfWhat), base); isKnown {
		return c.cString(text)
	}
	return ""
}

// findBase returns the address of the part of an object that has some class. It visits at most a budget of classes.
func (c *crash) findBase(object, typeInfo uint64, mangled string, budget *int) (uint64, bool) {
	const isVirtual, offsetShift = 1, 8
	*budget--
	if c.nameOfType(typeInfo) == mangled || *budget < 0 {
		return object, *budget >= 0
	}
	switch c.nameOfType(c.word(c.word(typeInfo, 0), -1)) { // the type of the type_info
	case "N10__cxxabiv120__si_class_type_infoE":
		return c.findBase(object, c.word(typeInfo, 2), mangled, budget)
	case "N10__cxxabiv121__vmi_class_type_infoE":
		count := int(c.number(typeInfo+2*c.wordSize()+4, 4))
		for i := 0; i < count && *budget > 0; i++ {
			flags := c.word(typeInfo, 4+2*i)
			offset := uint64(int64(flags) >> offsetShift)
			if flags&isVirtual != 0 {
				offset = c.word(c.word(object, 0)+offset, 0)
			}
			if base, isFound := c.findBase(object+offset, c.word(typeInfo, 3+2*i), mangled, budget); isFound {
				return base, true
			}
		}
	}
	return 0, false
}
