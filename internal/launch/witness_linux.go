package launch

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A signal that is sent to our process group reaches the command by itself, and must not be passed on. Nothing in
// a signal says whom else it went to. So the group gets one more member, which blocks every signal and does nothing:
//
//	kill -TERM PID      we have it, the witness has not      passed on
//	kill -TERM -PGID    it is pending in the witness too     not passed on
//
// The witness is cat, and no copy of this program, so that it is not hit by a signal to every process of our name.

// sweepTime allows for a sender that goes through the processes one by one, as systemd does.
const sweepTime = 20 * time.Millisecond

type witness struct {
	process *exec.Cmd // nil if it could not be started
	seen    signalSet // and not yet asked about
}

// start gives it a pipe to read, so that it ends when we do.
func (w *witness) start() {
	w.process = nil
	cat := &exec.Cmd{Path: "/bin/cat", Args: []string{"cat"}, Env: []string{}, Dir: "/"}
	if _, err := cat.StdinPipe(); err == nil && withMask(allSignals, cat.Start) == nil {
		w.process = cat
	}
}

func dismiss(process *exec.Cmd) {
	if process != nil {
		_ = process.Process.Kill()
		_ = process.Wait()
	}
}

// saw reports whether the group was sent a signal that we have just had.
func (w *witness) saw(s unix.Signal) (saw, isKnown bool) {
	isKnown = w.collect()
	if isKnown && !w.seen.has(s) {
		time.Sleep(sweepTime)
		w.collect()
	}
	saw = w.seen.has(s)
	w.seen &^= setOf(s)
	return saw, isKnown
}

// collect takes a new witness if this one has a signal, since that stays pending.
func (w *witness) collect() (ok bool) {
	old := w.process
	pending, ok := pendingIn(old)
	if pending != 0 {
		w.start()
		later, _ := pendingIn(old)
		w.seen |= pending | later
		dismiss(old)
	}
	return ok
}

func pendingIn(process *exec.Cmd) (_ signalSet, ok bool) {
	if process == nil {
		return 0, false
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "\nShdPnd:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	pending, err := strconv.ParseUint(digits, 16, 64)
	return signalSet(pending), err == nil
}
