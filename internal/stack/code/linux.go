package code

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// Linux changes its code as it runs, and resumes after faults. Tables say where, and each row becomes a frame.Detour:
//
//	.altinstructions   call clear_page_orig   may be replaced by   call clear_page_erms, which goes on after it
//	__jump_table       nop                    may become           jmp trace, or the other way round
//	__ex_table         mov (%rdi), %rax       may fault, and go on at its fixup
//	__bug_table        ud2                    goes on, if it is a WARN
//
// A row starts with two distances of 32 bits from themselves, or on some 32-bit processors with addresses.
// The size of a row varies between versions, so each form is tried until all rows lead to code.

// patches is what those tables say.
type patches struct {
	detours []frame.Detour // by At
	traps   []uint64       // those of __bug_table, sorted
	// replacements are the alternatives, by start. No symbol describes them.
	replacements map[uint64]replacement
}

type replacement struct{ end, resume uint64 }

// row is the bytes of one, and their address.
type row struct {
	at         uint64
	data       []byte
	isAbsolute bool
}

func (a *analysis) isLinux() bool {
	return a.program.File.Section(".altinstructions") != nil ||
		slices.ContainsFunc(a.program.Members, func(m *program.Member) bool { return m.IsKernel || m.IsModule })
}

// place returns where one of the distances in a row leads.
func (a *analysis) place(r row, word int) uint64 {
	if r.isAbsolute {
		return uint64(a.order.Uint32(r.data[4*word:])) &^ a.codeBit
	}
	address := r.at + uint64(4*word) + uint64(int32(a.order.Uint32(r.data[4*word:])))
	return address << (64 - 8*a.word) >> (64 - 8*a.word)
}

func (a *analysis) readPatches() {
	if !a.isLinux() {
		return
	}
	a.patches.replacements = map[uint64]replacement{}
	startsInCode := func(r row) bool { return a.isInCodeSection(a.place(r, 0)) }
	joinsCode := func(r row) bool { return startsInCode(r) && a.isInCodeSection(a.place(r, 1)) }
	detour := func(at, to uint64, isFault bool) {
		a.patches.detours = append(a.patches.detours, frame.Detour{At: at, To: to, IsFault: isFault})
	}
	for _, r := range a.rowsOf("__jump_table", joinsCode, 8+a.word) {
		detour(a.place(r, 0), a.place(r, 1), false)
		detour(a.place(r, 0), a.after(a.place(r, 0)), false)
	}
	for _, r := range a.rowsOf("__ex_table", joinsCode, 12, 8) {
		detour(a.place(r, 0), a.place(r, 1), true)
	}
	for _, r := range a.rowsOf("__bug_table", startsInCode, 12, 8) {
		const isWarning = 1
		a.patches.traps = append(a.patches.traps, a.place(r, 0))
		flags := r.data[4:]
		if len(r.data) == 12 {
			flags = r.data[10:] // after a file and a line
		}
		if a.order.Uint16(flags)&isWarning != 0 {
			detour(a.place(r, 0), a.after(a.place(r, 0)), false)
		}
	}
	slices.Sort(a.patches.traps)
	isAlternative := func(r row) bool {
		_, length := lengthsOf(r)
		return startsInCode(r) && (length == 0 || joinsCode(r))
	}
	for _, r := range a.rowsOf(".altinstructions", isAlternative, 12, 14, 13) {
		old, length := lengthsOf(r)
		at, to := a.place(r, 0), a.place(r, 1)
		if length == 0 {
			to = at + old
		} else {
			a.patches.replacements[to] = replacement{to + length, at + old}
		}
		detour(at, to, false)
	}
	slices.SortStableFunc(a.patches.detours, func(a, b frame.Detour) int { return cmp.Compare(a.At, b.At) })
}

// lengthsOf returns those of the code that an alternative replaces, and of its own. They follow 2 or 4 bytes of features.
func lengthsOf(r row) (old, replacement uint64) {
	lengths := r.data[len(r.data)&^1-2:]
	return uint64(lengths[0]), uint64(lengths[1])
}

// after returns the address of the next instruction.
func (a *analysis) after(address uint64) uint64 {
	var in insn.Inst
	if !a.setAt(address).Decode(&in, a.SectionAt(address).From(address), address, 0) {
		return address
	}
	return address + uint64(in.Len)
}

// rowsOf returns those of all the tables of a name. In a vmlinux one may be a part of a section, between two symbols.
func (a *analysis) rowsOf(name string, isValid func(row) bool, sizes ...int) (all []row) {
	var tables []row
	for i := range a.Sections {
		if s := &a.Sections[i]; s.Name == name {
			tables = append(tables, row{at: s.Start, data: s.Data})
		}
	}
	if name == "__jump_table" {
		start, end := a.symbols.Find("__start_"+name), a.symbols.Find("__stop_"+name)
		if start != nil && end != nil && start.Address < end.Address {
			if in := a.SectionAt(start.Address); in != nil && in.Name != name && end.Address <= in.End {
				tables = append(tables, row{at: start.Address, data: in.From(start.Address)[:end.Address-start.Address]})
			}
		}
	}
	for _, table := range tables {
		rows := splitRows(table, isValid, sizes)
		if rows == nil && a.word == 4 {
			table.isAbsolute = true
			rows = splitRows(table, isValid, sizes)
		}
		if rows == nil {
			a.log.Warnf(a.program.File.Name, "%s has a form that is not known, so the code that it leads to is only guessed", name)
		}
		all = append(all, rows...)
	}
	return all
}

func splitRows(table row, isValid func(row) bool, sizes []int) []row {
	for _, size := range sizes {
		var rows []row
		for at := 0; len(table.data)%size == 0 && at < len(table.data); at += size {
			rows = append(rows, row{table.at + uint64(at), table.data[at : at+size], table.isAbsolute})
		}
		if rows != nil && !slices.ContainsFunc(rows, func(r row) bool { return !isValid(r) }) {
			return rows
		}
	}
	return nil
}

func (p *patches) detoursWithin(start, end uint64) []frame.Detour {
	rest := p.detours[sort.Search(len(p.detours), func(i int) bool { return p.detours[i].At >= start }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].At >= end })]
}

// addStaticCalls lets the trampoline of each static call go anywhere, besides where it first leads.
func (b *builder) addStaticCalls(functions []*routine) {
	for _, r := range functions {
		if f := &b.graph.Functions[r.id]; strings.HasPrefix(f.Name, "__SCT__") {
			f.Sites = append(f.Sites, graph.Site{Tail: true, At: f.Place, Detail: "a static call, which the kernel may point at another function"})
		}
	}
}

// A module reaches only a small part of the kernel by calls, and all of it by a guess at any pointer. So the routines of a
// vmlinux that is a further file are dormant until a walk leads to them, and no pointer is guessed.

// lullKernel makes them so.
func (a *analysis) lullKernel() {
	for _, m := range a.program.Members[min(1, len(a.program.Members)):] {
		for _, r := range a.routines {
			if m.IsKernel && m.Memory.Holds(r.entry) {
				r.isDormant, a.isPartlyRead = true, true
			}
		}
	}
}

// wake reports whether a routine was dormant. It may be nil.
func (r *routine) wake() bool {
	if r == nil || !r.isDormant {
		return false
	}
	r.isDormant = false
	return true
}

// wakeUsed wakes what some routines call, and what a module points at. It reports whether any was dormant.
func (a *analysis) wakeUsed(walked []*routine) (again bool) {
	if !a.isPartlyRead {
		return false
	}
	for _, found := range a.pointers {
		again = (!a.isInKernel(found.at) && a.byEntry[found.to&^a.codeBit].wake()) || again
	}
	for _, r := range walked {
		for _, callee := range r.callees {
			again = callee.wake() || again
		}
		for i := 0; i < len(r.result.References) && !a.isInKernel(r.entry); i++ {
			again = a.byEntry[r.result.References[i]&^a.codeBit].wake() || again
		}
	}
	return again
}

// isInKernel reports whether an address is in a vmlinux that is a further file.
func (a *analysis) isInKernel(address uint64) bool {
	m := a.program.MemberAt(address)
	return m != nil && m.IsKernel && m != a.program.Members[0]
}
