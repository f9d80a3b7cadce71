package record

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A process that hangs, or is killed, writes no event. So the recorder looks at each one between
// polls, and the calls that it leaves open last until it was last seen running.

const (
	// The time between two looks is this many times what a look takes, within the limits.
	lookSpacing     = 200
	leastLookPause  = 2 * time.Millisecond
	mostLookPause   = 100 * time.Millisecond
	longestBirthing = 250 * time.Millisecond // from a fork to its child's first sign, which never comes if it failed
)

func (s *session) lookIfDue() {
	if start := time.Now(); start.After(s.nextLook) {
		s.look()
		s.nextLook = start.Add(min(max(lookSpacing*time.Since(start), leastLookPause), mostLookPause))
	}
}

// look notes which processes are gone, so that their chunks can be used again, and counts those that may still make calls.
func (s *session) look() (running int) {
	s.discover()
	for key, p := range s.latest {
		isOurs, now := key.namespace == s.namespace, s.folder.Now()
		isLocked, err := s.folder.IsLocked(p.number)
		isTold := p.hasLock && err == nil
		switch {
		case isTold && isLocked && (!isOurs || unix.Kill(int(key.pid), 0) != unix.ESRCH):
			p.last = max(p.last, now)
			running++
		case !isOurs || p.replaced:
		default:
			state := stateOf(int(key.pid))
			p.gone, p.replaced = state == dead, isTold && state == alive
			if !isTold && state != dead {
				running++
			}
		}
		if p.gone {
			delete(s.latest, key)
		}
	}
	return running
}

// lookLast waits for the children of the latest forks to show themselves, as a daemon's may not have, and then looks.
func (s *session) lookLast() (running int) {
	isAwaited := func(t *track) bool { return t.process == nil && !s.orphans[t.id] }
	for start := time.Now(); ; time.Sleep(shortestPause) {
		streams := s.streams
		running = s.look()
		s.discover()
		isSettled := s.streams == streams && !slices.ContainsFunc(s.tracks, isAwaited)
		if running > 0 || time.Since(start) > longestBirthing {
			return running
		}
		if isSettled {
			return s.look()
		}
	}
}

// isThreadRunning takes a thread that cannot be seen from here for a running one.
func (s *session) isThreadRunning(t *track) bool {
	return t.process.PIDNamespace != s.namespace || unix.Tgkill(int(t.process.PID), int(t.stream.TID), 0) != unix.ESRCH
}

type processState int

const (
	alive   processState = iota
	leaving              // it has no memory left, or its state cannot be read
	dead                 // whether or not its parent has waited for it
)

func stateOf(pid int) processState {
	if unix.Kill(pid, 0) == unix.ESRCH {
		return dead
	}
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	switch {
	case bytes.Contains(text, []byte("\nVmSize:")):
		return alive
	case bytes.Contains(text, []byte("\nState:\tZ")) && bytes.Contains(text, []byte("\nThreads:\t1\n")):
		return dead // a zombie whose other threads still run counts them in
	}
	return leaving
}
