// Package exact runs machine code with those values that are constants, to learn what some calls are passed.
//
// A value is one number or address, or else unknown. A branch on a known value goes one way, so a loop over a table is
// run row by row. A branch on an unknown value goes both ways. Where paths meet they are joined, unless they hold
// different constants, so values that belong together stay together:
//
//	      ldr  r4, =table          r4 = table
//	loop: ldm  r4!, {r0, r1}       r0, r1 = blink, 128; on the next turn logger, 512
//	      bl   spawn               the Watcher sees each turn, and says what the call does
//	      cmp  r0, #0              unknown: both sides run, and are joined at "next"
//	      ...
//	next: cmp  r4, r5              known: the loop ends after its last row
//	      bne  loop
//
// An exception may leave any call that is not run. The path then goes to that call's landing pad, and to those of the
// calls around it, with what has been stored until then.
//
// A loop that runs too long is widened: what changes becomes unknown. Values only get vaguer from then on, so it ends.
//
//	code      one function's steps, their order, and its live registers
//	value     numbers and pointers
//	placed    addresses that only the analysis gave
//	memory    the stack and the blocks from an allocator, and who else may write to them
//	path      what is known at one point, and how that is joined
//	run       the paths through one function
//	execute   one instruction
//	call      one call
//	passed    what a callee may be given, and give back
package exact

import (
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// Program is a linked file.
type Program interface {
	// Code returns nil for a function that is not in the file, or cannot be read.
	Code(id graph.ID) *Code
	// Constant reads memory that does not change while the program runs.
	Constant(address uint64, size int) (uint64, bool)
	// IsVariable reports whether an address is in the program's writable memory.
	IsVariable(address uint64) bool
	// VariableAt returns the extent of the variable around an address, or an empty one.
	VariableAt(address uint64) frame.Range
	// Callee returns the function that a direct call reaches, or graph.NoFunction, and what is known of it.
	Callee(address uint64) (graph.ID, frame.Callee)
	// FunctionAt returns the function that a pointer leads to, if it leads to one.
	FunctionAt(pointer uint64) (graph.ID, bool)
}

// Watcher is told what a run does. Only Call must be set.
type Watcher struct {
	// Call says what a call does, by one or more of its methods Enter, Try, Skip and Return.
	Call func(c *Call)
	// Wants reports whether the call or instruction at an address matters, so that loops around it are run for longer.
	Wants func(function graph.ID, at uint64) bool
	// Reach is called before each instruction that Wants names.
	Reach func(p *Path, at uint64)
	// Repeats is given the events of a loop whose number of turns is not known.
	Repeats func(event any)
	// Load reads what is neither constant nor known to the path.
	Load func(p *Path, address Value, size int) Value
	// LoadsNear sees the address of every load that is not known exactly, and may give a pointer.
	LoadsNear func(address Value)
	// Store sees every store.
	Store func(p *Path, address, value Value, size int)
	// Lend sees every pointer that is passed to a function which is not run.
	Lend func(pointer Value, callee graph.ID)
	// Trap sees each register that a system call may take for an argument.
	Trap func(argument Value)
	// Bounds returns the offsets between which lies the variable at an offset in a function's frame, if that is known.
	Bounds func(function graph.ID, offset int64) (start, end int64, isKnown bool)
	// Lose sees every pointer to a variable that is stored outside the stack, or is no longer followed.
	Lose func(address uint64)
	// Returns sees what the function that is run may leave for its caller.
	Returns func(result Value)
	// Keeps reports whether a variable that the path has set keeps its value while a function runs that is skipped.
	// Unless it is set, a path does not remember what it stores in variables.
	Keeps func(p *Path, address uint64) bool
	// Races reports whether other code may replace, at any moment, what is stored in a variable. It must be set with Keeps.
	Races func(p *Path, address uint64, value Value, size int) bool
}

// Machine runs the functions of one program.
type Machine struct {
	frame.Convention
	Order   binio.Order
	Program Program
	Watcher
	// SkipsCleanups leaves out what runs only while an exception passes through, unless the Watcher wants some of it
	// or a caller goes on after it.
	SkipsCleanups bool
	// DoubtsMemory makes every instruction that loads from writable memory give an unknown value, but for the counters of loops.
	DoubtsMemory bool
	// Fuel is how many steps are left.
	Fuel int

	onStack map[graph.ID]int64 // a cache of bytesOnStack

	blocks map[blockKey]space
	sizes  []Value // of the blocks
}

// Run runs a function with some arguments, and reports whether it followed every path to its end.
func (m *Machine) Run(id graph.ID, arguments ...Value) bool {
	code := m.Program.Code(id)
	if code == nil {
		return false
	}
	p := &Path{machine: m, active: &activation{id: id, code: code}}
	registers := m.registersOf(id)
	for i, v := range arguments {
		if i < len(registers) {
			p.regs[registers[i]] = v
		} else {
			p.put(spanAt(p.Base().Plus(m.Header+int64((i-len(registers))*m.WordSize)), int64(m.WordSize)), v)
		}
	}
	exits, _, isWhole := m.run(p)
	for _, exit := range exits {
		if m.Returns != nil {
			m.Returns(exit.regs[m.Result])
		}
	}
	return isWhole
}
