package value

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/target"
)

// scope is the names of a process. Those of the program hide those of its
// libraries, and what a library exports hides the statics of all libraries.
type scope struct {
	target    *target.Target
	abi       abi
	program   []*module // one, or none if it cannot be told
	libraries []*module
	modules   map[*target.Module]*module
	library   *library
	isCore    bool           // and not a process that would wait while files are read
	isAtHook  bool           // whose own arguments are none of the frame's variables
	slots     *slotCheck     // not nil at a hook in gcc's optimized code
	tid       int            // see Viewpoint
	frame     *selectedFrame // nil if there is none
}

func newScope(t *target.Target, log status.Log) *scope {
	s := &scope{target: t, abi: abi{t.Processor}, modules: map[*target.Module]*module{}}
	s.library = newLibrary(s)
	for _, loaded := range t.Modules {
		m := newModule(loaded, loaded == t.Program, log)
		m.abi = s.abi
		s.modules[loaded] = m
		if m.isProgram {
			s.program = append(s.program, m)
		} else {
			s.libraries = append(s.libraries, m)
		}
	}
	return s
}

// moduleOf returns the module whose types a graph is, or nil.
func (s *scope) moduleOf(g *ctype.Graph) *module {
	for _, m := range s.modules {
		if m.graph == g || slices.Contains(m.otherGraphs, g) {
			return m
		}
	}
	return nil
}

// find returns the symbols, at least one, that a reference can mean.
func (s *scope) find(r reference) ([]*symbol, error) {
	if err := s.checkSearchable(r); err != nil {
		return nil, err
	}
	found := s.nearFrame(r)
	if found == nil {
		found = s.closest(r)
	}
	if found == nil {
		return nil, s.notFound(r)
	}
	return found, nil
}

// only returns the symbol to read, if just one was found.
func (s *scope) only(r reference, found []*symbol) (*symbol, error) {
	switch {
	case len(found) > 1:
		return nil, fmt.Errorf("%s is ambiguous: it may be %s", r, list(found))
	case found[0].module.isProgram || found[0].Type() == elf.STT_TLS:
		return found[0], nil
	}
	// The library's own bytes are out of use once the program has a copy.
	for _, c := range search(s.program, reference{name: symname.Unversioned(found[0].Name)}, symname.ByFullName) {
		if original := s.originalOf(c); original != nil && original.address() == found[0].address() {
			return c, nil
		}
	}
	return found[0], nil
}

// closest returns the symbols that a reference fits best. A whole name in a
// library comes before a short name or a clone in the program.
func (s *scope) closest(r reference) []*symbol {
	for fit := symname.ByFullName; fit > symname.NoFit; fit-- {
		if found := search(s.program, r, fit); found != nil {
			return found
		}
		if found := search(s.libraries, r, fit); found != nil {
			return prefer(found, (*symbol).isGlobal)
		}
	}
	return nil
}

// checkSearchable fails if the module where a name would be found first has no usable file.
func (s *scope) checkSearchable(r reference) error {
	first := s.program
	if i := slices.IndexFunc(s.libraries, func(m *module) bool { return slices.Contains(r.scopes, m.Name) }); i >= 0 {
		first = s.libraries[i : i+1]
	}
	if first == nil {
		return errors.New("the program cannot be told from its libraries (put the module's name and a colon first)")
	}
	_, err := first[0].symbols()
	return err
}

// search returns what a reference fits at least so closely, aliases once. As in C, a static in a
// function is hidden from outside it, and "module:name" means the global if there is one.
func search(modules []*module, r reference, least symname.Fit) (found []*symbol) {
	pattern := symname.NewPattern(r.name)
	for _, m := range modules {
		table, err := m.symbols()
		if err != nil {
			continue
		}
		for _, symbols := range [][]symbol{table.all, table.threadLocals} {
			for i := range symbols {
				s := &symbols[i]
				names := s.names()
				if pattern.Fit(&names, s.isIn) >= least && s.isInAll(r.scopes) {
					found = append(found, s)
				}
			}
		}
	}
	if len(found) > 1 {
		found = prefer(found, func(s *symbol) bool { return !s.isSurelyInFunction() })
	}
	found = prefer(found, func(s *symbol) bool { return !s.isColdPart() }) // which in C++ has its function's short name
	if r.scopes != nil {
		found = prefer(found, (*symbol).isGlobal)
	}
	return slices.CompactFunc(found, func(a, b *symbol) bool { return a.address() == b.address() && a.Type() == b.Type() })
}

func prefer(symbols []*symbol, better func(*symbol) bool) []*symbol {
	if !slices.ContainsFunc(symbols, better) {
		return symbols
	}
	return slices.DeleteFunc(symbols, func(s *symbol) bool { return !better(s) })
}

func list(symbols []*symbol) string {
	const most = 10
	var names []string
	for _, s := range symbols[:min(len(symbols), most)] {
		if s.Type() == elf.STT_TLS {
			names = append(names, s.fullName()+" (thread-local)")
		} else {
			names = append(names, fmt.Sprintf("%s (at %#x)", s.fullName(), s.address()))
		}
	}
	if len(symbols) > most {
		names = append(names, fmt.Sprintf("%d more", len(symbols)-most))
	}
	return strings.Join(names, " or ")
}

func (s *scope) notFound(r reference) error {
	message, all := "no variable or function is called "+r.String(), slices.Concat(s.program, s.libraries)
	if namesakes := search(all, reference{name: r.name}, symname.ByOrigin); namesakes != nil {
		return fmt.Errorf("%s; did you mean %s?", message, list(namesakes))
	}
	var unread []string
	for _, m := range all {
		if table, err := m.symbols(); err != nil {
			unread = append(unread, m.Name)
		} else if table.stripped && m.isProgram {
			return fmt.Errorf("%s: the symbol table of %s, which gave the addresses of its variables, has been stripped (give the unstripped file with -e)", message, m.Name)
		}
	}
	if unread != nil {
		return fmt.Errorf("%s, unless in %s, for which there is no usable file (see -e and --sysroot)", message, status.Examples(unread))
	}
	return fmt.Errorf("%s (locals need --frame, and what the compiler optimized away cannot be read)%s", message, s.suggest(r.name))
}

// suggest returns the end of a message, with the name in the program that is nearest to a misspelt one.
func (s *scope) suggest(name string) string {
	suggester := symname.NewSuggester(name)
	for _, m := range s.program {
		table, err := m.symbols()
		if err != nil {
			continue
		}
		for i := range table.all {
			names := table.all[i].names()
			suggester.Offer(names.AppendNames(nil)...)
		}
	}
	return status.Printable(suggester.Question(1))
}

// originalOf returns the library's variable that a symbol of the program is the copy of, or nil.
func (s *scope) originalOf(c *symbol) *symbol {
	if !c.module.isProgram || c.isLocal() || !c.module.hasCopyAt(c.Address) {
		return nil
	}
	originals := slices.DeleteFunc(search(s.libraries, reference{name: symname.Unversioned(c.Name)}, symname.ByFullName), (*symbol).isLocal)
	if len(originals) != 1 || originals[0].Size != c.Size {
		return nil
	}
	return originals[0]
}
