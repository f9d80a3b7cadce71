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
}

// listenForSignals leaves out those that are ignored, as under nohup, so that the command inherits that.
func listenForSignals() chan os.Signal {
	signals := make(chan os.Signal, 16)
	for _, s := range append(crashSignals(), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGPIPE) {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals
}

func relay(signals <-chan os.Signal, to *os.Process) {
	for s := range signals {
		if !cameFromTerminal(s) {
			_ = to.Signal(s) // it may have ended
		}
	}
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
