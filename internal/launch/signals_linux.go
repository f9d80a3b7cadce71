package launch

import (
	"os"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

func crashSignals() []syscall.Signal {
	return []syscall.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGABRT, unix.SIGTRAP, unix.SIGSYS}
}

// Crashed reports whether the command ended by a signal that stands for a fault.
func (c *Child) Crashed() bool { return slices.Contains(crashSignals(), c.Signal) }

// Release lets signals take their course again. Until then, none can cut short what is left to do after the command.
func (c *Child) Release() {
	signal.Stop(c.signals)
	close(c.signals)
	c.relaying.Wait()
}

// listenForSignals takes those that we were told to ignore as well, since the command may give them a handler.
func listenForSignals() chan os.Signal {
	const firstRealTime = 35 // that no C library keeps for itself
	wanted := []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGPIPE, unix.SIGWINCH, unix.SIGPWR}
	for _, s := range crashSignals() {
		wanted = append(wanted, s)
	}
	for s := unix.Signal(firstRealTime); s <= lastSignal; s++ {
		wanted = append(wanted, s)
	}
	signals := make(chan os.Signal, 64)
	signal.Notify(signals, wanted...)
	return signals
}

// relay passes on the signals that the command has not had itself.
func relay(signals <-chan os.Signal, to *os.Process, group *witness) {
	for s := range signals {
		wentToGroup, isKnown := group.saw(s.(syscall.Signal))
		if !isKnown {
			wentToGroup = cameFromTerminal(s)
		}
		if own, _ := unix.Getpgid(to.Pid); !wentToGroup || own != unix.Getpgrp() {
			_ = to.Signal(s) // it may have ended
		}
	}
	dismiss(group.process)
}

// cameFromTerminal reports whether a signal is most likely a key press, which the command has had too.
func cameFromTerminal(s os.Signal) bool {
	if s != unix.SIGINT && s != unix.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && int(foreground) == unix.Getpgrp()
}
