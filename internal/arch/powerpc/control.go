package powerpc

import "github.com/innards-dev/innards/internal/arch/insn"

// The bits of a conditional branch's first field.
const (
	ignoresCondition = 25
	wantsTrue        = 24
	ignoresCount     = 23
	wantsZero        = 22
)

// control decodes the branches, the system call, and the operations on the condition register.
func (d *decoder) control() {
	const conditional, systemCall, unconditional = 16, 17, 18
	switch d.opcode() {
	case conditional:
		d.aimAt(d.signed())
		if d.is(0x03ff_0003, 0x029f_0001) {
			d.readOwnAddress()
		} else {
			d.branch()
		}
	case systemCall:
		d.require(d.bits(1, 0) == 0b10)
		d.in.Trap = true
	case unconditional:
		d.aimAt(int64(int32(d.word<<6) >> 6))
		d.in.Flow = insn.Jump
		d.link()
	default:
		d.conditionGroup()
	}
}

func (d *decoder) aimAt(displacement int64) {
	to := uint32(displacement) &^ 3
	if isAbsolute := d.bit(1); !isAbsolute {
		to += uint32(d.address)
	}
	d.in.Target = uint64(to)
}

func (d *decoder) next() uint64 { return uint64(uint32(d.address + wordSize)) }

func (d *decoder) setLink() {
	d.set(insn.Add, lr, insn.None, insn.None, int64(d.next())).Address = true
}

// readOwnAddress decodes "bcl 20,31", the form that processors know to be no call. It may skip a word of data.
func (d *decoder) readOwnAddress() {
	d.setLink()
	if d.in.Target == d.next() {
		d.in.Target = 0
	} else {
		d.in.Flow = insn.Jump
	}
}

// link makes a call of a branch that asks for that. One that is not taken sets the link register all the same,
// and one through that register may be a return which leaves its own address there.
func (d *decoder) link() {
	if !d.bit(0) {
		return
	}
	d.in.Flow, d.in.Link = insn.Call, lr
	if d.in.Via == lr {
		d.move(insn.T0, lr)
		d.in.Via = insn.T0
	}
	if d.in.When != insn.Always || d.in.Via == insn.T0 {
		d.setLink()
	}
}

// branch decodes the condition of bc, bclr or bcctr. It may test a bit of a field, or count down and test that, or both.
func (d *decoder) branch() {
	in, tests, counts := d.in, !d.bit(ignoresCondition), !d.bit(ignoresCount)
	in.Flow = insn.Jump
	if in.Via == lr {
		in.Flow = insn.Return
	}
	if counts {
		d.require(in.Via != ctr)
		d.set(insn.Add, ctr, ctr, insn.None, -1)
	}
	switch {
	case tests && counts:
		in.When = insn.Sometimes
	case tests:
		in.Field = uint8(d.bits(20, 18))
		in.When = [...]insn.Cond{insn.Less, insn.Greater, insn.Equal, insn.Sometimes}[d.bits(17, 16)]
		if !d.bit(wantsTrue) {
			in.When = in.When.Not()
		}
	case counts:
		in.Do(insn.Compare, insn.None, ctr, insn.None, 0, wordSize).Local = true
		in.When = insn.NotEqual
		if d.bit(wantsZero) {
			in.When = insn.Equal
		}
	}
	d.link()
}

func (d *decoder) conditionGroup() {
	switch d.extended() {
	case 16: // bclr
		d.in.Via = lr
		d.branch()
	case 528: // bcctr
		d.in.Via = ctr
		d.branch()
	case 0, 33, 129, 193, 225, 257, 289, 417, 449: // mcrf, crnor and the like
		d.clobberField(d.field())
	case 38, 39, 50, 51, 102: // rfmci, rfdi, rfi, rfci, rfgi
		d.in.Flow = insn.Leave
	case 150: // isync
	default:
		d.refuse()
	}
}

// trap decodes tw and twi. One with a condition goes on if that does not hold.
func (d *decoder) trap() {
	const always, fromCompilers = 31, 0x7fe0_0008
	if d.bits(25, 21) == always {
		d.in.Flow = insn.Stop
		d.in.Abort, d.in.Padding = d.word == fromCompilers, d.word == fromCompilers
	}
}
