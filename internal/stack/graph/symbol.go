package graph

import "debug/elf"

// Name is a link name of some code, as a symbol table has it.
type Name struct {
	Link    string
	Unit    string // the source file of a static
	Binding elf.SymBind
}

// Symbol is a linker symbol that a budget may name.
type Symbol struct {
	Value     uint64
	Size      uint64 // of an array or another object; 0 for anything else
	IsAddress bool   // and not a plain number, such as a size that the linker script sets
}

// Build is what a linked program tells of how its source functions became code.
type Build struct {
	// LinkerMayFold is clear only where GCC and GNU ld, which folds nothing, are known to have made it all.
	LinkerMayFold bool
	// Definitions are the functions that the debug information defines, by link name.
	Definitions map[string]Definition
}

// Definition is a function of the source.
type Definition struct {
	// IsBodiless says that it was neither compiled nor inlined, as when GCC folds it into another.
	IsBodiless bool
	// Lookalikes are the bodiless functions of its unit that have the same prototype, and variables of the same types.
	Lookalikes []string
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
