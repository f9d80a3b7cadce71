package elffile

import "debug/elf"

// A symbol table lists each source file's statics after a STT_FILE symbol, but nothing marks their end.
// GNU ld starts a nameless file for the globals that it made local. Other tools do not:
//
//	FILE a.c, static_of_a, FILE z.c, static_of_z, hidden_of_a      gold, objcopy --localize-hidden
//	FILE a.c, static_of_a, hidden_of_a, hidden_of_assembly         lld, mold
//
// No static is hidden, so a hidden symbol ends the run. Those that a version script made local look like
// statics, so where gold has linked a dynamic file, nothing is known to be of the last source.

// SourceRuns follows a symbol table, to tell which of its symbols are of the last STT_FILE symbol before them.
type SourceRuns struct {
	mixed  uint32 // the index of a STT_FILE symbol whose run has other files' symbols, or 0
	isOpen bool
}

// SourceRuns starts before the first symbol of one of the file's tables.
func (f *File) SourceRuns(table *SymbolTable) (r SourceRuns) {
	if !f.IsLinkedByGold() || f.Section(".dynamic") == nil {
		return r
	}
	for i := table.Len() - 1; i > 0 && r.mixed == 0; i-- {
		if s, err := table.At(i); err == nil && s.Type() == elf.STT_FILE {
			r.mixed = s.Index
		}
	}
	return r
}

// Next takes each symbol in turn, and reports whether it is known to be in a source file's run.
func (r *SourceRuns) Next(s *Symbol) bool {
	switch {
	case s.Type() == elf.STT_FILE:
		r.isOpen = r.mixed == 0 || s.Index != r.mixed
	case s.Bind() != elf.STB_LOCAL:
		return false
	case elf.ST_VISIBILITY(s.Other) != elf.STV_DEFAULT:
		r.isOpen = false
	}
	return r.isOpen
}

// IsLinkedByGold goes by the note that gold leaves.
func (f *File) IsLinkedByGold() bool { return f.Section(".note.gnu.gold-version") != nil }
