package llvm

import (
	"cmp"
	"debug/elf"
	"fmt"
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
)

// unresolved stands for every callee that the linker recorded as 0.
const unresolved = "<unresolved>"

// Read returns the graph that the file's records describe, which outlives the file.
// The functions with records come first, by address, and then those that are only called.
func Read(f *elffile.File, log status.Log) (*graph.Graph, error) {
	if !Has(f) {
		return nil, f.Errorf("no call graph (compile with clang 22 and %s %s)", callsFlag, sizesFlag)
	}
	b, err := buildGraph(f)
	if err != nil {
		return nil, err
	}
	b.warn(log)
	return b.graph, nil
}

func buildGraph(f *elffile.File) (*builder, error) {
	b := &builder{graph: &graph.Graph{}, ids: map[reference]graph.ID{}, untyped: map[uint64]bool{}}
	var err error
	b.image, err = newImage(f)
	if err != nil {
		return nil, err
	}
	b.records, err = b.decode()
	if err != nil {
		return nil, err
	}
	b.names, err = b.readNames()
	if err != nil {
		return nil, err
	}
	if err := b.checkReach(); err != nil {
		return nil, &SectionError{Section: sizesSection, Cause: err}
	}
	b.build()
	return b, nil
}

type builder struct {
	*image
	records *Records
	names   *names
	graph   *graph.Graph
	entries []uint64 // of the functions with records, whose IDs are their indexes here
	ids     map[reference]graph.ID
	untyped map[uint64]bool // the functions that may make an indirect call with no recorded type
}

// checkReach refuses code that short pointers cannot tell apart, since a size might go to the wrong function.
func (b *builder) checkReach() error {
	const shortReach = 1 << 16
	if b.pointerSize() == b.WordSize {
		return nil
	}
	for entry := range b.names.functions {
		if entry >= shortReach {
			return b.Errorf("the 16-bit addresses in %s do not reach code above 64 KiB (give the objects instead)", sizesSection)
		}
	}
	return nil
}

func (b *builder) build() {
	b.separateWrapped()
	b.entries = b.recordedEntries()
	for _, entry := range b.entries {
		b.ids[reference{address: entry}] = b.graph.Add(b.sized(entry))
	}
	for id, entry := range b.entries {
		if r := b.records.Functions[entry]; r != nil {
			b.addCalls(graph.ID(id), r)
		}
	}
	b.addSites()
	b.addGaps()
	b.separateNamesakes()
}

// recordedEntries leaves out the body of an overridden weak function, which has a size but no longer a name.
func (b *builder) recordedEntries() []uint64 {
	entries := slices.Collect(maps.Keys(b.records.Functions))
	for entry := range b.records.Frames {
		if b.records.Functions[entry] == nil && (b.names.stripped || b.names.functions[entry] != nil) {
			entries = append(entries, entry)
		}
	}
	slices.Sort(entries)
	return entries
}

// named returns the function at an address, with nothing but its names.
func (b *builder) named(entry uint64) graph.Function {
	f := graph.Function{Place: graph.At(entry)}
	symbols := b.names.functions[entry]
	if len(symbols) == 0 {
		f.Name = fmt.Sprintf("sub_%x", entry)
		return f
	}
	f.Name = symbols[0].name
	if b.Type == elf.ET_REL && symbols[0].bind == elf.STB_LOCAL { // other objects may have namesakes
		f.Unit = cmp.Or(symbols[0].file, b.Name)
	}
	for i, alias := range symbols[1:] {
		if alias.size > 0 && alias.name != symbols[i].name {
			f.Aliases = append(f.Aliases, alias.name)
		}
	}
	for _, s := range symbols {
		if len(symbols) > 1 && s.size > 0 {
			f.Names = append(f.Names, graph.Name{Link: s.name, Unit: s.file, Binding: s.bind})
		}
	}
	return f
}

// sized returns a function with its frame, or the reason why that is not known.
func (b *builder) sized(entry uint64) graph.Function {
	f := b.named(entry)
	size, known := b.records.Frames[entry]
	f.Source, f.Frame = graph.FromCompiler, max(size, b.returnAddressSize())
	switch {
	case len(b.records.Frames) == 0:
		f.Reasons = []graph.Reason{{Kind: graph.MissingFrame, Detail: "compiled without " + sizesFlag}}
	case !known:
		f.Reasons = []graph.Reason{{Kind: graph.DynamicFrame, Detail: "a variable-length array or alloca, or no " + sizesFlag}}
	}
	return f
}

func (b *builder) addCalls(caller graph.ID, r *Record) {
	calls, listed := make([]graph.Call, 0, len(r.callees)), map[graph.ID]bool{}
	for _, callee := range r.callees {
		if to := b.callee(callee); !listed[to] {
			listed[to] = true
			calls = append(calls, graph.Call{To: to, Depth: b.graph.Functions[caller].Frame})
		}
	}
	b.graph.Functions[caller].Calls = calls
}

// callee returns the function that a call leads to, and adds it if it has no record.
func (b *builder) callee(r reference) graph.ID {
	key := reference{undefined: b.importOf(r)}
	if key.undefined == "" {
		key.address = r.address
	}
	id, known := b.ids[key]
	if !known {
		f := graph.Function{Name: key.undefined}
		if key.undefined == "" {
			f = b.named(r.address)
		}
		id = b.graph.Add(f)
		b.ids[key] = id
	}
	return id
}

// importOf returns the name of a callee whose code the loader chooses, or "" for one that lies at its address.
func (b *builder) importOf(r reference) string {
	if r.undefined != "" {
		return r.undefined
	}
	if name, isResolver := b.names.ifuncs[r.address]; isResolver {
		return cmp.Or(name, fmt.Sprintf("ifunc_%x", r.address))
	}
	if r.address == 0 && !r.thumb {
		// Firmware may have a function at 0, but one in Thumb code would be named as 1.
		if at0 := b.records.Functions[0]; b.codeAt(0) == nil || (at0 != nil && at0.thumb) || (at0 == nil && b.names.functions[0] == nil) {
			return unresolved
		}
	}
	return b.names.slots[b.slotOfStub(r.address)]
}

// separateNamesakes gives each static that shares its name a Unit: its source file,
// or its address where the symbols name no file or the same one twice.
func (b *builder) separateNamesakes() {
	type key struct{ name, file string }
	functions := b.graph.Functions
	perName, perFile := map[string]int{}, map[key]int{}
	staticOf := func(f *graph.Function) (symbol, bool) {
		if symbols := b.names.functions[f.Place.Address]; f.Place.InCode && len(symbols) > 0 {
			return symbols[0], symbols[0].bind == elf.STB_LOCAL
		}
		return symbol{}, false
	}
	for i := range functions {
		perName[functions[i].Name]++
		if s, isStatic := staticOf(&functions[i]); isStatic {
			perFile[key{s.name, s.file}]++
		}
	}
	for i := range functions {
		f := &functions[i]
		if s, isStatic := staticOf(f); isStatic && perName[s.name] > 1 {
			f.Unit = s.file
			if s.file == "" || perFile[key{s.name, s.file}] > 1 {
				f.Unit = f.Place.String()
			}
		}
	}
}

func (b *builder) warn(log status.Log) {
	if b.names.stripped {
		log.Warnf(b.Name, "no symbol table, so functions are named by address (strip with --strip-debug to keep the names)")
	}
	if len(b.records.Frames) == 0 {
		log.Warnf(b.Name, "no frame sizes (compile with %s)", sizesFlag)
	}
	if len(b.records.Functions) == 0 {
		log.Warnf(b.Name, "no calls are recorded (compile with clang 22 and %s)", callsFlag)
	}
}
