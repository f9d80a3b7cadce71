package report

import (
	"path"
	"strconv"
	"strings"
)

// pairing says which functions of two profiles are the same.
type pairing struct {
	old, current *Profile
	earlier      []*functionRow // for each current function; nil if it is new
	isPaired     []bool         // for each old one
}

// pairFunctions asks for less in each round, since a rebuild may move a function's line, its
// folder, its module and its file. Within one build, nothing moves.
func pairFunctions(old, current *Profile) *pairing {
	p := &pairing{old, current, make([]*functionRow, len(current.Functions)), make([]bool, len(old.Functions))}
	p.round(func(r *functionRow) []string { return []string{r.Module, r.File, strconv.Itoa(r.Line)} })
	p.round(func(r *functionRow) []string { return []string{r.Module, r.File} })
	// Two checkouts differ at the start of each path.
	for kept := 3; kept > 0; kept-- {
		p.round(func(r *functionRow) []string {
			return []string{path.Base(r.Module), lastElements(r.File, kept), strconv.Itoa(r.Line)}
		})
		p.round(func(r *functionRow) []string { return []string{path.Base(r.Module), lastElements(r.File, kept)} })
		p.round(func(r *functionRow) []string { return []string{lastElements(r.File, kept)} })
	}
	p.round(func(r *functionRow) []string { return []string{path.Base(r.Module)} })
	p.round(func(*functionRow) []string { return nil })
	return p
}

func lastElements(file string, count int) string {
	elements := strings.Split(file, "/")
	return strings.Join(elements[max(len(elements)-count, 0):], "/")
}

// round pairs the functions that are left, where just one on each side has a name and a place.
func (p *pairing) round(place func(*functionRow) []string) {
	type rivals struct{ old, current []int }
	byKey := map[string]*rivals{}
	rivalsOf := func(row *functionRow) *rivals {
		key := strings.Join(append(place(row), row.Name), "\x00")
		if byKey[key] == nil {
			byKey[key] = &rivals{}
		}
		return byKey[key]
	}
	for i := range p.old.Functions {
		if !p.isPaired[i] {
			r := rivalsOf(&p.old.Functions[i])
			r.old = append(r.old, i)
		}
	}
	for i := range p.current.Functions {
		if p.earlier[i] == nil {
			r := rivalsOf(&p.current.Functions[i])
			r.current = append(r.current, i)
		}
	}
	for _, r := range byKey {
		if len(r.old) != 1 || len(r.current) != 1 {
			continue
		}
		if before := &p.old.Functions[r.old[0]]; p.mayBeSame(before, &p.current.Functions[r.current[0]]) {
			p.earlier[r.current[0]], p.isPaired[r.old[0]] = before, true
		}
	}
}

func (p *pairing) mayBeSame(old, current *functionRow) bool {
	build := p.old.builds[old.Module]
	isOneBuild := build != "" && build == p.current.builds[current.Module]
	bothHaveFiles := old.File != "" && current.File != ""
	return !isOneBuild || !bothHaveFiles || (old.File == current.File && old.Line == current.Line)
}
