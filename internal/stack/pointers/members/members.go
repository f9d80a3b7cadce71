// Package members finds the member of a struct that an address is of, and how C++ classes are related.
package members

import (
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/ctype"
)

// Place is a position in something of a known type: Offset bytes from its start, plus some multiple of Stride.
type Place struct {
	Offset int64
	Type   ctype.ID
	Stride uint32
}

// Kind is what a word is declared to hold.
type Kind uint8

// The kinds.
const (
	// Storage is a word that may be declared as something else too: an element of an array of numbers or of void pointers.
	Storage Kind = iota
	// Data is a pointer to an object, or a number too narrow for an address.
	Data
	// Code is what may hold the address of a function: a pointer to one, a void pointer or a word.
	Code
	// VTable is the pointer to the table of a C++ object's virtual functions.
	VTable
)

// Member is a member of a struct, wherever that struct may be.
type Member struct {
	Name   string // as "netif.output"
	Owner  ctype.ID
	Offset int64
	// IsInTable says that most of the struct is pointers to functions.
	IsInTable bool
	// IsRustTable says that it is the pointer to the vtable in one of Rust's pointers to a trait object.
	IsRustTable bool
}

// Word is what a Place is declared as.
type Word struct {
	*Member // nil for a variable, or an element of one, that is in no struct
	Kind    Kind
	// Target is the type that it points to, if that is not void or a function.
	Target ctype.ID
	// Prototype is the type of the function that it points to, or nil.
	Prototype *ctype.Type
	IsNumber  bool
	// Class is the outermost struct that has the word as its own, or as one of a base. It is ClassOffset bytes into that.
	Class       ctype.ID
	ClassOffset int64
	// IsFirst says that the word starts a struct, so that its address may be meant as that of the struct.
	IsFirst bool
}

// Index answers questions about one program's types. It is not safe for concurrent use.
type Index struct {
	*ctype.Graph
	word    int64
	words   map[Place][]Word
	reached map[Place][]Word
	// own has the summaries of the graph's own types, by ID from first, and others those of any other ID.
	own     []summary
	first   ctype.ID
	others  map[ctype.ID]*summary
	members map[string]*Member
	// byDeclaration and spellings keep what member and spelling have worked out.
	byDeclaration map[*ctype.Member]*Member
	spellings     map[string]string
	// definitions has the structs by their names without spaces, and typedefs the name for each struct that has none.
	definitions map[string][]ctype.ID
	typedefs    map[ctype.ID]string
	outer       *outerIndex
	// severalBases are the classes with multiple inheritance.
	severalBases []ctype.ID
}

// New indexes a graph.
func New(g *ctype.Graph) *Index {
	x := &Index{
		Graph: g, word: int64(g.PointerSize()), words: map[Place][]Word{}, members: map[string]*Member{},
		reached: map[Place][]Word{}, own: make([]summary, g.Len()), first: g.Last() + 1 - ctype.ID(g.Len()), others: map[ctype.ID]*summary{},
		byDeclaration: map[*ctype.Member]*Member{}, spellings: map[string]string{},
		definitions: map[string][]ctype.ID{}, typedefs: map[ctype.ID]string{},
	}
	for id, t := range g.All() {
		switch {
		case (t.Kind == ctype.Struct || t.Kind == ctype.Union) && t.Name != "":
			x.definitions[unspaced(t.Name)] = append(x.definitions[unspaced(t.Name)], id)
			if len(t.Members) > 1 && t.Members[0].Name == "" && t.Members[1].Name == "" {
				x.severalBases = append(x.severalBases, id)
			}
		case t.Kind == ctype.Typedef && x.typedefs[t.Ref] == "":
			x.typedefs[t.Ref] = t.Name
		}
	}
	return x
}

func unspaced(name string) string { return strings.ReplaceAll(name, " ", "") }

// summary keeps the answers about a type that are asked for most, which would be slow to find in a map.
type summary struct {
	isSet bool
	// leads has the answers of Index.leads, by the number of pointers so far.
	leads  [mostPointers + 1]struct{ isKnown, does bool }
	bareID ctype.ID
	bare   *ctype.Type
	size   int64
	// words is by the offset in words, for places that have no stride. An entry is nil until it is known.
	words []*[]Word
}

func (x *Index) summaryOf(id ctype.ID) *summary {
	var s *summary
	if i := uint64(id - x.first); i < uint64(len(x.own)) {
		s = &x.own[i]
	} else {
		if x.others[id] == nil {
			x.others[id] = &summary{}
		}
		s = x.others[id]
	}
	if !s.isSet {
		s.bareID, s.bare = x.findBare(id)
		size, _ := x.Size(s.bareID)
		s.size, s.isSet = int64(size), true
	}
	return s
}

// Bare returns a type without its typedefs and qualifiers, and the one definition in place of a declaration. It may return nil.
func (x *Index) Bare(id ctype.ID) (ctype.ID, *ctype.Type) {
	s := x.summaryOf(id)
	return s.bareID, s.bare
}

func (x *Index) findBare(id ctype.ID) (ctype.ID, *ctype.Type) {
	id = x.Resolve(id)
	t := x.Type(id)
	if t != nil && t.Kind == ctype.Forward {
		if all := x.definitions[unspaced(t.Name)]; len(all) > 0 && x.Type(all[0]).Size == x.Type(all[len(all)-1]).Size {
			return all[0], x.Type(all[0])
		}
	}
	return id, t
}

// SizeOf returns 0 for a type that has no size.
func (x *Index) SizeOf(id ctype.ID) int64 { return x.summaryOf(id).size }

// Pointee returns what a pointer type points to, if that is a struct, a pointer, a word or an array. Otherwise it returns ctype.None.
func (x *Index) Pointee(id ctype.ID) ctype.ID {
	if _, t := x.Bare(id); t != nil && t.Kind == ctype.Pointer {
		switch to, target := x.Bare(t.Ref); {
		case target == nil:
		case target.Kind == ctype.Struct, target.Kind == ctype.Union, target.Kind == ctype.Pointer, target.Kind == ctype.Array:
			return to
		case target.Kind == ctype.Integer && int64(target.Size) == x.word:
			return to
		}
	}
	return ctype.None
}

// IsStruct reports whether a type is a struct or a union, or an array of them.
func (x *Index) IsStruct(id ctype.ID) bool {
	_, t := x.Bare(id)
	for t != nil && t.Kind == ctype.Array {
		_, t = x.Bare(t.Ref)
	}
	return t != nil && (t.Kind == ctype.Struct || t.Kind == ctype.Union)
}

// Words returns what the word at a place is declared as: several things in a union, and nothing if the place does not fit the type.
func (x *Index) Words(p Place) []Word {
	const mostListed = 256 // words
	if i := p.Offset / max(x.word, 1); p.Stride == 0 && p.Offset >= 0 && i < mostListed && i*x.word == p.Offset {
		s := x.summaryOf(p.Type)
		if more := int(i) + 1 - len(s.words); more > 0 {
			s.words = append(s.words, make([]*[]Word, more)...)
		}
		if s.words[i] == nil {
			words := x.findWords(p)
			s.words[i] = &words
		}
		return *s.words[i]
	}
	words, isKnown := x.words[p]
	if !isKnown {
		words = x.findWords(p)
		x.words[p] = words
	}
	return words
}

func (x *Index) findWords(p Place) []Word {
	size := x.SizeOf(p.Type)
	if size == 0 || p.Stride == 0 || int64(p.Stride)%size != 0 {
		return x.wordsInOne(p)
	}
	// A pointer may be to an element of an array, or step through the array that its struct ends in.
	words := x.wordsInOne(Place{Type: p.Type, Offset: (p.Offset%size + size) % size})
	if x.IsOpenEnded(p.Type) {
		for _, w := range x.wordsInOne(p) {
			if !slices.Contains(words, w) {
				words = append(words, w)
			}
		}
	}
	return words
}

func (x *Index) wordsInOne(p Place) []Word {
	words := x.descend(nil, p, Word{}, 0)
	if p.Stride != 0 {
		words = x.addIndexed(words, p)
	}
	return words
}

// addIndexed allows for a compiler that adds the offset of an array to the index, as in "*(p + 4*(i+2))". That place may
// seem to be in no array, or in the one before. So it counts as being in each array of pointers to functions that follows,
// and if it is in none, then in each that has pointers to structs too.
func (x *Index) addIndexed(words []Word, p Place) []Word {
	if slices.ContainsFunc(words, func(w Word) bool { return w.Prototype == nil }) {
		return words
	}
	isInNone := words == nil
	x.eachArray(p.Type, 0, 0, func(start int64, array *ctype.Type) {
		size := x.SizeOf(array.Ref)
		if start <= p.Offset || size != int64(p.Stride) {
			return
		}
		for _, w := range x.descend(nil, Place{Type: p.Type, Offset: start + ((p.Offset-start)%size+size)%size, Stride: p.Stride}, Word{}, 0) {
			if (w.Prototype != nil || (isInNone && w.Target != ctype.None)) && !slices.Contains(words, w) {
				words = append(words, w)
			}
		}
	})
	if isInNone && words != nil && slices.ContainsFunc(x.Words(Place{Type: p.Type, Offset: p.Offset}), func(w Word) bool { return w.Prototype != nil }) {
		return nil // it may as well step through the members themselves
	}
	return words
}

// eachArray visits the arrays among the members of a struct, and among theirs.
func (x *Index) eachArray(id ctype.ID, offset int64, depth int, visit func(int64, *ctype.Type)) {
	switch _, t := x.Bare(id); {
	case t == nil || depth > deepest:
	case t.Kind == ctype.Array:
		visit(offset, t)
	default:
		for _, m := range t.Members {
			x.eachArray(m.Type, offset+int64(m.Offset/8), depth+1, visit)
		}
	}
}

// deepest is how far structs are followed into one another.
const deepest = 64

func (x *Index) descend(words []Word, p Place, w Word, depth int) []Word {
	id, t := x.Bare(p.Type)
	if t == nil || depth > deepest {
		return words
	}
	switch t.Kind {
	case ctype.Struct, ctype.Union:
		if w.Class == ctype.None {
			w.Class, w.ClassOffset = id, p.Offset
		}
		return x.descendMembers(words, id, p, w, depth)
	case ctype.Array:
		size := x.SizeOf(t.Ref)
		isIndexed := size > 0 && p.Stride != 0 && int64(p.Stride)%size == 0
		if size == 0 || p.Offset < 0 || (t.Count > 1 && p.Offset >= size*int64(t.Count)) {
			return words
		}
		if isIndexed {
			p.Stride = 0
		}
		first := len(words)
		w.Class = ctype.None
		words = x.descend(words, Place{Type: t.Ref, Offset: p.Offset % size, Stride: p.Stride}, w, depth+1)
		// A multiplication may be made of shifts and sums, as 36*i is of 4*(i + 8*i). That leaves a smaller stride.
		if len(words) == first && int64(p.Stride) >= x.word && size%int64(p.Stride) == 0 {
			words = x.descend(words, Place{Type: t.Ref, Offset: p.Offset % size}, w, depth+1)
		}
		if _, element := x.Bare(t.Ref); !x.IsStruct(t.Ref) && element.Kind != ctype.Array && !x.isFunctionPointer(element) && x.Pointee(t.Ref) == ctype.None {
			words = append(words[:first], Word{Member: w.Member})
		}
		return words
	}
	if p.Offset != 0 || p.Stride != 0 {
		return words
	}
	w.Target = x.Pointee(id)
	if w.Kind != VTable {
		w.Kind = x.kindOf(t)
	}
	w.IsNumber = t.Kind != ctype.Pointer
	if x.isFunctionPointer(t) {
		_, w.Prototype = x.Bare(t.Ref)
	}
	return append(words, w)
}

func (x *Index) descendMembers(words []Word, id ctype.ID, p Place, w Word, depth int) []Word {
	t := x.Type(id)
	for i := range t.Members {
		m := &t.Members[i]
		offset := p.Offset - int64(m.Offset/8)
		// What follows an open-ended member may be the room for its elements.
		if offset < 0 || (offset >= x.SizeOf(m.Type) && i < len(t.Members)-1 && !x.IsOpenEnded(m.Type)) {
			continue
		}
		inner := w
		inner.IsFirst = p.Offset == 0 || (w.IsFirst && m.Offset == 0)
		if m.Name != "" {
			inner.Member = x.member(id, m)
			if strings.HasPrefix(m.Name, "_vptr") {
				inner.Kind = VTable
			} else {
				inner.Class = ctype.None
			}
		}
		words = x.descend(words, Place{Type: m.Type, Offset: offset, Stride: p.Stride}, inner, depth+1)
	}
	return words
}

func (x *Index) isFunctionPointer(t *ctype.Type) bool {
	if t.Kind != ctype.Pointer {
		return false
	}
	_, target := x.Bare(t.Ref)
	return target != nil && target.Kind == ctype.Function
}

func (x *Index) kindOf(t *ctype.Type) Kind {
	if t.Kind == ctype.Pointer {
		if _, target := x.Bare(t.Ref); target == nil || target.Kind == ctype.Function || (target.Kind == ctype.Integer && target.Bits == 0) {
			return Code
		}
		return Data
	}
	if t.Kind == ctype.Integer && int64(t.Size) == x.word {
		return Code
	}
	return Data
}

// member is the same for structs of one name, which units may know in more or less detail.
func (x *Index) member(owner ctype.ID, m *ctype.Member) *Member {
	if known := x.byDeclaration[m]; known != nil {
		return known
	}
	t := x.Type(owner)
	key := x.spelling(t.Name)
	if key == "" {
		for _, other := range t.Members {
			key += " " + other.Name
		}
	}
	key += "@" + strconv.FormatUint(m.Offset, 10) // a macro may give it another name in some units
	if t.Kind == ctype.Union {
		key += m.Name
	}
	if x.members[key] == nil {
		name := t.Name
		if name == "" {
			name = x.typedefs[owner]
		}
		x.members[key] = &Member{Owner: owner, Offset: int64(m.Offset / 8), IsInTable: x.isTable(t)}
		x.members[key].IsRustTable = m.Name == "vtable" && len(t.Members) == 2 && t.Members[0].Name == "pointer"
		if name != "" {
			x.members[key].Name = name + "." + m.Name
		}
	}
	x.byDeclaration[m] = x.members[key]
	return x.members[key]
}

func (x *Index) isTable(t *ctype.Type) bool {
	functions := 0
	for _, m := range t.Members {
		if _, member := x.Bare(m.Type); member != nil && x.isFunctionPointer(member) {
			functions++
		}
	}
	return 2*functions >= len(t.Members)
}

// Starts reports whether there is something of a type at a place: the whole, a member or an element.
func (x *Index) Starts(p Place, wanted ctype.ID) bool { return x.starts(p, wanted, 0) }

func (x *Index) starts(p Place, wanted ctype.ID, depth int) bool {
	id, t := x.Bare(p.Type)
	switch {
	case t == nil || depth > deepest || p.Offset < 0:
		return false
	case p.Offset == 0 && x.isSame(id, wanted):
		return true
	case t.Kind == ctype.Array && x.SizeOf(t.Ref) > 0:
		return x.starts(Place{Type: t.Ref, Offset: p.Offset % x.SizeOf(t.Ref)}, wanted, depth+1)
	}
	return slices.ContainsFunc(t.Members, func(m ctype.Member) bool {
		offset := p.Offset - int64(m.Offset/8)
		return offset < x.SizeOf(m.Type) && x.starts(Place{Type: m.Type, Offset: offset}, wanted, depth+1)
	})
}

// AppendStructs appends the named structs that start at a place and are not yet listed, other than as the base of another.
func (x *Index) AppendStructs(structs []ctype.ID, p Place) []ctype.ID {
	id, t := x.Bare(p.Type)
	if t == nil || p.Offset < 0 {
		return structs
	}
	if t.Kind == ctype.Array && x.SizeOf(t.Ref) > 0 {
		return x.AppendStructs(structs, Place{Type: t.Ref, Offset: p.Offset % x.SizeOf(t.Ref)})
	}
	if t.Kind == ctype.Struct && p.Offset == 0 && t.Name != "" && !slices.Contains(structs, id) {
		structs = append(structs, id)
	}
	for _, m := range t.Members {
		if offset := p.Offset - int64(m.Offset/8); offset < x.SizeOf(m.Type) && (m.Name != "" || p.Offset != 0) {
			structs = x.AppendStructs(structs, Place{Type: m.Type, Offset: offset})
		}
	}
	return structs
}

func (x *Index) isSame(a, b ctype.ID) bool {
	a, first := x.Bare(a)
	b, second := x.Bare(b)
	return a == b || (first != nil && second != nil && first.Name != "" && (first.Name == second.Name || x.mayBeOneClass(first.Name, second.Name)))
}

// Fits reports whether a function could be called through a pointer without a cast, or with one that only changes what void stands for.
// The caller may drop a result, but not read one that is not there.
func (x *Index) Fits(result ctype.ID, parameters []ctype.ID, prototype *ctype.Type) bool {
	if x.isVoid(result) && x.SizeOf(prototype.Ref) > 0 && !x.isVoid(prototype.Ref) {
		return false
	}
	return slices.EqualFunc(parameters, prototype.Params, func(a, b ctype.ID) bool {
		_, first := x.Bare(a)
		_, second := x.Bare(b)
		if first == nil || second == nil {
			return true
		}
		if (first.Kind == ctype.Pointer) != (second.Kind == ctype.Pointer) {
			return false
		}
		return first.Kind != ctype.Pointer || !x.IsStruct(first.Ref) || !x.IsStruct(second.Ref) ||
			x.Starts(Place{Type: first.Ref}, second.Ref) || x.Starts(Place{Type: second.Ref}, first.Ref)
	})
}

func (x *Index) isVoid(id ctype.ID) bool {
	_, t := x.Bare(id)
	return t != nil && t.Kind == ctype.Integer && t.Bits == 0
}

// Named returns the structs of a name, as a demangler spells it.
func (x *Index) Named(name string) []ctype.ID {
	switch name {
	case "std::istream", "std::ostream", "std::iostream": // which have mangled names of their own
		name = "std::basic_" + strings.TrimPrefix(name, "std::") + "<char, std::char_traits<char> >"
	}
	return x.definitions[unspaced(name)]
}

// Relation is how one class stands to another.
type Relation struct {
	// Offsets are where the other is a base of it, or the class itself.
	Offsets []int64
	// IsUnclear says that the other may also be a base at some other offset.
	IsUnclear bool
}

// MayDerive reports whether the one may be the other, or derive from it.
func (r Relation) MayDerive() bool { return r.IsUnclear || len(r.Offsets) > 0 }

// Relate finds a base among the bases of a class.
func (x *Index) Relate(class, base ctype.ID) (r Relation) {
	_, wanted := x.Bare(base)
	x.relate(&r, class, wanted.Name, 0, 0)
	return r
}

// Derived returns the classes that have several bases, and derive from one class other than virtually.
func (x *Index) Derived(base ctype.ID) (classes []ctype.ID) {
	for _, id := range x.severalBases {
		if len(x.Relate(id, base).Offsets) > 0 {
			classes = append(classes, id)
		}
	}
	return classes
}

func (x *Index) relate(r *Relation, class ctype.ID, base string, offset int64, depth int) {
	_, t := x.Bare(class)
	switch {
	case t == nil || depth > deepest:
		r.IsUnclear = true
		return
	case t.Name == base:
		r.Offsets = append(r.Offsets, offset)
		return
	case t.Kind == ctype.Forward:
		r.IsUnclear = true
	case x.mayBeOneClass(t.Name, base):
		r.Offsets = append(r.Offsets, offset)
	}
	for _, m := range t.Members {
		if m.Name == "" {
			x.relate(r, m.Type, base, offset+int64(m.Offset/8), depth+1)
		}
	}
	for i := 0; t.Virtuals != nil && i < len(t.Virtuals.Bases); i++ {
		var virtual Relation
		x.relate(&virtual, t.Virtuals.Bases[i].Type, base, 0, depth+1)
		r.IsUnclear = r.IsUnclear || virtual.MayDerive()
	}
}
