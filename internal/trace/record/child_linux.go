package record

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/innards-dev/innards/internal/cruntime"
)

// The statuses that a shell gives.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignalled = 128
)

// leastFolderLimit leaves room for the chunks that are in use, however small the trace must be.
const leastFolderLimit = 256 << 20

// child is the running command.
type child struct {
	*exec.Cmd
	signals chan os.Signal
	ended   chan struct{} // closed once status and endTime are set
	status  int
	endTime time.Time
}

// notStarted is the error of a command that cannot be run.
type notStarted struct {
	error
	status int
}

func cannotStart(name string, err error) notStarted {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return notStarted{fmt.Errorf("%s: command not found", name), exitNotFound}
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return notStarted{fmt.Errorf("%s: cannot be run: %w", name, err), exitCannotRun}
}

// start starts a command with our standard streams, and passes our signals on to it.
func start(args []string, folder string, o Options) (*child, error) {
	path, err := exec.LookPath(args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return nil, cannotStart(args[0], err)
	}
	c := &child{
		Cmd:     &exec.Cmd{Path: path, Args: args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr},
		signals: make(chan os.Signal, 16), ended: make(chan struct{}),
	}
	if c.Env, err = environment(path, folder, o); err != nil {
		return nil, err
	}
	for _, s := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGPIPE, unix.SIGABRT} {
		if !signal.Ignored(s) { // as under nohup, which the command must inherit
			signal.Notify(c.signals, s)
		}
	}
	if err := c.Start(); err != nil {
		c.release()
		return nil, cannotStart(args[0], err)
	}
	go c.relaySignals()
	go c.wait()
	return c, nil
}

// release lets signals take their course again. Until then, none can cut the packing short.
func (c *child) release() {
	signal.Stop(c.signals)
	close(c.signals)
}

func (c *child) relaySignals() {
	for s := range c.signals {
		// A key press has reached the command by itself.
		if fromKeys := s == unix.SIGINT || s == unix.SIGQUIT; !fromKeys || !inForeground() {
			_ = c.Process.Signal(s)
		}
	}
}

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

func (c *child) wait() {
	defer close(c.ended)
	_ = c.Wait()
	c.endTime, c.status = time.Now(), c.ProcessState.ExitCode()
	if c.ProcessState == nil {
		return
	}
	if ending := c.ProcessState.Sys().(syscall.WaitStatus); ending.Signaled() {
		c.status = exitSignalled + int(ending.Signal())
	}
}

// isAlive takes a process that has ended for dead, whether or not its parent has waited for it.
func isAlive(pid int) bool {
	if unix.Kill(pid, 0) == unix.ESRCH {
		return false
	}
	// A zombie whose other threads still run counts them in.
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return !bytes.Contains(text, []byte("\nState:\tZ")) || !bytes.Contains(text, []byte("\nThreads:\t1\n"))
}

// environment returns ours, with what loads the runtime and switches it on.
func environment(program, folder string, o Options) ([]string, error) {
	folderLimit := o.MaxSize
	if folderLimit != 0 {
		folderLimit = max(folderLimit, leastFolderLimit)
	}
	env := append(os.Environ(), "INNARDS_TRACE="+folder, fmt.Sprint(ringVariable, "=", o.Ring), fmt.Sprint("INNARDS_TRACE_MAX_SIZE=", folderLimit))
	library, err := preloadable(folder)
	if err != nil {
		if examine(program).hasRuntime {
			return env, nil
		}
		return nil, err
	}
	return append(env, "LD_PRELOAD="+strings.TrimPrefix(os.Getenv("LD_PRELOAD")+":"+library, ":"),
		// AddressSanitizer otherwise refuses to start behind a preloaded library.
		"ASAN_OPTIONS=verify_asan_link_order=0:"+os.Getenv("ASAN_OPTIONS")), nil
}

// preloadable gives the runtime another name if its own has one of LD_PRELOAD's separators.
func preloadable(folder string) (string, error) {
	const separators = " :"
	path, err := cruntime.Trace.Shared()
	if err != nil || !strings.ContainsAny(path, separators) {
		return path, err
	}
	if strings.ContainsAny(folder, separators) {
		return "", fmt.Errorf("%s: a path with a space or a colon cannot be preloaded (set INNARDS_RUNTIME)", path)
	}
	link := filepath.Join(folder, filepath.Base(path))
	return link, os.Symlink(path, link)
}
