package arch

// SystemCalls is how a thread asks Linux for something, and how one that was stopped while it waited shows that.
type SystemCalls struct {
	Instruction string
	Number      uint32    // the register with the call's number
	Arguments   [4]uint32 // those with its first arguments
	// NumberWord, if not 0, is the word of Linux.Thread that keeps the Number when the result takes its register.
	NumberWord int
	// Futex is the number of that call. Restart is that of the call which takes up a timed wait again after a stop.
	Futex, Restart uint64
}

func systemCallsOnAMD64() SystemCalls {
	const rax, rdx, rsi, rdi = 0, 1, 4, 5
	return SystemCalls{Instruction: "\x0f\x05", Number: rax, Arguments: [4]uint32{rdi, rsi, rdx, 10}, NumberWord: 15, Futex: 202, Restart: 219}
}

func systemCallsOnARM64() SystemCalls {
	return SystemCalls{Instruction: "\x01\x00\x00\xd4", Number: 8, Arguments: [4]uint32{0, 1, 2, 3}, Futex: 98, Restart: 128}
}
