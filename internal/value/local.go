package value

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/codemap/body"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/target"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// Viewpoint says whose variables the names in an expression mean.
type Viewpoint struct {
	TID int // 0 for the first thread, which is any that crashed
	// AddThreads, if not nil, completes the target's list.
	AddThreads func(*target.Target, status.Log)
	// FindFrame, if not nil, picks a frame of that thread, and one of the calls at its address, counting from the innermost.
	FindFrame func(*target.Target, *target.Thread) (f *target.Frame, level int, err error)
}

// selectedFrame is the frame whose variables hide the globals.
type selectedFrame struct {
	*activation
	variables []*body.Variable // innermost first
	later     []*body.Variable // those declared below its line, which hide nothing
	level     int              // of inlining
}

func (s *scope) thread() (*target.Thread, error) {
	threads := s.target.Threads
	if i := slices.IndexFunc(threads, func(t target.Thread) bool { return t.TID == s.tid || s.tid == 0 }); i >= 0 {
		return &threads[i], nil
	} else if s.tid == 0 && s.target.Board != nil {
		return nil, fmt.Errorf("%s: no registers are known (give them with --log)", s.target.Name)
	} else if s.tid == 0 {
		return nil, fmt.Errorf("%s: the list of threads was in the part that is lost", s.target.Name)
	}
	return nil, fmt.Errorf("%s has no thread %d (innards backtrace lists them)", s.target.Name, s.tid)
}

// look takes a viewpoint.
func (s *scope) look(from Viewpoint) error {
	s.tid, s.frame = from.TID, nil
	if from.TID == 0 && from.FindFrame == nil {
		return nil
	}
	thread, err := s.thread()
	if err != nil || from.FindFrame == nil {
		return err
	}
	f, level, err := from.FindFrame(s.target, thread)
	if err != nil {
		return err
	}
	a, levels, err := s.variablesOf(f)
	if err == nil && level >= len(levels) {
		err = dwarf.ErrNoDebugInfo
	}
	if err != nil {
		return fmt.Errorf("the variables of the frame need DWARF: %w", err)
	}
	names, _ := a.function.NamesAt(a.address()) // from which the levels came
	// A local hides a parameter of its name.
	locals := slices.DeleteFunc(slices.Clone(names[level]), func(v *body.Variable) bool { return v.IsParameter })
	s.frame = &selectedFrame{activation: a, level: level}
	for _, v := range append(locals, levels[level]...) {
		if a.function.IsDeclaredLater(v, a.address(), level) {
			s.frame.later = append(s.frame.later, v)
		} else {
			s.frame.variables = append(s.frame.variables, v)
		}
	}
	a.module.convertTypes(levels[level])
	s.completeTypes(a.module)
	return nil
}

func (f *selectedFrame) find(name string) *body.Variable {
	if i := slices.IndexFunc(f.variables, func(v *body.Variable) bool { return v.Name == name }); i >= 0 {
		return f.variables[i]
	}
	return nil
}

// findLater returns the local of a bare name that is declared below the frame's line, or nil.
func (f *selectedFrame) findLater(r reference) *body.Variable {
	if f == nil || r.scopes != nil {
		return nil
	}
	if i := slices.IndexFunc(f.later, func(v *body.Variable) bool { return v.Name == r.name && !v.IsDeclaration }); i >= 0 {
		return f.later[i]
	}
	return nil
}

// isExtern reports whether the innermost declaration of a name is an extern one.
func (f *selectedFrame) isExtern(name string) bool {
	v := f.find(name)
	return v != nil && v.IsDeclaration
}

// local looks for a name among the frame's variables, and then among the members of a method's object.
func (b *binder) local(r reference) (x operand, isLocal bool, err error) {
	if b.frame == nil || r.scopes != nil || b.frame.isExtern(r.name) {
		return operand{}, false, nil
	}
	if v := b.frame.find(r.name); v != nil {
		x, err = b.frame.variable(v)
		isLocal = true
	}
	for _, name := range []string{"this", "__this", "__closure"} { // the last two are GCC's, in a lambda
		if this := b.frame.find(name); this != nil && !isLocal && b.frame.module.hasCPlusPlus() {
			x, isLocal, err = b.memberOfThis(this, r.name)
		}
	}
	if m := b.frame.module; isLocal {
		b.assumed, b.doubt = b.assumed || m.IsAssumed(), cmp.Or(b.doubt, m.Doubt())
	}
	return x, isLocal, err
}

func (b *binder) memberOfThis(this *body.Variable, name string) (x operand, isMember bool, err error) {
	m := b.frame.module
	typed := *this
	typed.Unit = b.frame.function.Unit // so that it gets its type even if it was optimized away
	m.convertTypes([]*body.Variable{&typed})
	pointer := m.entryTypes[this.Type]
	if pointer.id == ctype.None {
		return operand{}, false, nil
	}
	members := b.pathTo(pointer, name)
	if members == nil {
		return operand{}, false, nil
	}
	x, err = b.frame.variable(this)
	for _, member := range members {
		if err == nil && x.resolved().Kind == ctype.Pointer {
			x, err = b.dereference(x)
		}
		if err == nil {
			x, err = b.member(x, member)
		}
	}
	return x, true, err
}

// pathTo returns the members that lead from an object, or a pointer to it, to one of a name, or nil.
// A lambda's object leads on to the one that it has captured.
func (b *binder) pathTo(t cType, name string) (members []string) {
	const mostCaptures = 8
	for range mostCaptures {
		if t.resolved().Kind == ctype.Pointer {
			t = t.inner()
		}
		t = b.defined(t)
		all, _ := subobjectsOf(t, b.defined)
		if slices.ContainsFunc(all, func(o subobject) bool { return stores(o.cType, name) || b.staticSymbols(o.cType, name) != nil }) {
			return append(members, name)
		}
		captured, isCaptured := ownMember(t, "this")
		if !isCaptured {
			captured, isCaptured = ownMember(t, "__this")
		}
		if !isCaptured {
			break
		}
		members, t = append(members, captured.Name), t.related(captured.Type)
	}
	return nil
}

// nearFrame returns what a bare name means in the frame's own source file, or else in its library.
func (s *scope) nearFrame(r reference) []*symbol {
	if s.frame == nil || r.scopes != nil {
		return nil
	}
	m, file := s.frame.module, s.frame.function.Unit.Name
	found := search([]*module{m}, r, symname.ByFullName)
	own := slices.DeleteFunc(slices.Clone(found), func(c *symbol) bool {
		return !c.isLocal() || c.isInFunction() || path.Base(c.file()) != path.Base(file)
	})
	if len(own) > 0 {
		return own
	}
	// A static of another file is not what the frame's source means by the name.
	return prefer(s.closest(r), (*symbol).isGlobal)
}

// threadLocal gives a thread-local variable, or its address. CTF has no types for those.
func (b *binder) threadLocal(s *symbol, r reference, wantAddress bool) (operand, error) {
	if !s.module.isProgram {
		b.target.LoadThreadLayout()
	}
	address := func(source) (uint64, error) {
		thread, err := b.thread()
		if err != nil {
			return 0, err
		}
		return b.target.ThreadLocal(thread, s.module.Module, s.Address)
	}
	t, err := s.threadLocalType()
	switch {
	case err == nil && wantAddress:
		return computed(t.pointer(), address), nil
	case wantAddress:
		return computed(b.abi.keywords("void").pointer(), address), nil
	case err != nil:
		return operand{}, fmt.Errorf("it is thread-local, and only DWARF gives the type of such a variable: %w%s", err, adviceOnBytes(s, r))
	}
	return stored(b.defined(t), address), nil
}

func (s *symbol) threadLocalType() (cType, error) {
	info, err := s.module.allTypes()
	if err != nil {
		return cType{}, err
	}
	i := slices.IndexFunc(info.Symbols.Objects, func(other ctfelf.Symbol) bool {
		return other.Type() == s.Type() && other.Value == s.Address && symname.Unversioned(other.Name) == symname.Unversioned(s.Name)
	})
	if i < 0 || info.Objects[i] == ctype.None {
		return cType{}, errors.New("that of " + s.module.Name + " does not")
	}
	return cType{info.Types, info.Objects[i]}, nil
}

// readAllTypes is readTypes from DWARF alone, with the types of thread-local variables.
func (m *module) readAllTypes() (*typeinfo.Info, error) {
	f, err := m.File()
	if err != nil {
		return nil, err
	}
	info, err := typeinfo.Open(f.Name, typeinfo.Options{Source: typeinfo.DWARFSource, DebugDirs: m.DebugDirs(), AllSymbols: true, References: true})
	if err == nil {
		m.abi.defineStrings(info.Types)
		m.otherGraphs = append(m.otherGraphs, info.Types)
	}
	return info, err
}
