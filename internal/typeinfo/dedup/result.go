package dedup

import (
	"cmp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
)

// Result is the merged types, and where each node went.
type Result struct {
	Types *ctype.Graph

	units []shapedUnit
	ids   []ctype.ID // by state
}

// ID returns the merged type of a unit's node.
func (r *Result) ID(unit int, ref Ref) ctype.ID {
	if ref == 0 {
		return ctype.None
	}
	return r.ids[r.units[unit].states[ref]]
}

// exemplar is the first node of a class.
type exemplar struct {
	shape, unit, firstEdge uint32
}

func (m *merger) result(classOf []uint32, pointerSize int) *Result {
	r := &Result{Types: ctype.New(pointerSize), units: m.units}
	var exemplars []exemplar
	exemplars, r.ids = m.numberClasses(classOf)
	r.Types.Grow(len(exemplars))
	var pool fieldPool
	var fields []Field
	for _, e := range exemplars {
		u := &m.units[e.unit]
		edges := u.edges[e.firstEdge:]
		fields = append(fields[:0], m.shape(e.shape)...)
		for i, f := range fields {
			if f.Type&open == 0 {
				fields[i].Type = Ref(r.ids[f.Type])
			} else {
				fields[i].Type, edges = Ref(r.ids[u.states[edges[0]]]), edges[1:]
			}
		}
		r.Types.Add(m.typeOf(fields, &pool))
	}
	for index, u := range m.units {
		for _, trait := range u.traits {
			if t := r.Types.Type(r.ID(index, trait.Node)); t != nil {
				t.Align, t.NonTrivial = max(t.Align, trait.Align), t.NonTrivial || trait.NonTrivial
				t.Sign, t.Function = t.Sign|trait.Sign, max(t.Function, m.Text(trait.Function))
				t.InDoubt = t.InDoubt || trait.InDoubt
				t.FromCXX = t.FromCXX || (trait.FromCXX && t.Kind == ctype.Forward)
			}
		}
	}
	return r
}

// numberClasses gives out IDs in order of first appearance, and returns them by state.
func (m *merger) numberClasses(classOf []uint32) ([]exemplar, []ctype.ID) {
	exemplars := make([]exemplar, 0, m.shapeCount)
	classIDs := make([]ctype.ID, m.stateCount())
	// This loop sees every node, so all that it needs of a state is in one word.
	const seen = 1 << 31
	openRefs := make([]uint32, m.stateCount())
	for state := range openRefs {
		openRefs[state] = m.facts[m.shapeOf(uint32(state))].openRefs
	}
	openRefs[0] = seen
	for index, u := range m.units {
		edge := uint32(0)
		for _, state := range u.states {
			word := openRefs[state]
			if word&seen == 0 {
				openRefs[state] |= seen
				shape, class := m.shapeOf(state), classOf[state]
				if resolved := m.facts[shape].isForward && class != state; !resolved && classIDs[class] == ctype.None {
					exemplars = append(exemplars, exemplar{shape, uint32(index), edge})
					classIDs[class] = ctype.ID(len(exemplars))
				}
			}
			edge += word &^ seen
		}
	}
	ids := make([]ctype.ID, m.stateCount())
	for state, class := range classOf {
		ids[state] = classIDs[class]
	}
	return exemplars, ids
}

// typeOf builds a type from a shape whose references have become IDs.
func (m *merger) typeOf(shape []Field, pool *fieldPool) ctype.Type {
	n := nodeOf(shape)
	fields, extras := shape[shapeHeadLen:len(shape)-int(n.Extras)], shape[len(shape)-int(n.Extras):]
	t := ctype.Type{
		Kind: n.Kind, Name: m.Text(n.Name), Size: n.Size, Bits: n.Bits, BitOffset: uint16(n.BitOffset),
		Ref: ctype.ID(shape[0].Type), Index: ctype.ID(shape[1].Type),
		Reversed: n.Reversed, Hidden: n.Reversed, Convention: n.Convention,
	}
	if len(extras) > 0 && !n.Kind.IsTagged() {
		t.Source, t.Target = m.Text(extras[0].Name), ctype.ID(extras[0].Type)
		t.Hidden = n.Kind == ctype.Integer
	}
	switch n.Kind {
	case ctype.Integer:
		t.Flags = ctype.IntFlags(n.Detail)
		// illumos fits the size to the width, and names a bit-field "int:8".
		t.Hidden = t.Hidden || t.Ref != ctype.None || uint64(t.Bits) != 8*t.Size || strings.Contains(t.Name, ":")
	case ctype.Float:
		t.Format = ctype.FloatFormat(n.Detail)
	case ctype.Pointer:
		t.Name, t.Space = "", t.Name
		t.Source = cmp.Or(t.Source, strings.Repeat("&", int(n.Detail)))
	case ctype.Forward:
		t.Tag = ctype.Kind(n.Detail)
	case ctype.Array:
		t.Size, t.Count, t.Vector = 0, n.Size, n.Detail == Vector
	case ctype.Function:
		t.Variadic, t.Unprototyped, t.Params = n.Detail == Variadic, n.Detail == Unprototyped, carve(&pool.params, len(fields))
		for i, f := range fields {
			t.Params[i] = ctype.ID(f.Type)
		}
	case ctype.Struct, ctype.Union:
		t.Members = carve(&pool.members, len(fields))
		for i, f := range fields {
			t.Members[i] = ctype.Member{Name: m.Text(f.Name), Type: ctype.ID(f.Type), Offset: f.Value}
		}
		t.Virtuals = m.virtualsOf(extras)
	case ctype.Enum:
		t.Enumerators = carve(&pool.enumerators, len(fields))
		for i, f := range fields {
			t.Enumerators[i] = ctype.Enumerator{Name: m.Text(f.Name), Value: int64(f.Value)}
		}
		if len(extras) > 0 {
			t.Wide = make(map[string]string, len(extras))
		}
		for _, f := range extras {
			t.Wide[t.Enumerators[f.Value].Name] = m.Text(f.Name)
		}
	}
	return t
}

func (m *merger) virtualsOf(extras []Field) *ctype.Virtuals {
	if len(extras) == 0 {
		return nil
	}
	v := &ctype.Virtuals{}
	for _, f := range extras {
		if f.Name == 0 {
			v.Bases = append(v.Bases, ctype.VirtualBase{Type: ctype.ID(f.Type), OffsetAt: f.Value})
		} else {
			v.Methods = append(v.Methods, ctype.Method{Name: m.Text(f.Name), Type: ctype.ID(f.Type), Slot: int(f.Value)})
		}
	}
	return v
}

// fieldPool saves an allocation for each type.
type fieldPool struct {
	params      []ctype.ID
	members     []ctype.Member
	enumerators []ctype.Enumerator
}

func carve[T any](pool *[]T, n int) []T {
	const largestChunk = 4096
	if n == 0 {
		return nil
	}
	if n > cap(*pool)-len(*pool) {
		*pool = make([]T, 0, max(n, min(2*cap(*pool), largestChunk)))
	}
	*pool = (*pool)[:len(*pool)+n]
	return slices.Clip((*pool)[len(*pool)-n:])
}
