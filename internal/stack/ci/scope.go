package ci

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// scope is a unit in a link.
type scope struct {
	*unit
	fileName string
	objects  []*File                // those that hold its code and have Symbols
	bodies   []definition           // one for each of the unit's
	own      map[string]*definition // those with the unit in their title, by ownKey
	byStem   map[string][]graph.ID  // made on first use
	defined  map[string]bool        // the same

	linkedSets map[string]graph.SetID // by the titles of the unit's sets
	callsReal  bool                   // it has a call of a __real_ function
	isStale    bool
}

// newScopes takes each graph once, though it may come in its .ci, in an object and in the program.
// An object that has no graph goes with the units that it was compiled from.
func newScopes(files []*File) (scopes []*scope) {
	bare := map[string][]*File{}
	for _, f := range files {
		if f.Symbols != nil && !f.HasGraph() {
			for source := range f.Symbols.sources {
				bare[source] = append(bare[source], f)
			}
		}
	}
	byText := map[string]*scope{}
	for _, f := range files {
		for _, u := range f.units {
			s := byText[u.text]
			if s == nil || u.text == "" { // a unit from FromGraph has no text to be known by
				s = &scope{unit: u, fileName: f.Name, bodies: make([]definition, len(u.bodies)), own: map[string]*definition{}, linkedSets: map[string]graph.SetID{}}
				byText[u.text], scopes = s, append(scopes, s)
			}
			s.isStale = s.isStale || f.IsStale
			if f.Symbols != nil {
				s.objects = append(s.objects, f)
			}
		}
	}
	for _, s := range scopes {
		for _, object := range bare[baseName(s.title)] {
			if s.describes(object.Symbols) {
				s.objects = append(s.objects, object)
			}
		}
	}
	return scopes
}

// symbols returns the symbol table of the unit's object, or nil.
func (s *scope) symbols() *Symbols {
	if len(s.objects) == 0 {
		return nil
	}
	return s.objects[0].Symbols
}

// optional reports whether the unit is only in archives, where the linker may have left it.
func (s *scope) optional() bool {
	return len(s.objects) > 0 && !slices.ContainsFunc(s.objects, func(f *File) bool { return !f.InArchive })
}

// ownKey keeps the whole title in a written graph, where many units' statics meet.
func (s *scope) ownKey(title, name string) string {
	if s.written() {
		return title
	}
	return name
}

// Describes reports whether an object defines the global functions of the file's graphs.
func (f *File) Describes(object *Symbols) bool {
	return !slices.ContainsFunc(f.units, func(u *unit) bool { return !u.describes(object) })
}

func (u *unit) describes(object *Symbols) bool {
	for i := range u.bodies {
		if name, prefixed := u.linkName(u.bodies[i].title); !prefixed && object.global(name) == nil {
			return false
		}
	}
	return true
}
