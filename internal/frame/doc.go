// Package frame follows the stack pointer through one function's machine code,
// and finds how deep the stack is at most, and at each call.
//
// It is an abstract interpreter over the operations of package insn. Besides the stack
// pointer it follows just enough to see where control goes: constants, strided intervals,
// entries of constant tables, the return address, and the stack slots that hold them.
// Depths count bytes from the stack pointer just before the call to the function.
//
// # An example
//
// This is "if (i <= 2) table[i]();" on x86-64, with what is known after each instruction.
//
//	                             depth   rdi                 flags
//	pick:                          8     unknown
//	      sub   $24, %rsp         32     unknown
//	      cmp   $2, %rdi          32     unknown, number 1   number 1 against 2
//	      ja    done              32     0..2, number 1                              one state goes to done
//	      call  *table(,%rdi,8)   32     clobbered                                   a Site: 3 entries of table
//	done: add   $24, %rsp          8     unknown                                     the two states are joined
//	      ret                      0                                                 to the return address
//
// The comparison gives the value in rdi a number, which its copies would share. On the path where the branch
// is not taken, all values of that number are narrowed to 0..2. So the call reads one of table, table+8 and table+16,
// and the Result has a Frame of 32 and one Site, at depth 32, whose Table has a Count of 3.
//
// # The parts
//
//	value, domain   what is known of one word, and the arithmetic, joins and widening on that
//	state           the registers, stack slots and flags at one point
//	body            the function's bytes: its instructions, labels and data
//	transfer        what an instruction's operations do to a state
//	control         where control goes next: branches, calls, returns and jump tables
//	solver          the fixed point: blocks, their states, and the worklist
//	sweeper         the code that no known path reaches
//	recorder        the Result; stackUse, savedRegisters and references each gather a part of it
//
// A Walker holds one of each, and makes up to three passes over a function.
//
// # Why it ends
//
// A block is walked once for each depth at which it is reached, so depths are never joined, and a
// loop that grows the stack is reported after a few turns. Other values are joined and widened, and
// only ever grow vaguer. Both sides of a branch are walked, unless it compares two immediates,
// an address with itself, or two stack addresses, as the loop that probes a large frame does.
//
// A routine that does not keep to the calling convention, such as a shared
// prologue or outlined code, is inlined: it is walked as a part of each function that uses it.
package frame
