package powerpc

import "github.com/innards-dev/innards/internal/arch/insn"

// transfer is an ordinary load or store.
type transfer struct {
	kind     insn.Kind
	size     uint8
	isSigned bool
	isFloat  bool
	updates  bool // it leaves the address in its base
}

const firstTransfer, loadMultiple, storeMultiple = 32, 46, 47

// transferOf describes the opcodes from lwz to stfdu. Each is followed by its form with an update.
func transferOf(opcode uint32) (t transfer, ok bool) {
	forms := [...]transfer{
		{kind: insn.Load, size: 4}, {kind: insn.Load, size: 1}, {kind: insn.Store, size: 4}, {kind: insn.Store, size: 1},
		{kind: insn.Load, size: 2}, {kind: insn.Load, size: 2, isSigned: true}, {kind: insn.Store, size: 2}, {}, // lmw and stmw
		{kind: insn.Load, size: 4, isFloat: true}, {kind: insn.Load, size: 8, isFloat: true},
		{kind: insn.Store, size: 4, isFloat: true}, {kind: insn.Store, size: 8, isFloat: true},
	}
	if i := (opcode - firstTransfer) / 2; int64(i) < int64(len(forms)) {
		t = forms[i]
	}
	t.updates = opcode%2 == 1
	return t, t.size != 0
}

// indexedTransfer describes the extended opcodes from lwzx to stfdux, which come in the same order.
func indexedTransfer(extended uint32) (transfer, bool) {
	if extended%32 != 23 {
		return transfer{}, false
	}
	return transferOf(firstTransfer + extended/32)
}

// displaced decodes the accesses at a constant distance from a register.
func (d *decoder) displaced() {
	count := int(r31-d.rt()) + 1
	switch t, isTransfer := transferOf(d.opcode()); {
	case isTransfer:
		d.transfer(t, insn.None, d.signed())
	case d.opcode() == loadMultiple:
		d.transferMany(insn.Load, d.signed(), count*wordSize)
	case d.opcode() == storeMultiple:
		d.transferMany(insn.Store, d.signed(), count*wordSize)
	default:
		d.refuse()
	}
}

func (d *decoder) transfer(t transfer, index insn.Reg, offset int64) {
	r, base := d.rt(), d.base()
	if t.isFloat {
		r = insn.None
	}
	if !t.updates {
		d.in.Do(t.kind, r, base, index, offset, t.size).Signed = t.isSigned
		return
	}
	d.require(base != insn.None && (t.kind == insn.Store || r != base))
	// The base moves first, so that stwu is not taken to write below the stack pointer.
	if r == base {
		d.move(insn.T0, r)
		r = insn.T0
	}
	d.set(insn.Add, base, base, index, offset)
	d.in.Do(t.kind, r, base, insn.None, 0, t.size).Signed = t.isSigned
}

// transferMany moves a run of bytes to or from the registers from rt on, which wrap around. A last few are at the top of theirs.
func (d *decoder) transferMany(kind insn.Kind, offset int64, bytes int) {
	for at := 0; at < bytes; at += wordSize {
		r, size := d.nthRegister(at/wordSize), uint8(min(bytes-at, wordSize))
		d.require(kind == insn.Store || r != d.ra())
		if size == wordSize {
			d.in.Do(kind, r, d.base(), insn.None, offset+int64(at), size)
			continue
		}
		d.in.Do(kind, insn.None, d.base(), insn.None, offset+int64(at), size)
		if kind == insn.Load {
			d.clobber(r)
		} else {
			d.in.Uses |= insn.Regs(r)
		}
	}
}

func (w word) nthRegister(n int) insn.Reg { return r0 + (w.rt()-r0+insn.Reg(n))%insn.MostGeneral }

// stringBytes is the length of lswi and stswi.
func (w word) stringBytes() int { return int(w.bits(15, 11)+31)%32 + 1 }

// The extended opcodes of the other accesses.
const (
	lwarx, stwcx                 = 20, 150
	lwbrx, stwbrx, lhbrx, sthbrx = 534, 662, 790, 918
	lswi, stswi                  = 597, 725
	lfiwax, lfiwzx, stfiwx       = 855, 887, 983
	lvebx, lvehx, lvewx          = 7, 39, 71
	lvx, lvxl                    = 103, 359
	stvebx, stvehx, stvewx       = 135, 167, 199
	stvx, stvxl                  = 231, 487
	dcbi, dcba, dcbz             = 470, 758, 1014
)

// unusualAccess decodes those, and reports whether this is one.
func (d *decoder) unusualAccess() bool {
	access := func(kind insn.Kind, r insn.Reg, size uint8) { d.in.Do(kind, r, d.base(), d.rb(), 0, size) }
	switch operation := d.extended(); operation {
	case lwarx:
		access(insn.Load, d.rt(), wordSize)
	case stwcx:
		access(insn.Store, insn.None, wordSize)
		d.in.Uses |= insn.Regs(d.rt())
		d.clobberField(0)
	case lwbrx, lhbrx:
		access(insn.Load, insn.None, d.reversedSize())
		d.clobber(d.rt())
	case stwbrx, sthbrx:
		access(insn.Store, insn.None, d.reversedSize())
		d.in.Uses |= insn.Regs(d.rt())
	case lswi:
		d.transferMany(insn.Load, 0, d.stringBytes())
	case stswi:
		d.transferMany(insn.Store, 0, d.stringBytes())
	case lfiwax, lfiwzx:
		access(insn.Load, insn.None, wordSize)
	case stfiwx:
		access(insn.Store, insn.None, wordSize)
	case lvebx, lvehx, lvewx, lvx, lvxl:
		access(insn.Load, insn.None, d.vectorSize())
	case stvebx, stvehx, stvewx, stvx, stvxl, dcbi, dcba, dcbz: // which round the address down
		access(insn.Store, insn.None, 0)
	default:
		return false
	}
	return true
}

func (w word) reversedSize() uint8 {
	if w.extended() >= lhbrx {
		return 2
	}
	return wordSize
}

func (w word) vectorSize() uint8 { return [...]uint8{1, 2, 4, 16}[w.bits(7, 6)] }
