// Package view is a trace as the user chose to see it. Readers work on a view,
// and act as though nothing but its calls had been recorded.
package view

import (
	"fmt"
	"slices"
	"time"

	"github.com/innards-dev/innards/internal/trace/file"
)

// Filter chooses calls. The zero Filter keeps them all.
type Filter struct {
	Within  Patterns      // keep the calls of these functions, and all that they call
	Only    Patterns      // keep the calls of these functions alone
	Exclude Patterns      // drop the calls of these functions, but not what they call
	Depth   int           // keep this many levels
	Threads []int         // keep these thread IDs
	MinTime time.Duration // drop shorter calls
	OwnCode bool          // drop the calls of the standard library and system headers, but not what they call

	// From and To are a window of time, to which the calls that overlap it are cut. A To of 0 is the end of the trace.
	From, To time.Duration
	// Slowest, if not 0, keeps that many of the outermost calls, the longest first. Each is visited as a stack is.
	Slowest int
}

func (f *Filter) dropsCallees() bool {
	return f.Only != nil || f.Exclude != nil || f.OwnCode || f.Depth > 0
}

// needsEnds reports whether the filter must know how long a call takes at its entry.
func (f *Filter) needsEnds() bool { return f.MinTime > 0 || f.HasWindow() }

// HasWindow reports whether calls may be cut.
func (f *Filter) HasWindow() bool { return f.From > 0 || f.To > 0 }

// View is a trace with a filter.
type View struct {
	Trace  *file.Trace
	Filter Filter
	Stacks []*file.StackRecord // of the chosen threads

	// Functions has each function once, whatever its addresses, and FunctionAt
	// gives the index of the one that a site calls.
	Functions  []Function
	FunctionAt []int32

	// ShowsArguments is for when the user has asked for command lines, which may hold passwords.
	ShowsArguments bool

	rules   []siteRule // nil if every call is kept
	isBrief bool
}

// New applies a filter. It is an error to ask for a thread or function that the
// trace does not have, since an empty answer would hide a slip of the keyboard.
func New(t *file.Trace, f Filter) (*View, error) {
	// A recording may keep a call that only the tracer's own time made slow.
	f.MinTime = max(f.MinTime, time.Duration(t.Filter.MinTime))
	v := &View{Trace: t, Filter: f, Stacks: t.Stacks}
	v.joinFunctions()
	if f.Threads != nil {
		for _, tid := range f.Threads {
			if !slices.ContainsFunc(t.Stacks, func(s *file.StackRecord) bool { return s.TID == tid }) {
				return nil, fmt.Errorf("no calls on thread %d (replay shows the threads)", tid)
			}
		}
		v.Stacks = slices.DeleteFunc(slices.Clone(t.Stacks), func(s *file.StackRecord) bool { return !slices.Contains(f.Threads, s.TID) })
	}
	if f.HasWindow() {
		v.Stacks = slices.Clone(v.Stacks)
		for i, stack := range v.Stacks {
			v.Stacks[i] = stack.CutAt(uint64(f.From), uint64(f.To))
		}
	}
	for _, pattern := range slices.Concat(f.Within, f.Only) {
		if _, err := v.Find(Patterns{pattern}); err != nil {
			return nil, err
		}
	}
	v.makeRules()
	return v, nil
}

// WithAllCallees returns the view without the filters that drop calls by name or depth. That may be the view itself.
func (v *View) WithAllCallees() *View {
	if !v.Filter.dropsCallees() {
		return v
	}
	whole := *v
	whole.Filter.Only, whole.Filter.Exclude, whole.Filter.OwnCode, whole.Filter.Depth = nil, nil, false, 0
	whole.makeRules()
	return &whole
}

// Visitor takes the events of one stack after another.
type Visitor struct {
	WithEnds bool                    // whether batches need their Ends
	Begin    func(*file.StackRecord) // if set, comes before the first batch of a stack
	Visit    func(file.Batch) error  // gets no empty batch
}

// Walk visits the calls of the view.
func (v *View) Walk(visitor Visitor) error {
	if v.Filter.Slowest > 0 {
		return v.walkSlowest(visitor)
	}
	return v.walkStacks(visitor)
}

func (v *View) walkStacks(visitor Visitor) error {
	cursor := v.Trace.NewCursor(visitor.WithEnds || v.Filter.needsEnds())
	for _, stack := range v.Stacks {
		begun := visitor.Begin == nil
		err := v.walkStack(cursor, stack, func(batch file.Batch) error {
			if !begun {
				visitor.Begin(stack)
				begun = true
			}
			return visitor.Visit(batch)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (v *View) walkStack(cursor *file.Cursor, stack *file.StackRecord, visit func(file.Batch) error) error {
	sieve := newSieve(v, stack)
	return cursor.Walk(stack, func(batch file.Batch) error {
		if v.rules != nil {
			batch = sieve.sift(batch)
		}
		if len(batch.Events) == 0 {
			return nil
		}
		return visit(batch)
	})
}

// Command returns the command line of a process: the program's name alone, unless the view shows arguments.
func (v *View) Command(id file.ProcessID) []string {
	if int(id) >= len(v.Trace.Processes) {
		return nil
	}
	if command := v.Trace.Processes[id].Command; v.ShowsArguments || len(command) == 0 {
		return command
	}
	return []string{v.Trace.Program(id)}
}

// Warnings says what a trace lacks, one line for each cause.
func Warnings(t *file.Trace) (lines []string) {
	if len(t.Damaged) > 0 {
		size := int64(0)
		for _, span := range t.Damaged {
			size += span.Size
		}
		lines = append(lines, fmt.Sprintf("the trace is damaged: %d bytes are unreadable, the first at offset %#x; showing the rest",
			size, t.Damaged[0].Offset))
	}
	if t.Truncated {
		lines = append(lines, "the trace is truncated; showing what it still holds")
	}
	for _, loss := range t.Losses {
		switch loss.Events {
		case 0:
			lines = append(lines, loss.Reason)
		case 1:
			lines = append(lines, "1 event was lost: "+loss.Reason)
		default:
			lines = append(lines, fmt.Sprintf("%d events were lost: %s", loss.Events, loss.Reason))
		}
	}
	return append(lines, pruningWarnings(t)...)
}
