package frame

import (
	"slices"
	"strings"
)

// IsHelper knows the routines that compilers call as a part of a function, with no regard for the calling convention.
// Their behaviour mostly gives them away as well, but only after a first walk.
func IsHelper(name string) bool {
	return slices.ContainsFunc([]string{
		"__riscv_save_", "__riscv_restore_", ThumbCaseHelper, "_call_via_", "OUTLINED_FUNCTION_",
		"__x86_indirect_thunk", "__x86_return_thunk", "__llvm_retpoline_", "__sse_savms64", "__sse_resms64", "__avx_savms64", "__avx_resms64",
		"__CortexA53843419_", "__erratum_843419_veneer_", "__erratum_835769_veneer_", "e843419@", // each has one instruction, and jumps back
	}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// ThumbCaseHelper starts the names of the routines that jump by a table which follows the call to them.
const ThumbCaseHelper = "__gnu_thumb1_case_"

// ReturnsByTrap reports whether a function is one of FreeRTOS's ways into its kernel or out of it. If that ends in a
// supervisor call, the kernel goes on in its caller.
func ReturnsByTrap(name string) bool {
	return strings.HasPrefix(name, "MPU_") || name == "vRequestSystemCallExit"
}
