package cfi

import (
	"debug/elf"
	"sort"
)

// LandingPad says that an exception out of a call between Start and End resumes at Pad.
type LandingPad struct{ Start, End, Pad uint64 }

// LandingPads returns, in order of address, the landing pads of the FDE or ARM
// region that covers an address of a linked file. It reads the table that the
// C, C++, Ada and Rust run-times share.
func (t *Table) LandingPads(pc uint64) ([]LandingPad, error) {
	region := t.regionAt(pc)
	if region.LSDA == 0 {
		return nil, nil
	}
	if t.image.Type == elf.ET_REL {
		return nil, t.image.Errorf("landing pads are known only after linking")
	}
	r, ok := t.image.readerAt(region.LSDA)
	if !ok {
		return nil, t.image.Errorf("the exception table of the code at %#x is not in the file", region.Start)
	}
	pads := r.callSites(region)
	if r.Err != nil {
		return nil, t.image.Errorf("%w", r.Err)
	}
	return pads, nil
}

func (t *Table) regionAt(pc uint64) Region {
	if d := t.Find(pc); d != nil && d.LSDA != 0 {
		return d.Region
	}
	i := sort.Search(len(t.ARMIndex), func(i int) bool { return t.ARMIndex[i].Start > pc })
	if i == 0 || pc >= t.ARMIndex[i-1].End {
		return Region{}
	}
	return t.ARMIndex[i-1]
}

func (r *pointerReader) callSites(region Region) []LandingPad {
	padBase := region.Start
	if e := encoding(r.Uint8()); e != omitted {
		padBase, _ = r.pointer(e, region.Start)
	}
	if types := encoding(r.Uint8()); types != omitted {
		r.ULEB()
	}
	e := encoding(r.Uint8())
	length := r.ULEB()
	if length > uint64(r.Len()) {
		r.Truncated()
	}
	var pads []LandingPad
	covered := region.Start
	for end := r.Pos + int(length); r.Pos < end && r.Err == nil; {
		start, size, pad := region.Start+r.number(e), r.number(e), r.number(e)
		r.ULEB() // the action
		// Where clang splits a function, the length runs on over the tables of the later parts.
		// The run-time never gets that far, since it stops at the first site past the call.
		if start < covered || start >= region.End {
			break
		}
		covered = start + size
		if pad != 0 {
			pads = append(pads, LandingPad{start, covered, r.image.CodeAddress(r.image.wrap(padBase + pad))})
		}
	}
	return pads
}
