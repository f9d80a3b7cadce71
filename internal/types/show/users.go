package show

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
)

// maxUsers keeps the list readable, and the search short, in a large program.
const maxUsers = 5

// usage tells a definition from the others of its name.
type usage struct {
	Definitions int      `json:"definitions"`
	UsedBy      []string `json:"used_by"`
	More        bool     `json:"used_by_more,omitempty"`
}

func (u *usage) String() string {
	list := strings.Join(u.UsedBy, ", ")
	if u.More {
		list += " and others"
	} else if list == "" {
		list = "no symbol"
	}
	return fmt.Sprintf("one of %d definitions; used by %s", u.Definitions, list)
}

// users finds the symbols whose types lead to a definition.
type users struct {
	g           *ctype.Graph
	all         []entry
	definitions map[string]int
	// These are made when first needed.
	referrers map[*ctype.Type][]*ctype.Type
	symbols   map[*ctype.Type][]*entry
}

func newUsers(g *ctype.Graph, all []entry) *users {
	u := &users{g: g, all: all, definitions: map[string]int{}}
	for _, e := range all {
		if e.isDefinition() {
			u.definitions[e.key()]++
		}
	}
	return u
}

func (e entry) isDefinition() bool {
	return e.symbol == "" && e.Name != "" && (e.Kind == ctype.Typedef || e.Kind.IsTagged())
}

func (e entry) key() string { return e.Kind.String() + " " + e.Name }

// of returns nil unless e is one of several definitions, in a file that has typed symbols.
func (u *users) of(e entry) *usage {
	if !e.isDefinition() || u.definitions[e.key()] < 2 {
		return nil
	}
	if u.referrers == nil {
		u.index()
	}
	if len(u.symbols) == 0 {
		return nil
	}
	use := &usage{Definitions: u.definitions[e.key()], UsedBy: []string{}}
	seen := map[*ctype.Type]bool{e.Type: true}
	for queue := []*ctype.Type{e.Type}; len(queue) > 0; queue = queue[1:] { // the nearest first
		for _, s := range u.symbols[queue[0]] {
			name := s.symbol
			if s.file != "" {
				name = path.Base(s.file) + ":" + name
			}
			if slices.Contains(use.UsedBy, name) {
				continue
			}
			use.More = len(use.UsedBy) == maxUsers
			if use.More {
				return use
			}
			use.UsedBy = append(use.UsedBy, name)
		}
		for _, t := range u.referrers[queue[0]] {
			if !seen[t] {
				seen[t] = true
				queue = append(queue, t)
			}
		}
	}
	return use
}

func (u *users) index() {
	u.referrers, u.symbols = map[*ctype.Type][]*ctype.Type{}, map[*ctype.Type][]*entry{}
	for _, t := range u.g.All() {
		t.Refs(func(id *ctype.ID) {
			to := u.g.Type(*id)
			u.referrers[to] = append(u.referrers[to], t)
		})
	}
	for i := range u.all {
		e := &u.all[i]
		use := func(t *ctype.Type) { u.symbols[t] = append(u.symbols[t], e) }
		switch {
		case e.symbol == "" || e.Type == nil:
		case e.function || e.Kind == ctype.Array: // these need not be in the graph
			e.Refs(func(id *ctype.ID) { use(u.g.Type(*id)) })
		default:
			use(e.Type)
		}
	}
}

// inUse returns the types that any symbol leads to.
func inUse(g *ctype.Graph, all []entry) map[*ctype.Type]bool {
	var stack []*ctype.Type
	for _, e := range all {
		if e.symbol != "" {
			stack = append(stack, e.Type)
		}
	}
	reached := map[*ctype.Type]bool{}
	for len(stack) > 0 {
		t := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if t != nil && !reached[t] {
			reached[t] = true
			t.Refs(func(id *ctype.ID) { stack = append(stack, g.Type(*id)) })
		}
	}
	return reached
}
