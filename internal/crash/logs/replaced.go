package logs

import (
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

// A log that is followed may outlast its program. After a rebuild or a deployment a frame may be from
// a process of the new file, or from one that still runs the old. So both are kept, and both are tried.

// lastWritten returns the zero time unless the log is a file.
func lastWritten(log io.Reader) time.Time {
	if file, ok := log.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// refresh opens the files that have changed, and forgets the failures to open one.
func (ms *modules) refresh() {
	ms.recent = slices.DeleteFunc(ms.recent, func(o opened) bool { return o.err != nil })
	for i, m := range ms.given {
		ms.given[i] = ms.latest(m)
	}
	for i, o := range ms.recent {
		ms.recent[i].module = ms.latest(o.module)
	}
}

// latest returns the module of the file that is now at m's path.
func (ms *modules) latest(m *module) *module {
	now, err := os.Stat(m.path)
	if err != nil || m.info == nil || !m.info.Mode().IsRegular() || !now.Mode().IsRegular() || isUnchanged(m.info, now) {
		return m
	}
	// What is written in place changes under its mapping.
	m.isOverwritten = m.isOverwritten || os.SameFile(m.info, now)
	next, err := openModule(m.path, ms.options)
	if err != nil { // it may be half written
		return m
	}
	next.chosen = m.chosen
	if m.isOverwritten || next.hasID(m.buildID) {
		next.earlier, m.earlier = m.earlier, nil
		m.close()
		return next
	}
	if m.earlier != nil {
		m.earlier.close()
	}
	next.earlier, m.earlier = m, nil
	return next
}

func isUnchanged(old, now fs.FileInfo) bool {
	return os.SameFile(old, now) && old.Size() == now.Size() && old.ModTime().Equal(now.ModTime())
}

// tryVersions places a frame in a file, or in the one that it replaced.
func (p *placer) tryVersions(m *module, f *frame, how match) (location, error) {
	s, err := p.try(m, f, how)
	if m.earlier == nil || how == byBuildID || (f.format == formatESP && p.files.withHash() == m) {
		return s, err
	}
	old, oldErr := p.try(m.earlier, f, how)
	switch {
	case oldErr != nil:
		return s, err
	case err != nil:
		return old, oldErr
	case slices.Equal(s.found, old.found):
		return s, nil
	case m.earlier.movable() && m.earlier.hasBias && f.pc-old.address == m.earlier.bias && (!m.hasBias || m.bias != m.earlier.bias):
		s = old // it is loaded where that process was
	}
	s.doubt = doubtReplaced
	return s, nil
}
