package calls

import "github.com/innards-dev/innards/internal/trace/file"

// Site is what is known of one call of a hook, as reached from one caller.
// It is what the common event reads, and takes one line of the cache.
type Site struct {
	entry entryMemo
	exit  exitMemo
	id    file.SiteID // 0 if the call is not written
	total int32       // the most stack that a call used, with its callees
	*siteDetails
}

// sitesAtOnce fill whole pages.
const sitesAtOnce = 1024

type siteDetails struct {
	function     *function
	caller, hook *point
	isOutermost  bool // no function of this frame was entered before it, so it is not inlined
	isDescribed  bool
	isMerged     answer
	wasSuspended bool // see suspend.go
	judgement

	jump  *branch               // for an exit: the tail call that follows it, or nil
	tails []tailSite            // for an entry
	ids   map[*Site]file.SiteID // for an entry, by the inlined call that it is under, or nil for any other

	links  []indirectLink
	places struct{ entered, caller, hook Place }
}

// Site describes a hook's two arguments and its own return address, as they were, with nothing subtracted
// and no pointer signature. It costs little until the Site is used. Keep the result: it learns as it is used.
func (b *Builder) Site(entered, caller, hook Place) *Site {
	if len(b.spare) == 0 {
		b.spare = make([]Site, sitesAtOnce)
	}
	s := &b.spare[0]
	b.spare, s.entry.parent, s.siteDetails = b.spare[1:], noKey, &siteDetails{}
	s.places.entered, s.places.caller, s.places.hook = entered, caller, hook
	return s
}

// locate finds what both entries and exits need.
func (b *Builder) locate(s *Site) {
	if s.function == nil {
		s.function = b.functionAt(s.places.entered)
		s.hook = b.pointAt(b.tracedModuleOf(s.places.hook), s.places.hook)
		s.caller = b.pointAt(b.moduleOf(s.places.caller), s.places.caller)
		b.enlist(s)
	}
}

// describe finds what an entry needs.
func (b *Builder) describe(s *Site) {
	b.locate(s)
	s.isDescribed, b.entries = true, append(b.entries, s)
	if sub := s.hook.subprogram; sub != nil {
		b.moduleOf(s.places.entered)
		s.isOutermost = sub.opensFrame(s.hook.address, s.places.entered.Address)
		if s.isOutermost {
			sub.own = s.places.entered.Address
		}
		sub.isEntered, sub.isTraced = true, sub.isTraced || sub.body.Entry == s.definition().Address
	}
	s.id = b.addSite(s, b.originOf(s))
	b.noteEntry(s)
}

// isTailJump reports whether the exit hook was jumped to, once the frame was gone.
func (s *Site) isTailJump() bool { return s.hook == s.caller }
