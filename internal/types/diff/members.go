package diff

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// member is one that C would find in a struct, be it inside anonymous members.
type member struct {
	name   string
	typ    *ctype.Type
	offset uint64
}

// mark is one step of how a struct's members are ordered and grouped. A member has only a name,
// the start of an anonymous struct or union has all but that, and the zero mark ends a group.
type mark struct {
	name         string
	kind         ctype.Kind
	offset, size uint64
}

// membersOf gives each member a name of its own: a C++ base is called by its type.
func (c *comparer) membersOf(g *ctype.Graph, t *ctype.Type) (members []member, grouping []mark) {
	type group struct {
		rest   []ctype.Member
		offset uint64
	}
	// Opening each anonymous type only once keeps this linear.
	opened, namesakes := map[*ctype.Type]bool{}, map[string]int{}
	for stack := []group{{t.Members, 0}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		if len(top.rest) == 0 {
			stack = stack[:len(stack)-1]
			grouping = append(grouping, mark{})
			continue
		}
		m := member{top.rest[0].Name, g.Type(top.rest[0].Type), top.offset + top.rest[0].Offset}
		if base := g.Type(g.Resolve(top.rest[0].Type)); m.name == "" && cdecl.IsAggregate(base) && base.Name != "" {
			m.typ = base // clang names a base by the typedef that the source used
		}
		top.rest = top.rest[1:]
		isAnonymousGroup := m.name == "" && cdecl.IsAggregate(m.typ) && m.typ.Name == ""
		if isAnonymousGroup && (!opened[m.typ] || len(m.typ.Members) == 0) {
			opened[m.typ] = true
			stack = append(stack, group{m.typ.Members, m.offset})
			grouping = append(grouping, mark{"", m.typ.Kind, m.offset, m.typ.Size})
			continue
		}
		if m.typ != nil {
			m.offset += uint64(m.typ.BitOffset)
		}
		if m.name == "" {
			m.name = "(" + cdecl.Declaration(g, m.typ, "") + ")"
			if c.sides[0].byClang != c.sides[1].byClang {
				m.name = withoutArguments(m.name)
			}
		}
		if class, isClangs := strings.CutPrefix(m.name, "_vptr$"); isClangs {
			m.name = vtablePointer + class
		}
		namesakes[m.name]++
		if namesakes[m.name] > 1 {
			m.name += "#" + strconv.Itoa(namesakes[m.name])
		}
		members = append(members, m)
		grouping = append(grouping, mark{name: m.name})
	}
	return members, grouping
}

func (c *comparer) compareMembers(j job) {
	before, oldGrouping := c.membersOf(c.sides[0].Types, j.pair[0])
	after, newGrouping := c.membersOf(c.sides[1].Types, j.pair[1])
	reported := len(c.changes)
	oldByName, kept := make(map[string]*member, len(before)), make(map[string]bool, len(after))
	for i := range before {
		oldByName[before[i].name] = &before[i]
	}
	for _, m := range after {
		kept[m.name] = true
	}
	for _, m := range before {
		if !kept[m.name] {
			text := c.sides[0].loosen(m.typ)
			c.report(j.subject, "member-removed", m.name, text, "", "member %s (%s) removed from %s", m.name, text, position(m.offset))
		}
	}
	for _, m := range after {
		old := oldByName[m.name]
		if old == nil {
			text := c.sides[1].loosen(m.typ)
			c.report(j.subject, "member-added", m.name, "", text, "member %s (%s) added at %s", m.name, text, position(m.offset))
			continue
		}
		if types := (pair{old.typ, m.typ}); !strings.HasPrefix(m.name, vtablePointer) && !c.same(types, j.owner, inside(j.subject, m.name)) {
			was, is := c.spellBoth(types)
			c.report(j.subject, "member-type-changed", m.name, was, is, "member %s changed type from %s to %s", m.name, was, is)
		}
		if old.offset != m.offset {
			c.report(j.subject, "member-moved", m.name, strconv.FormatUint(old.offset, 10), strconv.FormatUint(m.offset, 10),
				"member %s moved from %s to %s", m.name, position(old.offset), position(m.offset))
		}
	}
	if len(c.changes) == reported && !slices.Equal(oldGrouping, newGrouping) {
		c.report(j.subject, "members-regrouped", "", "", "", "members are ordered or grouped differently, at the same offsets")
	}
}

// loosen notes a type that has no counterpart, and spells it.
func (s *side) loosen(t *ctype.Type) string {
	s.loose = append(s.loose, t)
	return cdecl.Declaration(s.Types, t, "")
}

// inside names the anonymous type of a member. The name stops growing at some depth.
func inside(subject, member string) string {
	const longest = 4096
	if len(subject) > longest {
		return subject
	}
	return subject + "." + member
}

func position(bits uint64) string {
	if bits%8 == 0 {
		return fmt.Sprintf("offset %d", bits/8)
	}
	return fmt.Sprintf("offset %d bit %d", bits/8, bits%8)
}
