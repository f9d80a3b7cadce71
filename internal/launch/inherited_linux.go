package launch

import "golang.org/x/sys/unix"

// lastSignal is Linux's, on the processors that the C runtime serves.
const lastSignal = 64

// signalSet is the kernel's: bit 0 stands for signal 1.
type signalSet uint64

const allSignals = ^signalSet(0)

func setOf(s unix.Signal) signalSet { return 1 << (s - 1) }

func (set signalSet) has(s unix.Signal) bool { return set&setOf(s) != 0 }

// inheritance is what a process is told of signals by the one that starts it.
type inheritance struct{ ignored, blocked signalSet }
