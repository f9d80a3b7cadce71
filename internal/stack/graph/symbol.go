package graph

// Symbol is a linker symbol that a budget may name.
type Symbol struct {
	Value     uint64
	Size      uint64 // of an array or another object; 0 for anything else
	IsAddress bool   // and not a plain number, such as a size that the linker script sets
}

// Written is a function of the source, as the debug information has it.
type Written struct{ Name, File string }

// Inlining tells which functions of the source some code was written in.
type Inlining interface {
	// At returns those of one address, innermost first, or nil if no debug information describes it.
	At(address uint64) []Written
	// Within returns all that were inlined into the function at an address. Some may be repeated.
	Within(address uint64) []Written
}
