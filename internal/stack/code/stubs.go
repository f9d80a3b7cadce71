package code

import (
	"debug/elf"
	"math/bits"

	"github.com/innards-dev/innards/internal/frame"
)

// maxStub is more than the length of any entry of a PLT.
const maxStub = 32

// resolveStubs finds where each entry of a PLT leads. Linkers lay them out in many ways, so it tries every place.
func (p *program) resolveStubs() {
	stubs, walker := map[uint64]uint64{}, frame.NewWalker(p.convention, stubsOnly{p})
	p.stubSlots = map[uint64]uint64{}
	for i := range p.sections {
		s := &p.sections[i]
		for offset := 0; s.isStubs() && offset < len(s.data); offset += 4 {
			at, code := s.Address+uint64(offset), s.data[offset:min(offset+maxStub, len(s.data))]
			if slot, ok := p.slotOfA32Stub(code, at); ok {
				if target, ok := p.Constant(slot, p.word); ok {
					stubs[at], p.stubSlots[at] = target&^p.codeBit, slot
				}
				continue
			}
			r := walker.Walk(&frame.Function{Entry: at, Parts: []frame.Part{{Start: at, Code: code, Sized: true}}})
			if len(r.Calls) == 1 && r.Calls[0].Tail && r.Calls[0].Depth == 0 && len(r.Sites)+len(r.Troubles) == 0 {
				stubs[at] = r.Calls[0].Target
				if len(r.Reads) > 0 {
					p.stubSlots[at] = r.Reads[len(r.Reads)-1]
				}
			}
		}
	}
	for at, target := range stubs {
		if _, isStub := stubs[target]; isStub {
			delete(stubs, at)
		}
	}
	p.stubs = stubs
}

// isLazy reports whether the first call to an address runs the dynamic linker, on the caller's stack.
func (p *program) isLazy(address uint64) bool {
	if !p.bindsLazily {
		return false
	}
	slot, isStub := p.stubSlots[address]
	r := p.relocationAt(slot, p.word)
	return isStub && r != nil && r.forCalls
}

// stubsOnly keeps a walk from going on into other code.
type stubsOnly struct{ *program }

func (stubsOnly) Part(uint64) (frame.Part, bool) { return frame.Part{}, false }

// slotOfA32Stub reads the stubs of 32-bit ARM, which are A32 code even in a Thumb program:
// any "bx pc" for Thumb callers, additions to ip from pc, and a load of pc.
func (p *program) slotOfA32Stub(code []byte, at uint64) (slot uint64, ok bool) {
	const bxPC, addToPC, addToIP, loadPC = 0x4778, 0xe28fc, 0xe28cc, 0xe5bcf
	if p.file.Machine != elf.EM_ARM {
		return 0, false
	}
	if len(code) >= 4 && p.order.Uint16(code) == bxPC {
		code, at = code[4:], at+4
	}
	sum := uint32(at) + 8
	for want := uint32(addToPC); len(code) >= 4; code, want = code[4:], addToIP {
		switch word := p.order.Uint32(code); {
		case word>>12 == want:
			sum += bits.RotateLeft32(word&0xff, -2*int(word>>8&0xf))
		case word>>12 == loadPC && want == addToIP:
			return uint64(sum + word&0xfff), true
		default:
			return 0, false
		}
	}
	return 0, false
}
