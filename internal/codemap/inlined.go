package codemap

// InlinedStarts returns an address in each call that was inlined into the function at an address, at any depth.
func (m *Map) InlinedStarts(address uint64) (starts []uint64) {
	if m.dwarf == nil {
		return nil
	}
	address = m.File.CodeAddress(address)
	for t := range m.dwarf.tablesAt(address, withScopes) {
		function := t.functions.first(address)
		if function == nil {
			continue
		}
		for i := uint32(function.item) + 1; i < t.scopes[function.item].end; {
			s := &t.scopes[i]
			if s.isFunction { // a nested one
				i = s.end
				continue
			}
			starts = append(starts, t.rangesOf(s)[0].Low)
			i++
		}
		break
	}
	return starts
}
