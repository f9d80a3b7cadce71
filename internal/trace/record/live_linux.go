package record

import (
	"slices"
	"sync"
	"time"

	"github.com/innards-dev/innards/internal/launch"
	"github.com/innards-dev/innards/internal/trace/raw"
)

// keepPulse shows the hooks that we are alive, even while a write blocks or a large program is read.
func keepPulse(folder *raw.Folder) (stop func()) {
	var pulsing sync.WaitGroup
	ticker, stopped := time.NewTicker(100*time.Millisecond), make(chan struct{})
	folder.Pulse()
	pulsing.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
				folder.Pulse()
			}
		}
	})
	return func() {
		close(stopped)
		pulsing.Wait()
	}
}

// followLive prints events until the command ends. The hook of each waits for that.
func (s *session) followLive(c *launch.Child, requests *requests) {
	const stallPause = 50 * time.Microsecond
	s.isInStep = true
	for {
		select {
		case <-c.Ended:
			return
		case asker := <-requests.askers:
			s.serve(asker, requests.folder)
		default:
		}
		asked := s.folder.AwaitEvents(longestPause)
		s.lookIfDue()
		s.writeSwitchesIfDue()
		if s.poll() > 0 {
			s.giveVerdicts()
		}
		s.releaseIdle()
		s.flushLive()
		if s.isBehind || slices.ContainsFunc(s.tracks, (*track).isHeldUp) {
			time.Sleep(stallPause)
		} else {
			s.folder.Printed(asked)
		}
	}
}

// isHeldUp reports whether the track may have events that wait for another: for the other side of a fork, or an interrupted hook.
func (t *track) isHeldUp() bool {
	return !t.stalledSince.IsZero() || (t.process != nil && t.cursor == nil)
}
