package calls

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/trace/file"
)

// A compiler may merge the calls that several inlined functions make into one instruction. DWARF then gives it to
// one of them, or to none. The hooks tell which was running:
//
//	DWARF    store called from put_bool, line 12, inlined in put
//	hooks    put > put_int > store                                   so: from put_int, at no known line

// idUnder returns the site's ID for a call whose parent is known to be in the frame that made it.
func (b *Builder) idUnder(s, parent *Site) file.SiteID {
	id, isKnown := s.ids[parent]
	if !isKnown {
		from := b.originOf(s)
		if parent != nil && from.tail == file.NoTailCall {
			from.caller = b.callerIn(parent.function.named.Name, s, from)
		}
		if s.ids == nil {
			s.ids = map[*Site]file.SiteID{}
		}
		id = b.addSite(s, from)
		s.ids[parent] = id
	}
	return id
}

// callerIn returns the caller of an entry, given the inlined function that was running.
func (b *Builder) callerIn(running string, s *Site, from origin) caller {
	m := b.moduleOf(from.place)
	frames := m.framesAt(from.place.Address - 1)
	if from.place == s.places.hook && len(frames) > 1 {
		frames = frames[1:]
	}
	at := slices.IndexFunc(frames, func(f codemap.Frame) bool { return bareName(shownName(f, from.place)) == bareName(running) })
	switch {
	case at >= 0 && m.twinsAt(from.place.Address-1) == nil:
		return from.caller
	case at == 0 && frames[0].Line != 0 && !m.mayServeOtherLine(from.place.Address, from.place == s.places.hook):
		return caller{running, strings.Clone(frames[0].File), int(frames[0].Line)}
	}
	return caller{name: running}
}

// followParent gives a site the ID that names its caller, where the innermost open call was inlined into the frame that calls.
func (b *Builder) followParent(s *Site, parent *open, v verdict) {
	var inlined *Site
	if parent.isInlined && !v.isIndirect && !v.isInferred && parent.site.function.named.Name != "" {
		inlined = parent.site
	}
	if s.id == 0 || (inlined == nil && s.ids == nil) {
		return
	}
	if id := b.idUnder(s, inlined); id != s.id && id != 0 {
		s.id, s.entry.parent = id, noKey
	}
}
