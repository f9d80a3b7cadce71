package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
)

// UnreadCode says why a part of a program's code cannot be read although the rest can, or returns "".
// Nothing shows which addresses that part takes, so no indirect call can be resolved but through a constant table.
func UnreadCode(p *program.Program) string {
	unread := p.Processor.UnreadCode
	if unread.Flag != 0 && slices.ContainsFunc(p.File.Sections, func(s elffile.Section) bool { return s.Flags&unread.Flag != 0 && s.Size > 0 }) {
		return unread.Name + " code is not decoded"
	}
	return ""
}
