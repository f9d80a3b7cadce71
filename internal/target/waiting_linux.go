package target

import (
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
)

// OpenWaiting reads a process whose crash handler waits for that. Nothing is traced or stopped.
// The only thread is the one that crashed, as it was when the signal came.
func OpenWaiting(o Options, w Waiting) (*Target, error) {
	finder, err := newFinder(o)
	if err != nil {
		return nil, err
	}
	t := &Target{finder: finder, Name: fmt.Sprintf("process %d", o.PID), PID: o.PID}
	if err := t.readWaiting(w); err != nil {
		t.Close()
		return nil, fmt.Errorf("%s: %w", t.Name, err)
	}
	t.findModules()
	return t, nil
}

// Waiting is what a crash handler tells of its thread.
type Waiting struct {
	TID           int
	Info, Context uint64 // the addresses of its siginfo_t and ucontext_t
	ThreadPointer uint64
}

// untraced is a process that there is no need to resume.
type untraced struct{ *process }

func (untraced) resume() {}

func (t *Target) readWaiting(w Waiting) error {
	host := arch.Host()
	if host == nil {
		return fmt.Errorf("this is another processor, and %s", supported)
	}
	t.setProcessor(host)
	p := &process{}
	t.source, t.Threads = untraced{p}, []Thread{{TID: w.TID, Pointer: w.ThreadPointer}}
	if err := t.readProc(p); err != nil {
		return err
	}
	layout := host.Linux.Signal
	saved := make([]byte, len(layout.Words)*host.WordSize)
	if err := t.ReadMemory(saved, w.Context-host.Linux.SignalContext+layout.Offset); err != nil {
		return err
	}
	t.Threads[0].PC, t.Threads[0].Registers, _ = DecodeRegisters(host, layout, saved) // saved is long enough
	info := make([]byte, SignalInfoSize)
	err := t.ReadMemory(info, w.Info)
	t.Signal = t.DecodeSignal(info)
	return err
}

func (p *process) regions() (regions []Region) {
	maps, _ := os.ReadFile(path.Dir(p.memory.Name()) + "/maps") // it was read before, so only a process that has ended has none
	for line := range strings.Lines(string(maps)) {
		if m, _ := parseMapsLine(line); m.end > m.start {
			_, permissions, _ := strings.Cut(line, " ")
			regions = append(regions, Region{m.start, m.end, permissions[0] == 'r', permissions[1] == 'w'})
		}
	}
	return regions
}
