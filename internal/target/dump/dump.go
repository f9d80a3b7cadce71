// Package dump reads what is left of a microcontroller's state: cores, the dumps of Zephyr and ESP-IDF, and logs.
package dump

// Dump is what one input says. Its blocks may share that input's memory.
type Dump struct {
	Format  string // as people know it
	Threads []Thread
	// Special has the registers that are neither general nor the pc, by the names of arch.Board.
	Special map[string]uint64
	Memory  []Block
	// Reason is what the firmware itself said went wrong, or "".
	Reason string
	// Hash is the start of the SHA-256 of the ELF file, in hex, or "".
	Hash string
	// Warnings tell of what is missing or damaged.
	Warnings []string
}

// Thread is one set of registers.
type Thread struct {
	Task      uint64            // the address of its control block, or 0
	Registers map[string]uint64 // by the names of arch.Board
	// IsStacked says that they are those of the code that an exception interrupted, and not its handler's.
	IsStacked bool
}

// Block is a run of memory.
type Block struct {
	Address uint64
	Data    []byte
	// Lost is how many more bytes there would be, had the input not been cut short.
	Lost uint64
}
