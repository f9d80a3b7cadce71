package dwarf

import "github.com/innards-dev/innards/internal/binio"

// The DW_OP_ codes of expressions that need no running program.
const (
	opAddr         = 0x03
	opConst1u      = 0x08
	opConst2u      = 0x0a
	opConst4u      = 0x0c
	opConst8u      = 0x0e
	opConstu       = 0x10
	opPlus         = 0x22
	opPlusUconst   = 0x23
	opLit0         = 0x30
	opLit31        = 0x4f
	opAddrx        = 0xa1
	opGNUAddrIndex = 0xfb
)

// StaticAddress returns the address that a location names, if it is one fixed
// place in memory.
func (c *Cursor) StaticAddress(f Field) (uint64, bool) {
	expr, ok := c.Block(f)
	if !ok {
		return 0, false
	}
	r := binio.Reader{Data: expr[min(1, len(expr)):], Order: c.r.Order}
	var address uint64
	switch {
	case len(expr) < 2:
		return 0, false
	case expr[0] == opAddr:
		address = r.Uint(int(c.unit.AddressSize))
	case (expr[0] == opAddrx || expr[0] == opGNUAddrIndex) && c.hasAddresses():
		address = c.addressAt(r.ULEB())
	default:
		return 0, false
	}
	offset, ok := constantOffset(&r)
	return address + offset, ok
}

// MemberOffset returns a member's distance in bytes from the start of its
// struct, if that is fixed. It is not for a virtual base class.
func (c *Cursor) MemberOffset(f Field) (uint64, bool) {
	expr, ok := c.Block(f)
	if !ok {
		return c.Const(f)
	}
	return constantOffset(&binio.Reader{Data: expr, Order: c.r.Order})
}

// constantOffset sums an expression that does nothing but add constants.
func constantOffset(r *binio.Reader) (sum uint64, ok bool) {
	for r.Len() > 0 {
		switch op := r.Uint8(); {
		case op == opPlusUconst:
			sum += r.ULEB()
			continue
		case op == opConstu:
			sum += r.ULEB()
		case op == opConst1u, op == opConst2u, op == opConst4u, op == opConst8u:
			sum += r.Uint(1 << ((op - opConst1u) / 2))
		case op >= opLit0 && op <= opLit31:
			sum += uint64(op - opLit0)
		default:
			return 0, false
		}
		if r.Len() == 0 || r.Uint8() != opPlus {
			return 0, false
		}
	}
	return sum, r.Err == nil
}

// IndexedAddress returns the entry of .debug_addr that an operation in the cursor's unit names.
func (c *Cursor) IndexedAddress(index uint64) uint64 { return c.addressAt(index) }

// ReferenceSize returns the width of an operand that names an entry of any unit.
func (u *Unit) ReferenceSize() int {
	const refAddr = 0x10 // DW_FORM_
	return int(layoutOf(refAddr, u.Encoding).width)
}

// Referenced returns the entry that such an operand names.
func (u *Unit) Referenced(operand uint64) Offset { return u.infoStart + Offset(operand) }
