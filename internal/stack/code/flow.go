package code

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// flowView is the file as packages pointers and lift see it.
type flowView struct {
	*builder
	isNumber map[*routine]bool // see findNumbers
}

// followPointers gives targets to the sites that no table explains.
func (b *builder) followPointers(functions []*routine) {
	isPending := func(f graph.Function) bool {
		return slices.ContainsFunc(f.Sites, func(site graph.Site) bool { return pointers.IsPending(&site) })
	}
	if b.CorrectCompiler || b.SkipsPointers || b.unread.proof != "" || len(b.taken) == 0 || !slices.ContainsFunc(b.graph.Functions, isPending) {
		return
	}
	if why := UnreadCode(b.program); why != "" {
		b.note("pointers are not followed, since " + why)
		return
	}
	if b.overlay != nil {
		b.note("pointers are not followed, since sections " + b.overlay.Name + " share addresses")
		return
	}
	if most := b.mostFollowed(); Size(b.program) > most {
		b.note(fmt.Sprintf("pointers are not followed in more than %d MiB of code, so indirect calls may reach any function whose address is taken", most>>20))
		return
	}
	view := flowView{b, b.findNumbers()}
	in := &pointers.Input{File: view, Graph: b.graph, Program: b.program, Image: b.Image, Symbols: b.symbols, FindsRoutes: b.FindsRoutes, IsCoarse: b.IsCoarse}
	in.Types, in.Tagged = b.types(), b.tagged
	runTimes := b.runTimes()
	lifted, others := b.chooseLifted(functions, runTimes)
	code, declared := b.liftAll(lifted, in.Types)
	b.walkers = nil // which frees their memory
	b.admitDoubtfulTags(code)
	b.describeSharing(in)
	b.describeFunctions(in, lifted, code)
	b.shareRunTimes(in, others, runTimes)
	b.shareWithOtherFiles(in, lifted)
	in.Literals = b.loadedLiterals(lifted, code)
	for _, r := range lifted {
		in.Functions[r.id].Declared = declared[r.id]
		if view.isNumber[r] {
			in.Functions[r.id] = pointers.Function{Names: in.Functions[r.id].Names}
		}
	}
	switch pointers.Follow(in) {
	case pointers.NotAtAll:
		b.note("following pointers took more than its budget of work, so indirect calls may reach any function whose address is taken")
		return
	case pointers.Coarsely:
		if in.Types == nil {
			b.note("there are too many pointers to follow those to data, and no debug information to tell members of structs apart (compile with -g)")
		}
	case pointers.Finely:
	}
	b.taken = slices.DeleteFunc(b.taken, func(id graph.ID) bool { return !in.Functions[id].IsTaken })
}

// mostFollowed returns the most bytes of code in which pointers are followed. Merely lifting the code takes twice as
// long as all the rest, and a large hosted program shares so much with its libraries that little would come of it.
func (b *builder) mostFollowed() int64 {
	if b.IsHosted && b.program.Members == nil {
		return 2 << 20
	}
	return 8 << 20
}

// findNumbers returns the routines that only a table of numbers suggests: they have no name in a file that names its
// functions, and the table has other words that are no addresses, and none that is a named function's.
func (b *builder) findNumbers() map[*routine]bool {
	isNumber := map[*routine]bool{}
	if !b.symbols.Table.IsFull() || b.symbols.LacksStatics {
		return isNumber
	}
	addresses, hasNamed := map[*program.Symbol]uint64{}, map[*program.Symbol]bool{}
	for _, found := range b.pointers {
		if object, r := b.objects.Around(found.at), b.byEntry[found.to&^b.codeBit]; object != nil && r != nil {
			addresses[object]++
			hasNamed[object] = hasNamed[object] || (r.isSized && b.fitsCode(found.to))
		}
	}
	for _, found := range b.pointers {
		if r := b.byEntry[found.to&^b.codeBit]; r != nil && r.isSpeculative && !r.called && len(r.names) == 0 {
			object := b.objects.Around(found.at)
			earlier, isSeen := isNumber[r]
			isNumber[r] = (earlier || !isSeen) && object != nil && !hasNamed[object] && 2*addresses[object]*uint64(b.word) < object.Size
		}
	}
	for address := range referencesOf(b.routines) {
		delete(isNumber, b.byEntry[address&^b.codeBit])
	}
	return isNumber
}

// readTypes returns nil if the file has none.
func (b *builder) readTypes() *typeinfo.Program {
	types, err := typeinfo.ReadProgram(b.program.First().File, typeinfo.Options{DebugDirs: b.DebugDirs})
	if err != nil && !errors.Is(err, dwarf.ErrNoDebugInfo) {
		b.log.Warn(fmt.Errorf("%w; types are not used to follow pointers", err))
	}
	return types
}

// liftAll returns slices by ID, with nil for a function of another file.
func (b *builder) liftAll(functions []*routine, types *typeinfo.Program) ([]*lift.Function, []*pointers.Declared) {
	code, declared := make([]*lift.Function, len(b.graph.Functions)), make([]*pointers.Declared, len(b.graph.Functions))
	b.walkers.each(functions, func(w *walker, r *routine) {
		if w.lifter == nil {
			w.lifter = lift.New(b.convention, liftView{b.analysis})
			w.lifter.HasOwnHandlers = !b.IsHosted
		}
		b.describe(&w.function, r)
		g, _ := w.GraphOf(&w.function)
		var probes []lift.Probe
		if types != nil {
			declared[r.id] = pointers.Declare(types, r.entry, b.convention.General())
			probes = declared[r.id].Probes
		}
		code[r.id] = w.lifter.Lift(g, probes)
	})
	return code, declared
}

// describeFunctions first adds to the graph any function outside the file that only the lifted code calls.
func (b *builder) describeFunctions(in *pointers.Input, functions []*routine, code []*lift.Function) {
	for _, f := range code {
		for i := 0; f != nil && i < len(f.Calls); i++ {
			if f.Calls[i].Kind == lift.Direct {
				b.idOf(f.Calls[i].Target)
			}
		}
	}
	in.Functions, in.IsWhole = make([]pointers.Function, len(b.graph.Functions)), true
	for id := range in.Functions {
		in.Functions[id].Names = namesOf(&b.graph.Functions[id])
	}
	for _, r := range functions {
		f := &in.Functions[r.id]
		f.Code, f.IsCalled, f.NeverReturns = code[r.id], r.called, !r.returns
		f.SwitchesStack = r.result.Has(frame.StackSwitch) || r.result.Has(frame.ThreadStackSwitch)
		for _, address := range r.result.Nested {
			if id, isFunction := b.functionAt(address); isFunction {
				f.Nested, in.Shared = append(f.Nested, id), append(in.Shared, address)
			}
		}
		if !r.called && r.callee.MustInline { // it is lifted with each function that uses it
			f.Code = nil
		}
		if r.looksUpSymbols && r.called { // its result may be any file's
			f.Code, code[r.id] = nil, nil
		}
		if code[r.id] == nil || code[r.id].IsPartial || r.result.Has(frame.Undecodable) {
			in.IsWhole = false
		}
		if code[r.id] == nil {
			b.shareAll(in, r)
		}
	}
	for _, id := range b.taken {
		in.Functions[id].IsTaken = true
	}
	for _, address := range b.exported() {
		if r := b.byEntry[address&^b.codeBit]; r != nil && r.id >= 0 {
			in.Functions[r.id].IsExported = true
		}
	}
	if table := b.graph.Vectors; table != nil {
		for _, vector := range table.Vectors {
			in.Functions[vector.Handler].IsHandler = true
		}
	}
}

// loadedLiterals leaves out those that a function loads which was not lifted whole.
func (b *builder) loadedLiterals(functions []*routine, code []*lift.Function) map[uint64]bool {
	if b.program.Processor.Linking.LiteralTable == "" {
		return nil
	}
	literals := map[uint64]bool{}
	for _, r := range functions {
		isWhole := code[r.id] != nil && !code[r.id].IsPartial && !r.result.Has(frame.Undecodable)
		for _, at := range r.result.Reads {
			if earlier, isSeen := literals[at]; b.symbols.Data.Holds(at) {
				literals[at] = isWhole && (earlier || !isSeen)
			}
		}
	}
	return literals
}

// shareAll lets all escape that a routine which cannot be read may come by.
func (b *builder) shareAll(in *pointers.Input, r *routine) {
	in.Shared = append(in.Shared, r.result.References...)
	for _, call := range r.result.Calls {
		in.Shared = append(in.Shared, b.pointerTo(call.Target))
	}
	for code := b.partOf(r).Code; len(code) >= b.word; code = code[b.word:] {
		if n := b.order.Uint(code[:b.word]); b.Allocated.Holds(n) {
			in.Shared = append(in.Shared, n)
		}
	}
}

// describeSharing lists what is reached in other ways than by the code's own loads.
func (b *builder) describeSharing(in *pointers.Input) {
	for _, pointer := range slices.Concat(b.relativeTargets, b.fromOffsets) {
		if id, isFunction := b.functionAt(pointer); isFunction && !slices.Contains(in.Hidden, id) {
			in.Hidden = append(in.Hidden, id)
		}
	}
	for _, entry := range b.unwind.Personalities {
		in.Shared = append(in.Shared, b.pointerTo(entry))
	}
	in.Shared = slices.Concat(in.Shared, b.ownResolvers(), b.inUnreadSlots, b.Unmodelled, b.exported())
	for _, found := range b.pointers {
		switch s := b.SectionAt(found.at); {
		case s == nil || s.Name == ".tdata" || (s.IsCode && b.program.Processor.Linking.RelocatesCode && b.RelocationAt(found.at, 1) != nil):
			in.Shared = append(in.Shared, found.to)
		case found.at%uint64(b.word) != 0:
			in.Unaligned = append(in.Unaligned, found.at)
		}
	}
}

// exported returns the addresses that the dynamic linker can give to other files.
func (b *builder) exported() (addresses []uint64) {
	if b.program.Members != nil {
		return b.Exported
	}
	s := b.program.File.SectionOfType(elf.SHT_DYNSYM)
	if s == nil {
		return nil
	}
	table, err := b.program.File.SymbolTable(s)
	for i := 1; err == nil && i < table.Len(); i++ {
		if symbol, err := table.At(i); err == nil && symbol.InSection() && symbol.Type() != elf.STT_TLS {
			addresses = append(addresses, symbol.Value)
		}
	}
	return addresses
}

// FunctionAt adds no function to the graph.
func (v flowView) FunctionAt(pointer uint64) (graph.ID, bool) {
	address := v.throughStub(pointer &^ v.codeBit)
	if id, isKnown := v.outside[address]; isKnown {
		return id, v.ExternalAt(address) != nil || v.rom[pointer]
	}
	if r := v.byEntry[address]; r == nil || v.isNumber[r] {
		return 0, false
	}
	return v.functionAt(pointer)
}

func (v flowView) Callee(address uint64) graph.ID { return v.idOf(address) }

func (v flowView) MayHoldPointers(s *program.Section) bool { return mayHoldPointers(s) || s.IsGOT() }

func (v flowView) IsStoredTo(r program.Range) bool {
	return len(v.stored.Overlapping(r.Start, r.End)) > 0
}

func (v flowView) IsUnread(r program.Range) bool {
	return len(v.unread.sections.Overlapping(r.Start, r.End)) > 0
}

func (v flowView) IsVector(address uint64) bool { return v.vectors.holds(address) }

type liftView struct{ *analysis }

// Callee takes only setjmp and its like to return twice, and not all that cannot be seen.
func (v liftView) Callee(address uint64) frame.Callee {
	callee := v.analysis.Callee(address)
	if l := v.ExternalAt(v.throughStub(address)); l != nil {
		callee.ReturnsTwice = returnsTwice(l.Name)
	} else if r := v.routineCalledAt(address); r != nil {
		callee.ReturnsTwice = (callee.ReturnsTwice && r.mayReturnTwice(0, false)) || returnsTwice(r.name())
	}
	return callee
}

func returnsTwice(name string) bool {
	return slices.Contains([]string{"setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "vfork", "getcontext", "swapcontext"}, symname.Unversioned(name))
}

// IsBase allows for an upper half, which may be a page or more away from the address.
func (v liftView) IsBase(n uint64, isAddress bool) bool {
	const smallest, page = 1 << 16, 4096
	if (v.IsMovable && !isAddress) || (!v.IsMovable && n < smallest) {
		return false
	}
	reach := max(page, uint64(v.convention.LowHalf/2))
	return len(v.Allocated.Overlapping(n-min(n, reach), n+reach)) > 0 && (!v.IsMovable || n >= page)
}

// IsLowAddress leaves out what one short instruction could have given whole.
func (v liftView) IsLowAddress(n uint64, lacksByte bool) bool {
	const byteRange, largest = 1 << 8, 0xffff
	switch {
	case v.IsMovable || n > largest:
		return false
	case lacksByte:
		return len(v.Allocated.Overlapping(n, n+byteRange)) > 0
	case n < byteRange || !v.Allocated.Holds(n):
		return false
	case n&v.codeBit == v.codeBit && v.Callee(n&^v.codeBit).IsEntry:
		return true
	}
	return slices.ContainsFunc(v.symbols.Objects(), func(s program.Symbol) bool { return s.Address == n })
}
