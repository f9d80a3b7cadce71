package amd64_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/arch/amd64"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/insntest"
)

var names = strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15")

var parts = [][]string{
	names,
	strings.Fields("eax edx ecx ebx esi edi ebp esp r8d r9d r10d r11d r12d r13d r14d r15d"),
	strings.Fields("ax dx cx bx si di bp sp r8w r9w r10w r11w r12w r13w r14w r15w"),
	strings.Fields("al dl cl bl sil dil bpl spl r8b r9b r10b r11b r12b r13b r14b r15b"),
	strings.Fields("ah dh ch bh"),
}

var arch = insntest.Arch{
	Machine:   amd64.Machine(),
	Registers: names,
	Objdump:   "x86_64-linux-gnu-objdump -M intel --insn-width=16",
	Assembler: "x86_64-linux-gnu-as",
	Preamble:  ".intel_syntax noprefix",
	Frame:     map[string]insn.Reg{"rsp": 8, "rbp": 7},
	Flow:      flowOf,
	Check:     checkText,
}

// What the manuals say of each mnemonic.
var (
	isPrefix = insntest.Words(`lock rep.* data16 addr16 addr32 rex.* [c-gs]s bnd notrack xacquire xrelease \{.*`)
	isJump   = insntest.Words(`j.* loop.* xbegin`)
	isLeave  = insntest.Words(`iret. iret retf.? sysret.? sysenter sysexit.? rsm uiret`)
	noAccess = insntest.Words(`nop lea prefetch.* clflush.* clwb cldemote invlpg ud[01]`)

	keepsFirstOperand = insntest.Words(`cmp test bt push call jmp nop ud[01] i?div mul out outs cmps scas xlat prefetch.* clflush.* clwb cldemote inv.*
		l[gil]dt ltr lmsw ver[rw] v?ldmxcsr f?xrstor.* wr[fg]sbase ptwrite incssp. umonitor umwait tpause senduipi ldtilecfg vmwrite vmptrld vmclear vmxon
		fi?(add|mul|comp?|subr?|divr?|ld) fbld fldcw fldenvw? frstorw? movdir64b enqcmds?`)
	writesSecondOperand = insntest.Words(`xchg xadd mulx`)
	storesUnnamed       = insntest.Words(`push.* enter v?maskmov(q|dqu) movdir64b enqcmds? clzero`)
	writesUnnamed       = insntest.Words(`push.* pop popw popf.? enter leave ret loop.* i?mul i?div cbw cwde? cdqe? cqo lahf xlat cmpxchg.* cpuid rd(tscp?|msr|pmc|pkru|pru)
		xgetbv xbegin syscall int getsec ins outs movs cmps stos lods scas v?pcmp[ei]striq? vm(m?call|func|run|load|gexit) clui senduipi encl. pconfig seam.* tdcall
		p(smash|validate) rmp.* tlbsync invlpgb`)
	setsFlags = insntest.Words(`add adc sub sbb and or xor cmp test inc dec neg i?mul i?div sh[lr]d? sa[lr] r[oc][lr] bt[src]? bs[fr] (lz|tz|pop)cnt xadd cmpxchg.*
		cmps scas popf.? sahf cmc clc stc v?u?comis[sd] fu?comip? v?ptest vtestp. k(or)?test. v?pcmp[ei]str.* andn bextr bl[sc].* bzhi t1mskc tzmsk ad[co]x
		rdrand rdseed lar lsl ver[rw] xtest vm(read|write|launch|resume|ptrld|clear|xon|xoff) inv(ept|vpid) tpause umwait enqcmds?`)
)

// split returns the mnemonic and operands, without prefixes and comments.
func split(line insntest.Line) (mnemonic string, operands []string) {
	rest, _, _ := strings.Cut(line.Text, " #")
	for mnemonic, rest, _ = strings.Cut(rest, " "); isPrefix(mnemonic); {
		mnemonic, rest, _ = strings.Cut(rest, " ")
	}
	return mnemonic, strings.Split(rest, ",")
}

func flowOf(line insntest.Line) insn.Flow {
	switch mnemonic, _ := split(line); {
	case isJump(mnemonic):
		return insn.Jump
	case isLeave(mnemonic):
		return insn.Leave
	case mnemonic == "call":
		return insn.Call
	case mnemonic == "ret":
		return insn.Return
	case mnemonic == "int3" || strings.HasPrefix(mnemonic, "ud"):
		return insn.Stop
	}
	return insn.Next
}

// register returns the general register of which the name is a part.
func register(name string) insn.Reg {
	name, _, _ = strings.Cut(name, "{")
	for _, names := range parts {
		if i := slices.Index(names, name); i >= 0 {
			return insn.Reg(i + 1)
		}
	}
	return insn.None
}

func isMemory(operand string) bool { return strings.ContainsAny(operand, "[:") }

func checkText(line insntest.Line, in *insn.Inst) error {
	mnemonic, operands := split(line)
	if in.Padding && mnemonic == "xchg" {
		return nil
	}
	var outputs []string
	if !keepsFirstOperand(mnemonic) && !isJump(mnemonic) && (mnemonic != "imul" || len(operands) > 1) {
		outputs = operands[:1]
	}
	if writesSecondOperand(mnemonic) {
		outputs = operands[:2]
	}
	if stores := storesUnnamed(mnemonic) || slices.ContainsFunc(outputs, isMemory); stores != insntest.Has(in, insn.Store) {
		return fmt.Errorf("storing should be %t", stores)
	}
	if setsFlags(mnemonic) && !insntest.Has(in, insn.Compare, insn.ClobberFlags) {
		return errors.New("the flags are not set")
	}
	return errors.Join(insntest.WellFormed(in), checkWritten(mnemonic, outputs, in), checkStack(mnemonic, operands, in), checkMemory(line, in))
}

func checkWritten(mnemonic string, outputs []string, in *insn.Inst) error {
	var named insn.RegSet
	for _, output := range outputs {
		named |= insn.Regs(register(output)) &^ insn.Regs(insn.None)
	}
	written := insntest.Written(in)
	if written&named != named || (written != named && !writesUnnamed(mnemonic)) || (written == 0 && writesUnnamed(mnemonic)) {
		return errors.New("the wrong registers are written")
	}
	return nil
}

func checkStack(mnemonic string, operands []string, in *insn.Inst) error {
	var want int64
	switch {
	case mnemonic == "push" && in.Ops[len(in.Ops)-2].Size == 8:
		want = -8
	case mnemonic == "pop" && slices.Contains(names, operands[0]) && operands[0] != "rsp":
		want = 8
	case (mnemonic == "add" || mnemonic == "sub") && operands[0] == "rsp" && strings.HasPrefix(operands[1], "0x"):
		want = number(operands[1])
		if mnemonic == "sub" {
			want = -want
		}
	default:
		return nil
	}
	last, sp := in.Ops[len(in.Ops)-1], register("rsp")
	if last.Kind == insn.Sub {
		last.Imm = -last.Imm
	}
	if last.Dst != sp || last.A != sp || last.B != insn.None || last.Imm != want {
		return fmt.Errorf("the stack pointer should move by %d", want)
	}
	return nil
}

func number(text string) int64 {
	magnitude, negative := strings.CutPrefix(text, "-")
	value, _ := strconv.ParseUint(magnitude, 0, 64)
	if negative {
		value = -value
	}
	return int64(value)
}

var sizes = map[string]uint8{"BYTE": 1, "WORD": 2, "DWORD": 4, "QWORD": 8, "TBYTE": 10, "OWORD": 16, "XMMWORD": 16, "YMMWORD": 32, "ZMMWORD": 64}

// checkMemory looks for an operation with the address and size of the memory operand.
func checkMemory(line insntest.Line, in *insn.Inst) error {
	mnemonic, operands := split(line)
	at := slices.IndexFunc(operands, isMemory)
	if at < 0 || (mnemonic != "lea" && noAccess(mnemonic)) {
		if noAccess(mnemonic) && insntest.Has(in, insn.Load) {
			return errors.New("memory is not read")
		}
		return nil
	}
	want, exact := parseAddress(line, operands[at])
	exact = exact && !strings.HasPrefix(mnemonic, "tile") // whose index is a stride
	size := sizes[strings.Fields(operands[at])[0]]
	if mnemonic == "movsxd" && slices.Contains(parts[2], operands[0]) { // of which only two bytes matter
		size = 2
	}
	if slices.ContainsFunc(in.Ops, func(op insn.Op) bool {
		sameAddress := op.A == want.A && op.B == want.B && op.Shift == want.Shift && op.Imm == want.Imm && op.Address == want.Address
		if mnemonic == "lea" {
			return sameAddress || !exact || op.Kind == insn.Clobber
		}
		return (op.Kind == insn.Load || op.Kind == insn.Store) && (sameAddress || !exact) && (op.Size == size || op.Size == 0 || size == 0)
	}) {
		return nil
	}
	return errors.New("wrong address or size")
}

// parseAddress reports whether the operand has an address that one operation can hold.
func parseAddress(line insntest.Line, operand string) (address insn.Op, exact bool) {
	if strings.Contains(operand, "fs:") || strings.Contains(operand, "gs:") {
		return insn.Op{A: insn.T1}, !strings.Contains(line.Text, "lea ")
	}
	sum, _, _ := strings.Cut(operand[strings.LastIndexAny(operand, "[:")+1:], "]")
	for term := range strings.SplitSeq(strings.ReplaceAll(sum, "-", "+-"), "+") {
		name, scale, scaled := strings.Cut(term, "*")
		switch {
		case strings.Contains(term, "0x"):
			address.Imm += number(term)
		case name == "rip":
			address.Imm, address.Address = int64(line.Address)+int64(len(line.Code)), true
		case name == "riz":
		case !slices.Contains(names, name):
			return address, false
		case scaled:
			address.B, address.Shift = register(name), uint8(strings.Index("1248", scale))
		default:
			address.A = register(name)
		}
	}
	return address, true
}
