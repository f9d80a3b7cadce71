package file

import (
	"io"
	"maps"
	"slices"
)

// Branch flushes the writer, and returns one that gives what has been written so far another ending, in out.
// Its open calls have been ended, each stack's at the time that end gives. The first writer goes on unchanged.
func (w *Writer) Branch(out io.Writer, end func(Stack) uint64) *Writer {
	w.Flush()
	branch := *w
	branch.out, branch.Watch, branch.block, branch.records = out, nil, nil, beginBlock(nil, recordsBlock)
	branch.releaseTiming()
	branch.stacks, branch.ownStacks = nil, map[threadKey]*StackWriter{}
	branch.parameters = maps.Clone(w.parameters)
	for _, s := range w.stacks {
		branch.stacks = append(branch.stacks, s.clone(&branch))
	}
	for _, s := range branch.stacks {
		s.Close(end(s.stack))
	}
	return &branch
}

// clone is for a stack that has been released.
func (s *StackWriter) clone(w *Writer) *StackWriter {
	c := *s
	c.w, c.open, c.waiting, c.deepest = w, slices.Clone(s.open), slices.Clone(s.waiting), slices.Clone(s.deepest)
	return &c
}
