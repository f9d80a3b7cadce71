package logs

import (
	"errors"
	"io"
	"slices"
	"time"
)

// Without a build ID, only the frames themselves can show that a file was rebuilt, and the top one seldom does:
//
//	#0 0x1139   exact, so any address in the code will do
//	#1 0x1160   no call precedes it, so the name that the file gives to #0 is in doubt too
//
// So the output waits for the end of a trace that rests on such a file.

const (
	patience = 200 * time.Millisecond // with a trace whose next line does not come
	mostHeld = 1 << 20                // bytes of the log
)

// witness is what the frames of one trace say of a file that no build ID vouches for.
type witness struct {
	module     *module
	hasMisfit  bool
	hasOddTop  bool // the first frame follows no call, as when a signal handler leaves itself out
	afterCalls int  // return addresses that fit
}

// isDoubted forgives an odd top frame once more of the others fit than chance would explain.
func (w *witness) isDoubted() bool { return w.hasMisfit || (w.hasOddTop && w.afterCalls < 2) }

// witnessOf returns the current trace's.
func (p *placer) witnessOf(m *module) *witness {
	i := slices.IndexFunc(p.witnesses, func(w *witness) bool { return w.module == m })
	if i < 0 {
		i, p.witnesses = len(p.witnesses), append(p.witnesses, &witness{module: m})
	}
	return p.witnesses[i]
}

// weigh counts a frame that does not fit a file against the file's other frames.
func (p *placer) weigh(m *module, f *frame, s *location, refusal error) {
	_, contradicts := errors.AsType[contradiction](refusal)
	_, lacksCall := errors.AsType[missingCall](refusal)
	// The frame before may have been a signal's return, in a file that is not at hand.
	mayBeExact := p.last.frame.format != "" && p.last.file != m.path && (p.last.file == "" || p.last.doubt != "") && p.last.frame.module != f.module
	switch {
	case f.guessed:
	case s.doubt == doubtNoCall && f.isFirst && !f.exact:
		w := p.witnessOf(m)
		w.hasMisfit, w.hasOddTop = w.hasMisfit || w.hasOddTop, true
	case contradicts || s.doubt == doubtName || ((lacksCall || s.doubt == doubtNoCall) && !mayBeExact):
		p.witnessOf(m).hasMisfit = true
	case refusal == nil && s.doubt == "" && !f.exact && !s.signalReturn:
		p.witnessOf(m).afterCalls++
	}
}

// missingCall is the problem of a return address that follows no call.
type missingCall struct{ error }

func (c missingCall) Unwrap() error { return c.error }

// holder passes the copy and the answers on in order, once they are settled.
type holder struct {
	out      *writer
	warnings warnings
	text     []byte // the copy, from the end of the first held line
	lines    []heldLine
	settle   func() // completes what was found in them
}

type heldLine struct {
	line
	end int // in holder.text
	*findings
}

// findings are what is added to one line.
type findings struct {
	answers  []answer
	problems []error
}

// Write copies part of the log.
func (h *holder) Write(text []byte) (int, error) {
	if len(h.lines) == 0 {
		return h.out.Write(text)
	}
	h.text = append(h.text, text...)
	if len(h.text) > mostHeld {
		h.release()
	}
	return len(text), nil
}

// Flush passes on all that is not held.
func (h *holder) Flush() error { return h.out.Flush() }

// add takes over what was found in the line just copied.
func (h *holder) add(l line, found *findings) {
	l.text = nil
	h.lines = append(h.lines, heldLine{l, len(h.text), found})
}

// release leaves any error to the next Flush.
func (h *holder) release() {
	h.settle()
	start := 0
	for _, l := range h.lines {
		_, _ = h.out.Write(h.text[start:l.end])
		start = l.end
		for _, problem := range l.problems {
			h.warn(problem)
		}
		for i := range l.answers {
			if a := &l.answers[i]; a.witness != nil && a.witness.isDoubted() && a.doubt == "" {
				a.doubt = doubtOtherBuild
			}
		}
		h.out.add(l.line, l.answers)
	}
	_, _ = h.out.Write(h.text[start:])
	h.text, h.lines = h.text[:0], h.lines[:0]
}

// warn flushes first, so that on a terminal the message follows its cause.
func (h *holder) warn(problem error) {
	if h.warnings.isNew(problem) {
		_ = h.out.Flush()
		h.warnings.say(problem)
	}
}

// impatientReader releases what is held if its source keeps it waiting.
type impatientReader struct {
	source io.Reader
	holder *holder
}

func (r impatientReader) Read(b []byte) (int, error) {
	if len(r.holder.lines) > 0 {
		released := make(chan struct{})
		timer := time.AfterFunc(patience, func() {
			r.holder.release()
			_ = r.holder.Flush()
			close(released)
		})
		defer func() {
			if !timer.Stop() {
				<-released
			}
		}()
	}
	return r.source.Read(b)
}
