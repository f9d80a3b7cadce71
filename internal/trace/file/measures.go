package file

// ModuleID is an index into the Modules of [Measures].
type ModuleID uint32

// Module is a program or a library that ran.
type Module struct {
	Path     string
	Identity string // tells this build from others
}

// Code is a function of the machine code, by its entry at link time.
type Code struct {
	Module ModuleID
	Entry  uint64
}

// Use is the most stack that a function was seen to use, from just before the call to it.
type Use struct {
	Code
	Frame     uint64 // by itself
	Total     uint64 // with its callees, and the handlers that interrupted them on that stack
	IsWatched bool   // it has an entry hook of its own, so none of its calls is missed
}

// LinkKind is how one function came to run inside another.
type LinkKind uint8

// The kinds of link.
const (
	Called      LinkKind = iota // by the instruction At
	Inlined                     // To has no frame of its own here
	CalledBack                  // From is the nearest caller that is in the trace
	Interrupted                 // To is a signal's handler; From is zero if that has a stack of its own
)

// Link is a way in which a function was seen to be entered.
type Link struct {
	Kind     LinkKind
	Site     SiteID // 0 if its calls were left out
	From, To Code
	At       uint64 // at link time; 0 if unknown
	Frame    uint64 // Called: that of To at its entry hook; 0 if unknown
}

// Measures is what a trace knows about machine code, to which a stack analysis can be held.
// It covers the calls that a filter left out, too.
type Measures struct {
	Modules []Module
	Uses    []Use
	Links   []Link
}

// AddModule adds a module.
func (w *Writer) AddModule(m Module) ModuleID {
	w.modules++
	w.record(moduleRecord, []string{m.Path, m.Identity}, uint64(w.modules))
	return w.modules
}

// AddUse adds a function's use of the stack.
func (w *Writer) AddUse(u Use) {
	w.record(useRecord, nil, uint64(u.Module), u.Entry, u.Frame, u.Total, asNumber(u.IsWatched))
}

// AddLink adds a link.
func (w *Writer) AddLink(l Link) {
	w.record(linkRecord, nil, uint64(l.Kind), uint64(l.Site), uint64(l.From.Module), l.From.Entry, uint64(l.To.Module), l.To.Entry, l.At, l.Frame)
}

func (c *record) code(i int) Code { return Code{ModuleID(c.number(i)), c.number(i + 1)} }

func (m *Measures) take(c *record) {
	switch c.kind {
	case moduleRecord:
		define(&m.Modules, c.number(0), Module{c.string(0), c.string(1)})
	case useRecord:
		m.Uses = append(m.Uses, Use{c.code(0), c.number(2), c.number(3), c.number(4) != 0})
	case linkRecord:
		if c.number(0) <= uint64(Interrupted) {
			m.Links = append(m.Links, Link{LinkKind(c.number(0)), SiteID(c.number(1)), c.code(2), c.code(4), c.number(6), c.number(7)})
		}
	}
}

func (m *Measures) forgetMissing(sites int) {
	for i := range m.Uses {
		forgetFrom(&m.Uses[i].Module, len(m.Modules))
	}
	for i := range m.Links {
		l := &m.Links[i]
		forgetFrom(&l.Site, sites)
		forgetFrom(&l.From.Module, len(m.Modules))
		forgetFrom(&l.To.Module, len(m.Modules))
	}
}
