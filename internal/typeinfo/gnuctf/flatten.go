package gnuctf

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// Flat is the dictionaries of one file as a single graph.
type Flat struct {
	Types *ctype.Graph
	// Vague names the members, variables and structs that gcc could not describe.
	Vague []string
	// Doubtful names the enums that may be smaller than the linker says.
	Doubtful []string
	// MaybePacked names the structs whose size is right only if they are not packed.
	MaybePacked []string

	objects   map[string][]ctype.ID
	functions map[string][]ctype.Type
}

// Flatten joins dictionaries, and mends what gcc and ld get wrong in them. No scalar is aligned beyond maxAlign, unless that is 0.
func Flatten(dicts []*Dict, variables []ctfelf.Symbol, maxAlign uint64) *Flat {
	f := &Flat{Types: ctype.New(dicts[0].Types.PointerSize()), objects: map[string][]ctype.ID{}, functions: map[string][]ctype.Type{}}
	used := usedFunctions(dicts)
	ids := map[*ctype.Type]ctype.ID{}
	for _, d := range dicts {
		for _, t := range d.Types.All() {
			// gcc gives each function a record, where Sun CTF has only an entry.
			if t.Kind != ctype.Function || used[t] {
				ids[t] = ctype.ID(len(ids) + 1)
			}
		}
	}
	for _, d := range dicts {
		moved := func(t ctype.Type) ctype.Type {
			t.Params, t.Members = slices.Clone(t.Params), slices.Clone(t.Members)
			t.Refs(func(id *ctype.ID) { *id = ids[d.Types.Type(*id)] })
			if t.Kind == ctype.Function { // int (*)() is stored with an ellipsis
				t.Name, t.Variadic = "", t.Variadic && len(t.Params) > 0
			}
			return t
		}
		for _, t := range d.Types.All() {
			if ids[t] != ctype.None {
				f.Types.Add(moved(*t))
			}
		}
		for _, e := range slices.Concat(d.Objects, d.Variables) {
			if id := ids[d.Types.Type(e.Type)]; id != ctype.None && !slices.Contains(f.objects[e.Name], id) {
				f.objects[e.Name] = append(f.objects[e.Name], id)
			}
		}
		for _, e := range d.Functions {
			if t := d.Types.Type(e.Type); t != nil && t.Kind == ctype.Function {
				f.functions[e.Name] = append(f.functions[e.Name], moved(*t))
			}
		}
	}
	f.mendSizes(variables, maxAlign)
	f.dropOverflowedStructs()
	f.fillUnknownMembers()
	return f
}

func usedFunctions(dicts []*Dict) map[*ctype.Type]bool {
	used := map[*ctype.Type]bool{}
	for _, d := range dicts {
		for _, t := range d.Types.All() {
			t.Refs(func(id *ctype.ID) {
				if target := d.Types.Type(*id); target != nil && target.Kind == ctype.Function {
					used[target] = true
				}
			})
		}
	}
	return used
}

// dropOverflowedStructs finds the structs of 512 MiB or more, whose sizes and
// offsets gcc wraps around at 32 bits.
func (f *Flat) dropOverflowedStructs() {
	for _, t := range f.Types.All() {
		overflowed := slices.ContainsFunc(t.Members, func(m ctype.Member) bool {
			size, _ := f.Types.Size(m.Type)
			return size > t.Size && f.Types.Type(m.Type).Kind != ctype.Integer // a packed bit-field's type may be the larger
		})
		if overflowed {
			f.Vague = append(f.Vague, t.Kind.String()+" "+t.Name)
			*t = ctype.Type{Name: t.Name}
		}
	}
}

func (f *Flat) isUnknown(id ctype.ID) bool {
	t := f.Types.Type(f.Types.Resolve(id))
	for t != nil && t.Kind == ctype.Array {
		t = f.Types.Type(f.Types.Resolve(t.Ref))
	}
	return t != nil && t.Kind == ctype.Unknown
}

// fillUnknownMembers gives a member of no known size the bytes up to the next one.
func (f *Flat) fillUnknownMembers() {
	for id := range f.Types.Last() {
		t := *f.Types.Type(id + 1)
		for i, m := range t.Members {
			if !f.isUnknown(m.Type) {
				continue
			}
			end := 8 * t.Size
			if t.Kind == ctype.Struct && i+1 < len(t.Members) {
				end = t.Members[i+1].Offset
			}
			t.Members[i].Type = f.bytes((max(end, m.Offset) - m.Offset) / 8)
			f.Vague = append(f.Vague, t.Name+"."+m.Name)
		}
	}
}

func (f *Flat) bytes(count uint64) ctype.ID {
	element := f.Types.Add(ctype.Type{Kind: ctype.Integer, Name: "unsigned char", Size: 1, Bits: 8, Flags: ctype.Char})
	return f.Types.Add(ctype.Type{Kind: ctype.Array, Ref: element, Count: count})
}

// Match fills in the types of a file's symbols. GNU CTF knows them only by
// name, so a name that several share is left to its one global, if it has one.
func (f *Flat) Match(file *elffile.File, symbols *ctfelf.Symbols, objects []ctype.ID, functions []ctype.Type) {
	matchEach(file, symbols.Objects, objects, func(s *ctfelf.Symbol, name string) (ctype.ID, bool) {
		candidates := f.objects[name]
		if len(candidates) > 1 { // declared as well as defined
			candidates = slices.DeleteFunc(slices.Clone(candidates), func(id ctype.ID) bool {
				size, _ := f.Types.Size(id)
				return size != s.Size
			})
			candidates = slices.CompactFunc(candidates, func(a, b ctype.ID) bool {
				return areAlike(f.Types, f.Types.Type(f.Types.Resolve(a)), f.Types.Type(f.Types.Resolve(b)))
			})
		}
		if len(candidates) != 1 {
			return ctype.None, false
		}
		if f.isUnknown(candidates[0]) {
			f.Vague = append(f.Vague, s.Name)
			return f.bytes(s.Size), true
		}
		return candidates[0], true
	})
	matchEach(file, symbols.Functions, functions, func(_ *ctfelf.Symbol, name string) (ctype.Type, bool) {
		candidates := slices.CompactFunc(slices.Clone(f.functions[name]), func(a, b ctype.Type) bool { return areAlike(f.Types, &a, &b) })
		if len(candidates) == 1 {
			return candidates[0], true
		}
		return ctype.Type{}, false
	})
}
