package insntest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/testkit"
)

// Arch is a decoder with the tools that judge it.
type Arch struct {
	Machine   *insn.Machine
	Registers []string // names, by DWARF number
	Objdump   string   // see Disassemble
	Assembler string   // a command line to which "-o OBJECT SOURCE" is added
	Preamble  string   // directives for the top of each source

	// Frame has the names under which objdump prints the stack and frame pointers.
	Frame map[string]insn.Reg

	// Flow returns the flow that objdump's text implies.
	Flow func(Line) insn.Flow
	// Check, if set, holds the rest of an instruction against the text.
	Check func(Line, *insn.Inst) error
	// MayRefuse, if set, reports whether the decoder need not know an instruction.
	MayRefuse func(Line) bool
}

// Compare decodes all that objdump finds in an ELF file or archive.
func (a Arch) Compare(t *testing.T, path string) {
	t.Helper()
	a.CompareLines(t, Disassemble(t, a.Objdump, path))
}

// CompareLines checks the length, flow and direct target of each line, and calls Check.
// It reports the first difference for each mnemonic.
func (a Arch) CompareLines(t *testing.T, lines []Line) {
	t.Helper()
	if len(lines) == 0 {
		t.Fatal("objdump listed no instructions")
	}
	var in insn.Inst
	differences := map[string]int{}
	for _, line := range lines {
		err := a.compare(line, &in)
		if err == nil {
			continue
		}
		differences[line.Mnemonic()]++
		if differences[line.Mnemonic()] == 1 {
			t.Errorf("%s, %#x: % x: %s: %v; decoded as %q", line.Symbol, line.Address, line.Code, line.Text, err, a.Format(&in))
		}
	}
	t.Logf("%d instructions; differences: %v", len(lines), differences)
}

func (a Arch) compare(line Line, in *insn.Inst) error {
	if !a.decode(line, in) {
		if a.MayRefuse != nil && a.MayRefuse(line) {
			return nil
		}
		return errors.New("refused")
	}
	if int(in.Len) != len(line.Code) {
		return fmt.Errorf("length %d", in.Len)
	}
	if flow := a.Flow(line); flow != in.Flow {
		return fmt.Errorf("flow is not %s", flowNames[flow])
	}
	if isDirect(in) && !line.Relocated {
		if target, ok := line.Target(); !ok || target != in.Target {
			return errors.New("wrong target")
		}
	}
	if err := a.checkUses(line, in); err != nil {
		return err
	}
	if err := wellFormedMoves(in, a.Machine.Moves(nil, in, line.Code, line.Address, 0)); err != nil {
		return err
	}
	if a.Check != nil {
		return a.Check(line, in)
	}
	return nil
}

var (
	addresses = regexp.MustCompile(`\[.*\]|\(.*\)|<.*>|\w+!`)
	// takesNoValue is the instructions whose register operands reach only the flags or a cache, or are themselves addresses.
	// A shift by 32 leaves nothing of one.
	takesNoValue = Words(`test tst.* teq.* cmp.* cmn.* ccm[pn] tbn?z bt nop ud[01] rmif setf.* cterm.* while.* ver[rw] lmsw lldt ltr
		umonitor umwait tpause senduipi ptwrite incssp. wr[fg]sbase inv.* v?(ldm|stm).* f(ld|st)m.* vl(ld|st)m.* [sh]finval.* [sh]fence.* sinval.* hinval.* c\.nop
		pac.* aut.* xpac.* b(l)?ra[ab]z? bxaut.* st[z2]*gm? irg movdir64b enqcmds? vmwrite wrss. wruss. vset.* vctp.* [dw]lstp.* vcmp.* vpt.* vlss?e.* #32 #0x20`)
)

// checkUses wants each stack or frame pointer in the text to be somewhere in the instruction, so that no address of a frame is lost unseen.
func (a Arch) checkUses(line Line, in *insn.Inst) error {
	named := in.Uses | insn.Regs(in.Via, in.Link)
	for _, op := range in.Ops {
		named |= insn.Regs(op.Dst, op.A, op.B)
	}
	words := strings.FieldsFunc(addresses.ReplaceAllString(line.Text, ""), func(r rune) bool { return strings.ContainsRune(" ,{}", r) })
	if len(words) > 1 && (words[1] == "zero" || words[1] == "xzr") && !Has(in, insn.Store) {
		return nil // the result is dropped
	}
	for _, word := range words {
		if r, isFrame := a.Frame[word]; isFrame && !named.Has(r) && !slices.ContainsFunc(words, takesNoValue) {
			return fmt.Errorf("%s is not in its Uses", word)
		}
	}
	return nil
}

// decode takes the mode from the instruction that in holds, if the line follows it.
// It offers spare bytes, so that a length that is too great shows as such.
func (a Arch) decode(line Line, in *insn.Inst) bool {
	var mode insn.Mode
	if line.Follows {
		mode = in.NextMode
	}
	var spare [16]byte
	if a.Machine.Decode(in, slices.Concat(line.Code, spare[:]), line.Address, mode) {
		return true
	}
	in.Reset(0)
	return false
}

func isDirect(in *insn.Inst) bool {
	return (in.Flow == insn.Jump || in.Flow == insn.Call) && in.Via == insn.None
}

// Assemble returns the instructions of an assembly source.
func (a Arch) Assemble(t testing.TB, source string) []Line {
	t.Helper()
	dir := testkit.NewDir(t)
	dir.Write("code.s", a.Preamble+"\n"+source+"\n")
	dir.Do(a.Assembler + " -o code.o code.s")
	return Disassemble(t, a.Objdump, dir.Path("code.o"))
}

// Table checks rows of the form "INSTRUCTION => DECODED", one to a line, where DECODED is what
// Format gives, or "refused". The rows are assembled one after another, from address 0.
func (a Arch) Table(t *testing.T, table string) {
	t.Helper()
	var sources, wants []string
	for row := range strings.Lines(table) {
		if source, want, ok := strings.Cut(row, "=>"); ok {
			sources, wants = append(sources, strings.TrimSpace(source)), append(wants, strings.TrimSpace(want))
		}
	}
	lines := a.Assemble(t, strings.Join(sources, "\n"))
	if len(lines) != len(sources) || len(lines) == 0 {
		t.Fatalf("%d rows gave %d instructions", len(sources), len(lines))
	}
	var in insn.Inst
	for i, line := range lines {
		got := "refused"
		if a.decode(line, &in) {
			got = a.Format(&in)
			if int(in.Len) != len(line.Code) {
				t.Errorf("%s: length %d, want %d", sources[i], in.Len, len(line.Code))
			}
		}
		if got != wants[i] {
			t.Errorf("%s\n got: %s\nwant: %s", sources[i], got, wants[i])
		}
	}
}

// Written returns the registers that the operations give new values, without T0 and T1.
func Written(in *insn.Inst) (written insn.RegSet) {
	for _, op := range in.Ops {
		if op.Kind <= insn.Load {
			written |= insn.Regs(op.Dst)
		}
	}
	return written &^ insn.Regs(insn.None, insn.T0, insn.T1)
}

// Has reports whether any operation is of one of the kinds.
func Has(in *insn.Inst, kinds ...insn.Kind) bool {
	return slices.ContainsFunc(in.Ops, func(op insn.Op) bool { return slices.Contains(kinds, op.Kind) })
}
