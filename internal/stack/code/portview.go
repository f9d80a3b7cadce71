package code

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/port"
)

// portView is the file as package port sees it.
type portView struct {
	*analysis
	calling   map[*routine][]*routine // the direct callers of each routine
	irregular map[*routine]bool       // see port.Callee
	cases     map[*routine][]uint64
	// known are words of memory that are taken to have some value.
	known map[uint64]uint64
}

func (a *analysis) newPortView() *portView {
	return &portView{analysis: a, calling: a.callers(), cases: map[*routine][]uint64{}}
}

// reader returns one that goes into the routines for which a test holds, and into those that lead to them by
// the calls that another accepts. Both may be nil.
func (v *portView) reader(isIrregular func(*routine) bool, counts func(frame.Call) bool) *port.Reader {
	own := *v
	own.irregular = map[*routine]bool{}
	var work []*routine
	for _, r := range v.routines {
		if isIrregular != nil && isIrregular(r) {
			work = append(work, r)
		}
	}
	for len(work) > 0 {
		r := work[len(work)-1]
		work = work[:len(work)-1]
		if own.irregular[r] {
			continue
		}
		own.irregular[r] = true
		for _, caller := range v.calling[r] {
			for i, call := range caller.result.Calls {
				if caller.callees[i] == r && (counts == nil || counts(call)) {
					work = append(work, caller)
				}
			}
		}
	}
	return &port.Reader{Machine: v.convention.Machine, Program: &own}
}

// routineAround returns the routine that holds an address, or that whose cold part does. It returns nil if there is none.
func (a *analysis) routineAround(address uint64) *routine {
	r := a.sizedAround(address)
	if i := a.firstAfter(address); r == nil && i > 0 {
		r = a.routines[i-1]
	}
	if r != nil && r.parent != nil {
		return r.parent
	}
	return r
}

// Code returns the bytes from an address on, or nil if they are data.
func (v *portView) Code(address uint64) []byte {
	s := v.SectionAt(address)
	if s == nil || v.symbols.Data.Holds(address) || (v.banks == nil && v.symbols.Plain.Holds(address)) || (!s.IsCode && v.sizedAround(address) == nil) || address-s.Start >= uint64(len(s.Data)) {
		return nil
	}
	return s.Data[address-s.Start:]
}

// Constant takes literals to stay as they are, also in code that runs from RAM.
func (v *portView) Constant(address uint64, size int) (uint64, bool) {
	if n, isKnown := v.known[address]; isKnown {
		return n, size == v.word
	}
	if size > v.word {
		return 0, false
	}
	isLiteral := v.sizedAround(address) != nil
	if v.banks != nil { // whose vectors may be written, and whose start-up code may have no size
		isLiteral = v.isInCodeSection(address) && v.objects.Around(address) == nil && !v.stored.Holds(address)
	}
	if s := v.SectionAt(address); s != nil && isLiteral {
		return v.Initial(s, address, size)
	}
	return v.analysis.Constant(address, size, false)
}

// Callee says what is known of a place that control is passed to.
func (v *portView) Callee(address uint64) port.Callee {
	r := v.routineCalledAt(address)
	if r == nil || r.parent != nil || r.id < 0 {
		return port.Callee{IsEntry: v.Code(address) == nil, Preserves: v.convention.Preserved}
	}
	return port.Callee{
		IsEntry: true, NoReturn: r.callee.NoReturn, Preserves: r.callee.Preserves, IsIrregular: r.callee.MustInline || v.irregular[r],
		Dispatches: strings.HasPrefix(r.name(), frame.ThumbCaseHelper), IsUnbalanced: r.result.Has(frame.Unbalanced),
	}
}

// Cases returns where the function around an address goes by its tables.
func (v *portView) Cases(address uint64) []uint64 {
	r := v.routineAround(address)
	cases, isKnown := v.cases[r]
	if isKnown || r == nil {
		return cases
	}
	var f frame.Function
	v.describe(&f, r)
	g, _ := frame.NewWalker(v.convention, v.analysis).GraphOf(&f)
	add := func(b frame.Block) {
		if len(b.Steps) > 0 && !slices.Contains(cases, b.Steps[0].At) {
			cases = append(cases, b.Steps[0].At)
		}
	}
	for _, b := range g.Blocks {
		if b.IsGuessed {
			add(b)
		}
		var last *insn.Inst
		for _, step := range b.Steps {
			if step.Kind == frame.Execute {
				last = step.Inst
			} else if step.Kind == frame.Branch && last != nil && last.Via != insn.None && last.Flow != insn.Call {
				add(g.Blocks[step.To])
			}
		}
	}
	v.cases[r] = cases
	return cases
}

// hasCode reports whether a test holds at any place in a routine where an instruction may start.
func (a *analysis) hasCode(r *routine, test func(code []byte, address uint64) bool) bool {
	for _, piece := range append([]*routine{r}, r.cold...) {
		in := a.SectionAt(piece.entry)
		for at := piece.entry; at < min(piece.end, in.End) && at-in.Start < uint64(len(in.Data)); at += uint64(a.setOf(piece.isPlain).Alignment) {
			if test(in.Data[at-in.Start:], at) {
				return true
			}
		}
	}
	return false
}

// usesControl reports whether a routine may read or change a control register.
func (a *analysis) usesControl(r *routine, register insn.ControlRegister) bool {
	return a.hasCode(r, func(code []byte, _ uint64) bool {
		access, ok := a.convention.Control(code)
		return ok && access.Register == register
	})
}

// readWithCallers reads some routines. Where the answer for one is not exact, it may depend on the arguments, so its
// callers are read in its place, a few levels up. It returns the answers that together cover all runs of the routines.
func readWithCallers[T any](b *builder, routines []*routine, read func(entry uint64, enters func(uint64) bool) (_ T, isExact bool)) (all []T) {
	const mostLevels = 4
	answers, wrappers := map[*routine]T{}, map[*routine]bool{}
	enters := func(target uint64) bool { return wrappers[b.routineCalledAt(target)] }
	for level := 0; len(routines) > 0; level++ {
		var vague, next []*routine
		for _, r := range routines {
			answer, isExact := read(r.entry, enters)
			answers[r] = answer
			if !isExact && level < mostLevels && b.isOnlyCalled(r) {
				vague = append(vague, r)
			}
		}
		for _, r := range vague {
			wrappers[r] = true
			delete(answers, r)
		}
		for _, r := range vague {
			next = b.appendReadableCallers(next, r, wrappers, mostLevels)
		}
		routines = next
	}
	for _, r := range b.routines {
		if answer, isRead := answers[r]; isRead {
			all = append(all, answer)
		}
	}
	return all
}

// isOnlyCalled reports whether a routine runs only by direct calls from others.
func (b *builder) isOnlyCalled(r *routine) bool {
	_, isTaken := slices.BinarySearch(b.referenced, b.pointerTo(r.entry))
	callers := b.ports.calling[r]
	return !isTaken && len(callers) > 0 && !slices.Contains(callers, r) && r.entry != b.entryPoint()
}

// appendReadableCallers adds the callers of a routine that may run, or for one that is a wrapper too, its own.
func (b *builder) appendReadableCallers(list []*routine, r *routine, wrappers map[*routine]bool, levels int) []*routine {
	for _, caller := range b.ports.calling[r] {
		switch {
		case wrappers[caller] && levels > 0:
			list = b.appendReadableCallers(list, caller, wrappers, levels-1)
		case caller.id >= 0 && b.mayRun[caller.id] && !slices.Contains(list, caller):
			list = append(list, caller)
		}
	}
	return list
}
