package calls

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Coroutines may switch by setjmp and longjmp, and copy one stack out and in again. If they stop in the same frames,
// every event fits the open calls, and the first one seems to have been left for good:
//
//	first     enter body    enter yield: setjmp, longjmp                                           exit yield
//	second                                                  enter body    enter yield: setjmp, longjmp
//
// The code tells them from error handling: once setjmp has returned 0, every way leads to a longjmp. A frame of
// such a function, which is left without having caught anything, may be suspended. That matters only once
// another call takes its very place, and then the stack is in doubt as doubt.go describes.

// switchDepth is how many levels of calls are searched for setjmp, and from there for longjmp.
const switchDepth = 3

// noteSuspended is for the calls after the one at an index, which are about to be left.
func (s *stack) noteSuspended(index int) {
	s.calls[s.frameOf(index)].hasCaught = true
	var libraries []*Module // that have called back
	for i := index + 1; i < len(s.calls); i++ {
		call := &s.calls[i]
		sub := call.site.hook.subprogram
		if call.isInlined || sub == nil {
			continue
		}
		if m := call.site.caller.module; m != sub.module && m.image != nil && !slices.Contains(libraries, m) {
			libraries = append(libraries, m)
		}
		isInnermost := i == s.frameOf(len(s.calls)-1)
		if call.hasCaught || (!sub.handsOver() && (!isInnermost || !sub.callsSwitch(libraries))) {
			continue
		}
		root := s.root()
		if root.suspended == nil {
			root.suspended = map[stop]bool{}
		}
		root.suspended[stop{call.site.hook, call.sp}] = true
		call.site.wasSuspended, call.site.entry.parent = true, noKey
	}
}

// callsSwitch reports whether the subprogram calls a function with no hooks, in its own module or
// in one of some libraries, that saves its context and then jumps away.
func (sub *subprogram) callsSwitch(libraries []*Module) bool {
	if sub.leadsToSwitch == perhaps {
		sub.leadsToSwitch = no
		if sub.reaches((*subprogram).handsOver, libraries, switchDepth) {
			sub.leadsToSwitch = yes
		}
	}
	return sub.leadsToSwitch == yes
}

// handsOver reports whether the subprogram saves its context, and is then sure to jump away.
func (sub *subprogram) handsOver() bool {
	if sub.savesContext && sub.isSwitch == perhaps {
		sub.isSwitch = no
		for _, b := range sub.calls {
			if name := sub.module.nameOf(b.target); savesContext(name) {
				leaves := func(start uint64) bool { return sub.alwaysJumps(start, switchDepth) }
				if slices.ContainsFunc(sub.waysAfterSaving(b.next, name != "getcontext"), leaves) {
					sub.isSwitch = yes
				}
			}
		}
	}
	return sub.isSwitch == yes
}

// waysAfterSaving returns where the code may go on after the first return of a call that saves the context.
func (sub *subprogram) waysAfterSaving(at uint64, returnsZeroFirst bool) []uint64 {
	const mostSteps = 16
	var in insn.Inst
	for step := 0; step < mostSteps && sub.holds(at) && sub.module.machine.Decode(&in, sub.module.bytesAt(at), at, 0) && in.Flow != insn.Call; step++ {
		at += uint64(in.Len)
		switch {
		case in.Flow != insn.Jump:
		case in.When == insn.Always:
			at = in.Target
		case returnsZeroFirst && in.When == insn.Equal:
			return []uint64{in.Target}
		case returnsZeroFirst && in.When == insn.NotEqual:
			return []uint64{at}
		default:
			return []uint64{at, in.Target}
		}
	}
	return nil
}

// alwaysJumps reports whether some way from an address leads to longjmp or its like, and none to a return.
func (sub *subprogram) alwaysJumps(start uint64, levels int) (jumps bool) {
	m, seen := sub.module, map[uint64]bool{}
	var in insn.Inst
	for pending := []uint64{start}; len(pending) > 0; pending = pending[1:] {
		at := pending[0]
		if seen[at] || !sub.holds(at) {
			continue
		}
		seen[at] = true
		if !m.machine.Decode(&in, m.bytesAt(at), at, 0) || in.Flow == insn.Return {
			return false
		}
		isExit := in.Flow == insn.Jump && (in.Via != insn.None || !sub.holds(in.Target))
		goesOn := in.MayFallThrough()
		switch {
		case (isExit || in.Flow == insn.Call) && sub.jumpsAwayAt(at, levels):
			jumps, goesOn = true, in.When != insn.Always
		case isExit:
			return false
		case in.Flow == insn.Jump:
			pending = append(pending, in.Target)
		}
		if goesOn {
			pending = append(pending, at+uint64(in.Len))
		}
	}
	return jumps
}

// jumpsAwayAt is for the call or the jump at an address.
func (sub *subprogram) jumpsAwayAt(at uint64, levels int) bool {
	all := slices.Concat(sub.calls, sub.jumps)
	i := slices.IndexFunc(all, func(b branch) bool { return b.at == at })
	if i < 0 {
		return false
	}
	if isThrower(sub.module.nameOf(all[i].target)) {
		return true
	}
	callee := sub.module.calleeOf(all[i], nil)
	return levels > 1 && callee != nil && callee.alwaysJumps(callee.body.Entry, levels-1)
}

// reaches searches the functions with no hooks that the subprogram calls or jumps to directly, some levels deep.
func (sub *subprogram) reaches(isWanted func(*subprogram) bool, libraries []*Module, levels int) bool {
	seen := map[*subprogram]bool{nil: true}
	for callers := []*subprogram{sub}; levels > 0; levels-- {
		var callees []*subprogram
		for _, from := range callers {
			for _, b := range slices.Concat(from.calls, from.jumps) {
				if to := from.module.calleeOf(b, libraries); !seen[to] && !to.hasHooks {
					seen[to], callees = true, append(callees, to)
				}
			}
		}
		if slices.ContainsFunc(callees, isWanted) {
			return true
		}
		callers = callees
	}
	return false
}

// calleeOf returns where a call or a jump goes, or nil.
func (m *Module) calleeOf(b branch, libraries []*Module) *subprogram {
	name := m.importOf(b)
	if name == "" && !b.isIndirect {
		return m.subprogramAt(b.target)
	}
	for _, library := range libraries {
		symbols, _ := library.program.Symbols() // those that could be read serve
		if found := symbols.CodeNamed(name); name != "" && len(found) == 1 {
			return library.subprogramAt(found[0].Address)
		}
	}
	return nil
}
