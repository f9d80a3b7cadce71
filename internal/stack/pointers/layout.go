package pointers

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// layout divides the image into areas that a pointer does not leave: variables, lists that the linker makes of
// several, functions, and the gaps between all those.
type layout struct {
	*Input
	*insn.Machine
	word  int64
	areas []area // by address
	// pointers are the places of the words in the file that may hold an address, sorted.
	pointers []uint64
	// strings are the addresses in gaps that are referred to and look like text, sorted.
	strings []uint64
	// copies are where flash keeps the first values of variables.
	copies program.Ranges
	// anchors are the addresses in one variable from which the code reaches another: GCC's section anchors.
	anchors map[uint64]bool
}

type area struct {
	program.Range
	name    string
	section *program.Section // nil if the file has no bytes for it
	object  *object          // made when it is first needed

	isWritable, isCode, isGap bool
	// isList says that it is several variables, which the linker has put in a row.
	isList bool
	// isOrdinary says that it is a variable which starts as the file says.
	isOrdinary bool
	// isReferenced says that code or data has an address in it, and isAddressed that not only for a load or store right there.
	isReferenced, isAddressed bool
	isInData                  bool // data has its address
	// functionsEnd is past the last word that holds the address of a function, or 0.
	functionsEnd uint64
}

func newLayout(in *Input) *layout {
	l := &layout{Input: in, Machine: in.Program.Processor.Machine, word: int64(in.Program.Processor.WordSize), anchors: map[uint64]bool{}}
	f := in.Program.File
	sections := slices.Concat(in.Image.Sections, in.Image.Blank())
	slices.SortFunc(sections, program.ByStart)
	for i := range sections {
		if s := &sections[i]; s.Flags&elf.SHF_TLS == 0 {
			l.divide(s.Range, s.Name)
		}
	}
	for s := range f.SegmentsOfType(elf.PT_LOAD) {
		if s.LoadAddress != s.Address && !in.Image.Allocated.Holds(s.LoadAddress) {
			l.copies = append(l.copies, program.Range{Start: s.LoadAddress, End: s.LoadAddress + s.Size})
		}
	}
	l.copies = program.Merge(l.copies)
	return l
}

// divide adds the areas of a section.
func (l *layout) divide(whole program.Range, name string) {
	in := l.Image.SectionAt(whole.Start)
	model := area{section: in, isWritable: in == nil || in.Mutability == program.Writable, isOrdinary: isOrdinarySection(name)}
	var parts []area
	add := func(start, end uint64, name string, isCode bool) {
		a := model
		a.Range, a.name, a.isCode = program.Range{Start: start, End: min(end, whole.End)}, name, isCode
		if a.Start < a.End {
			parts = append(parts, a)
		}
	}
	for _, s := range l.Symbols.Objects().Within(whole.Start, whole.End) {
		add(s.Address, s.End(), s.Name, false)
	}
	for _, s := range l.Symbols.Functions().Within(whole.Start, whole.End) {
		add(s.Address, s.End(), s.Name, true)
	}
	if in != nil && in.IsFunctionArray() {
		add(whole.Start, whole.End, name, false)
	}
	marks := program.Sorted(slices.Concat(l.Symbols.Labels().Within(whole.Start, whole.End+1), l.Symbols.Markers().Within(whole.Start, whole.End+1)))
	for _, s := range marks {
		if startsList(s.Name) && len(l.Symbols.Objects().At(s.Address)) > 0 {
			add(s.Address, endOfList(s, marks, whole.End), s.Name, false)
		}
	}
	sort.SliceStable(parts, func(i, j int) bool { return parts[i].Start < parts[j].Start })
	at := whole.Start
	for _, part := range append(parts, area{Range: program.Range{Start: whole.End, End: whole.End}}) {
		if part.Start < at {
			last := &l.areas[len(l.areas)-1]
			last.isList = last.isList || part.End > last.End
			last.End = max(last.End, part.End)
			at = last.End
			continue
		}
		if part.Start > at {
			gap := model
			gap.Range, gap.name, gap.isGap, gap.isOrdinary = program.Range{Start: at, End: part.Start}, name, true, false
			l.areas = append(l.areas, gap)
		}
		if part.Start < part.End {
			l.areas = append(l.areas, part)
		}
		at = part.End
	}
}

func isOrdinarySection(name string) bool {
	return slices.Contains([]string{".data", ".bss", ".sdata", ".sbss", "bss", "datas"}, name)
}

// startsList tells the symbol that a linker script puts before a list from one that it puts before or after a whole kind of memory.
func startsList(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
	words = slices.DeleteFunc(words, func(word string) bool {
		return slices.Contains([]string{"start", "begin", "base", "region", "image", "section", "kernel", "load", "vma", "run"}, word)
	})
	isMemory := func(word string) bool {
		kinds := []string{"data", "bss", "rodata", "text", "ram", "rom", "flash", "heap", "stack", "noinit", "zero", "relocate", "tls", "tbss", "tdata"}
		return slices.Contains(kinds, word) || slices.Contains(kinds, word[1:]) || word == "sidata"
	}
	isEnd := slices.ContainsFunc(words, func(word string) bool { return word == "end" || word == "stop" || word == "limit" })
	return !isEnd && slices.ContainsFunc(words, func(word string) bool { return !isMemory(word) }) && !slices.Contains(words, "global")
}

// endOfList returns the next mark. Where that starts another list, as with levels of initialization, the two are one.
func endOfList(start program.Symbol, marks program.List, sectionEnd uint64) uint64 {
	for next := range marks.From(start.Address + 1).ByAddress() {
		if slices.ContainsFunc(next, func(s program.Symbol) bool { return !startsList(s.Name) }) {
			return next[0].Address
		}
	}
	return sectionEnd
}

// isMarked reports whether the linker has a symbol at an address, as it has at the end of the variables.
func (l *layout) isMarked(address uint64) bool {
	isMark := func(s program.Symbol) bool {
		return !strings.HasPrefix(s.Name, "$") && !strings.HasPrefix(s.Name, ".L")
	}
	return slices.ContainsFunc(l.Symbols.Labels().At(address), isMark) || slices.ContainsFunc(l.Symbols.Markers().At(address), isMark)
}

// search returns the index of the first area that ends after an address.
func (l *layout) search(address uint64) int {
	return sort.Search(len(l.areas), func(i int) bool { return l.areas[i].End > address })
}

func (l *layout) areaAt(address uint64) *area {
	if i := l.search(address); i < len(l.areas) && l.areas[i].Start <= address {
		return &l.areas[i]
	}
	return nil
}

// mayBeAddress reports whether a constant may be meant as an address at all.
func (l *layout) mayBeAddress(n uint64, isAddress bool) bool {
	isSmallInThumb := l.Program.Processor.CodeBit() != 0 && n <= 0xffff && !l.IsStoredTo(program.Range{Start: n, End: n + 1})
	return n != 0 && (isAddress || (!l.Image.IsMovable && !isSmallInThumb))
}

// wordAt returns the first value of a word, and whether it may be an address. It fails if only the loader knows that.
func (l *layout) wordAt(s *program.Section, at uint64) (n uint64, isAddress, isKnown bool) {
	n, isKnown = l.Image.Initial(s, at, int(l.word))
	isAddress = !l.Image.IsMovable || (l.Image.HasRELR && s.Mutability != program.ReadOnly) || l.Image.RelocationAt(at, int(l.word)) != nil
	return n, isAddress, isKnown
}

// findReferences looks at every constant of the code, and every word of the data.
func (l *layout) findReferences() {
	for _, f := range l.Functions {
		if f.Code == nil {
			continue
		}
		direct := map[*lift.Term]bool{}
		for i := range f.Code.Vars {
			if t := &f.Code.Vars[i].Address; t.From == lift.Constant && t.Offset != 0 {
				direct[t] = true
			}
		}
		for i := range f.Code.Stores {
			if t := &f.Code.Stores[i].Address; t.From == lift.Constant {
				direct[t] = true
			}
		}
		f.Code.EachTerm(func(t *lift.Term) {
			if n := l.Unsigned(t.Offset); t.From == lift.Constant && l.mayBeAddress(n, t.Flags&lift.IsAddress != 0) {
				l.refer(n, t.Stride != 0 || !direct[t])
				if t.Folded > 0 {
					l.noteAnchor(n-uint64(t.Folded), n)
				}
			}
		})
		for _, d := range f.Code.Displaced {
			l.noteAnchor(d.Base, d.To)
		}
	}
	// A pointer to constants counts only once they are known to hold a pointer themselves.
	waiting := map[*area][]uint64{}
	for i := range l.areas {
		a := &l.areas[i]
		if l.isShared(a) {
			a.isReferenced, a.isAddressed, a.isInData = true, true, true
		}
		if a.section != nil && l.MayHoldPointers(a.section) {
			l.findPointers(a, waiting)
		}
	}
	l.pointers = append(l.pointers, l.Unaligned...)
	for i := 0; i < len(l.pointers); i++ {
		holder := l.areaAt(l.pointers[i])
		l.pointers = append(l.pointers, waiting[holder]...)
		delete(waiting, holder)
	}
	slices.Sort(l.pointers)
	slices.Sort(l.strings)
	for _, at := range l.pointers {
		if a := l.areaAt(at); a != nil && a.section != nil {
			n, _, isKnown := l.wordAt(a.section, at)
			if _, isFunction := l.FunctionAt(n); isFunction || !isKnown || l.Tagged[n] != nil {
				a.functionsEnd = at + uint64(l.word)
			}
		}
	}
}

func (l *layout) isShared(a *area) bool { return !a.isCode && l.SharedData.Holds(a.Start) }

func (l *layout) findPointers(a *area, waiting map[*area][]uint64) {
	word := uint64(l.word)
	if a.isCode && !l.Symbols.HasMappings {
		return
	}
	for at := (a.Start + word - 1) &^ (word - 1); at+word <= a.End; at += word {
		if a.isCode && !l.Symbols.Data.Holds(at) {
			continue
		}
		if a.isGap && !a.isReferenced && l.Literals[at] { // each load of it has become a constant
			continue
		}
		n, isAddress, isKnown := l.wordAt(a.section, at)
		if isKnown && (!isAddress || n == 0) {
			continue
		}
		to := cmp.Or(l.areaAt(n), l.areaAt(n-1))
		if to != nil && !a.isCode && !a.section.IsGOT() { // the code's use of those is known
			l.refer(n, true)
			to.isInData = true
		}
		switch _, isFunction := l.FunctionAt(n); {
		case !isKnown, isFunction, l.Tagged[n] != nil, to != nil && l.canChange(to):
			l.pointers = append(l.pointers, at)
		case to != nil && !to.isCode && n%word == 0 && (!l.IsVector(n) || n >= 1<<16):
			waiting[to] = append(waiting[to], at)
		}
	}
}

func (l *layout) refer(address uint64, isAddressed bool) {
	if a := l.areaAt(address); a != nil {
		a.isReferenced, a.isAddressed = true, a.isAddressed || isAddressed
		if isAddressed && a.isGap && a.section != nil && isString(a.section.From(address)) {
			l.strings = append(l.strings, address)
		}
	}
	if before := l.areaAt(address - 1); before != nil && isAddressed { // it may be meant as the end of that
		before.isAddressed = true
	}
}

func (l *layout) noteAnchor(base, to uint64) {
	if a := l.areaAt(base); a != nil && !a.isCode && (to < a.Start || to >= a.End) {
		l.anchors[base] = true
	}
}

// pointersIn returns the places of the words in a range that may hold an address.
func (l *layout) pointersIn(start, end uint64) []uint64 {
	first, _ := slices.BinarySearch(l.pointers, start)
	count, _ := slices.BinarySearch(l.pointers[first:], end)
	return l.pointers[first : first+count]
}

// isInert reports whether no pointer can be read through an address.
func (l *layout) isInert(a *area, address uint64) bool {
	if l.canChange(a) {
		return false
	}
	if l.IsVector(address) && address < 1<<16 { // where flash starts at 0, that is any small number
		return true
	}
	if a.isGap && l.Symbols.Table.IsFull() && isString(a.section.From(address)) {
		return l.isOnlyString(a, address)
	}
	return len(l.pointersIn(a.Start, a.End)) == 0
}

// isOnlyString tells a string from the first value of a local struct that starts like one. Neither has a symbol, so
// nothing says where it ends, and any later function in the gap may be a member. Text often looks like a pointer to
// data, so one of those counts only if it is near, or comes before the next string.
func (l *layout) isOnlyString(gap *area, address uint64) bool {
	const near = 64
	if address < gap.functionsEnd {
		return false
	}
	end := gap.End
	if next, _ := slices.BinarySearch(l.strings, address+1); next < len(l.strings) {
		end = l.strings[next]
	}
	if address%uint64(l.word) == 0 {
		end = max(end, address+near)
	}
	return len(l.pointersIn(address, min(end, gap.End))) == 0
}

func (l *layout) canChange(a *area) bool {
	return a.isWritable || l.IsStoredTo(a.Range)
}

func isString(data []byte) bool {
	for i, b := range data {
		if b == 0 {
			return i != 0
		}
		if b < ' ' && b != '\n' && b != '\r' && b != '\t' && b != 0x1b {
			return false
		}
	}
	return false
}
