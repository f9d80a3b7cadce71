package arm64_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/arch/arm64"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/insntest"
)

var arch = insntest.Arch{
	Machine: arm64.Machine(),
	Registers: strings.Fields(`x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15
		x16 x17 x18 x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 x30 sp`),
	Objdump:   "aarch64-linux-gnu-objdump",
	Assembler: "aarch64-linux-gnu-as -march=armv9.3-a+memtag+sme",
	Frame:     map[string]insn.Reg{"sp": 32, "x29": 30},
	Flow:      flowOf,
	Check:     checkText,
}

// What the manual says of each mnemonic.
var (
	isJump   = insntest.Words(`b bc?\..* [ct]bn?z br(a[ab]z?)?`)
	isCall   = insntest.Words(`bl blr(a[ab]z?)?`)
	isAtomic = insntest.Words(`(ld(add|clr|eor|set|[su]max|[su]min)|swp)a?l?[bh]?`)
	isCopy   = insntest.Words(`cpyf?[pme].* setg?[pme]t?n?`)
	isTrap   = insntest.Words(`svc hvc smc hlt`)

	storesOnlyTags    = insntest.Words(`st2?g stgm`)
	writesStatus      = insntest.Words(`stl?x[rp][bh]?`)
	writesTwo         = insntest.Words(`ldn?p ldpsw lda?xp casp.*`)
	keepsFirstOperand = insntest.Words(`cmp cmpp cmn tst ccm[pn] [ct]bn?z br.* blr.* ret st.* rmif setf.* wf[ei]t cterm.. pac[id].* aut.* xpac.`)
	setsFlags         = insntest.Words(`(add|sub|adc|sbc|and|bic|neg|ngc|subp|eor|orr|orn|nor|nand|not|mov|ptrue|rdffr|brk.*)s cm[pn] cmp.. cmpp tst f?ccm[pn]e? fcmpe?
		rmif setf.* cfinv [ax]+flag fjcvtzs while.* ptest pfirst pnext cterm.. n?match`)
)

func flowOf(line insntest.Line) insn.Flow {
	switch mnemonic := line.Mnemonic(); {
	case isJump(mnemonic):
		return insn.Jump
	case isCall(mnemonic):
		return insn.Call
	case strings.HasPrefix(mnemonic, "ret"):
		return insn.Return
	case strings.HasPrefix(mnemonic, "eret"):
		return insn.Leave
	case mnemonic == "brk" || mnemonic == "udf":
		return insn.Stop
	}
	return insn.Next
}

func register(name string) insn.Reg {
	name = strings.Trim(name, "[]!")
	if name == "sp" || name == "wsp" {
		return arm64.Machine().SP
	}
	if n, err := strconv.Atoi(strings.TrimLeft(name, "xw")); err == nil && name[0] > '9' {
		return insn.Reg(n + 1)
	}
	return insn.None
}

func number(operand string) (value int64, ok bool) {
	text, ok := strings.CutPrefix(strings.TrimRight(operand, "]!"), "#")
	magnitude, negative := strings.CutPrefix(text, "-")
	unsigned, err := strconv.ParseUint(magnitude, 0, 64)
	if negative {
		unsigned = -unsigned
	}
	return int64(unsigned), ok && err == nil
}

// text is an instruction split into its operands.
type text struct {
	mnemonic string
	operands []string
	address  int // the operand that opens a bracket, or -1
}

func checkText(line insntest.Line, in *insn.Inst) error {
	operands, _, _ := strings.Cut(line.Operands(), " //")
	t := text{mnemonic: line.Mnemonic(), operands: strings.Split(operands, ", ")}
	t.address = slices.IndexFunc(t.operands, func(operand string) bool { return strings.HasPrefix(operand, "[") })
	if stores := t.stores(); stores != insntest.Has(in, insn.Store) && t.mnemonic != "dc" && t.mnemonic != "sys" {
		return fmt.Errorf("storing should be %t", stores)
	}
	if setsFlags(t.mnemonic) && !insntest.Has(in, insn.Compare, insn.ClobberFlags) {
		return errors.New("the flags are not set")
	}
	if t.written() != insntest.Written(in) && !isTrap(t.mnemonic) {
		return errors.New("the wrong registers are written")
	}
	return errors.Join(insntest.WellFormed(in), t.checkConstant(line, in), t.checkOffset(in))
}

func (t text) stores() bool {
	return (strings.HasPrefix(t.mnemonic, "st") && !storesOnlyTags(t.mnemonic)) || strings.HasPrefix(t.mnemonic, "cas") || isAtomic(t.mnemonic) || isCopy(t.mnemonic)
}

func (t text) writesBack() bool {
	last := len(t.operands) - 1
	return t.address >= 0 && (strings.HasSuffix(t.operands[last], "]!") || (t.address < last && strings.HasSuffix(t.operands[t.address], "]")))
}

func (t text) written() (written insn.RegSet) {
	var outputs []string
	switch {
	case isCopy(t.mnemonic):
		outputs = slices.DeleteFunc(slices.Clone(t.operands), func(operand string) bool { return !strings.HasSuffix(operand, "!") })
	case isAtomic(t.mnemonic):
		outputs = t.operands[1:2]
	case writesTwo(t.mnemonic):
		outputs = t.operands[:2]
	case writesStatus(t.mnemonic) || !keepsFirstOperand(t.mnemonic):
		outputs = t.operands[:1]
	}
	for _, output := range outputs {
		written |= insn.Regs(register(output))
	}
	if t.writesBack() {
		written |= insn.Regs(register(t.operands[t.address]))
	}
	return written &^ insn.Regs(insn.None)
}

// checkConstant covers addresses, and arithmetic with an immediate, such as that on the stack pointer.
func (t text) checkConstant(line insntest.Line, in *insn.Inst) error {
	if register(t.operands[0]) == insn.None || len(t.operands) < 2 {
		return nil
	}
	want, ok := number(t.operands[min(2, len(t.operands)-1)])
	switch t.mnemonic {
	case "adr", "adrp":
		target, _ := line.Target()
		want, ok = int64(target), !line.Relocated
	case "add", "sub":
		if t.operands[len(t.operands)-1] == "lsl #12" {
			want <<= 12
		}
		if t.mnemonic == "sub" {
			want = -want
		}
	case "mov", "and", "orr":
	default:
		return nil
	}
	if op := in.Ops[0]; ok && (op.Imm-want)<<(64-8*op.Size) != 0 {
		return fmt.Errorf("the constant should be %#x", want)
	}
	return nil
}

// checkOffset finds the lowest address that is accessed, and any write-back, as offsets from the old base.
func (t text) checkOffset(in *insn.Inst) error {
	if t.address < 0 || t.address != len(t.operands)-2 || isCopy(t.mnemonic) {
		return nil
	}
	offset, ok := number(t.operands[t.address+1])
	base := register(t.operands[t.address])
	var moved int64
	var accessed []int64
	for _, op := range in.Ops {
		if op.A == base && op.Kind == insn.Add && op.Dst == base {
			moved += op.Imm
		} else if op.A == base && op.B == insn.None && (op.Kind == insn.Load || op.Kind == insn.Store) {
			accessed = append(accessed, moved+op.Imm)
		}
	}
	if ok && t.writesBack() && moved != offset {
		return fmt.Errorf("the base should move by %d", offset)
	}
	if strings.HasSuffix(t.operands[t.address], "]") {
		offset = 0
	}
	if ok && accessed != nil && slices.Min(accessed) != offset {
		return fmt.Errorf("the offset should be %d", offset)
	}
	return nil
}
