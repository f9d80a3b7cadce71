package thumb

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/insntest"
)

// This file works out what an instruction does from llvm-objdump's text alone.

var registerNames = strings.Fields("r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 sp lr")

const anyCondition = `(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?`

const withFlags = `(ad[cd]|and|asr|bic|eor|ls[lr]|mov|mul|mla|[us]m(ull|lal)|mvn|or[nr]|ror|rrx|rs[bc]|sbc|sub)s` + anyCondition

func mnemonics(alternatives string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + alternatives + `)` + anyCondition + `(\.\S+)?( |$)`)
}

var (
	calls   = mnemonics(`bl|blx|blxns`)
	jumps   = mnemonics(`b|bx|bxns|bxaut|cbn?z|tb[bh]|wls|wlstp|le|letp`)
	leaves  = regexp.MustCompile(`^(eret|rfe|` + withFlags + ` pc,|ldm.*pc\} ?\^)`)
	stops   = mnemonics(`udf|trap|__brkdiv0`)
	returns = regexp.MustCompile(`^(bx\S* lr$|bxaut\w* \w+, lr|mov\w* pc, lr|(pop\S*|ldm\S* sp!,) \{.*pc\}|ldr\S* pc, \[sp\], |ldm.*\{.*sp.*pc\})`)
	setsPC  = regexp.MustCompile(`^((ad[cd]|and|asr|bic|eor|ls[lr]|mov|mvn|orr|ror|rrx|rs[bc]|sbc|sub|ldr)\S* pc,|ldm.*pc\})`)

	writesNone = mnemonics(`cmp|cmn|tst|teq|push|bx|bxns|blx|blxns|bxaut|autg?|cbn?z|str[bhd]?t?|stl[bh]?|(st|ld)m(d[ab]|ib)?|(srs|rfe)(d[ab]|i[ab])|` +
		`v(ld|st)m(ia|db)|f(ld|st)m(ia|db)x|vl(ld|st)m|vctp[te]?`)
	writesTwo = mnemonics(`ldrd|ld[ra]exd|[us]mulls?|[us]mlal([bt][bt]|s)?|umaal|sml[as]ldx?|asrl|lsll|lsrl|[us]q?r?sh[lr]l|` +
		`(vaddlv|vr?ml[as]ldavh?|vrmlalvh|vmlalv)a?x?[te]?|vmov`)
	writesSecond = mnemonics(`v[id]w?dup[te]?|vshlc[te]?`)
	writesList   = mnemonics(`pop|ldm(d[ab]|ib)?|clrm`)
	movesStack   = mnemonics(`v?push|v?pop|blxns`)
	fromCoproc   = mnemonics(`mrr?c2?`)
	answersInR0  = mnemonics(`svc|bkpt|hlt`)
	writeBack    = regexp.MustCompile(`(\w+)!| \[(\w+)[^]]*\](!|, [^{])`)
	stores       = regexp.MustCompile(`^(v?st|v?push|fstm|vlstm|blxns|swp)`)
	setsFlags    = regexp.MustCompile(`^((cmp|cmn|tst|teq)|` + withFlags + `[. ]|msr\w* (?i:[ie]?apsr|[xc]psr)|(vmrs|mrc|clrm).*(?i:apsr))`)
	vendorCoproc = regexp.MustCompile(` p[0-7],`)
	separators   = regexp.MustCompile(`[ ,{}]+`)
)

func withoutComment(line insntest.Line) string {
	text, _, _ := strings.Cut(line.Text, " @")
	text, _, _ = strings.Cut(text, " <")
	return text
}

func flowOf(line insntest.Line) insn.Flow {
	switch text := withoutComment(line); {
	case leaves.MatchString(text):
		return insn.Leave
	case returns.MatchString(text):
		return insn.Return
	case jumps.MatchString(text), setsPC.MatchString(text):
		return insn.Jump
	case calls.MatchString(text):
		return insn.Call
	case stops.MatchString(text):
		return insn.Stop
	}
	return insn.Next
}

func named(names ...string) (set insn.RegSet) {
	for _, name := range names {
		if i := slices.Index(registerNames, name); i >= 0 {
			set |= insn.Regs(r0 + insn.Reg(i))
		}
	}
	return set
}

func writtenBy(text string) (set insn.RegSet) {
	operands := separators.Split(text+" - -", -1)[1:] // at least two
	switch {
	case writesList.MatchString(text):
		_, list, _ := strings.Cut(text, "{")
		set = named(separators.Split(list, -1)...)
	case fromCoproc.MatchString(text):
		set = named(operands...)
	case answersInR0.MatchString(text):
		set = named("r0")
	case writesSecond.MatchString(text):
		set = named(operands[1])
	case writesTwo.MatchString(text) && named(operands[0]) != 0:
		set = named(operands[:2]...)
	case !writesNone.MatchString(text):
		set = named(operands[0])
	}
	if movesStack.MatchString(text) {
		set |= named("sp")
	}
	if match := writeBack.FindStringSubmatch(text); match != nil {
		set |= named(match[1], match[2])
	}
	return set
}

var conditionNames = map[insn.Cond]string{
	insn.Equal: "eq", insn.NotEqual: "ne", insn.AboveOrEqual: "hs", insn.Below: "lo", insn.Negative: "mi",
	insn.NotNegative: "pl", insn.Sometimes: "vs", insn.OtherTimes: "vc", insn.Above: "hi", insn.BelowOrEqual: "ls",
	insn.GreaterOrEqual: "ge", insn.Less: "lt", insn.Greater: "gt", insn.LessOrEqual: "le",
}

func checkAgainstText(line insntest.Line, in *insn.Inst) error {
	text := withoutComment(line)
	mnemonic, _, _ := strings.Cut(line.Mnemonic(), ".")
	vague := vendorCoproc.MatchString(text)
	want, got := writtenBy(text), insntest.Written(in)
	wantFlags, gotFlags := setsFlags.MatchString(text) && in.Flow == insn.Next, in.SetsFlags()
	switch {
	case want&^got != 0, got != want && !vague:
		return fmt.Errorf("writes registers %#b, not %#b", got>>1, want>>1)
	case stores.MatchString(text) != insntest.Has(in, insn.Store):
		return errors.New("wrong about storing")
	case wantFlags && !gotFlags, gotFlags && !wantFlags && !vague:
		return errors.New("wrong about the flags")
	case !strings.HasSuffix(mnemonic, conditionNames[in.Guard]):
		return errors.New("wrong guard")
	case in.Flow == insn.Jump && in.Via == insn.None && mnemonic[0] == 'b' && !in.Foreign &&
		mnemonic != "b"+conditionNames[in.When]+conditionNames[in.Guard]:
		return errors.New("wrong condition")
	case (mnemonic[0] == 'v' || mnemonic[0] == 'f') && !in.FPU:
		return errors.New("not marked as using the FPU")
	}
	return insntest.WellFormed(in)
}
