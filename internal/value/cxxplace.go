package value

import (
	"cmp"
	"fmt"
)

// place is an object of the standard library that is being read. After its first fault it gives zeros.
type place struct {
	own       source // that the object is in
	process   source // that its pointers point into
	address   uint64
	isVirtual bool // own is the variable alone, so nothing can point to the object
	err       error
}

func (x operand) place(process source, address uint64) *place {
	return &place{own: x.within.in(process), process: process, address: address, isVirtual: x.within != nil}
}

// get returns one of the object's own integers or pointers.
func (p *place) get(f field) uint64 { return p.load(p.own, f.object, p.address+f.offset) }

// getOr is get for a member that only serves as a check, and that the optimizer may have dropped.
func (p *place) getOr(f field, otherwise uint64) uint64 {
	attempt := *p
	if n := attempt.get(f); attempt.err == nil {
		return n
	}
	return otherwise
}

func (p *place) load(memory source, o object, address uint64) uint64 {
	if p.err != nil {
		return 0
	}
	data, err := load(memory, o, address)
	if err != nil {
		p.err = err
		return 0
	}
	if o.bits > 0 {
		return memory.integerOf(o, data).Uint64()
	}
	return memory.Order.Uint(data)
}

// number returns an unsigned integer in the process.
func (p *place) number(address, size uint64) uint64 {
	if p.err != nil {
		return 0
	}
	var data [numberBits / 8]byte
	if p.process.ReadMemory(data[:size], address) != nil {
		p.checkReadable(address, size)
		p.check(false, "it leads to %#x", address)
		return 0
	}
	return p.process.Order.Uint(data[:size])
}

func (p *place) wordSize() uint64 { return uint64(p.process.PointerSize) }

func (p *place) word(address uint64) uint64 { return p.number(address, p.wordSize()) }

// check notes that the object breaks a rule of its class.
func (p *place) check(holds bool, format string, args ...any) {
	if !holds {
		p.err = cmp.Or(p.err, fmt.Errorf("damaged or not constructed: "+format, args...))
	}
}

// checkReadable tries the first and last byte of some memory.
func (p *place) checkReadable(address, size uint64) {
	for _, at := range []uint64{address, address + size - 1} {
		if p.err == nil && size > 0 && p.process.ReadMemory(make([]byte, 1), at) != nil {
			p.err = unreadable(p.process, at)
		}
	}
}

// checkExtent checks that there is memory for so many things in a row.
func (p *place) checkExtent(address, count, size uint64, things string) {
	highest := ^uint64(0) >> (numberBits - 8*p.wordSize())
	p.check(count <= highest/2/size && count*size <= highest-address, "it claims %d %s", count, things)
	if p.err != nil {
		return
	}
	p.checkReadable(address, count*size)
	if p.err != nil {
		p.err = fmt.Errorf("it claims %d %s: %w", count, things, p.err)
	}
}
