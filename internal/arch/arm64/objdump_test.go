package arm64_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insntest"
	"github.com/innards-dev/innards/internal/testkit"
)

func library(t testing.TB, name string) string {
	return strings.TrimSpace(testkit.NewDir(t).Do("aarch64-linux-gnu-gcc -print-file-name=" + name))
}

func TestLibraries(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"libc.a", "libm.so.6"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			arch.CompareLines(t, insntest.Distinct(insntest.Disassemble(t, arch.Objdump, library(t, name))))
		})
	}
}

func TestRandomWords(t *testing.T) {
	t.Parallel()
	var source strings.Builder
	const controlMask, control = 0xfc000000, 0xd4000000 // a small class with many instructions
	for _, word := range append(insntest.RandomWords(200_000, 0, 0), insntest.RandomWords(30_000, controlMask, control)...) {
		fmt.Fprintf(&source, ".inst %#x\n", word)
	}
	lenient := arch
	isLeftOut := insntest.Words(`dcps. drps tcancel (ld|st)64b.*`)
	lenient.MayRefuse = func(line insntest.Line) bool { return isLeftOut(line.Mnemonic()) || writesBackToOperand(line) }
	lines := arch.Assemble(t, source.String())
	lenient.CompareLines(t, lines)
	execute(t, lines)
	follow(t, lines)
}

// writesBackToOperand recognises the loads and stores whose result the architecture leaves open.
func writesBackToOperand(line insntest.Line) bool {
	operands, address, _ := strings.Cut(line.Operands(), "[")
	base := strings.TrimRight(strings.Split(address, ",")[0], "]!")
	return (strings.Contains(address, "],") || strings.Contains(address, "]!")) && strings.Contains(strings.ReplaceAll(operands, "w", "x"), base+",")
}

func BenchmarkDecode(b *testing.B) { arch.Benchmark(b, library(b, "libc.so.6")) }

func FuzzDecode(f *testing.F) {
	arch.Fuzz(f, []byte("\xfd\x7b\xbf\xa9"), []byte("\xc0\x03\x5f\xd6"), []byte("\x20\x48\x60\x38"), []byte("\x00\x1c\x00\x12"))
}
