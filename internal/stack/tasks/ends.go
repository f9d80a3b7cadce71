package tasks

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// The address at which one variable ends is also that at which the next starts:
//
//	void last(size_t *end) { ...; end[-1] = 20000; }      last(sizes + 2)
//
// It counts for the first of them if the code is seen to go down from it. So it does if it is given to code that is not in the
// file, other than a run-time library's, or is stored in memory while no variable starts there.

// loan is a pointer that is passed to a function which the survey did not run.
type loan struct {
	parameter
	pointer exact.Value
}

// endingAt returns the variable that a pointer is just beyond, or nil.
func (v *variables) endingAt(address uint64) *variable {
	if v.VariableAt(address-1).End != address {
		return nil
	}
	found, _ := v.at(address - 1)
	return found
}

func (v *variables) noteLentEnd(m *exact.Machine, c *exact.Call, pointer exact.Value) {
	address, isKnown := m.Uint(pointer)
	before := v.endingAt(address)
	if isKnown && before != nil && v.Code(c.Callee) == nil {
		isArray := address-v.VariableAt(address-1).Start > uint64(m.WordSize)
		before.isReachedBackwards = before.isReachedBackwards || ((isArray || !v.startsObject(address)) && v.hasOtherLibraries())
		return
	}
	for i := 0; isKnown && before != nil && i < mostFollowedArguments; i++ {
		if l := (loan{parameter{c.Callee, i}, pointer}); c.Argument(i+1) == pointer && !slices.Contains(before.lentEnds, l) {
			before.lentEnds = append(before.lentEnds, l)
		}
	}
}

// noteStoredEnd is for a value that is put where it is not followed.
func (v *variables) noteStoredEnd(address uint64) {
	if v.Symbols.Objects().Around(address-1) == nil || v.startsObject(address) {
		return
	}
	if before := v.endingAt(address); before != nil {
		before.isReachedBackwards = true
	}
}

func (f *finder) startsObject(address uint64) bool { return len(f.Symbols.Objects().At(address)) > 0 }

// isInWalkedSection reports whether a variable is in a list that the linker gathers, and a pointer to the first of that is moved
// by an unknown amount or lost. Code that walks from __start_NAME to __stop_NAME seems to stay in that first variable.
func (v *variables) isInWalkedSection(address uint64) bool {
	s := v.Image.SectionAt(address)
	if s == nil || v.isRecord(address) {
		return false
	}
	start := s.Start
	for _, marks := range []program.List{v.Symbols.Labels(), v.Symbols.Markers()} {
		if before := len(marks) - len(marks.From(address+1)); before > 0 {
			start = max(start, marks[before-1].Address)
		}
	}
	// The start-up code walks the ordinary sections too, to give them their first values.
	isOrdinary := slices.ContainsFunc([]string{".data", ".sdata", "datas", ".relocate"}, func(name string) bool { return strings.HasSuffix(s.Name, name) })
	first, extent := v.at(start)
	if first == nil || address < extent.End || !v.startsObject(start) || (isOrdinary && (start == s.Start || v.isHosted())) {
		return false
	}
	return first.hasEscaped || slices.ContainsFunc(first.writes, func(w write) bool { return !w.isExact })
}

// hasOtherLibraries reports whether a function that is not in the file may be another than a run-time library's.
func (f *finder) hasOtherLibraries() bool {
	isRunTime := func(name string) bool {
		isNamed := func(stem string) bool { return strings.HasPrefix(name, stem) }
		return isOfCLibrary(name) || slices.ContainsFunc([]string{"libstdc++.", "libgcc_s.", "libgnat", "libgnarl"}, isNamed)
	}
	return !f.isHosted() || slices.ContainsFunc(f.Program.MissingLibraries(), func(name string) bool { return !isRunTime(name) })
}

const mostFollowedArguments = 8

// isReachedFromItsEnd is asked only of the few variables that are read, since it takes a long run of each callee.
func (v *variables) isReachedFromItsEnd(found *variable) bool {
	found.isReachedBackwards = found.isReachedBackwards || slices.ContainsFunc(found.lentEnds, v.goesDown)
	found.lentEnds = nil
	return found.isReachedBackwards
}

// goesDown reports whether a callee is seen to store below its pointer, or to pass on an address there.
func (v *variables) goesDown(l loan) (isSeen bool) {
	m := v.machine(exact.Watcher{}, surveySteps)
	end, _ := m.Uint(l.pointer)
	before := v.VariableAt(end - 1)
	m.Lose = func(address uint64) { isSeen = isSeen || (before.Start <= address && address < end) }
	m.Store = func(_ *exact.Path, pointer, _ exact.Value, _ int) {
		address, isVariable := m.Near(pointer)
		isSeen = isSeen || (address == end && pointer.MayBeLower())
		if isVariable {
			m.Lose(address)
		}
	}
	m.Call = func(c *exact.Call) {
		isEnd := func(passed exact.Value) bool { return passed == l.pointer }
		if c.Callee == graph.NoFunction || isActive(c.Path, c.Callee) || !isHanded(c, isEnd) || !c.Try(c.Callee, surveySteps) {
			c.Skip()
		}
	}
	m.Run(l.entry, append(make([]exact.Value, l.index), l.pointer)...)
	return isSeen
}
