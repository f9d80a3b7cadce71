package riscv

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/insntest"
)

// This file works out what an instruction does from llvm-objdump's text alone, printed without aliases.

var registerNames = strings.Fields("zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6")

var (
	returns  = regexp.MustCompile(`^(c\.jr (ra|t0)|jalr zero, 0x0\((ra|t0)\)|cm\.popret)`)
	branches = regexp.MustCompile(`^(c\.)?b(eq|ne|lt|ge)[uz]? `)
	jumps    = regexp.MustCompile(`^(c\.jr? |jalr? zero,)`)
	calls    = regexp.MustCompile(`^(c\.)?jalr? `)
	leaves   = regexp.MustCompile(`^(m|s|d|mn)ret`)
	stores   = regexp.MustCompile(`^((c\.)?f?s[bhwdq](sp)? |sc\.|amo|hsv|cm\.push|cbo\.zero|vs(\dr|m|s?e\d+|[uo]xei\d+|(s|[uo]x)?seg\w+)\.v )`)
	readOnly = regexp.MustCompile(`^((c\.)?s[bhwd](sp)? |hsv|[sh](fence|inval))`)
	saveList = regexp.MustCompile(`\{ra(, s0(-s(\d+))?)?\}, (-?\w+)`)
)

func flowOf(line insntest.Line) insn.Flow {
	switch {
	case returns.MatchString(line.Text):
		return insn.Return
	case branches.MatchString(line.Text), jumps.MatchString(line.Text):
		return insn.Jump
	case calls.MatchString(line.Text):
		return insn.Call
	case leaves.MatchString(line.Text):
		return insn.Leave
	case strings.HasSuffix(line.Mnemonic(), "unimp"):
		return insn.Stop
	}
	return insn.Next
}

func named(names ...string) (set insn.RegSet) {
	for _, name := range names {
		if i := slices.Index(registerNames, name); i > 0 {
			set |= insn.Regs(insn.Reg(i + 1))
		}
	}
	return set
}

func writtenBy(line insntest.Line) insn.RegSet {
	operands := strings.Split(line.Operands(), ", ")
	switch line.Mnemonic() {
	case "ecall", "cm.mva01s":
		return named("a0", "a1")
	case "ebreak", "c.ebreak":
		return named("a0")
	case "cm.mvsa01":
		return named(operands...)
	case "cm.push":
		return named("sp")
	case "cm.pop", "cm.popret":
		return named("sp") | listed(line)
	case "cm.popretz":
		return named("sp", "a0") | listed(line)
	}
	if flowOf(line) != insn.Next || readOnly.MatchString(line.Text) {
		return 0
	}
	return named(operands[0])
}

func listed(line insntest.Line) insn.RegSet {
	match, set := saveList.FindStringSubmatch(line.Text), named("ra")
	last, _ := strconv.Atoi(match[3])
	for n := 0; n <= last && match[1] != ""; n++ {
		set |= named(fmt.Sprint("s", n))
	}
	return set
}

var conditionNames = map[insn.Cond]string{
	insn.Equal: "beq", insn.NotEqual: "bne", insn.Less: "blt", insn.GreaterOrEqual: "bge", insn.Below: "bltu", insn.AboveOrEqual: "bgeu",
}

func checkAgainstText(line insntest.Line, in *insn.Inst) error {
	switch want, got := writtenBy(line), insntest.Written(in); {
	case got != want:
		return fmt.Errorf("writes registers %#b, not %#b", got>>1, want>>1)
	case stores.MatchString(line.Text) != insntest.Has(in, insn.Store):
		return errors.New("wrong about storing")
	case branches.MatchString(line.Text) && strings.TrimSuffix(strings.TrimPrefix(line.Mnemonic(), "c."), "z") != conditionNames[in.When]:
		return errors.New("wrong condition")
	}
	if match := saveList.FindStringSubmatch(line.Text); match != nil {
		amount, _ := strconv.ParseInt(match[4], 0, 64)
		if !slices.Contains(in.Ops, insn.Op{Kind: insn.Add, Dst: sp, A: sp, Imm: amount}) {
			return errors.New("wrong frame size")
		}
	}
	return insntest.WellFormed(in)
}
