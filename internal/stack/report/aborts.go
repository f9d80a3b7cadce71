package report

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/symname"
)

// isAbort knows the link names of abort, the assertion handlers, std::terminate and Rust's panic.
func isAbort(link string) bool {
	switch symname.Origin(link) {
	case "abort",
		"__assert", "__assert_func", "__assert_no_args", "__assert_fail", "__assert_perror_fail", "__aeabi_assert", // C libraries
		"vAssertCalled", "assert_failed", "assert_print", "assert_post_action", // FreeRTOS, ST's drivers and Zephyr
		"_ZSt21__glibcxx_assert_failPKciS0_S0_",
		"_ZSt9terminatev", "_ZN10__cxxabiv111__terminateEPFvvE", "__cxa_call_terminate", "__clang_call_terminate",
		"rust_begin_unwind":
		return true
	}
	if !strings.Contains(link, "9panicking") { // as both of Rust's manglings spell it
		return false
	}
	name := symname.Demangle(link)
	return strings.HasPrefix(name, "core::panicking::") || strings.HasPrefix(name, "std::panicking::begin_panic")
}

// solveWithoutAborts returns nil if no root reaches one.
func (r *Report) solveWithoutAborts() *bound.Result {
	var aborts []graph.ID
	for id := range graph.ID(len(r.graph.Functions)) {
		f := &r.graph.Functions[id]
		if r.result.Reachable(id) && (isAbort(f.Name) || slices.ContainsFunc(f.Aliases, isAbort)) && isOnlyAbort(f) {
			aborts = append(aborts, id)
		}
	}
	if aborts == nil {
		return nil
	}
	result, _ := r.result.Without(aborts) // whose paths are no deeper, and so do not overflow
	return result
}

// isOnlyAbort is false for a handler that the linker folded with another function. A C library's further spellings start with "__".
func isOnlyAbort(f *graph.Function) bool {
	isOther := func(link string) bool { return !isAbort(link) && !strings.HasPrefix(link, "__") }
	return !isOther(f.Name) && !slices.ContainsFunc(f.Aliases, isOther)
}

// withoutAborts returns what a root needs if nothing aborts, or nil if that is no less.
func (r *Report) withoutAborts(root bound.Root) *bound.Usage {
	if r.calm() == nil {
		return nil
	}
	return lesser(r.calm().Usage(root), r.result.Usage(root))
}

func (r *Report) mainStackWithoutAborts() *bound.Usage {
	if r.calm() == nil {
		return nil
	}
	return lesser(r.calm().MainStack.Usage, r.result.MainStack.Usage)
}

func lesser(part, whole bound.Usage) *bound.Usage {
	if part.Bytes < whole.Bytes {
		return &part
	}
	return nil
}
