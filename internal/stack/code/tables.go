package code

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// farthestTable is how far before a table its address may seem to be, once a compiler has folded a subtraction from the index into it.
const farthestTable = 4096

// byteValues is the size of a range that shows the width of an index, and not its limit.
const byteValues = 256

// tableTargets is the functions of one table, if they are known.
type tableTargets struct {
	functions []graph.ID
	name      string
	known     bool
}

// sitesOf settles the indirect calls whose targets the code shows, and leaves the others unresolved.
func (b *builder) sitesOf(r *routine) (sites []graph.Site) {
	for _, found := range r.result.Sites {
		site := graph.Site{Tail: found.Tail, Depth: found.Depth, At: graph.At(found.At)}
		targets, known := b.functionsAt(nil, found.Targets)
		var names []string
		for _, t := range found.Tables {
			table := b.targetsOf(t)
			targets, known = append(targets, table.functions...), known && table.known
			if table.name != "" && !slices.Contains(names, table.name) {
				names = append(names, table.name)
			}
		}
		if known && len(found.Targets)+len(found.Tables) > 0 {
			slices.Sort(targets)
			site.Rule, site.Targets, site.Detail = graph.ByTable, b.graph.AddSet(slices.Compact(targets)), strings.Join(names, ", ")
		}
		if len(sites) == 0 || sites[len(sites)-1] != site {
			sites = append(sites, site)
		}
	}
	return sites
}

// functionsAt adds the functions that pointers lead to, and fails if one that is not null leads elsewhere.
func (b *builder) functionsAt(functions []graph.ID, pointers []uint64) ([]graph.ID, bool) {
	for _, pointer := range pointers {
		if id, ok := b.functionAt(pointer); ok {
			functions = append(functions, id)
		} else if pointer != 0 {
			return functions, false
		}
	}
	return functions, true
}

func (b *builder) targetsOf(t frame.Table) tableTargets {
	found, known := b.tableSets[t]
	if !known {
		found = b.readTable(t)
		b.tableSets[t] = found
	}
	return found
}

// readTable takes the entries that the index can reach. If the code does not limit it, it is taken to stay inside its array.
func (b *builder) readTable(t frame.Table) (found tableTargets) {
	array, isArray := b.arrayAt(t)
	found.name = array.name
	count, stride := t.Count, t.Stride
	if inArray := (array.end() - t.Start + stride - 1) / stride; isArray && (count == 0 || count > inArray && count >= byteValues) {
		if count = inArray; !t.Stepped {
			found.functions = b.unreferencedAfter(array.end(), t)
		}
	}
	if formed := t.Start + t.Back; t.Count == 0 && !t.Stepped && formed >= array.end() {
		if meant := b.symbols.objectAt(formed); meant != nil {
			found.functions = b.appendEntries(found.functions, meant, t)
		}
	}
	// A range may be wider than the values that the index takes. What it finds in other objects need not be a function.
	foreign := array.end()
	if next := firstFrom(b.symbols.objects, t.Start); array.size == 0 {
		if foreign = ^uint64(0); next < len(b.symbols.objects) {
			foreign = b.symbols.objects[next].address
		}
	}
	for i := range count {
		pointer, ok := t.Entry(b.program, i, b.word)
		if ok {
			found.functions, ok = b.functionsAt(found.functions, []uint64{pointer})
		}
		if at := t.Start + i*stride; !ok && (at < foreign || !isArray && !b.isConstant(at)) {
			return tableTargets{}
		}
	}
	found.known = count > 0
	return found
}

// arrayAt returns the object that a table starts in, and whether the table starts in the first of several elements.
func (b *builder) arrayAt(t frame.Table) (symbol, bool) {
	if in := b.sectionAt(t.Start); in != nil && in.isArray() {
		return symbol{name: in.Name, address: in.Address, size: in.Size}, t.Stepped || t.Start-in.Address < t.Stride
	}
	object := b.symbols.objectAt(t.Start)
	if object == nil {
		return symbol{}, false
	}
	// A label marks a list that the linker put together from many objects.
	isList := slices.ContainsFunc(symbolsAt(b.symbols.labels, object.address), marksList)
	return *object, (t.Stepped || t.Start-object.address < t.Stride) && object.size > t.Stride && !isList
}

// marksList tells the start of a list from the labels that every linker script leaves at the edges of sections.
func marksList(label symbol) bool {
	words := strings.FieldsFunc(strings.ToLower(label.name), func(r rune) bool { return r == '_' })
	if slices.Contains(words, "end") || slices.Contains(words, "stop") {
		return false
	}
	return slices.ContainsFunc(words, func(word string) bool {
		return !slices.Contains([]string{"start", "text", "etext", "stext", "data", "sdata", "sidata", "rodata", "srodata", "exidx"}, word)
	})
}

// unreferencedAfter returns the functions in the nearby objects that nothing points at. One of them may be the table that is really meant.
func (b *builder) unreferencedAfter(end uint64, t frame.Table) (functions []graph.ID) {
	objects := b.symbols.objects
	for _, object := range objects[firstFrom(objects, end):max(firstFrom(objects, end), firstFrom(objects, end+farthestTable))] {
		isVectors := b.vectors != nil && object.address >= b.vectors.start && object.address < b.vectors.end
		if !b.isReferenced(&object) && !isVectors {
			functions = b.appendEntries(functions, &object, t)
		}
	}
	return functions
}

// appendEntries adds the functions that a table would give if it reached into a later object.
func (b *builder) appendEntries(functions []graph.ID, object *symbol, t frame.Table) []graph.ID {
	for i := (max(object.address, t.Start) - t.Start + t.Stride - 1) / t.Stride; t.Start+i*t.Stride < object.end(); i++ {
		pointer, ok := t.Entry(b.program, i, b.word)
		if !ok {
			break
		}
		functions, _ = b.functionsAt(functions, []uint64{pointer})
	}
	return functions
}
