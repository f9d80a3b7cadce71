package calls

import (
	"slices"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/trace/file"
)

// A function that is reached by a jump has the return address of the one that jumped:
//
//	main:    call decode         execute's hook is told of this call
//	decode:  ...
//	         call exit_hook
//	         jmp  execute        as for musttail, or in any function with no hooks
//
// If the function that jumped has hooks, the event just before is its exit, from a hook that is followed by a
// jump. If it has none, the call names it, and its code shows the jump. The tree is the same either way,
// since the frame is gone. Only the name of the caller changes.

// leap is an exit whose function went on to jump, and whose target may be the next entry.
type leap struct {
	exit  *Site // nil if there is none
	on    *stack
	depth int // the length of that stack's calls once it was over
}

// tailSite is a further site of the trace for one entry.
type tailSite struct {
	exit *Site
	id   file.SiteID
}

type answer uint8

const (
	perhaps answer = iota
	yes
	no
)

// land returns the site to write for an entry that follows a leap, and whose parent has been found.
func (t *Thread) land(s *Site) file.SiteID {
	if t.isInHandlerOverLeap(len(t.current.calls)) || s.caller.kind == afterSignal {
		return s.id
	}
	last := t.leap
	t.leap.exit = nil
	if s.id == 0 || !s.isOutermost || s.caller != last.exit.caller || t.current != last.on || len(last.on.calls) != last.depth {
		return s.id
	}
	i := slices.IndexFunc(s.tails, func(known tailSite) bool { return known.exit == last.exit })
	if i < 0 {
		i, s.tails = len(s.tails), append(s.tails, tailSite{last.exit, t.b.siteAfterLeap(s, last.exit)})
	}
	return s.tails[i].id
}

// isInHandlerOverLeap reports whether a signal came between the leap and its target, given how many calls are open.
func (t *Thread) isInHandlerOverLeap(depth int) bool {
	return t.current == t.leap.on.handler || (t.current == t.leap.on && depth > t.leap.depth)
}

// noteExit is for an exit that has just been taken.
func (t *Thread) noteExit(s *Site) {
	switch depth := len(t.current.calls); {
	case t.leap.exit != nil && t.isInHandlerOverLeap(depth+1):
	case s.jump != nil:
		t.leap = leap{s, t.current, depth}
	default:
		t.leap.exit = nil
	}
}

func (b *Builder) siteAfterLeap(s, exit *Site) file.SiteID {
	byJump, byCall := s.isReachedBy(exit.hook.module, *exit.jump), perhaps
	if call, found := s.caller.call(); found {
		byCall = s.isReachedBy(s.caller.module, call)
	}
	// Whatever was jumped to may have returned, and the same call may have been made again.
	tail := file.InferredTailCall
	switch {
	case byJump == yes, byJump == perhaps && byCall == no:
		tail = file.SureTailCall
	case byJump == no && byCall != no:
		return s.id
	}
	from := exit.places.hook
	from.Address = exit.jump.next
	return b.addSite(s, origin{from, b.callerAt(from, 0), tail})
}

// tailOrigin finds the function with no hooks that the call before an entry went to, if that was another.
func (b *Builder) tailOrigin(s *Site) (_ origin, found bool) {
	m, from := s.caller.module, s.places.caller
	call, found := s.caller.call()
	if !found || s.isReachedBy(m, call) != no {
		return origin{}, false
	}
	target := call.target
	if name := m.importOf(call); name != "" {
		m, from = s.hook.module, s.places.hook
		definitions := m.code.Symbols().CodeNamed(name)
		if len(definitions) != 1 {
			return origin{s.places.caller, caller{name: symname.Source(name, false) + symname.VariantMark(name, nil)}, file.InferredTailCall}, true
		}
		target = definitions[0].Address
	}
	jumper := m.subprogramAt(target)
	if m.code == nil || jumper == nil || len(jumper.jumps) == 0 { // a retpoline has none
		return origin{}, false
	}
	sure := slices.DeleteFunc(slices.Clone(jumper.jumps), func(jump branch) bool { return s.isReachedBy(m, jump) != yes })
	if len(sure) == 1 {
		from.Address = sure[0].next
		return origin{from, b.callerAt(from, 0), file.SureTailCall}, true
	}
	from.Address = target
	o := origin{from, caller{name: b.nameFunction(from).Name}, file.InferredTailCall}
	if len(sure) > 0 {
		o.tail = file.SureTailCall
	}
	return o, true
}

// isReachedBy says whether a call or a jump in a module goes straight to the function that holds an entry hook.
func (s *Site) isReachedBy(m *Module, b branch) answer {
	sub := s.hook.subprogram
	if sub == nil {
		return perhaps
	}
	if name := m.importOf(b); name != "" {
		symbols := sub.module.code.Symbols()
		isNamed := func(symbol program.Symbol) bool { return symname.Unversioned(symbol.Name) == name }
		switch {
		case slices.ContainsFunc(symbols.Functions().At(sub.body.Entry), isNamed):
			return yes
		case slices.ContainsFunc(symbols.IFUNCs(), isNamed):
			return perhaps
		}
		return no
	}
	switch {
	case b.isIndirect || m.isStub(b.target):
		return perhaps
	case m == sub.module && sub.holds(b.target):
		return yes
	}
	return no
}
