package code

import (
	"strings"

	"github.com/innards-dev/innards/internal/symname"
)

// neverReturns knows the functions of the C, C++ and Ada run-times that are declared so.
func neverReturns(name string) bool {
	name = symname.Unversioned(name)
	switch name {
	case "abort", "exit", "_exit", "_Exit", "quick_exit", "thrd_exit", "pthread_exit", "__pthread_unwind_next",
		"err", "errx", "verr", "verrx", "__libc_start_main",
		"__assert", "__assert_fail", "__assert_func", "__assert_perror_fail", "__stack_chk_fail", "__chk_fail", "__fortify_fail",
		"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk",
		"_Unwind_Resume", "__cxa_throw", "__cxa_rethrow", "__cxa_end_cleanup", "__cxa_bad_cast", "__cxa_bad_typeid",
		"__cxa_call_unexpected", "__cxa_call_terminate", "__cxa_throw_bad_array_new_length", "_ZSt9terminatev",
		"_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE",
		"__gnat_raise_exception", "__gnat_last_chance_handler", "__gnat_reraise_zcx":
		return true
	}
	return strings.HasPrefix(name, "__gnat_rcheck_") || (strings.HasPrefix(name, "_ZSt") && strings.Contains(name, "__throw_"))
}
