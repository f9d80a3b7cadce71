package gopcln

// Location is a line of a function.
type Location struct {
	Name, File string
	Line       uint32
}

// inlining returns the list that gives each address its node in the function's tree of
// inlined calls, and the offset of that tree. The list is 0 if nothing was inlined.
func (f Function) inlining() (list, tree uint64) {
	const listIndex, treeIndex = 2, 3 // PCDATA_InlTreeIndex and FUNCDATA_InlTree
	fixed := uint64(11)               // fields before the two arrays
	if f.table.is118 {
		fixed = 10
	}
	lists, dataCount := f.field(listCountField), from(f.record, 4*fixed-1)
	if lists <= listIndex || len(dataCount) == 0 || dataCount[0] <= treeIndex {
		return 0, absent
	}
	return f.field(fixed + listIndex), f.field(fixed + lists + treeIndex)
}

// inlinedCall returns the function that a node inlines, and an address that has the line of the call.
func (f Function) inlinedCall(tree, node uint64) (name string, call uint64, ok bool) {
	t := f.table
	nameAt := 4*node + 1
	if t.is118 {
		nameAt = 5*node + 3
	}
	nodes := from(t.trees, tree)
	name, call = stringAt(t.names, t.field(nodes, nameAt)), f.Entry+t.field(nodes, nameAt+1)
	return name, call, name != "" && call < f.limit
}

func (f Function) locate(name string, address uint64) Location {
	t := f.table
	file, line := f.valueAt(f.field(filesField), address), f.valueAt(f.field(linesField), address)
	if file < 0 || line < 0 {
		return Location{Name: name}
	}
	return Location{name, stringAt(t.files, t.field(t.units, f.field(unitField)+uint64(file))), uint32(line)}
}

// Locations returns the calls at an address, innermost first, or none if Go made no code there.
func (t *Table) Locations(address uint64) ([]Location, error) {
	const deepest = 1000
	f, isFound := t.FunctionAt(address)
	if !isFound || address >= f.End() {
		return nil, nil
	}
	var locations []Location
	list, tree := f.inlining()
	for len(locations) < deepest {
		node := f.valueAt(list, address)
		if node < 0 {
			return append(locations, f.locate(f.Name(), address)), nil
		}
		name, call, ok := f.inlinedCall(tree, uint64(node))
		if !ok || call == address {
			break
		}
		locations, address = append(locations, f.locate(name, address)), call
	}
	return nil, ErrDamaged
}

// hasSoundTrees tries some inlined calls. Each must have a name, and be called from an earlier node.
func (t *Table) hasSoundTrees() bool {
	const enough = 32
	tried := 0
	for i := 0; i < t.count && tried < enough; i++ {
		f := t.Function(i)
		list, tree := f.inlining()
		for _, node := range f.runsAt(list) {
			if node < 0 || tried == enough {
				continue
			}
			if _, call, ok := f.inlinedCall(tree, uint64(node)); !ok || f.valueAt(list, call) >= node {
				return false
			}
			tried++
		}
	}
	return true
}
