package code

import (
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
)

const (
	// byteValues is the size of a range that shows the width of an index, and not its limit.
	byteValues = 256
	// manyEntries is how many are read before the parts of one array are no longer told apart, to keep the graph linear in size.
	manyEntries = 1 << 18
)

// resolution is how well the pointers of a table or a site are known. Greater is worse, so max combines two.
type resolution uint8

const (
	allKnown    resolution = iota
	anyTaken               // one is not a constant, or is no function: the call may reach any whose address is taken
	intoRoutine            // one leads to the middle of a routine
	intoImport             // one is read from a variable of another file, or from ROM
)

// tableTargets is the functions of one table, or of one site.
type tableTargets struct {
	functions   []graph.ID
	beside      []graph.ID  // those of the arrays on either side, which may be meant instead
	set         graph.SetID // of the functions, if they are allKnown
	name        string
	resolution  resolution
	isAmbiguous bool // other arrays than the one at the address may be meant
	omitsArrays bool // the functions of some of those are left out: the assumption graph.FoldedIndex
}

// tableReader remembers what tables hold, since many sites share them.
type tableReader struct {
	byTable map[frame.Table]tableTargets
	bySite  map[string]tableTargets
	arrays  map[shape][]*program.Symbol
	// variables are the writable arrays, by the size of their elements.
	variables map[uint64][]*program.Symbol
	entries   uint64 // read so far
}

func (b *builder) resolveByTables(r *routine, site *graph.Site, found frame.Site) {
	targets := b.targetsOfSite(found)
	if targets.isAmbiguous && len(found.Tables) == 1 && b.staysInArray(r, found.At, found.Tables[0]) {
		// Read it again as a table that is known to start in its array. The copy leaves the walk's result as it is.
		found.Tables = []frame.Table{found.Tables[0]}
		found.Tables[0].IsStepped = true
		targets = b.targetsOfSite(found)
	}
	switch targets.resolution {
	case allKnown:
		site.Rule, site.Targets, site.Detail = graph.ByTable, targets.set, targets.name
		if targets.omitsArrays {
			b.assume(r.id, graph.Reason{Kind: graph.FoldedIndex, At: site.At, Detail: targets.name})
		}
		beside := targets.beside
		if targets.omitsArrays {
			beside = slices.Concat(beside, b.inArraysFormedBy(r, found.Tables))
		}
		if len(beside) > 0 {
			b.withNeighbours = append(b.withNeighbours, siteWithNeighbours{r.id, *site, beside})
		}
	case intoImport:
		site.Detail = "its table points at memory that the file does not describe"
	case intoRoutine:
		site.Detail = "its table leads to the middle of a function"
	}
}

func (b *builder) targetsOfSite(found frame.Site) tableTargets {
	if len(found.Targets) == 0 && len(found.Tables) == 1 {
		return b.targetsOf(found.Tables[0])
	}
	key := fmt.Sprint(found.Targets, found.Tables)
	all, known := b.tables.bySite[key]
	if known {
		return all
	}
	var names []string
	for _, pointer := range found.Targets {
		b.addTarget(&all, pointer)
	}
	for _, t := range found.Tables {
		table := b.targetsOf(t)
		all.functions = append(all.functions, table.functions...)
		all.beside = append(all.beside, table.beside...)
		all.resolution = max(all.resolution, table.resolution)
		all.isAmbiguous = all.isAmbiguous || table.isAmbiguous
		all.omitsArrays = all.omitsArrays || table.omitsArrays
		if table.name != "" && !slices.Contains(names, table.name) {
			names = append(names, table.name)
		}
	}
	all.name = strings.Join(names, ", ")
	b.finishTargets(&all)
	b.tables.bySite[key] = all
	return all
}

func (b *builder) finishTargets(found *tableTargets) {
	slices.Sort(found.functions)
	found.functions = slices.Clip(slices.Compact(found.functions))
	if found.resolution == allKnown {
		found.set = b.graph.AddSet(found.functions)
	}
}

// addTarget adds the function that a pointer leads to, which may be outside the file. A null pointer is never called.
func (b *builder) addTarget(found *tableTargets, pointer uint64) {
	id, isFunction := b.functionAt(pointer)
	switch address := pointer &^ b.codeBit; {
	case isFunction:
		found.functions = append(found.functions, id)
	case pointer == 0:
	case b.mayBeOutsideCode(pointer):
		found.functions = append(found.functions, b.idOf(address))
	case b.fitsCode(pointer) && b.isCode(address) && b.sizedAround(address) != nil:
		found.resolution = max(found.resolution, intoRoutine)
	default:
		found.resolution = max(found.resolution, anyTaken)
	}
}

// addIfFunction is addTarget for a word that may not be a pointer to a function at all. It reports whether it is one, or null.
func (b *builder) addIfFunction(found *tableTargets, word uint64) bool {
	id, isFunction := b.functionAt(word)
	if isFunction {
		found.functions = append(found.functions, id)
	}
	return isFunction || word == 0
}

func (b *builder) targetsOf(t frame.Table) tableTargets {
	array := b.objects.Around(t.Start)
	if b.tables.entries > manyEntries && array != nil && t.Count != 0 && t.Count <= entriesUpTo(t, array.End()) {
		t = wholeOf(t, array)
	}
	found, known := b.tables.byTable[t]
	if !known {
		found = b.readTable(t)
		b.finishTargets(&found)
		b.tables.byTable[t] = found
	}
	return found
}

func entriesUpTo(t frame.Table, end uint64) uint64 {
	return (max(end, t.Start) - t.Start + t.Stride - 1) / t.Stride
}

// wholeOf returns the table of all the entries in an array that an index of a table can reach.
func wholeOf(t frame.Table, array *program.Symbol) frame.Table {
	if t.Start >= array.Address {
		t.Start -= (t.Start - array.Address) / t.Stride * t.Stride
	} else {
		t.Start += entriesUpTo(t, array.Address) * t.Stride
	}
	t.Count, t.IsChecked, t.IsReloaded, t.IsStepped, t.Back = entriesUpTo(t, array.End()), true, false, false, 0
	return t
}

// readTable takes the entries that the index can reach.
func (b *builder) readTable(t frame.Table) (found tableTargets) {
	array, isArray := b.arrayAt(t)
	found.name = array.Name
	count, inArray := t.Count, entriesUpTo(t, array.End())
	if t.IsMerged && count > inArray {
		return b.readMergedTables(t)
	}
	// A count that no comparison gave, and that overruns the array, may be no more than the range of a byte.
	isWidthOnly := !t.IsChecked && count >= byteValues && count > inArray && isArray
	isLimited := count != 0 && !isWidthOnly
	switch {
	case isLimited && t.IsReloaded:
		count = max(count, inArray)
	case isLimited:
	case !isArray:
		return tableTargets{resolution: anyTaken}
	default:
		count = inArray
	}
	nextObject := b.endOfTable(t.Start, nil)
	b.tables.entries += count
	for i := range count {
		at := t.Start + i*t.Stride
		pointer, isConstant := t.Entry(b.analysis, i, b.word)
		isInArray, hasNoSymbol := at < array.End(), array.Size == 0
		if !isConstant {
			switch {
			case isInArray && b.GivesForeign(pointer, false), at < nextObject && b.isImported(pointer):
				return tableTargets{resolution: intoImport}
			case hasNoSymbol && !t.IsChecked && at >= b.endOfTable(t.Start, b.referenced):
				found.omitsArrays = true // a mask is wider than the table, and something else seems to start here
			case isInArray || !isArray:
				return tableTargets{resolution: anyTaken}
			}
			continue
		}
		switch {
		case isInArray || (hasNoSymbol && t.IsChecked && at < nextObject):
			b.addTarget(&found, pointer)
		case isArray && !t.IsChecked && !b.mayLeadToStructure(t, i, array):
		// A range may be wider than the values that the index takes. What it finds in other objects need not be a function.
		case !b.addIfFunction(&found, pointer) && at < nextObject:
			return tableTargets{resolution: anyTaken}
		}
	}
	if !isLimited && !t.IsStepped {
		b.addOtherArrays(&found, t, array)
	}
	return found
}

// mayLeadToStructure reports false for an entry beyond a table of pointers to structures, if that is no such pointer. The
// index has more bits than the table needs, and the next object may have any words, behind which any others lie.
func (b *builder) mayLeadToStructure(t frame.Table, i uint64, own program.Symbol) bool {
	address, isIndirect := t.Structure(b.analysis, i)
	holder := b.objects.Around(t.Start + i*t.Stride)
	if !isIndirect || holder == nil || own.Size == 0 {
		return true
	}
	whole := wholeOf(t, holder)
	for j := range min(whole.Count, byteValues) {
		other, _ := whole.Structure(b.analysis, j)
		pointer, isConstant := whole.Entry(b.analysis, j, b.word)
		if other != 0 && (b.objects.Around(other) == nil || b.vectors.holds(other) || (isConstant && pointer != 0 && !b.isFunctionPointer(pointer))) {
			return false
		}
	}
	return address != 0
}

// readMergedTables is for code that chooses among tables, as in (c ? defaults : custom)[i & 1](). Only the lowest and the highest
// are known to be tables. Any object between them may be another, so all of the range must be constant.
func (b *builder) readMergedTables(t frame.Table) (found tableTargets) {
	first, last := b.objects.Around(t.Start), b.objects.Around(t.Start+(t.Count-1)*t.Stride)
	if t.IsReloaded && last != nil {
		t.Count = entriesUpTo(t, last.End())
	}
	var names []string
	b.tables.entries += t.Count
	for i := range t.Count {
		object := b.objects.Around(t.Start + i*t.Stride)
		isAtEnd := i == 0 || i == t.Count-1
		isInTable := isAtEnd || object == first || object == last
		if isInTable && object != nil && !slices.Contains(names, object.Name) {
			names = append(names, object.Name)
		}
		switch pointer, isConstant := t.Entry(b.analysis, i, b.word); {
		case !isConstant && ((object != nil && b.isImported(pointer)) || (isAtEnd && b.GivesForeign(pointer, false))):
			return tableTargets{resolution: intoImport}
		case isConstant && isInTable:
			b.addTarget(&found, pointer)
		case !isConstant, !b.addIfFunction(&found, pointer) && b.mayBeOutsideCode(pointer):
			found.resolution = max(found.resolution, anyTaken)
		}
	}
	found.name = strings.Join(names, ", ")
	return found
}
