package program

// DebugFileError says why no file with the program's DWARF was found, or is nil. Unlike DWARF, it reads none of that.
func (p *Program) DebugFileError() error {
	_, err := p.debugFile()
	return err
}

// LoadLocationLists inflates them, which another core can do while DWARF inflates the rest.
func (p *Program) LoadLocationLists() {
	if debug, err := p.debugFile(); err == nil {
		debug.Lists.Load()
	}
}
