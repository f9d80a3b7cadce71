package logs

import (
	"bytes"
	"encoding/hex"
	"strings"
)

// mapping is the range of memory that holds an address, as Linux reports it.
type mapping struct {
	start, size uint64
	offset      uint64 // of the address in the file
	hasOffset   bool
}

// instructionFetch is the bit of a page fault's error code which says that the pc itself is bad.
const instructionFetch = 0x10

// segfault reads what Linux logs when a program faults on x86. Newer releases put the offset in the file first:
//
//	shop[412]: segfault at 0 ip 00005581d2a02b41 sp 00007ffc400f7170 error 4 in shop[5581d2a02000+1000]
//	traps: shop[412] trap divide error ip:5581d2a02b41 sp:7ffc400f7170 error:0 in shop[2b41,5581d2a02000+1000]
func (p *parser) segfault(text string) bool {
	if !strings.Contains(text, "+") || !strings.Contains(text, " sp") {
		return false
	}
	before, after, found := strings.Cut(text, " ip:")
	if !found {
		before, after, found = strings.Cut(text, " ip ")
	}
	isSegfault := strings.Contains(before, "]: segfault at ")
	if !found || (!isSegfault && !strings.Contains(before, "] trap ") && !strings.Contains(before, "] general protection")) {
		return false
	}
	pc, rest, hasPC := cutDigits(after)
	f := frame{format: formatSegfault, label: after[:len(after)-len(rest)], pc: pc, exact: true, isTop: true}
	_, rest, _ = strings.Cut(rest, " error")
	code, rest, hasCode := cutDigits(strings.TrimLeft(rest, ": "))
	place, hasPlace := strings.CutPrefix(rest, " in ")
	if !hasPC || !hasCode || !hasPlace || (isSegfault && code&instructionFetch != 0) || !f.readMapping(place) {
		return false
	}
	f.isPastEnd = strings.HasSuffix(before, " trap int3")
	return p.add(f)
}

// readMapping reads "shop[2b41,5581d2a02000+1000]".
func (f *frame) readMapping(text string) bool {
	i := strings.LastIndexByte(text, '[')
	if i < 1 {
		return false
	}
	in := &f.mapping
	number, rest, ok := cutDigits(text[i+1:])
	if ok && strings.HasPrefix(rest, ",") {
		in.offset, in.hasOffset = number, true
		number, rest, ok = cutDigits(rest[1:])
	}
	size, _, hasSize := cutDigits(strings.TrimPrefix(rest, "+"))
	f.module, f.origin, in.start, in.size = text[:i], fromSegment, number, size
	return ok && hasSize && f.pc-in.start < in.size
}

// addressInSegment finds the segment of code that the mapping is, by its size in pages.
func (m *module) addressInSegment(f *frame) (uint64, error) {
	in := f.mapping
	var fits []uint64
	for _, s := range m.File.Segments {
		start := s.Address &^ (pageSize - 1)
		size := (s.Address + s.MemorySize - start + pageSize - 1) &^ (pageSize - 1)
		address := start + f.pc - in.start
		// A separate debug file keeps the addresses, but not the offsets.
		hasOtherOffset := in.hasOffset && s.Size == s.MemorySize && address-s.Address != in.offset-s.Offset
		if isCode(s) && size == in.size && !hasOtherOffset && m.canLoadAt(address, f.pc) && m.holds(address) {
			fits = append(fits, address)
		}
	}
	if len(fits) == 1 {
		return fits[0], nil
	}
	// A program may split its mapping, by changing the protection of a part.
	address, ok := f.pc, !m.movable()
	if in.hasOffset {
		address, ok = m.atFileOffset(in.offset)
	}
	if !ok || !m.holds(address) || !m.canLoadAt(address, f.pc) {
		return 0, m.contradicts("no segment of its code fits a mapping of %#x bytes", in.size)
	}
	f.doubt = doubtMapping
	return address, nil
}

// checkCode reads the "Code: 48 89 e5 <c7> 00 01" that follows a segfault line. Other bytes at the fault mean another build.
func (p *placer) checkCode(text string) {
	w := p.last.witness
	if w == nil || p.last.frame.format != formatSegfault || p.last.frame.isPastEnd || !p.files.isOpen(w.module) || w.module.isOverwritten {
		return
	}
	_, after, _ := strings.Cut(text, "Code: ")
	_, after, _ = strings.Cut(after, "<")
	logged, err := hex.DecodeString(strings.NewReplacer(" ", "", ">", "").Replace(after))
	code := w.module.Program.CodeFrom(p.last.address)
	n := min(len(logged), len(code))
	w.hasMisfit = w.hasMisfit || (err == nil && !bytes.Equal(logged[:n], code[:n]))
}
