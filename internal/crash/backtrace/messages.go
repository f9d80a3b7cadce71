package backtrace

import (
	"sync"

	"github.com/innards-dev/innards/internal/status"
)

// heldMessages keeps messages back until it is released, and passes them on from then.
type heldMessages struct {
	to status.Log

	mu       sync.Mutex
	lines    []string
	released bool
}

func (h *heldMessages) log() status.Log {
	return status.Log{OnProgress: h.to.OnProgress, OnMessage: func(line string) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.released {
			h.to.Say(line)
		} else {
			h.lines = append(h.lines, line)
		}
	}}
}

func (h *heldMessages) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, line := range h.lines {
		h.to.Say(line)
	}
	h.lines, h.released = nil, true
}
