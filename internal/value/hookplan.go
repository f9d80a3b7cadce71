package value

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/target"
)

// A plan comes from a rehearsal. The parameters are read from a made-up process, in which each register and each word
// of memory holds a number that says where it came from. An address that is read then names its own origin.
// For f(const char *key), with key at 8 above the stack pointer:
//
//	read 8 bytes at 0x0000_0880_0000_0008    origin 8 is rsp                 copy 0: 8 bytes at rsp+8
//	  which gives 0x0000_2180_0000_0001      origin 33 is that word
//	read a string there                                                      copy 1: a string at word 0 of copy 0

const (
	// MostCopied is the size of the largest Copy.
	MostCopied = 256
	// These limit what is shown of one argument.
	hookLength = 128
	hookValues = 24
	hookDepth  = 3

	originShift = 40
	originBase  = 1 << (originShift - 1) // so that an offset may be negative
	firstWord   = 33                     // the origins before it are link-time addresses, and then the registers
)

// Copy is a stretch of memory that a hook is to copy, as far as it can be read.
type Copy struct {
	Base     Base
	Offset   int64
	Size     int
	IsString bool // it stops after a NUL

	IsParameter bool // it is of the parameter itself, and not of what that refers to
}

// Base is what the address of a Copy counts from.
type Base struct {
	Kind     BaseKind
	Register uint32 // its DWARF number
	Copy, At int    // an earlier one, and an offset in it
}

// BaseKind says which fields of a Base count.
type BaseKind uint8

// The kinds of base.
const (
	FromReturn   BaseKind = iota // the hook's return address
	FromRegister                 // the stack pointer, or a preserved one
	FromWord                     // that was copied
)

// rehearsal is the made-up memory.
type rehearsal struct {
	abi    abi
	hook   uint64
	copies []Copy
	words  []Base // by origin, from firstWord on
}

// Plan returns what Read needs of memory, the most needed first.
func (h *Hook) Plan() []Copy {
	r := &rehearsal{abi: h.scope.abi, hook: h.site.Return}
	c := &Capture{}
	for register := range r.abi.Machine.Preserved.All() {
		c.Registers.Set(register.DWARF(), uint64(register)<<originShift+originBase)
	}
	for _, isOfPointees := range []bool{false, true} {
		first := len(r.copies) // of this parameter
		h.each(c, r, func(i int, x operand, err error) {
			if err == nil && isOfPointees {
				x = h.pointee(i, x)
			}
			if err == nil && x.graph != nil {
				process, left := h.scope.memory(), hookValues
				address, _ := x.number(process) // which is a constant
				p := x.place(process, address)
				if !isOfPointees {
					r.readParameter(x.object, p, first)
				}
				r.walk(x.object, p, &left, 0)
			}
			first = len(r.copies)
		})
	}
	return r.copies
}

// readParameter reads a parameter's own bytes, and marks the copies from an index on as such.
func (r *rehearsal) readParameter(o object, p *place, first int) {
	if size, err := o.size(); err == nil {
		target.ReadPrefix(p.own, make([]byte, min(size, MostCopied)), p.address)
	}
	for i := first; i < len(r.copies); i++ {
		r.copies[i].IsParameter = true
	}
}

// walk reads an object, and the strings and referents that showing it would read.
func (r *rehearsal) walk(o object, p *place, left *int, depth int) {
	size, err := o.size()
	*left--
	if err != nil || *left < 0 || o.bits > 0 || depth > hookDepth {
		return
	}
	target.ReadPrefix(p.own, make([]byte, min(size, MostCopied)), p.address)
	within := func(offset uint64) *place {
		return &place{own: p.own, process: p.process, address: p.address + offset, isVirtual: p.isVirtual}
	}
	switch t := o.resolved(); {
	case o.isReference():
		referent := p.process.library.defined(o.inner())
		r.walk(object{cType: referent}, &place{own: p.process, process: p.process, address: p.get(field{object: o})}, left, depth+1)
	case t.Kind == ctype.Pointer && o.inner().isText():
		r.add(p.get(field{object: o}), hookLength+1, true)
	case t.Kind == ctype.Array && !o.inner().isText():
		step, _ := o.inner().size()
		for i := range min(t.Count, hookValues) {
			r.walk(object{cType: o.inner()}, within(i*step), left, depth+1)
		}
	case t.Kind == ctype.Struct || t.Kind == ctype.Union:
		if s, isText := p.process.library.shapeOf(o.cType).(*text); isText {
			r.add(s.locate(p).address, int(min(hookLength*s.character.bytes+1, MostCopied)), false)
			return
		}
		for _, m := range t.Members {
			member, offset := memberOf(o.cType, m)
			r.walk(member, within(offset), left, depth+1)
		}
	}
}

// add returns the index of a copy that has some bytes, and their offset in it. The index is -1 if the address has no origin.
func (r *rehearsal) add(address uint64, size int, isString bool) (index, at int) {
	c := Copy{Offset: int64(address%(1<<originShift)) - originBase, Size: size, IsString: isString}
	switch origin := address >> originShift; {
	case address < pageSize || origin >= firstWord+uint64(len(r.words)):
		return -1, 0
	case origin == 0:
		c.Offset = int64(address - r.hook)
	case origin < firstWord:
		c.Base = Base{Kind: FromRegister, Register: uint32(origin - 1)}
	default:
		c.Base, c.Offset = r.words[origin-firstWord], c.Offset-1
	}
	index = slices.IndexFunc(r.copies, func(old Copy) bool {
		return old == c || (old.Base == c.Base && !old.IsString && !isString && old.Offset <= c.Offset && c.Offset+int64(size) <= old.Offset+int64(old.Size))
	})
	if index < 0 {
		index, r.copies = len(r.copies), append(r.copies, c)
	}
	return index, int(c.Offset - r.copies[index].Offset)
}

// Read gives odd words, which libc++ takes for strings that are not stored in place.
func (r *rehearsal) Read(b []byte, address uint64) int {
	b = b[:min(len(b), MostCopied)]
	if len(b) == 0 {
		return 0
	}
	index, at := r.add(address, len(b), false)
	if index < 0 {
		return 0
	}
	clear(b)
	for i, width := 0, r.abi.WordSize; i+width <= len(b); i += width {
		word := Base{Kind: FromWord, Copy: index, At: at + i}
		origin := slices.Index(r.words, word)
		if origin < 0 {
			origin, r.words = len(r.words), append(r.words, word)
		}
		r.abi.Order.Put(b[i:i+width], uint64(firstWord+origin)<<originShift+originBase+1)
	}
	return len(b)
}

func (*rehearsal) Absence(uint64) error { return target.ErrNotCopied }

// isOnStack takes any address that counts from a register for one.
func (*rehearsal) isOnStack(address uint64) bool {
	return address>>originShift > 0 && address>>originShift < firstWord
}
