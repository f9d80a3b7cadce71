package code

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// The code shows an address, a stride, and perhaps a limit on the index. With a limit, the entries are known.
// Without one, the index stays inside its array, but the code does not say which array that is: a compiler
// folds a constant into the address, so these two calls give the same instruction.
//
//	const handler on_error[4], on_event[4];   // side by side
//	on_event[i]();
//	on_error[4 + i]();                        // for i from -4 to -1
//
// So the arrays beside the address count too, as do those nearby that nothing else refers to, and those whose address
// the function forms. If the file has any further array that could be meant, the result rests on the assumption
// graph.FoldedIndex.

const (
	// farthestArray is how far from the address an array that nothing refers to is taken to be meant.
	farthestArray = 4096
	// paddingLimit is more than the room that alignment leaves between two arrays.
	paddingLimit = 32
)

// shape is the places that an index can reach, from any start.
type shape struct {
	stride  uint64
	phase   uint64 // the address of an entry, modulo the stride
	isPlain bool   // the entries are pointers to functions, and not offsets or pointers to structures
}

// arrayAt returns the object or list that a table starts in, and whether the table starts in the first of several elements.
func (b *builder) arrayAt(t frame.Table) (program.Symbol, bool) {
	if in := b.SectionAt(t.Start); in != nil && in.IsFunctionArray() {
		return wholeSection(in), t.IsStepped || t.Start-in.Start < t.Stride
	}
	object := b.objects.Around(t.Start)
	if object == nil {
		return program.Symbol{}, false
	}
	array, isKnown := *object, true
	if !t.IsChecked {
		var end uint64
		end, isKnown = b.endOfList(t, object)
		array.Size = end - array.Address
	}
	startsInFirst := t.IsStepped || t.Start-array.Address < t.Stride
	return array, isKnown && startsInFirst && array.Size > t.Stride
}

// endOfList allows for an object that is the first member of a list which the linker gathers. Such a list starts at a
// label or an empty object, whatever its name, and ends at another, or with its section. So the list runs to the
// last of those before which every entry is a function or null.
func (b *builder) endOfList(t frame.Table, first *program.Symbol) (end uint64, isKnown bool) {
	in := b.SectionAt(first.Address)
	// A loop's first turn is at a known address, so its table may start with the second member.
	isList := b.isListEdge(first.Address) || (t.IsStepped && b.isListEdge(first.Address-t.Stride))
	if in == nil || !isList {
		return first.End(), true
	}
	i := entriesUpTo(t, first.End())
	for ; t.Start+i*t.Stride < in.End; i++ {
		pointer, ok := t.Entry(b.analysis, i, b.word)
		if ok && (pointer == 0 || b.isFunctionPointer(pointer)) {
			continue
		}
		// A member of the same shape may name a function in ROM, which cannot be told from a number.
		member := b.objects.Around(t.Start + i*t.Stride)
		if member != nil && member.Size%t.Stride == 0 && (!ok || b.mayBeOutsideCode(pointer)) {
			return first.End(), false
		}
		break
	}
	stop := t.Start + i*t.Stride
	if stop >= in.End {
		return max(first.End(), in.End), true
	}
	after, _ := slices.BinarySearch(b.listEdges, stop+1)
	return max(first.End(), b.listEdges[max(after, 1)-1]), true
}

// findListEdges lists the addresses of the labels and the empty objects, which mark the ends of the lists that a linker gathers.
func (a *analysis) findListEdges() {
	for _, marks := range []program.List{a.symbols.Labels(), a.symbols.Markers()} {
		for i := range marks {
			a.listEdges = append(a.listEdges, marks[i].Address)
		}
	}
	slices.Sort(a.listEdges)
}

func (a *analysis) isListEdge(address uint64) bool {
	_, isFound := slices.BinarySearch(a.listEdges, address)
	return isFound
}

// addOtherArrays adds the arrays that an index with no limit may be meant for, besides the one at its address.
func (b *builder) addOtherArrays(found *tableTargets, t frame.Table, own program.Symbol) {
	arrays := b.arraysShapedLike(t)
	if t.Count != 0 { // the index is a narrow number with no sign
		arrays = arraysWithin(arrays, t.Start, t.Start+t.Count*t.Stride)
	}
	counted := 0 // the arrays whose functions are all accounted for
	for _, array := range arraysWithin(arrays, own.Address-min(own.Address, farthestArray), own.End()+farthestArray) {
		// The differences are unsigned, so one that would be negative fails its test.
		isBeside := t.Count == 0 && (own.Address-array.End() < paddingLimit || array.Address-own.End() < paddingLimit)
		holdsFormedAddress := t.Start+t.Back-array.Address < array.Size
		switch {
		case array.Address >= own.Address && array.Address < own.End():
			counted++
		case holdsFormedAddress || !b.isReferenced(array):
			found.isAmbiguous = true
			if b.addEntries(found, wholeOf(t, array)) {
				counted++
			}
		case isBeside:
			var other tableTargets
			if b.addEntries(&other, wholeOf(t, array)) {
				counted++
			}
			found.isAmbiguous = true
			found.beside = append(found.beside, other.functions...)
		}
	}
	// The lists of constructors and destructors lie side by side, and are gone through backwards.
	for i := range b.Sections {
		if s := &b.Sections[i]; s.IsFunctionArray() && t.Count == 0 && (s.Start == own.End() || s.End == own.Address) {
			b.addEntries(found, wholeOf(t, new(wholeSection(s))))
		}
	}
	found.omitsArrays = counted < len(arrays) || b.mayIndexVariable(t)
	found.isAmbiguous = found.isAmbiguous || found.omitsArrays
}

// inArraysFormedBy returns the functions of the arrays whose address a routine forms, if the index of one of its tables could
// reach them. The code may have added a constant to such an address after the index. Past manyEntries they are left to the assumption.
func (b *builder) inArraysFormedBy(r *routine, tables []frame.Table) []graph.ID {
	var found tableTargets
	for _, t := range tables {
		isLimited := t.IsChecked || t.IsStepped || (t.Count != 0 && t.Count < byteValues)
		if isLimited || !t.IsPlain(b.word) || b.tables.entries > manyEntries {
			continue
		}
		b.tables.entries += uint64(len(r.result.References))
		arrays := b.arraysShapedLike(t)
		for _, address := range r.result.References {
			for _, array := range arraysWithin(arrays, address, address+1) {
				if t.Start-array.Address >= array.Size {
					b.addEntries(&found, wholeOf(t, array))
				}
			}
		}
	}
	return found.functions
}

// mayIndexVariable reports whether the file has a writable array that a table's index could reach. It may be filled at run time.
func (b *builder) mayIndexVariable(t frame.Table) bool {
	variables, isKnown := b.tables.variables[t.Stride]
	if !isKnown {
		for i := range b.objects {
			if object := &b.objects[i]; object.Size > t.Stride && object.Size%t.Stride == 0 && !b.isConstant(object.Address) {
				variables = append(variables, object)
			}
		}
		b.tables.variables[t.Stride] = variables
	}
	if t.Count != 0 {
		variables = arraysWithin(variables, t.Start, t.Start+t.Count*t.Stride)
	}
	return len(variables) > 0
}

// siteWithNeighbours is a site whose table has other arrays beside it.
type siteWithNeighbours struct {
	function graph.ID
	site     graph.Site
	beside   []graph.ID
}

// addArraysBeside adds their functions to each site, unless one of them leads back to the site's function. Two
// tables side by side are far more likely than a folded index, and a false cycle would leave no figure at all.
func (b *builder) addArraysBeside() {
	budget := 1 << 22 / (len(b.graph.Functions) + 1) // searches, so that the time stays linear
	widened := map[string]graph.SetID{}
	for _, s := range b.withNeighbours {
		budget--
		if budget < 0 || b.reachedFrom(slices.Clone(s.beside))[s.function] {
			b.assume(s.function, graph.Reason{Kind: graph.FoldedIndex, At: s.site.At, Detail: s.site.Detail})
			continue
		}
		own := s.site.Targets
		key := fmt.Sprint(own, s.beside)
		if widened[key] == 0 {
			targets := slices.Concat(b.graph.Set(own), s.beside)
			slices.Sort(targets)
			widened[key] = b.graph.AddSet(slices.Compact(targets))
		}
		sites := b.graph.Functions[s.function].Sites
		for i := range sites {
			if sites[i].At == s.site.At && sites[i].Targets == own {
				sites[i].Targets = widened[key]
			}
		}
	}
}

// arraysWithin returns those of some sorted arrays that overlap a range.
func arraysWithin(arrays []*program.Symbol, start, end uint64) []*program.Symbol {
	arrays = arrays[sort.Search(len(arrays), func(i int) bool { return arrays[i].End() > start }):]
	return arrays[:sort.Search(len(arrays), func(i int) bool { return arrays[i].Address >= end })]
}

// addEntries adds the functions of a table, and reports whether all its entries are constants.
func (b *builder) addEntries(found *tableTargets, t frame.Table) bool {
	b.tables.entries += t.Count
	for i := range t.Count {
		pointer, ok := t.Entry(b.analysis, i, b.word)
		if !ok {
			return false
		}
		b.addIfFunction(found, pointer)
	}
	return true
}

// arraysShapedLike returns the objects of several elements of a table's stride that have a function where its index could find it.
func (b *builder) arraysShapedLike(t frame.Table) []*program.Symbol {
	key := shape{t.Stride, t.Start % t.Stride, t.IsPlain(b.word)}
	arrays, known := b.tables.arrays[key]
	if known {
		return arrays
	}
	add := func(at uint64) {
		if array := b.objects.Around(at); array != nil && array.Size > t.Stride && array.Size%t.Stride == 0 && !b.vectors.holds(at) {
			arrays = append(arrays, array)
		}
	}
	if key.isPlain {
		var nameless []uint64
		for _, found := range b.pointers {
			if found.at%t.Stride == key.phase && b.isFunctionPointer(found.to) {
				add(found.at)
				if b.mayBeInNamelessArray(found.at) {
					nameless = append(nameless, found.at)
				}
			}
		}
		arrays = append(arrays, runsOf(nameless, t.Stride)...)
	} else { // its entries are offsets or point at structures, and so could be any numbers
		for _, object := range b.objects {
			if b.isConstant(object.Address) {
				add(object.Address)
			}
		}
	}
	slices.SortFunc(arrays, func(a, b *program.Symbol) int { return cmp.Compare(a.Address, b.Address) })
	b.tables.arrays[key] = slices.Compact(arrays)
	return b.tables.arrays[key]
}

// mayBeInNamelessArray is for the constants that clang gives no symbol: a local array's first value, or the table of a switch.
func (b *builder) mayBeInNamelessArray(at uint64) bool {
	in := b.SectionAt(at)
	isData := in != nil && !in.IsCode && !in.IsGOT() && !in.IsFunctionArray()
	return isData && b.objects.Around(at) == nil && b.isConstant(at) && !b.vectors.holds(at)
}

// runsOf makes an array of each run of several places that are a stride apart.
func runsOf(places []uint64, stride uint64) (arrays []*program.Symbol) {
	slices.Sort(places)
	for first, last := 0, 0; first < len(places); first = last + 1 {
		last = first
		for last+1 < len(places) && places[last+1]-places[last] <= stride {
			last++
		}
		if last > first {
			arrays = append(arrays, &program.Symbol{Address: places[first], Size: places[last] + stride - places[first]})
		}
	}
	return arrays
}

func (b *builder) isFunctionPointer(pointer uint64) bool {
	address := b.throughStub(pointer &^ b.codeBit)
	return b.byEntry[address] != nil || b.ExternalAt(address) != nil
}

// wholeSection returns a section as though it were one object.
func wholeSection(s *program.Section) program.Symbol {
	return program.Symbol{Name: s.Name, Address: s.Start, Size: s.End - s.Start}
}
