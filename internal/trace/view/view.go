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
}

// View is a trace with a filter.
type View struct {
	Trace  *file.Trace
	Stacks []*file.StackRecord // of the chosen threads

	// Functions has each function once, whatever its addresses, and FunctionAt
	// gives the index of the one that a site calls.
	Functions  []Function
	FunctionAt []int32

	// ShowsArguments is for when the user has asked for command lines, which may hold passwords.
	ShowsArguments bool

	sieve *sieve // nil if every call is kept
}

// New applies a filter. It is an error to ask for a thread or function that the
// trace does not have, since an empty answer would hide a slip of the keyboard.
func New(t *file.Trace, f Filter) (*View, error) {
	v := &View{Trace: t, Stacks: t.Stacks}
	v.joinFunctions()
	if f.Threads != nil {
		for _, tid := range f.Threads {
			if !slices.ContainsFunc(t.Stacks, func(s *file.StackRecord) bool { return s.TID == tid }) {
				return nil, fmt.Errorf("no calls on thread %d (replay shows the threads)", tid)
			}
		}
		v.Stacks = slices.DeleteFunc(slices.Clone(t.Stacks), func(s *file.StackRecord) bool { return !slices.Contains(f.Threads, s.TID) })
	}
	for _, pattern := range slices.Concat(f.Within, f.Only) {
		if _, err := v.Find(Patterns{pattern}); err != nil {
			return nil, err
		}
	}
	if f.Within != nil || f.Only != nil || f.Exclude != nil || f.Depth > 0 || f.MinTime > 0 {
		v.sieve = newSieve(v, f)
	}
	return v, nil
}

// Visitor takes the events of one stack after another.
type Visitor struct {
	WithEnds bool                    // whether batches need their Ends
	Begin    func(*file.StackRecord) // if set, comes before the first batch of a stack
	Visit    func(file.Batch) error  // gets no empty batch
}

// Walk visits the calls of the view.
func (v *View) Walk(visitor Visitor) error {
	cursor := v.Trace.NewCursor(visitor.WithEnds || (v.sieve != nil && v.sieve.minTime > 0))
	for _, stack := range v.Stacks {
		begun := visitor.Begin == nil
		err := cursor.Walk(stack, func(batch file.Batch) error {
			if v.sieve != nil {
				batch = v.sieve.sift(batch)
			}
			if len(batch.Events) == 0 {
				return nil
			}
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
