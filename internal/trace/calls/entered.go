package calls

import "github.com/innards-dev/innards/internal/trace/file"

// Entered is the function of an entry's site.
type Entered struct {
	file.Function      // zero unless it IsKept
	IsKept        bool // by Options.Keep
	IsFolded      bool // its code is also that of other functions, whose debug information cannot be told from its own
	IsMerged      bool // it is inlined, and its hook may also serve another call, whose arguments lie elsewhere
}

func (s *Site) mayBeMerged() bool {
	if s.isMerged == perhaps {
		s.isMerged = no
		if !s.isOutermost && s.hook.module.mayServeOtherCall(s.hook.address) {
			s.isMerged = yes
		}
	}
	return s.isMerged == yes
}

// Entered names the function that a site enters.
func (b *Builder) Entered(s *Site) Entered {
	if !s.isDescribed {
		b.describe(s)
	}
	if s.id == 0 {
		return Entered{}
	}
	return Entered{*b.out.Names.Callee(s.id), true, s.hook.module.twinsAt(s.hook.address-1) != nil, s.mayBeMerged()}
}
