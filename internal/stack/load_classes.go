package stack

import (
	"github.com/innards-dev/innards/internal/program"
)

// The kinds of C++ type information that refer to other types, by the names of their vtables.
const (
	singleBaseVTable    = "_ZTVN10__cxxabiv120__si_class_type_infoE"
	severalBasesVTable  = "_ZTVN10__cxxabiv121__vmi_class_type_infoE"
	pointerVTable       = "_ZTVN10__cxxabiv119__pointer_type_infoE"
	memberPointerVTable = "_ZTVN10__cxxabiv129__pointer_to_member_type_infoE"
	// That of std::ios_base::failure has a single base too.
	streamFailureVTable = "_ZTVSt19__iosfail_type_info"
)

// classDepth returns the longest chain of type information in which each entry is derived from the next, or points to it,
// less the last. It finds the entries by their vtable pointers, since those of local classes may have no symbol.
func classDepth(p *program.Program) int {
	symbols, _ := p.Symbols()
	image, err := p.Image()
	if err != nil {
		return 0
	}
	word := uint64(p.Processor.PointerSize)
	kinds := map[uint64]string{}
	for _, name := range []string{singleBaseVTable, severalBasesVTable, pointerVTable, memberPointerVTable, streamFailureVTable} {
		for _, vtable := range symbols.Named(name) {
			kinds[vtable.Address+2*word] = name
		}
	}
	refers := map[uint64][]uint64{}
	for i := range image.Sections {
		s := &image.Sections[i]
		read := func(at uint64, size uint64) (value uint64) {
			if at < s.End {
				value, _ = image.Initial(s, at, int(size))
			}
			return value
		}
		for at := (s.Start + word - 1) / word * word; at < s.End; at += word {
			if kind, found := kinds[read(at, word)]; found {
				refers[at] = referredTypes(kind, at+2*word, word, read)
			}
		}
	}
	return longestChain(refers)
}

// referredTypes reads the members that follow an entry's vtable pointer and name, as the Itanium ABI lays them out.
func referredTypes(kind string, members, word uint64, read func(at, size uint64) uint64) (types []uint64) {
	const mostBases = 1 << 14
	switch kind {
	case pointerVTable, memberPointerVTable:
		return []uint64{read(members+word, word)}
	case severalBasesVTable:
		for i := range min(read(members+4, 4), mostBases) {
			types = append(types, read(members+8+2*word*i, word))
		}
		return types
	}
	return []uint64{read(members, word)}
}

// longestChain counts the keys on a chain. Only data that merely looks like type information can go round in a circle.
func longestChain(refers map[uint64][]uint64) (longest int) {
	lengths := map[uint64]int{}
	var length func(at uint64) int
	length = func(at uint64) int {
		next, isKey := refers[at]
		if known, isSeen := lengths[at]; isSeen || !isKey {
			return known
		}
		lengths[at] = 1
		for _, to := range next {
			lengths[at] = max(lengths[at], 1+length(to))
		}
		return lengths[at]
	}
	for at := range refers {
		longest = max(longest, length(at))
	}
	return longest
}
