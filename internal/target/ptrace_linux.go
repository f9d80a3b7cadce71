package target

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/innards-dev/innards/internal/arch"
)

// patience is how long threads get to stop. One that waits for a disk, or in vfork, cannot.
const patience = time.Second

// tracer holds the threads of a process still. It seizes them, which sends no
// signal: whatever becomes of innards, the process goes on as it was, and one
// that job control had stopped stays stopped.
type tracer struct {
	pid       int
	processor *arch.Processor
	tracees   []tracee
	// pointerAuth is AArch64's struct user_pac_mask, if the processor has one.
	pointerAuth []byte

	release, released chan struct{}
	once              sync.Once
}

type tracee struct {
	tid           int
	stopped, gone bool
	signal        unix.Signal // that it was about to take, and must be given back
}

func newTracer(pid int, processor *arch.Processor) *tracer {
	return &tracer{pid: pid, processor: processor, release: make(chan struct{}), released: make(chan struct{})}
}

// stop returns the threads, of which there is at least one. Whatever it returns, resume must follow.
func (t *tracer) stop() (threads []Thread, err error) {
	stopped := make(chan struct{})
	go func() {
		// Only the system thread that seized may make requests. It is never unlocked,
		// and so ends with this goroutine, which frees the tracees that did not stop.
		runtime.LockOSThread()
		defer close(t.released)
		err = t.seizeAll()
		if err == nil {
			threads, err = t.readThreads()
		}
		close(stopped)
		<-t.release
		t.detachAll()
	}()
	<-stopped
	return threads, err
}

func (t *tracer) resume() {
	t.once.Do(func() { close(t.release) })
	<-t.released
}

// seizeAll goes round until no thread is new, since a running one may start another.
func (t *tracer) seizeAll() error {
	seen := map[int]bool{}
	for {
		known := len(seen)
		for _, tid := range threadIDs(t.pid) {
			if seen[tid] {
				continue
			}
			seen[tid] = true
			if err := t.seize(tid); err != nil {
				return err
			}
		}
		if len(seen) == known {
			return nil
		}
		t.awaitStops()
	}
}

func (t *tracer) seize(tid int) error {
	err := ptrace(unix.PTRACE_SEIZE, tid, 0)
	switch {
	case err == nil:
		t.tracees = append(t.tracees, tracee{tid: tid})
		_ = ptrace(unix.PTRACE_INTERRUPT, tid, 0) // it fails if the thread has ended, which the wait then shows
	case !errors.Is(err, unix.ESRCH) && !hasEnded(tid):
		return explainRefusal(tid, err)
	}
	return nil
}

func (t *tracer) awaitStops() {
	deadline := time.Now().Add(patience)
	for i := range t.tracees {
		for pause := 20 * time.Microsecond; !t.tracees[i].poll() && time.Now().Before(deadline); pause = min(2*pause, 5*time.Millisecond) {
			time.Sleep(pause)
		}
	}
}

// poll reports whether the thread has stopped or ended.
func (e *tracee) poll() bool {
	if e.stopped || e.gone {
		return true
	}
	var status unix.WaitStatus
	tid, err := unix.Wait4(e.tid, &status, unix.WALL|unix.WNOHANG, nil)
	switch {
	case errors.Is(err, unix.EINTR), err == nil && tid == 0:
		return false
	case err != nil || !status.Stopped():
		e.gone = true
	default:
		e.stopped = true
		if status>>16 != unix.PTRACE_EVENT_STOP {
			e.signal = status.StopSignal()
		}
	}
	return true
}

func (t *tracer) readThreads() ([]Thread, error) {
	var threads []Thread
	for _, e := range t.tracees {
		if e.gone {
			continue
		}
		thread := Thread{TID: e.tid, Unread: true}
		if set, err := readRegisterSet(e.tid, noteStatus); err == nil {
			var ok bool
			thread, ok = decodeThread(t.processor, e.tid, set)
			if !ok {
				return nil, errors.New("it is a 32-bit process, and " + supported)
			}
			for _, note := range []uint32{noteVectors, t.processor.Linux.ThreadLocals.PointerNote} {
				if set, err := readRegisterSet(e.tid, uintptr(note)); err == nil {
					thread.addSet(t.processor, note, set)
				}
			}
			if t.pointerAuth == nil && t.processor.Linux.AuthenticationBits != 0 {
				t.pointerAuth, _ = readRegisterSet(e.tid, notePointerAuth) // it fails where nothing is signed
			}
		}
		threads = append(threads, thread)
	}
	switch {
	case len(threads) > 0:
		return threads, nil
	case statusField(t.pid, "State") != "":
		return nil, errors.New("it has already ended")
	}
	return nil, errors.New("no such process")
}

func (t *tracer) detachAll() {
	for i := range t.tracees {
		if e := &t.tracees[i]; e.poll() && e.stopped {
			_ = ptrace(unix.PTRACE_DETACH, e.tid, uintptr(e.signal)) // it fails if the thread was killed meanwhile
		}
	}
}

func ptrace(request, tid int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// readRegisterSet returns what a core would have in a note of some type.
func readRegisterSet(tid int, note uintptr) ([]byte, error) {
	set := make([]byte, 1024)
	vector := unix.Iovec{Base: &set[0]}
	vector.SetLen(len(set))
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(tid), note, uintptr(unsafe.Pointer(&vector)), 0, 0)
	if errno != 0 {
		return nil, errno
	}
	return set[:vector.Len], nil
}

// statusField returns the first word of a line of /proc/TID/status, or "".
func statusField(tid int, name string) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", tid))
	for line := range strings.Lines(string(status)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == name+":" {
			return words[1]
		}
	}
	return ""
}

func hasEnded(tid int) bool {
	state := statusField(tid, "State")
	return state == "Z" || state == "X" || (state == "" && errors.Is(unix.Kill(tid, 0), unix.ESRCH))
}

func explainRefusal(tid int, cause error) error {
	setting, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	scope, owner := strings.TrimSpace(string(setting)), statusField(tid, "Uid")
	other, _ := strconv.Atoi(statusField(tid, "TracerPid"))
	var reason string
	switch isRoot := os.Geteuid() == 0; {
	case !errors.Is(cause, unix.EPERM):
		reason = cause.Error()
	case other != 0:
		reason = fmt.Sprintf("process %d (%s) is already tracing it (detach that first)", other, statusField(other, "Name"))
	case statusField(tid, "VmSize") == "" && owner != "":
		reason = "it is a kernel thread"
	case scope == "3":
		reason = "kernel.yama.ptrace_scope is 3, which forbids it until the next boot (take a core with kill -ABRT instead)"
	case !isRoot && owner != strconv.Itoa(os.Getuid()):
		reason = "it belongs to another user (run as that user, or as root)"
	case !isRoot && scope != "" && scope != "0":
		reason = fmt.Sprintf("kernel.yama.ptrace_scope is %s (run as root, or set it to 0)", scope)
	default:
		reason = "not permitted: it is set-user-ID or not dumpable, or a sandbox forbids it (CAP_SYS_PTRACE is needed)"
	}
	return errors.New("cannot attach: " + reason)
}
