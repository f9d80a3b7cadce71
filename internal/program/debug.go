package program

// DebugFileError says why no file with the program's DWARF was found, or is nil. Unlike DWARF, it reads none of that.
func (p *Program) DebugFileError() error {
	_, err := p.debugFile()
	return err
}
