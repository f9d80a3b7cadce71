package arch

import "debug/elf"

// The sorts of register that pass arguments.
const (
	IntegerSort = "integer"
	FloatSort   = "floating-point"
)

// ArgumentSort returns the sort for the DWARF number of a register that passes arguments,
// on the processors whose choice between the two depends on a struct's members. Otherwise it returns "".
func ArgumentSort(machine elf.Machine, register uint32) string {
	within := func(first, last uint32) bool { return register >= first && register <= last }
	var isInteger, isFloat bool
	switch machine {
	case elf.EM_X86_64:
		isInteger, isFloat = within(1, 2) || within(4, 5) || within(8, 9), within(17, 24)
	case elf.EM_AARCH64:
		isInteger, isFloat = within(0, 7), within(64, 71)
	case elf.EM_RISCV:
		isInteger, isFloat = within(10, 17), within(42, 49)
	}
	switch {
	case isInteger:
		return IntegerSort
	case isFloat:
		return FloatSort
	}
	return ""
}
