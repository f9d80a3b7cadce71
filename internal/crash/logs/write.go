package logs

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/status"
)

// writer holds the copy and what is added to it. Its first error sticks, and Flush returns it.
type writer struct {
	out     *bufio.Writer
	records *json.Encoder // nil unless they replace the copy
}

func newWriter(out io.Writer, asJSON bool) *writer {
	w := &writer{out: bufio.NewWriterSize(out, 64<<10)}
	if asJSON {
		w.records = jsonout.NewEncoder(w.out)
	}
	return w
}

// Write copies part of the log.
func (w *writer) Write(text []byte) (int, error) {
	if w.records != nil {
		return len(text), nil
	}
	return w.out.Write(text)
}

// Flush passes on all that was written.
func (w *writer) Flush() error { return w.out.Flush() }

// add writes the answers for the frames of the line just copied.
func (w *writer) add(l line, answers []answer) {
	for i := range answers {
		a := &answers[i]
		if w.records != nil {
			_ = w.records.Encode(newRecord(l.number, a))
			continue
		}
		if a.repeated {
			continue
		}
		for _, p := range a.positions {
			if l.open {
				_, _ = w.out.WriteString(l.ending)
				l.open = false
			}
			text := describe(p, a.doubt)
			if len(answers) > 1 {
				text = a.frame.label + ": " + text
			}
			_, _ = w.out.WriteString("        " + status.Printable(text) + l.ending)
		}
	}
}

func describe(p position, doubt string) string {
	text := cmp.Or(p.Function, "??")
	if p.File != "" {
		text += " at " + p.File
		if p.Line != 0 {
			text += fmt.Sprintf(":%d", p.Line)
		}
	}
	if p.Inlined {
		text += " (inlined)"
	}
	if doubt != "" {
		text += " (uncertain: " + doubt + ")"
	}
	return text
}

// record is one line of --json.
type record struct {
	Schema   int        `json:"schema"`
	LogLine  int        `json:"log_line"`
	Format   string     `json:"format"`
	Text     string     `json:"text"`
	Module   string     `json:"module,omitempty"`
	Address  string     `json:"address,omitempty"`
	Frames   []position `json:"frames"`
	Inferred bool       `json:"inferred"`
	Reason   string     `json:"reason,omitempty"`
}

func newRecord(number int, a *answer) record {
	r := record{Schema: jsonout.Schema, LogLine: number, Format: a.frame.format, Text: a.frame.label, Frames: []position{}}
	if len(a.positions) == 0 {
		r.Reason = a.problem.Error()
		return r
	}
	r.Module, r.Address, r.Frames = a.file, fmt.Sprintf("%#x", a.address), a.positions
	r.Inferred, r.Reason = a.doubt != "", a.doubt
	return r
}
