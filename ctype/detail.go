package ctype

import "fmt"

// Virtuals is what a C++ class reaches through its vtable. Its other base
// classes are its members that have no name.
type Virtuals struct {
	Bases   []VirtualBase // the direct ones, in order of declaration
	Methods []Method      // those that the source declares in the class itself, in that order
}

// VirtualBase is a base class whose place depends on the complete object.
type VirtualBase struct {
	Type ID
	// OffsetAt is how many bytes before the target of the object's vtable pointer
	// a signed word holds the distance from the object to the base. It is 0 if not known.
	OffsetAt uint64
}

// Method is a virtual member function.
type Method struct {
	Name string // without its class: "open", "~Door"
	Type ID     // a Function whose first parameter is "this"
	Slot int    // its index in the vtable, or NoSlot
}

// NoSlot is the Slot of a method whose index the compiler did not record, as for every destructor.
const NoSlot = -1

// Convention is a calling convention, by its DW_CC_ code. Zero is the target's usual one.
type Convention uint8

// The conventions that each stand for several, which the compiler records alike.
const (
	// AArch64Vector is aarch64_vector_pcs or aarch64_sve_pcs. It is no DW_CC_ code, as clang borrows one of 32-bit Arm.
	AArch64Vector Convention = 0x3f
	// RISCVFixedVector is riscv_vls_cc, for any length of vector.
	RISCVFixedVector Convention = 0xd0
)

// IsAmbiguous reports whether two functions that have this convention may yet be called differently.
func (c Convention) IsAmbiguous() bool { return c == AArch64Vector || c == RISCVFixedVector }

// Attribute returns what asks gcc or clang for the convention, as in "ms_abi", or "" if nothing does.
func (c Convention) Attribute() string {
	switch c {
	case 0x40:
		return "renesas"
	case 0xb1:
		return "stdcall"
	case 0xb2:
		return "pascal"
	case 0xb3:
		return "fastcall"
	case 0xb5:
		return "thiscall"
	case 0xc0:
		return "vectorcall"
	case 0xc1:
		return "ms_abi"
	case 0xc2:
		return "sysv_abi"
	case 0xc3:
		return `pcs("aapcs")`
	case 0xc4:
		return `pcs("aapcs-vfp")`
	case 0xc5:
		return "intel_ocl_bicc"
	case 0xc8:
		return "swiftcall"
	case 0xc9:
		return "preserve_most"
	case 0xca:
		return "preserve_all"
	case 0xcb:
		return "regcall"
	case 0xcc:
		return "m68k_rtd"
	case 0xcd:
		return "preserve_none"
	case 0xce:
		return "riscv_vector_cc"
	case 0xcf:
		return "swiftasynccall"
	}
	return ""
}

// String returns the attribute, "default", or the code.
func (c Convention) String() string {
	switch attribute := c.Attribute(); {
	case c == 0:
		return "default"
	case c == AArch64Vector:
		return "aarch64_vector_or_sve_pcs"
	case c == RISCVFixedVector:
		return "riscv_vls_cc_of_unknown_length"
	case attribute != "":
		return attribute
	}
	return fmt.Sprintf("convention_%#x", uint8(c))
}
