package program

import "strings"

// IsAllGNU reports whether the program is known to come from GCC and GNU ld alone.
// That linker leaves no mark, but lld and mold sign .comment, and gold has a note.
func (p *Program) IsAllGNU() bool {
	comment, found := p.comment()
	if !found || p.File.IsLinkedByGold() {
		return false
	}
	for tool := range strings.SplitSeq(comment, "\x00") {
		if tool != "" && !strings.HasPrefix(tool, "GCC:") {
			return false
		}
	}
	return true
}

// HasFoldingLinker reports whether the program is known to come from a linker that can fold identical functions.
func (p *Program) HasFoldingLinker() bool {
	comment, _ := p.comment()
	return p.IsLinkedByLLD() || strings.Contains(comment, "mold ") || p.File.IsLinkedByGold()
}

// IsLinkedByLLD reports whether lld has signed the program.
func (p *Program) IsLinkedByLLD() bool {
	comment, _ := p.comment()
	return strings.Contains(comment, "LLD")
}

// SourceOf returns the source file of a symbol, if the symbol table shows it beyond doubt. gold, lld and mold
// list the statics of an assembly file that does not name itself under the file before it. Only a compiler mangles names.
func (p *Program) SourceOf(s Symbol) string {
	if s.File != "" && p.HasFoldingLinker() && !strings.HasPrefix(s.Name, "_Z") && !strings.HasPrefix(s.Name, "_R") {
		return ""
	}
	return s.File
}

// IsCompiledByGCC reports whether GCC is known to have compiled the program, and clang none of it. Any linker may have linked it.
func (p *Program) IsCompiledByGCC() bool {
	comment, _ := p.comment()
	return strings.Contains(comment, "GCC") && !strings.Contains(comment, "clang")
}

// comment returns the signatures of the tools that made the file, each ended by a zero.
func (p *Program) comment() (signatures string, found bool) {
	s := p.File.Section(".comment")
	if s == nil || !s.InFile() {
		return "", false
	}
	return string(p.File.Raw(s)), true
}
