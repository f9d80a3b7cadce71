package codemap

// appendGoFrames appends what a Go program's own table says of an address. Whoever reads the symbols reports a table that cannot be used.
func (m *Map) appendGoFrames(frames []Frame, address uint64) ([]Frame, error) {
	table, _ := m.Program.GoTable()
	if table == nil {
		return frames, nil
	}
	locations, err := table.Locations(address)
	for _, l := range locations {
		frames = append(frames, Frame{Name: l.Name, File: l.File, Line: l.Line, NoLines: l.File == ""})
	}
	return frames, err
}
