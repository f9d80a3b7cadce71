package launch

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"sync"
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

func notStarted(name string, err error) *NotStarted {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return &NotStarted{name + ": command not found", exitNotFound}
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return &NotStarted{name + ": cannot be run: " + err.Error(), exitCannotRun}
}

// Child is a running command.
type Child struct {
	Path string
	PID  int
	// Ended is closed once the fields below are set.
	Ended   chan struct{}
	Status  int
	Signal  syscall.Signal // that ended it, or 0
	EndTime time.Time

	signals  chan os.Signal
	relaying sync.WaitGroup
}

// Start finds a command, asks for its environment, and starts it. Until Release, our signals are passed on to it.
// It takes over the descriptors that we were given, but for standard output and standard error.
func Start(args []string, environment func(path string) ([]string, error)) (*Child, error) {
	path, err := exec.LookPath(args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return nil, notStarted(args[0], err)
	}
	env, err := environment(path)
	if err != nil {
		return nil, err
	}
	signals := inherited()
	c := &Child{Path: path, Ended: make(chan struct{}), signals: listenForSignals()}
	group := &witness{}
	given := givenDescriptors()
	setDescriptorFlags(given, unix.FD_CLOEXEC)
	group.start()
	setDescriptorFlags(given, 0)
	command, err := start(path, args, env, signals)
	if err != nil {
		dismiss(group.process)
		c.Release()
		return nil, notStarted(args[0], err)
	}
	setDescriptorFlags(given, unix.FD_CLOEXEC)
	for _, fd := range append(given, unix.Stdin) {
		letGo(fd)
	}
	c.PID = command.Process.Pid
	c.relaying.Go(func() { relay(c.signals, command.Process, group) })
	go c.wait(command)
	return c, nil
}

// start gives the command the ignored and blocked signals that we were given.
func start(path string, args, env []string, signals inheritance) (command *exec.Cmd, err error) {
	err = withMask(signals.blocked, func() (err error) {
		if signals.ignored != 0 {
			command, err = startByProxy(path, args, env, signals)
			if err == nil {
				return nil
			}
		}
		return orByShell(path, args, func(path string, args []string) (err error) {
			command, err = spawn(path, args, env)
			return err
		})
	})
	return command, err
}

func spawn(path string, args, env []string) (*exec.Cmd, error) {
	command := &exec.Cmd{Path: path, Args: args, Env: env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	return command, command.Start()
}

// orByShell gives a script that has no #! line to the shell, as execvp does.
func orByShell(path string, args []string, run func(path string, args []string) error) error {
	err := run(path, args)
	if errors.Is(err, unix.ENOEXEC) && isText(path) {
		return run(shell, append([]string{shell, path}, args[1:]...))
	}
	return err
}

func isText(path string) bool {
	data, err := os.ReadFile(path)
	return err == nil && !slices.Contains(data, 0)
}

func (c *Child) wait(command *exec.Cmd) {
	defer close(c.Ended)
	_ = command.Wait() // its error only repeats the state
	c.EndTime, c.Status = time.Now(), command.ProcessState.ExitCode()
	if command.ProcessState == nil {
		return
	}
	if ending := command.ProcessState.Sys().(syscall.WaitStatus); ending.Signaled() {
		c.Signal, c.Status = ending.Signal(), exitSignalled+int(ending.Signal())
	}
}
