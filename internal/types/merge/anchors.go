package merge

import (
	"debug/elf"
	"hash/crc32"
	"slices"

	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// A linker can be told to point a name at other code, by --defsym or by a script. GNU ld
// then keeps the size of the definition that it overrides, so only the address gives it away:
//
//	m.o      .text+0: hook, .text+16: main
//	r.o      .text+0: real
//	linked   0x1130: main, 0x1150: hook and real
//
// So the anchors of a section vote on where it went, and one that has its address to itself counts for
// more: main outvotes hook. Had hook a section of its own, its bytes would show that it is no twin of real.

// anchorOf returns the one definition that an output symbol can have come from, or nil.
func (x *matcher) anchorOf(out *outputSymbol) *inputSymbol {
	definitions := x.globals[out.symbolKey]
	if len(definitions) != 1 || (out.Local() && len(x.byKey[out.symbolKey]) > 1) {
		return nil
	}
	if s := definitions[0]; s.strength == strong && x.sizeFits(s, out) {
		return s
	}
	return nil
}

func (x *matcher) findAnchors() {
	x.findCrowds()
	type ballot struct {
		inputSection
		shift uint64
	}
	weights, best := map[ballot]int{}, map[inputSection]int{}
	for i := range x.outputs {
		out := &x.outputs[i]
		s := x.anchorOf(out)
		if s == nil || s.section == 0 {
			continue
		}
		b := ballot{inputSection{s.input, s.section}, out.address - s.offset}
		weights[b]++
		if x.isAlone(s, out) {
			weights[b] += len(x.outputs)
		}
		if weights[b] > best[b.inputSection] {
			best[b.inputSection], x.shift[b.inputSection] = weights[b], b.shift
		}
	}
	x.isPlaced, x.isSplit = map[inputSection]bool{}, map[inputSection]bool{}
	for b, weight := range weights {
		if weight == best[b.inputSection] && b.shift != x.shift[b.inputSection] {
			x.isSplit[b.inputSection] = true
		}
		x.isPlaced[b.inputSection] = best[b.inputSection] > len(x.outputs)
	}
	for i := range x.outputs {
		out := &x.outputs[i]
		if s := x.anchorOf(out); s != nil && x.couldBe(s, out) {
			x.place[s.input][s.family] = out.address
		}
	}
}

// isAlone reports whether the only other globals at the address of out are aliases of its definition.
func (x *matcher) isAlone(s *inputSymbol, out *outputSymbol) bool {
	return !slices.ContainsFunc(x.crowds[out.address], func(other *outputSymbol) bool {
		definitions := x.globals[other.symbolKey]
		return len(definitions) > 0 && !slices.ContainsFunc(definitions, s.isAliasOf)
	})
}

func (s *inputSymbol) isAliasOf(other *inputSymbol) bool {
	return s.input == other.input && s.section == other.section && s.offset == other.offset
}

func (x *matcher) findCrowds() {
	first := make(map[uint64]*outputSymbol, len(x.outputs))
	x.crowds = map[uint64][]*outputSymbol{}
	for i := range x.outputs {
		out := &x.outputs[i]
		switch other := first[out.address]; {
		case out.Size == 0 || !out.InSection():
		case other == nil:
			first[out.address] = out
		case x.crowds[out.address] == nil:
			x.crowds[out.address] = []*outputSymbol{other, out}
		default:
			x.crowds[out.address] = append(x.crowds[out.address], out)
		}
	}
}

// doubtRedirected looks at the addresses that definitions share without being aliases or twins. Unless its
// neighbours or its bytes show a definition to be the one that is there, its symbol may as well be a rival's.
func (x *matcher) doubtRedirected() {
	for _, crowd := range x.crowds {
		crowd = slices.DeleteFunc(crowd, func(out *outputSymbol) bool {
			return len(out.sources) != 1 || out.sources[0].strength == local || out.sources[0].section == 0
		})
		var all []*inputSymbol
		for _, out := range crowd {
			all = append(all, out.sources[0])
		}
		if !slices.ContainsFunc(all, func(s *inputSymbol) bool { return !mayShareAddress(s, all[0]) }) {
			continue
		}
		for i, out := range crowd {
			s := all[i]
			hasItsBytes := s.contents != 0 && s.contents == hashContents(x.linked, out.Symbol)
			if !x.isPlaced[inputSection{s.input, s.section}] && !hasItsBytes {
				out.sources = all
			}
		}
	}
}

func mayShareAddress(a, b *inputSymbol) bool {
	return a.isAliasOf(b) || (a.contents != 0 && a.contents == b.contents)
}

// hashContents returns 0 for a symbol that can be written to, or whose bytes are not in the file.
func hashContents(f *elffile.File, s *ctfelf.Symbol) uint64 {
	section := &f.Sections[s.Section]
	if section.Flags&(elf.SHF_WRITE|elf.SHF_COMPRESSED) != 0 || !section.InFile() {
		return 0
	}
	start := s.Value
	if s.Type() == elf.STT_FUNC {
		start = f.CodeAddress(start)
	}
	if f.Type != elf.ET_REL {
		start -= section.Address
	}
	data, err := f.Contents(section)
	if err != nil || start > uint64(len(data)) || s.Size > uint64(len(data))-start {
		return 0
	}
	return s.Size<<32 | uint64(crc32.ChecksumIEEE(data[start:][:s.Size]))
}
