package status

import (
	"slices"
	"strings"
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

// ReleaseAll passes on the messages about several files. What was said alike of several is said once, of the first few.
func ReleaseAll(to Log, count int, file func(i int) (name string, messages *Held)) {
	type wording struct{ before, after string }
	var order []wording
	names := map[wording][]string{}
	for i := range count {
		name, messages := file(i)
		for _, line := range messages.lines {
			before, after, isNamed := strings.Cut(line, Printable(name))
			w := wording{before, after}
			if _, isRepeat := names[w]; !isRepeat {
				order, names[w] = append(order, w), nil
			}
			if isNamed {
				names[w] = append(names[w], Printable(name))
			}
		}
	}
	for _, w := range order {
		to.Say(w.before + Examples(names[w]) + w.after)
	}
}
