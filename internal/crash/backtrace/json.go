package backtrace

import (
	"bufio"
	"cmp"
	"fmt"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/crash/cause"
	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/jsonout"
)

type jsonReport struct {
	Schema    int          `json:"schema"`
	Command   string       `json:"command,omitempty"`
	Cause     *cause.Cause `json:"cause,omitempty"`
	Deadlocks [][]int      `json:"deadlocks,omitempty"`
	Threads   []jsonThread `json:"threads"`
	Truncated bool         `json:"truncated,omitempty"`
}

type jsonThread struct {
	TID     int         `json:"tid"`
	Signal  int         `json:"signal"`
	Frames  []jsonFrame `json:"frames"`
	Stopped string      `json:"stopped,omitempty"`
	jsonActivity
}

type jsonFrame struct {
	PC          string `json:"pc"`
	Module      string `json:"module"`
	Function    string `json:"function"`
	File        string `json:"file"`
	Line        uint32 `json:"line"`
	Inlined     bool   `json:"inlined"`
	Inferred    bool   `json:"inferred"`
	FoundBy     string `json:"found_by"`
	Vector      *int   `json:"vector,omitempty"`
	IsInterrupt bool   `json:"interrupt,omitempty"`
	HidesMore   bool   `json:"hides_tail_calls,omitempty"`
	FollowsGap  bool   `json:"follows_gap,omitempty"`
	Assumed     bool   `json:"file_assumed,omitempty"`
	Doubt       string `json:"uncertain,omitempty"`
	FoldedInto  string `json:"folded_into,omitempty"`
	Prototype   string `json:"prototype,omitempty"`
	Source      string `json:"source,omitempty"`
	SourceDoubt string `json:"source_uncertain,omitempty"`
	jsonContents
}

func (r *report) writeJSON(w *bufio.Writer) {
	all := jsonReport{Schema: jsonout.Schema, Command: r.command, Cause: r.cause, Deadlocks: r.hangs.Deadlocks, Truncated: r.target.Truncated}
	for i, stack := range r.stacks {
		thread := jsonThread{TID: r.target.Threads[i].TID, Signal: r.signalOf(i).Number, Frames: []jsonFrame{}, Stopped: stack.stopped}
		thread.jsonActivity = r.activityOf(&r.target.Threads[i])
		for depth, f := range stack.frames {
			first := len(thread.Frames)
			thread.Frames = r.appendJSONFrames(thread.Frames, f, stack.foldingAt(depth), depth == 0 || stack.frames[depth-1].Trampoline)
			r.addContents(thread.Frames[first:], &stack, depth)
		}
		all.Threads = append(all.Threads, thread)
	}
	_ = jsonout.Write(w, all) // w keeps the error for Flush
}

func foundBy(f unwind.Position, isFromRegisters bool) string {
	switch {
	case f.Evidence == unwind.TailCall:
		return "tail-call"
	case f.Exception && f.Interrupted:
		return "exception"
	case f.Evidence == unwind.Walked && !isFromRegisters:
		return "code"
	case isFromRegisters && (f.Evidence == unwind.Recorded || f.Interrupted) && f.Evidence != unwind.BeyondScan:
		return "registers"
	case f.Evidence != unwind.Recorded:
		return "scan"
	}
	return "cfi"
}

func (r *report) appendJSONFrames(frames []jsonFrame, f unwind.Position, folding codemap.Folding, isFromRegisters bool) []jsonFrame {
	p := r.placeOf(f, folding)
	shared := jsonFrame{PC: fmt.Sprintf("%#x", f.PC), Inferred: f.Evidence != unwind.Recorded, FollowsGap: f.FollowsGap}
	shared.FoundBy, shared.HidesMore = foundBy(f, isFromRegisters), f.HidesMore
	if f.Exception && f.Vector != unwind.UnknownVector {
		shared.Vector, shared.IsInterrupt = new(int(f.Vector&^unwind.InterruptBit)), f.Vector&unwind.InterruptBit != 0
	}
	if p.module != nil {
		shared.Module = p.module.Name
		shared.Doubt, shared.Assumed = r.doubts[p.module]
	}
	shared.Doubt = cmp.Or(shared.Doubt, folding.Remark())
	for i, c := range p.calls {
		frame := shared
		frame.Function, frame.Prototype, frame.File, frame.Line = c.function, c.prototype, c.file, c.line
		frame.Source, frame.SourceDoubt = r.sources.lineOf(p.module, c)
		frame.Inlined = i < len(p.calls)-1
		if c.foldedInto != nil {
			frame.FoldedInto = c.foldedInto.function
		}
		frames = append(frames, frame)
	}
	return frames
}
