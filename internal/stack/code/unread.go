package code

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// unreadData is the variables whose first values are not in the file as they will be in memory.
// Several linkers for firmware compress them, and start-up code unpacks them. Pointers among them cannot be seen.
type unreadData struct {
	sections program.Ranges
	names    []string
	// proof, if not "", is what shows that there are such values. Without it the sections may be mere buffers.
	proof string
}

func (u *unreadData) holds(address uint64) bool {
	return u.sections.Holds(address)
}

func (a *analysis) findUnreadData() {
	if a.IsHosted {
		return
	}
	var blank program.Ranges
	for _, part := range a.Blank() {
		blank = append(blank, part.Range)
	}
	for i := range a.program.File.Sections {
		s := &a.program.File.Sections[i]
		if !s.Loaded() || s.InFile() || s.Size == 0 || s.Flags&elf.SHF_TLS != 0 || namesBlankMemory(s.Name) {
			continue
		}
		before := len(a.unread.sections)
		for _, part := range blank.Overlapping(s.Address, s.Address+s.Size) {
			part = frame.Range{Start: max(part.Start, s.Address), End: min(part.End, s.Address+s.Size)}
			if !a.symbols.Table.IsFull() || len(a.objects.Within(part.Start, part.End)) > 0 {
				a.unread.sections = append(a.unread.sections, part)
			}
		}
		if len(a.unread.sections) == before {
			continue
		}
		a.unread.names = append(a.unread.names, s.Name)
		if s.Name == ".data" && a.symbols.Table.IsFull() {
			a.unread.proof = "section .data has no bytes in the file"
		}
	}
	a.unread.sections = program.Merge(a.unread.sections)
	for _, s := range a.symbols.Functions() {
		if isUnpacker(s.Name) {
			a.unread.proof = s.Name + " unpacks them"
		}
	}
}

// namesBlankMemory knows the names that toolchains give to memory which starts as zeros, or as whatever it was.
func namesBlankMemory(section string) bool {
	name := strings.ToLower(section)
	words := strings.FieldsFunc(name, func(r rune) bool { return r < 'a' || r > 'z' })
	return slices.Contains(words, "zi") || slices.ContainsFunc([]string{"bss", "common", "zero", "noinit", "no_init", "uninit", "heap", "stack"},
		func(word string) bool { return strings.Contains(name, word) })
}

// isUnpacker knows the start-up routines of Arm's, IAR's, SEGGER's and TI's linkers.
func isUnpacker(name string) bool {
	return strings.HasPrefix(name, "__") && slices.ContainsFunc([]string{
		"__decompress", "__iar_packbits_init", "__iar_lz77_init", "__iar_lzw_init", "__iar_rle_init", "__iar_bwt_init",
		"__SEGGER_init_lzss", "__SEGGER_init_zpak", "__SEGGER_init_pack", "__TI_decompress_lzss", "__TI_decompress_rle",
	}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// unreferenced returns the functions that nothing is seen to call or point at. The link kept them for some
// reason, which may be a pointer among the unread data.
func (b *builder) unreferenced() (unreferenced []graph.ID) {
	if len(b.unread.names) == 0 {
		return nil
	}
	handlers := map[uint64]bool{b.entryPoint(): true}
	for _, found := range b.pointers {
		if b.vectors.holds(found.at) {
			handlers[found.to&^b.codeBit] = true
		}
	}
	for _, r := range b.routines {
		if r.id >= 0 && !r.called && !r.callee.MustInline && !handlers[r.entry] {
			unreferenced = append(unreferenced, r.id)
		}
	}
	return unreferenced
}
