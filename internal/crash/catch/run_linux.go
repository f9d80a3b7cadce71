package catch

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The statuses that a shell gives.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignalled = 128
)

const shell = "/bin/sh"

// pollInterval is how soon the crash of one of the command's children is shown.
const pollInterval = 200 * time.Millisecond

// Run runs a command to its end, and returns its exit status as a shell would give it.
func Run(args []string, o Options) (int, error) {
	path, err := exec.LookPath(args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return notStarted(args[0], err, o), nil
	}
	folder, err := os.MkdirTemp("", "innards-catch")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	obstacle := obstacleIn(path)
	if obstacle != "" {
		o.Log.Warnf(args[0], "%s", obstacle)
	}
	env, err := environment(folder)
	if err != nil {
		return 0, err
	}
	signals := listenForSignals()
	defer signal.Stop(signals)
	command, err := start(path, args, env)
	if err != nil {
		return notStarted(args[0], err, o), nil
	}
	reports := inbox{folder: folder, Options: o}
	if err := supervise(command, signals, &reports); command.ProcessState == nil {
		return 0, err
	}
	ending := command.ProcessState.Sys().(syscall.WaitStatus)
	if !ending.Signaled() {
		return ending.ExitStatus(), nil
	}
	if reports.shown == 0 && obstacle == "" && isCrash(ending.Signal()) {
		o.Log.Warnf(args[0], "%s gave no backtrace here (the program may have replaced the handler, blocked the signal, or cleared LD_PRELOAD)",
			unix.SignalName(ending.Signal()))
	}
	return exitSignalled + int(ending.Signal()), nil
}

// start gives a script that has no #! line to the shell, as execvp does.
func start(path string, args, env []string) (*exec.Cmd, error) {
	command := &exec.Cmd{Path: path, Args: args, Env: env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	err := command.Start()
	if errors.Is(err, unix.ENOEXEC) && path != shell && isText(path) {
		return start(shell, append([]string{shell, path}, args[1:]...), env)
	}
	return command, err
}

func isText(path string) bool {
	data, err := os.ReadFile(path)
	return err == nil && !slices.Contains(data, 0)
}

func notStarted(name string, err error, o Options) int {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		o.Log.Say(name + ": command not found")
		return exitNotFound
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	o.Log.Say(name + ": cannot be run: " + err.Error())
	return exitCannotRun
}

func supervise(command *exec.Cmd, signals <-chan os.Signal, reports *inbox) error {
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		select {
		case s := <-signals:
			if !cameFromTerminal(s) {
				_ = command.Process.Signal(s)
			}
		case <-poll.C:
			reports.show(false)
		case err := <-ended:
			reports.show(true)
			return err
		}
	}
}

func crashSignals() []syscall.Signal {
	return []syscall.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGABRT, unix.SIGTRAP, unix.SIGSYS}
}

func isCrash(s syscall.Signal) bool { return slices.Contains(crashSignals(), s) }

// listenForSignals leaves out those that are ignored, as under nohup, so that the command inherits that.
func listenForSignals() chan os.Signal {
	signals := make(chan os.Signal, 16)
	for _, s := range append(crashSignals(), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM) {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals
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
