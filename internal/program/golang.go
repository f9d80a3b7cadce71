package program

// GoText returns where the code is that Go's compiler and assembler made. It is empty in any other program, whose symbols it does not read.
func (p *Program) GoText() Range {
	if p.File.Section(".go.buildinfo") == nil && p.File.Section(".gopclntab") == nil {
		return Range{}
	}
	symbols, _ := p.Symbols()
	start, end := symbols.Named("runtime.text"), symbols.Named("runtime.etext")
	if len(start) == 0 || len(end) == 0 {
		return Range{}
	}
	return Range{start[0].Address, end[0].Address}
}
