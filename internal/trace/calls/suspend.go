package calls

import "slices"

// Coroutines may switch by setjmp and longjmp, and copy one stack out and in again. If they stop in the same frames,
// every event fits the open calls, and the first one seems to have been left for good:
//
//	first     enter body    enter yield: setjmp, longjmp                                           exit yield
//	second                                                  enter body    enter yield: setjmp, longjmp
//
// But an error goes to the innermost setjmp, whose frame it does not leave, unless that has caught it and throws it again.
// So a frame that calls setjmp, and is left without having caught anything, may be suspended. That matters
// only once another call takes its very place, and then the stack is in doubt as doubt.go describes.

// switchDepth is how many levels of calls with no hooks are searched for setjmp, and from there for longjmp.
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
		if call.hasCaught || (!sub.savesContext && (!isInnermost || !sub.callsSwitch(libraries))) {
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
		throws := func(f *subprogram) bool { return f.throws }
		isSwitch := func(f *subprogram) bool { return f.savesContext && (f.throws || f.reaches(throws, nil, switchDepth)) }
		sub.leadsToSwitch = no
		if sub.reaches(isSwitch, libraries, switchDepth) {
			sub.leadsToSwitch = yes
		}
	}
	return sub.leadsToSwitch == yes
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
