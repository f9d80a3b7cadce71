package heap

import "golang.org/x/sys/unix"

// populate gives memory its pages. It goes in steps, as each holds a lock that a growing heap waits for.
func populate(memory []byte) {
	for len(memory) > 0 {
		step := min(len(memory), leastPopulated)
		if unix.Madvise(memory[:step], unix.MADV_POPULATE_WRITE) != nil {
			return
		}
		memory = memory[step:]
	}
}
