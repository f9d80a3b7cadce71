package file

// A plain event takes one byte, and changes nothing but the open calls. Nearly all are plain. The methods here
// do for those what Enter and Exit would, and each is small enough to be inlined into the loop that nests events.

// AllowsPlain reports whether any event can be plain.
func (s *StackWriter) AllowsPlain() bool { return s.w.MinTime == 0 && s.w.Watch == nil }

// IsPlainEntry reports whether EnterPlain can take an entry with no flags or arguments. Ask AllowsPlain first.
func (s *StackWriter) IsPlainEntry(site SiteID, time, used uint64) bool {
	return s.isPlainAt(time) && used <= uint64(s.most) && s.w.next[s.slot%slots] == s.tag|prediction(site)
}

// IsPlainReturn reports whether ReturnPlain can end the innermost call. Ask AllowsPlain first.
func (s *StackWriter) IsPlainReturn(time uint64) bool {
	return s.isPlainAt(time) && len(s.open) > int(s.place.floor) && len(s.open) > s.shared
}

// isPlainAt reports false if the delay is long or negative, or a check is due.
func (s *StackWriter) isPlainAt(time uint64) bool {
	return time-s.place.end < longDelay && (s.events+1)&(checkEvery-1) != 0
}

// EnterPlain is Enter for a plain entry.
func (s *StackWriter) EnterPlain(site SiteID, time, used uint64) {
	s.addPlain(opPredicted, time)
	s.open, s.slot = append(s.open, Frame{site, uint32(used)}), afterEntry(site)
}

// ReturnPlain is Exit for a plain return.
func (s *StackWriter) ReturnPlain(time uint64) {
	s.addPlain(opReturn, time)
	depth := len(s.open) - 1
	s.slot = afterExit(s.open[depth].Site)
	s.open = s.open[:depth]
}

func (s *StackWriter) addPlain(op byte, time uint64) {
	s.data = append(s.data, op+byte(time-s.place.end))
	s.place.end = time
	s.events++
}
