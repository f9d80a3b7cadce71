package powerpc

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/insntest"
	"github.com/innards-dev/innards/internal/testkit"
)

func target(hasAltiVec bool) insntest.Arch {
	var names []string
	for n := range insn.MostGeneral {
		names = append(names, fmt.Sprint("r", n))
	}
	return insntest.Arch{
		Machine:   Machine(func() bool { return hasAltiVec }),
		Registers: append(names, "lr", "ctr"),
		Objdump:   "powerpc-linux-gnu-objdump -Mraw",
		Assembler: "powerpc-linux-gnu-as -mregnames -many",
		Flow:      flowOf,
		Check:     checkAgainstText,
	}
}

var isLeave = insntest.Words(`rf(c|d|g|mc)?i`)

func flowOf(line insntest.Line) insn.Flow {
	switch mnemonic, operands := line.Mnemonic(), line.Operands(); {
	case mnemonic == "bcl" && (strings.HasPrefix(operands, "20,4*cr7+so,") || strings.HasPrefix(operands, "20,31,")):
		if to, _ := line.Target(); to == line.Address+wordSize {
			return insn.Next
		}
		return insn.Jump
	case slices.Contains([]string{"bl", "bla", "bcl", "bcla", "bclrl", "bcctrl"}, mnemonic):
		return insn.Call
	case slices.Contains([]string{"b", "ba", "bc", "bca", "bcctr"}, mnemonic):
		return insn.Jump
	case mnemonic == "bclr":
		return insn.Return
	case isLeave(mnemonic):
		return insn.Leave
	case (mnemonic == "tw" || mnemonic == "twi") && strings.HasPrefix(operands, "31,"):
		return insn.Stop
	}
	return insn.Next
}

var (
	isStore  = insntest.Words(`st.* dcb[zia]`)
	setsNone = insntest.Words(`st.* cmp(l?i?) twi? mt.* wrtee dcb.* icb.* tlb.* dst.* [di]c.* tabort\. or[i]?s? xoris?`)
	general  = regexp.MustCompile(`^r(\d+),`)
)

// checkAgainstText wants a store wherever the mnemonic says so, a new value for the first operand, and flags from a dot.
func checkAgainstText(line insntest.Line, in *insn.Inst) error {
	mnemonic := line.Mnemonic()
	if isStore(mnemonic) != insntest.Has(in, insn.Store) {
		return errors.New("it is wrong about a store")
	}
	if strings.HasSuffix(mnemonic, ".") && !insntest.Has(in, insn.Compare, insn.ClobberFlags) {
		return errors.New("it sets no flags")
	}
	var number insn.Reg
	if first := general.FindStringSubmatch(line.Operands()); first != nil && !setsNone(strings.TrimSuffix(mnemonic, ".")) && mnemonic != "tabort." {
		if _, err := fmt.Sscan(first[1], &number); err != nil || !in.Writes(r0+number) {
			return errors.New("its first operand keeps its value")
		}
	}
	return insntest.WellFormed(in)
}

func TestCLibrary(t *testing.T) {
	t.Parallel()
	const library = "/usr/powerpc-linux-gnu/lib/libc.so.6"
	if _, err := os.Stat(library); err != nil {
		testkit.Missing(t, "libc6-dev-powerpc-cross")
	}
	arch := target(true)
	arch.CompareLines(t, insntest.Distinct(insntest.Disassemble(t, arch.Objdump, library)))
}

// sweep returns what objdump makes of random words, for a classic processor with AltiVec.
func sweep(t *testing.T) []insntest.Line {
	words := insntest.RandomWords(6000, 0, 0)
	for _, opcode := range []uint32{opVector, opCondition, opSingle, opDouble} {
		words = append(words, insntest.RandomWords(1000, 0xfc00_0000, opcode<<26)...)
	}
	for extended := range uint32(1024) {
		words = append(words, insntest.RandomWords(16, 0xfc00_07fe, opExtended<<26|extended<<1)...)
		words = append(words, insntest.RandomWords(4, 0xfc00_fffe, opExtended<<26|extended<<1)...)
		words = append(words, insntest.RandomWords(2, 0xfc1f_07fe, opDouble<<26|extended<<1)...)
	}
	var source strings.Builder
	for _, w := range words {
		fmt.Fprintf(&source, ".long %#x\n", w)
	}
	dir := testkit.NewDir(t)
	dir.Write("words.s", source.String())
	dir.Do(target(true).Assembler + " -o words.o words.s")
	return insntest.Disassemble(t, "powerpc-linux-gnu-objdump -Mraw,7450", dir.Path("words.o"))
}

var unsafeToRun = insntest.Words(`twi? sc fsel.? m[ft].* tlb.* dcb.* icb.* dst.* dss.* .*sync eieio ec[io]wx stwcx\. lwarx v.* lv.* stv.*`)

func TestRandomWords(t *testing.T) {
	t.Parallel()
	arch, lines := target(true), sweep(t)
	// These are of 64 bits, have a count that is not known, serve devices or the 603's TLB, or have forms that are not valid.
	arch.MayRefuse = func(line insntest.Line) bool {
		return slices.Contains(strings.Fields("cmp cmpl cmpi cmpli lswx stswx eciwx ecowx lmw lswi bcctr bcctrl attn"), line.Mnemonic())
	}
	arch.CompareLines(t, lines)

	lines = slices.DeleteFunc(lines, func(line insntest.Line) bool {
		var in insn.Inst
		isKnown := arch.Machine.Decode(&in, line.Code, 0, 0)
		return !isKnown || in.Flow != insn.Next || unsafeToRun(line.Mnemonic()) || strings.HasPrefix(line.Mnemonic(), "mcr")
	})
	lines = append(insntest.Sample(lines, 8), arch.Assemble(t, "mflr r3; mtlr r4; mfctr r5; mtctr r6; mfcr r7; lwarx r8,0,r9")...)
	arch.Execute(t, emulator(""), lines)
	arch.Follow(t, emulator(eachFloat), lines, insntest.Words(`f.*`))
}

const eachFloat = `
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	{op} \n, 1024+16*\n(r31)
	.endr
`

// emulator keeps r31 in VRSAVE while it needs a base for the record.
func emulator(lanes string) insntest.Emulator {
	const base = "lis r31, {record}@ha; addi r31, r31, {record}@l\n"
	const others = ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n{op} \\n, 4*\\n(r31)\n.endr\n"
	with := func(text, op string) string { return strings.ReplaceAll(text, "{op}", op) }
	return insntest.Emulator{
		Command: "qemu-ppc -cpu 7450",
		Frame: base + with(lanes, "lfd") + "lwz r0, 128(r31); mtlr r0; lwz r0, 132(r31); mtctr r0\n" + with(others, "lwz") + "lwz r31, 124(r31)\n" +
			"{code}\nmtspr 256, r31\n" + base + with(others, "stw") + with(lanes, "stfd") +
			"mfspr r0, 256; stw r0, 124(r31); mflr r0; stw r0, 128(r31); mfctr r0; stw r0, 132(r31)\n",
		Finish: "li r0, 4; li r3, 1; lis r4, {record}@h; lis r5, {size}@h; ori r5, r5, {size}@l; sc; li r0, 1; li r3, 0; sc\n",
		Flags:  func(_, _ uint64) uint64 { return 0 },
	}
}

// TestConditions runs each kind of comparison and branch, and holds the way that it goes against the decoded relation.
func TestConditions(t *testing.T) {
	t.Parallel()
	arch := target(false)
	var source, want strings.Builder
	for field, compare := range []string{"cmpw", "cmplw", "cmpw", "cmplw"} {
		for _, branch := range []string{"blt", "ble", "beq", "bne", "bge", "bgt"} {
			pair := fmt.Sprintf("%s cr%d, r8, r9\n%s cr%[2]d, .+8\n", compare, 2*field+1, branch)
			var first, second insn.Inst
			lines := arch.Assemble(t, pair)
			arch.Machine.Decode(&first, lines[0].Code, 0, 0)
			arch.Machine.Decode(&second, lines[1].Code, 0, 0)
			when := first.Ops[0].Field.Relation(&second)
			for _, a := range []int32{-1, 1, 2} {
				fmt.Fprintf(&source, "li r8, %d; li r9, 1; li r10, 'y'\n%sli r10, 'n'; stbu r10, 1(r11)\n", a, pair)
				holds := map[insn.Cond]bool{insn.Equal: a == 1, insn.Less: a < 1, insn.Greater: a > 1, insn.Below: uint32(a) < 1, insn.Above: uint32(a) > 1}
				want.WriteString(map[bool]string{true: "y", false: "n"}[holds[when&^1] != (when&1 == 1)])
			}
		}
	}
	dir := testkit.NewDir(t)
	dir.Write("run.s", fmt.Sprintf(".lcomm out, 100\n.globl _start\n_start: lis r4, out@ha; addi r4, r4, out@l; addi r11, r4, -1\n%s"+
		"li r0, 4; li r3, 1; li r5, %d; sc; li r0, 1; li r3, 0; sc\n", &source, want.Len()))
	dir.Do(arch.Assembler + " -o run.o run.s")
	dir.Do("powerpc-linux-gnu-ld -o run run.o")
	if got := dir.Do("qemu-ppc ./run"); got != want.String() {
		t.Errorf("branches taken:\n got %s\nwant %s", got, &want)
	}
}

func TestTable(t *testing.T) {
	target(false).Table(t, `
		bcl 20,31,.+4           => lr = @0x4
		bcl 20,31,.+8           => lr = @0x8; jump 0xc
		beql cr2,.+16           => lr = @0xc; call 0x18 link lr if == in 2
		bdnz .-4                => ctr = ctr-1; local compare ctr, 0:4; jump 0x8 if !=
		bnelr cr7               => return lr if != in 7
		bctrl                   => call ctr link lr
		stwu r1,-32(r1)         => t0 = r1; r1 = r1-32; [r1]:4 = t0
		stwux r9,r1,r0          => r1 = r1+r0; [r1]:4 = r9
		cmplwi cr7,r3,6         => compare r3, 6:4 unsigned in 7
		crxor 6,6,6             => flags in 1
		mtcrf 0x18,r12          => flags in 3; flags in 4
		rlwinm r9,r3,2,22,29    => t0 = r3 & 255; r9 = t0<<2
		lmw r30,8(r1)           => r30 = [r1+8]:4; r31 = [r1+12]:4
		stvx v2,r1,r9           => [r1+r9] = ?
		ori r2,r2,0             => padding
		evstdd r31,8(r1)        => refused
		efsadd r3,r3,r4         => refused
		std r3,8(r1)            => refused`)
}

func TestMoves(t *testing.T) {
	target(true).WithMoves().Table(t, `
		bl .+4                  => lr = @0x4; call 0x4 link lr
		stwcx. r5,0,r3          => t2 = [r3]:4; t3 = t2 or r5; [r3]:4 = t3; flags
		mtsrr0 r3               => special 0x0 = r3
		sc                      =>
		rlwimi r3,r30,0,30,28   => t2 = r30 & -5; t3 = r3 & 4; r3 = t2 | t3
		mfxer r3                => r3 = ?
		stvewx v2,r3,r4         => t2 = r3+r4; t2 = t2 & -4; [t2]:4 = bulk
		vor v2,v3,v4            => bulk = mix(bulk, 0)`)
}

func TestAltiVecIsToldFromSPE(t *testing.T) {
	for source, want := range map[string]bool{"lvx v2,0,r3; vor v3,v2,v2": true, "efsadd r3,r3,r4": false, "lvx v2,0,r3; evstdd r31,8(r1)": false} {
		var code []byte
		for _, line := range target(false).Assemble(t, source) {
			code = append(code, line.Code...)
		}
		if got := UsesAltiVec([][]byte{code}); got != want {
			t.Errorf("%s: got %v", source, got)
		}
	}
}

func FuzzDecode(f *testing.F) {
	target(true).Fuzz(f, []byte{0x94, 0x21, 0xff, 0xe0}, []byte{0x42, 0x9f, 0x00, 0x05}, []byte{0x7c, 0xa4, 0x3c, 0xaa}, []byte{0xfc, 0x20, 0x10, 0x90})
}

func FuzzStubs(f *testing.F) {
	f.Add([]byte("\x3d\x7e\x00\x01\x81\x6b\x00\x54" + stubEnd))
	f.Add([]byte(tlsShortcut + "\x81\x7e\x00\x0c" + stubEnd))
	f.Fuzz(func(t *testing.T, code []byte) {
		IsSaveRoutine(code)
		ConstantIn(r13, [][]byte{code})
		EachStub(code, func(offset int, _ int64, _ bool) {
			if offset%wordSize != 0 || !strings.Contains(string(code[offset+wordSize:]), stubEnd) {
				t.Errorf("% x: a stub at %d", code, offset)
			}
		})
	})
}
