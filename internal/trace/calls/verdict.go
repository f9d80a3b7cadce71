package calls

import (
	"iter"
	"slices"

	"github.com/innards-dev/innards/internal/trace/file"
)

// A call that is not written is still evidence for the nesting of others, but few of its events are needed for that.
//
// If it is inlined, it has no frame, and its callees find their parent by the frame that holds it. So none of its events
// is needed, and it is made hookless in that subprogram. The exception is a subprogram that a jump may come back to.
//
// If it has a frame, its events are needed only when something inside it is recorded. The hooks defer its
// entry until then: see deferred.c of the runtime. Only a pruned one may become hookless too: see frameless.go.
//
// The hooks learn of this some time later, and of one site before another. So the events of hookless calls are passed
// over here too, from a moment at which none of those calls is open.

// Action is what the hooks do at a site. The values are those of the runtime's format.h.
type Action uint8

// The actions.
const (
	Record  Action = iota
	Defer          // hold the entry back until something inside the call is recorded
	Witness        // the same, unless it may be the first call after a jump
	Ignore
	Remove // ignore it, and take the call of the hook out of the code
)

// Verdict is a change to the action at a site.
type Verdict struct {
	Site   uint32 // as given to SetNumber
	Action Action
	// Operand may be 0. For an entry that is deferred, it is the distance from its stack pointer up to the CFA.
	// For a site that is ignored, it is the offset in the function of a jump to the exit hook, which can become a return.
	Operand uint64
}

// sifting is the builder's part of this.
type sifting struct {
	unjudged    []*Site // whose action may have to change
	deferred    []*Site
	hasHookless bool
	hasPaused   bool
}

// judgement is a site's part.
type judgement struct {
	number     uint32
	prunedID   file.SiteID // what its id was until its function was pruned
	action     Action
	isEntry    bool
	isQueued   bool
	isHookless bool
}

// inlining is the calls of a function whose hooks are in a subprogram.
type inlining struct {
	function *function
	host     *subprogram
}

// SetNumber gives the number by which a [Verdict] names the site.
func (s *Site) SetNumber(n uint32) { s.number = n }

func (b *Builder) sifts() bool { return b.options.Keep != nil || b.options.Prune }

// enlist is for a site that has just been located.
func (b *Builder) enlist(s *Site) {
	if !b.sifts() {
		return
	}
	s.function.sites = append(s.function.sites, s)
	if len(s.function.hookless) > 0 && slices.Contains(s.function.hookless, s.host()) {
		b.ignore(s)
	}
}

// noteEntry is for a site that has just been described.
func (b *Builder) noteEntry(s *Site) {
	s.isEntry = true
	if s.function.isPruned {
		b.prune(s)
	}
	if b.sifts() && s.id == 0 {
		b.queue(s)
	}
}

func (b *Builder) queue(s *Site) {
	if !s.isQueued {
		s.isQueued, b.unjudged = true, append(b.unjudged, s)
	}
}

func (b *Builder) ignore(s *Site) {
	s.isHookless, s.entry.parent, s.exit = true, noKey, exitMemo{}
	b.queue(s)
}

func (b *Builder) isHookless(s *Site) bool {
	b.locate(s)
	return s.isHookless
}

// maySplit reports whether an exit is in a piece that the compiler may have split off an inlined call.
func (s *Site) maySplit() bool {
	return s.isTailJump() || s.hook.subprogram == nil || !s.hook.subprogram.isTraced
}

// noteParked is for the innermost call of a stack that its thread leaves. Another thread may
// resume that stack, and knows nothing of what this one has deferred. So such a call is recorded.
func (b *Builder) noteParked(s *Site) {
	if s == nil || s.hook.subprogram == nil || s.hook.subprogram.wasParked {
		return
	}
	s.hook.subprogram.wasParked = true
	for _, other := range b.deferred {
		if other.hook.subprogram == s.hook.subprogram {
			b.queue(other)
		}
	}
}

// Foresee judges a site of which no event has been taken.
func (b *Builder) Foresee(s *Site) {
	b.locate(s)
	if call, found := s.hook.call(); found && !s.isTailJump() && s.hook.module.nameOf(call.target) == entryHook {
		b.describe(s)
	}
}

// Verdicts returns the actions that have changed since the last time. It needs all the threads that have
// not been closed. If it is given none, as after Foresee, it makes no call hookless.
func (b *Builder) Verdicts(threads iter.Seq[*Thread]) (changed []Verdict) {
	if len(b.unjudged) == 0 {
		return nil
	}
	var waiting []*Site
	if threads != nil && !b.hasPaused {
		waiting = b.makeHookless(threads)
	}
	for _, s := range b.unjudged {
		s.isQueued = false
		action := s.bestAction()
		if action == s.action {
			continue
		}
		if action == Defer || action == Witness {
			b.deferred = append(b.deferred, s)
		}
		v := Verdict{Site: s.number, Action: action}
		switch {
		case s.isHookless && (s.isOutermost || s.isTailJump()) && s.host().isFrameless && s.host().own == s.places.entered.Address:
			v.Operand = s.host().nextExitJump()
		case !s.isHookless && s.isOutermost && s.hook.exact:
			v.Operand = s.hook.offset
		}
		s.action, changed = action, append(changed, v)
	}
	b.unjudged = b.unjudged[:0]
	for _, s := range waiting {
		b.queue(s)
	}
	return changed
}

// makeHookless returns the sites that must wait until a call has ended.
func (b *Builder) makeHookless(threads iter.Seq[*Thread]) (waiting []*Site) {
	var open map[inlining]bool
	for _, s := range b.unjudged {
		if !s.canBeHookless() {
			continue
		}
		if open == nil {
			open = b.openInlinings(threads)
		}
		f, host := s.function, s.hook.subprogram
		if open[inlining{f, host}] {
			waiting = append(waiting, s)
			continue
		}
		if s.isOutermost {
			host.isFrameless, host.module.chains = true, nil
		}
		f.hookless, b.hasHookless = append(f.hookless, host), true
		for _, other := range f.sites {
			if other.host() == host {
				b.ignore(other)
			}
		}
	}
	return waiting
}

func (b *Builder) openInlinings(threads iter.Seq[*Thread]) map[inlining]bool {
	open := map[inlining]bool{}
	note := func(s *stack) {
		for ; s != nil; s = s.handler {
			for _, call := range s.calls[1:] {
				open[inlining{call.site.function, call.site.hook.subprogram}] = true
			}
		}
	}
	noted := map[*process]bool{}
	for t := range threads {
		note(t.own)
		if !noted[t.process] {
			noted[t.process] = true
			for _, s := range t.process.coroutines {
				note(s)
			}
		}
	}
	return open
}

func (s *Site) canBeHookless() bool {
	host := s.hook.subprogram
	// Of twins, one may be wanted and another not.
	if !s.isEntry || s.isHookless || s.id != 0 || s.function.twins != nil || host == nil || host.catches || host.maySwitch() {
		return false
	}
	if s.isOutermost {
		return s.canLoseFrame()
	}
	return host.own != 0 && host.own != s.places.entered.Address
}

func (sub *subprogram) maySwitch() bool { return sub.switches || sub.wasParked }

func (s *Site) bestAction() Action {
	host, from := s.hook.subprogram, s.caller.subprogram
	switch {
	case s.isHookless && !s.isTailJump() && host.isFixedCall(s.hook.address):
		return Remove
	case s.isHookless:
		return Ignore
	case host == nil || host.maySwitch() || (s.isOutermost && s.caller.kind != afterCall):
		return Record
	case !s.isOutermost && !host.catches:
		return Defer
	case !s.isOutermost || from == nil || from.catches || !from.isEntered:
		return Witness
	}
	return Defer
}
