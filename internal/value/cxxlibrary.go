package value

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// A class of the standard library is known by its template's name, and by having the members that one of
// libstdc++ and libc++ gives it. Their offsets and types come from the file:
//
//	std::vector<int>   _M_impl._M_start, _M_impl._M_finish, _M_impl._M_end_of_storage   all int *
//	                   __begin_, __end_, and __cap_ or in older versions __end_cap_
//
// A class that lacks one of them has no shape, and is shown as any other struct.

// shape is a class of the standard library: a *text, *sequence, *owner, *optional or pair.
type shape interface {
	read(r *reader, v *Value, at *place, depth int)
}

// library finds the shapes of classes, once for each.
type library struct {
	scope  *scope // nil if there are no files
	shapes map[cType]shape
	nodes  map[*ctype.Graph]map[string]cType // see nodeOf
}

func newLibrary(s *scope) *library {
	return &library{scope: s, shapes: map[cType]shape{}, nodes: map[*ctype.Graph]map[string]cType{}}
}

// defined looks in other files for a class that is only declared, unless a process would have to wait for that.
func (l *library) defined(t cType) cType {
	if l.scope == nil || !l.scope.isCore {
		return t
	}
	return l.scope.defined(t)
}

// shapeOf returns nil for any other type.
func (l *library) shapeOf(t cType) shape {
	class := t.resolved()
	if class.Kind != ctype.Struct || !strings.HasPrefix(class.Name, "std::") {
		return nil
	}
	t = t.related(t.graph.Resolve(t.id))
	found, isKnown := l.shapes[t]
	if isKnown {
		return found
	}
	for _, fit := range layoutsOf(templateOf(class.Name)) {
		f := fitting{library: l, whole: field{object: object{cType: t}}}
		if s := fit(&f); !f.failed {
			found = s
			break
		}
	}
	l.shapes[t] = found
	return found
}

// templateOf turns "std::__cxx11::list<int>" into "list", and a class within that into "".
func templateOf(class string) string {
	name, _, isTemplate := strings.Cut(strings.TrimPrefix(class, "std::"), "<")
	if !isTemplate || len(withArguments(class)) < len(class) {
		return ""
	}
	if space, rest, isNested := strings.Cut(name, "::"); isNested && strings.HasPrefix(space, "__") {
		return rest
	}
	return name
}

// withArguments cuts a text after the first list of a template's arguments in it.
func withArguments(text string) string {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '<':
			depth++
		case '>':
			depth--
			if depth == 0 {
				return text[:i+1]
			}
		}
	}
	return text
}

type layout func(*fitting) shape

func layoutsOf(template string) []layout {
	switch template {
	case "basic_string":
		return []layout{gnuString, gnuSharedString, llvmString}
	case "basic_string_view":
		return []layout{stringView}
	case "vector":
		return []layout{gnuVector, llvmVector, gnuBits, llvmBits}
	case "array":
		return []layout{fixedArray}
	case "deque":
		return []layout{gnuDeque, llvmDeque}
	case "list":
		return []layout{gnuList, llvmList}
	case "forward_list":
		return []layout{forwardList}
	case "map", "multimap", "set", "multiset":
		return []layout{gnuTree, llvmTree}
	case "unordered_map", "unordered_multimap", "unordered_set", "unordered_multiset":
		return []layout{gnuTable, llvmTable}
	case "unique_ptr":
		return []layout{gnuUnique, llvmUnique}
	case "shared_ptr", "weak_ptr":
		return []layout{gnuShared, llvmShared}
	case "optional":
		return []layout{anyOptional}
	case "pair":
		return []layout{anyPair}
	}
	return nil
}

// field is a member at any depth, and its distance from the start of the whole object. The zero field is one that is missing.
type field struct {
	object
	offset uint64
}

func (f field) exists() bool { return f.graph != nil }

func (f field) is(kind ctype.Kind) bool { return f.exists() && f.resolved().Kind == kind }

// members returns those of a name, looking into bases and anonymous unions, in the order of their declarations.
func (f field) members(name string) (found []field) {
	budget := mostSubobjects
	var search func(field)
	search = func(in field) {
		for _, m := range in.resolved().Members {
			budget--
			if budget < 0 {
				return
			}
			if member, offset := memberOf(in.cType, m); m.Name == name {
				found = append(found, field{member, in.offset + offset})
			} else if m.Name == "" {
				search(field{member, in.offset + offset})
			}
		}
	}
	if f.exists() {
		search(f)
	}
	return found
}

// find follows the first of some paths, such as "_M_t._M_impl", that there is. It looks through
// the pairs in which libc++ once kept a member together with an allocator that is usually empty.
func (f field) find(paths ...string) field {
	for _, path := range paths {
		at := f
		for name := range strings.SplitSeq(path, ".") {
			at = append(at.members(name), field{})[0]
			if at.exists() && templateOf(at.resolved().Name) == "__compressed_pair" {
				at = append(at.members("__value_"), field{})[0]
			}
		}
		if at.exists() {
			return at
		}
	}
	return field{}
}

// fitting is one attempt to find a layout in a class. It goes on after a failure, with fields that are missing.
type fitting struct {
	*library
	whole  field
	failed bool
}

func (f *fitting) need(holds bool) { f.failed = f.failed || !holds }

func (f *fitting) pointer(in field, paths ...string) field {
	found := in.find(paths...)
	f.need(found.is(ctype.Pointer))
	return found
}

func (f *fitting) integer(in field, paths ...string) field {
	found := in.find(paths...)
	f.need(found.is(ctype.Integer) && found.resolved().Size <= numberBits/8)
	return found
}

func (f *fitting) template() string { return templateOf(f.whole.resolved().Name) }

// sized is the type of an element.
type sized struct {
	cType
	bytes uint64
}

func (f *fitting) sized(t cType) sized {
	if f.failed {
		return sized{}
	}
	t = f.defined(t)
	size, err := t.size()
	f.need(err == nil && size > 0)
	return sized{t, size}
}

// pointee returns what a field points to.
func (f *fitting) pointee(pointer field) sized {
	if f.failed {
		return sized{}
	}
	return f.sized(pointer.inner())
}

// valueType returns the type of the elements of a container whose nodes keep them as bytes, or are reached only by casts.
// The compiler describes this typedef because the container's methods use it.
func (f *fitting) valueType() sized {
	if f.failed {
		return sized{}
	}
	name := f.whole.resolved().Name + "::value_type"
	found := definitionsIn(f.whole.graph, name)
	f.need(found != nil)
	if f.failed {
		return sized{}
	}
	t, err := agreed(name, found)
	f.need(err == nil)
	if err == nil {
		t = t.related(t.graph.Resolve(t.id))
	}
	return f.sized(t)
}

func nodeTemplates() []string {
	return []string{"_Rb_tree_node<", "_List_node<", "_Fwd_list_node<", "_Hash_node<", "__tree_node<", "__list_node<", "__forward_list_node<", "__hash_node<"}
}

// offsetInNode returns where a node has its element, which is after so many bytes of links and as its alignment needs.
// The node's own type says so best, but a compiler leaves that out of a file that adds no elements.
func (f *fitting) offsetInNode(element sized, links uint64) uint64 {
	if f.failed {
		return 0
	}
	if stored := f.nodeOf(f.whole.cType).find("_M_storage", "_M_data", "_M_value_field", "__value_"); stored.exists() {
		size, _ := stored.size()
		f.need(size == element.bytes)
		return stored.offset
	}
	budget := mostSubobjects
	align := alignmentOf(element.cType, &budget)
	return (links + align - 1) / align * align
}

// nodeOf finds the name of a container's node in that of its allocator, which is among its members and bases.
func (l *library) nodeOf(container cType) field {
	nodes := l.nodes[container.graph]
	if nodes == nil {
		nodes = map[string]cType{}
		l.nodes[container.graph] = nodes
		for g := container.graph; g != nil; g = g.Parent() {
			for id, t := range g.All() {
				if t.Kind == ctype.Struct && strings.HasPrefix(t.Name, "std::") && isNode(t.Name) {
					nodes[nodeIn(t.Name)] = container.related(id)
				}
			}
		}
	}
	pending := []cType{container}
	for i := 0; i < min(len(pending), mostSubobjects); i++ {
		t := pending[i].resolved()
		if name := templateOf(t.Name); name == "allocator" || name == "_Hashtable_alloc" {
			if node, found := nodes[nodeIn(t.Name)]; found {
				return field{object: object{cType: node}}
			}
		}
		for _, m := range t.Members {
			pending = append(pending, container.related(m.Type))
		}
	}
	return field{}
}

func isNode(class string) bool {
	head, _, _ := strings.Cut(class, "<")
	return slices.Contains(nodeTemplates(), head[strings.LastIndexByte(head, ':')+1:]+"<") && withArguments(class) == class
}

// nodeIn returns the outermost node that a name has in it. GCC puts "const" before a type or after it, so that is left out.
func nodeIn(name string) string {
	start := len(name)
	for _, template := range nodeTemplates() {
		if i := strings.Index(name, "::"+template); i >= 0 {
			start = min(start, i)
		}
	}
	return squeeze(strings.ReplaceAll(withArguments(name[start:]), "const", ""))
}

func alignmentOf(t cType, budget *int) uint64 {
	r := t.resolved()
	*budget--
	switch size, _ := t.size(); {
	case *budget < 0:
		return 1
	case r.Kind == ctype.Array:
		return alignmentOf(t.inner(), budget)
	case !cdecl.IsAggregate(r):
		return max(size&-size, 1)
	}
	align := max(uint64(r.Align), 1)
	for _, m := range r.Members {
		align = max(align, alignmentOf(t.related(m.Type), budget))
	}
	return min(align, max(r.Size&-r.Size, 1)) // it may be packed
}
