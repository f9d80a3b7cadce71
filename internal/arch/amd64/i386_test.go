package amd64_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/amd64"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/insntest"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/testkit"
)

var names32 = strings.Fields("eax ecx edx ebx esp ebp esi edi")

var arch32 = insntest.Arch{
	Machine:   amd64.Machine32(),
	Registers: names32,
	Objdump:   arch.Objdump,
	Assembler: arch.Assembler + " --32",
	Preamble:  arch.Preamble,
	Frame:     map[string]insn.Reg{"esp": 5, "ebp": 6},
	Flow:      flowOf,
	Check:     func(_ insntest.Line, in *insn.Inst) error { return insntest.WellFormed(in) },
}

func TestI386(t *testing.T) {
	arch32.Table(t, `
		push ecx                        => [esp-4]:4 = ecx; esp = esp-4:4
		pop ds                          => _ = [esp]:4; esp = esp+4:4
		dec edx                         => edx = edx-1:4; flags
		mov eax, [0xc0100000]           => eax = [3222274048]:4
		lea esi, [ebx+edx*4-8192]       => esi = ebx+edx<<2-8192:4
		enter 40, 0                     => [esp-4]:4 = ebp; esp = esp-4:4; ebp = esp:4; esp = esp-40:4
		ret 12                          => t0 = [esp]:4; esp = esp+16:4; return t0
		jmp [ebx+12]                    => t0 = [ebx+12]:4; jump t0
		lea esi, [esi]                  => padding
		syscall                         => eax = ?; ecx = ?; flags
		mov eax, [bx+si]                => refused
		lds eax, [ebx]                  => refused
		pushaw                          => refused`)
	arch32.WithMoves().Table(t, `
		movq xmm1, [esi]                => t2 = [esi]:4; t3 = [esi+4]:4; v1.0 = t2; v1.1 = t3; v1.2 = 0; v1.3 = 0
		punpckldq xmm0, xmm1            => t2 = v0.1; v0.1 = v1.0; v0.2 = t2; v0.3 = v1.1
		fild qword ptr [eax]            => t2 = [eax]:4; t3 = [eax+4]:4; t2 = mix(t2, t3); bulk = mix(bulk, t2)`)
}

// image is some code at address 0.
type image string

func (m image) Constant(address uint64, size int, _ bool) (uint64, bool) {
	if address+uint64(size) > uint64(len(m)) {
		return 0, false
	}
	return binio.Little.Uint([]byte(m[address:][:size])), true
}

func TestI386CallsThatStandForLess(t *testing.T) {
	const overOneByte, andBack = "\xe8\x01\x00\x00\x00\xcc", "esp = esp-4:4; esp = esp+4:4; "
	for code, want := range map[image]string{
		overOneByte + "\x8b\x1c\x24\xc3":         andBack + "ebx = @0x5:4",
		overOneByte + "\x90\x90\x8b\x04\x24\xc3": andBack + "eax = @0x5:4",
		overOneByte + "\x8b\x0c\x24\x90\x90\xc3": andBack + "ecx = @0x5:4",
		overOneByte + "\x8b\x1c\x24\x43\xc3":     "call 0x6",
		overOneByte + "\x8b\x1c":                 "call 0x6",
		"\xe8\x00\x00\x00\x00\x5e":               andBack + "esi = @0x5:4",
		"\xe8\x00\x00\x00\x00\x90":               "t0 = @0x5:4; [esp-4]:4 = t0; esp = esp-4:4",
		"\x65\xff\x15\x10\x00\x00\x00":           "esp = esp-16:4; esp = esp+16:4; eax = ?; flags",
		"\x65\xff\x15\x14\x00\x00\x00":           "t1 = ?; t0 = [t1]:4; call t0",
	} {
		var in insn.Inst
		arch32.Machine.Decode(&in, []byte(code), 0, 0)
		arch32.Machine.Abridge(&in, []byte(code), 0, code)
		if got := arch32.Format(&in); got != want {
			t.Errorf("% x is %q, want %q", code, got, want)
		}
	}
}

func TestI386Libraries(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"libc.so.6", "libm.so.6"} {
		path := strings.TrimSpace(testkit.NewDir(t).Do("i686-linux-gnu-gcc -print-file-name=" + name))
		arch32.CompareLines(t, slices.DeleteFunc(insntest.Distinct(insntest.Disassemble(t, arch32.Objdump, path)), joinsWait))
	}
}

var lacksIn32 = insntest.Words(`arpl bound l[de]s (push|pop)aw`)

func mayRefuse32(line insntest.Line) bool {
	mnemonic, operands := split(line)
	isFar := (mnemonic == "call" || mnemonic == "jmp") && strings.HasPrefix(operands[0], "0x") && strings.Contains(operands[0], ":")
	isWide := (line.Code[0] == 0xc4 || line.Code[0] == 0x62 || line.Code[0] == 0x8f) && line.Code[2]&0x80 != 0
	isOfTestRegister := mnemonic == "mov" && strings.Contains(line.Text, "tr")
	return lacksIn32(mnemonic) || isFar || isWide || slices.Contains(line.Code[:min(2, len(line.Code))], 0x67) || isOfTestRegister || mayRefuse(line)
}

func TestI386EveryOpcode(t *testing.T) {
	t.Parallel()
	hasREX := func(code []byte) bool { return code[0] == 0x4d || (code[1] == 0x4d && code[0] != 0x0f) }
	lines := disassembleEach(t, arch32, slices.DeleteFunc(everyOpcode(), hasREX))
	t.Run("text", func(t *testing.T) {
		lenient := arch32
		lenient.MayRefuse = mayRefuse32
		lenient.CompareLines(t, lines)
	})
	isSafe := func(word string) bool { return isSafeToRun(word) || word == "pusha" || word == "popa" }
	t.Run("execution", func(t *testing.T) { arch32.Execute(t, emulator32(), insntest.Sample(runnable(lines, isSafe), 40)) })
	t.Run("moves", func(t *testing.T) {
		// The halves of a long vector share their lanes, so only short ones can be held against a record.
		short := slices.DeleteFunc(followable(lines), func(line insntest.Line) bool {
			return strings.Contains(strings.ToLower(line.Text), "ymm") || line.Mnemonic() == "vzeroupper"
		})
		var load, save strings.Builder
		for v := range 8 {
			fmt.Fprintf(&load, "vmovdqu xmm%d, [{record}+%d]\n", v, insntest.LanesOffset+16*v)
			fmt.Fprintf(&save, "vmovdqu [{record}+%d], xmm%d\n", insntest.LanesOffset+16*v, v)
		}
		e := emulator32()
		e.Frame = load.String() + e.Frame + save.String()
		arch32.Follow(t, e, insntest.Sample(short, 6), isFloat)
	})
}

func emulator32() insntest.Emulator {
	var load, save strings.Builder
	for i, name := range names32 {
		fmt.Fprintf(&load, "mov %s, [{record}+%d]\n", name, 4*i)
		fmt.Fprintf(&save, "mov [{record}+%d], %s\n", 4*i, name)
	}
	flags := emulator().Flags
	return insntest.Emulator{
		Command: "qemu-i386 -cpu max",
		Frame: "mov esp, {record}+32; popfd\n" + load.String() + "{code}\n" + save.String() +
			"mov esp, {record}+36; pushfd; and dword ptr [esp], 0x8c1\n",
		Finish: "mov eax, 4; mov ebx, 1; mov ecx, {record}; mov edx, {size}; int 0x80; mov eax, 1; xor ebx, ebx; int 0x80\n",
		Flags:  func(a, b uint64) uint64 { return flags(a<<32, b<<32) },
	}
}

func FuzzDecodeI386(f *testing.F) {
	arch32.Fuzz(f, []byte("\x60"), []byte("\x4b"), []byte("\xc2\x04\x00"), []byte("\x65\xa1\x14\x00\x00\x00"), []byte("\xc5\xfe\x7f\x04\x24"),
		[]byte("\x62\xf1\xfe\x48\x6f\x44\x24\xff"), []byte("\x67\xe8\x00\x00\x00\x00"), []byte("\xdf\x2e"))
}
