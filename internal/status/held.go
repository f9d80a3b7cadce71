package status

import (
	"slices"
	"sync"
)

// Held keeps the messages of work that may be thrown away, or whose turn to speak has not come.
type Held struct {
	mutex sync.Mutex
	lines []string
}

// Log returns a Log whose messages are held.
func (h *Held) Log() Log {
	return Log{OnMessage: func(line string) {
		h.mutex.Lock()
		defer h.mutex.Unlock()
		if !slices.Contains(h.lines, line) {
			h.lines = append(h.lines, line)
		}
	}}
}

// Release passes on the messages in order, each once. It comes after the work has ended.
func (h *Held) Release(to Log) {
	for _, line := range h.lines {
		to.Say(line)
	}
	h.lines = nil
}
