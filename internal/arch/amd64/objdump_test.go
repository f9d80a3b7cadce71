package amd64_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/insntest"
	"github.com/innards-dev/innards/internal/testkit"
)

func library(t testing.TB, name string) string {
	return strings.TrimSpace(testkit.NewDir(t).Do("x86_64-linux-gnu-gcc -print-file-name=" + name))
}

// joinsWait reports whether objdump has printed fwait and the next instruction as one.
func joinsWait(line insntest.Line) bool {
	mnemonic, _ := split(line)
	return slices.Contains(line.Code[:min(3, len(line.Code)-1)], 0x9b) && strings.HasPrefix(mnemonic, "f")
}

func TestLibraries(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"libc.a", "libm.so.6", "libmvec.so.1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lines := slices.DeleteFunc(insntest.Distinct(insntest.Disassemble(t, arch.Objdump, library(t, name))), joinsWait)
			arch.CompareLines(t, lines)
			if name == "libc.a" {
				execute(t, lines)
			}
		})
	}
}

// everyOpcode returns each opcode of each map with each prefix, width and vector length, and some ModRM bytes.
func everyOpcode() (codes [][]byte) {
	add := func(code []byte) { codes = append(codes, code) }
	each := func(head []byte, selectors byte) {
		for opcode := range 256 {
			for selector := range selectors {
				selector = (selector + 2) % 8 << 3
				add(slices.Concat(head, []byte{byte(opcode), 0x44 | selector, 0x8b, 0xfd})) // [rbx+rcx*4-3]
				add(slices.Concat(head, []byte{byte(opcode), 0xc6 | selector}))
			}
		}
	}
	for pp, prefix := range [][]byte{nil, {0x66}, {0xf3}, {0xf2}} {
		for w, rex := range [][]byte{nil, {0x4d}} {
			each(slices.Concat(prefix, rex), 8)
			each(slices.Concat(prefix, rex, []byte{0x0f}), 8)
			each(slices.Concat(prefix, rex, []byte{0x0f, 0x38}), 1)
			each(slices.Concat(prefix, rex, []byte{0x0f, 0x3a}), 1)
			last := byte(w<<7 | 0x78 | pp)
			for opcodeMap := byte(1); opcodeMap <= 3; opcodeMap++ {
				for _, length := range []byte{0, 4} {
					each([]byte{0xc4, 0xe0 | opcodeMap, last | length}, 1)
					each([]byte{0x8f, 0xe7 + opcodeMap, last | length}, 1)
				}
				for _, third := range []byte{0x08, 0x29, 0x49, 0x59} {
					each([]byte{0x62, 0xf0 | opcodeMap, last | 4, third}, 1)
				}
			}
		}
	}
	for code := 0xc0; code <= 0xff; code++ {
		add([]byte{0x0f, 0x01, byte(code)})
		for opcode := byte(0xd8); opcode <= 0xdf; opcode++ {
			add([]byte{opcode, byte(code)})
		}
	}
	return codes
}

// disassembleEach returns what objdump makes of those codes that it knows.
func disassembleEach(t *testing.T, a insntest.Arch, codes [][]byte) []insntest.Line {
	var source strings.Builder
	starts, address := map[uint64]bool{}, uint64(0)
	for _, code := range codes {
		code = append(code, 0x2e, 0x2e, 0x2e, 0x2e, 0x2e, 0x2e, 0x2e, 0x90) // room for an immediate
		fmt.Fprintf(&source, "at%d: .byte %s\n", address, strings.ReplaceAll(fmt.Sprintf("% #x", code), " ", ","))
		starts[address] = true
		address += uint64(len(code))
	}
	return slices.DeleteFunc(a.Assemble(t, source.String()), func(line insntest.Line) bool {
		mnemonic, _ := split(line)
		return !starts[line.Address] || mnemonic == "" || strings.Contains(line.Text, "bad}") || joinsWait(line)
	})
}

func TestEveryOpcode(t *testing.T) {
	t.Parallel()
	lines := disassembleEach(t, arch, everyOpcode())
	t.Run("text", func(t *testing.T) {
		lenient := arch
		lenient.MayRefuse = mayRefuse
		lenient.CompareLines(t, lines)
	})
	t.Run("execution", func(t *testing.T) { execute(t, lines) })
	t.Run("moves", func(t *testing.T) { follow(t, lines) })
}

var (
	isLeftOut = insntest.Words(`bnd.* femms aes.*kl loadiwkey encodekey.* a(add|and|or|xor) cmp.*xadd (rd|wr)msrlist skinit
		v.*[ps]h vcvtne[eo].* vbcstne.* v4f.* vp4.* vgatherpf.* (enter|leave|ret|call|jmp)w`)
	// objdump accepts these with prefixes or operands that the manuals do not.
	isLooselyRead = insntest.Words(`vzero.* vldmxcsr vpdpb[su][su]ds? vrsqrt14p. vdbpsadbw vpsh[lr]dw vpmov.2m`)
)

func mayRefuse(line insntest.Line) bool {
	mnemonic, operands := split(line)
	is16BitBranch := slices.Contains(line.Code[:min(3, len(line.Code))], 0x66) && flowOf(line) != insn.Next
	isFarCall := mnemonic == "call" && strings.HasPrefix(operands[0], "FWORD")
	isOddControlMove := mnemonic == "mov" && line.Code[len(line.Code)-1] < 0xc0 && line.Code[len(line.Code)-2]&0xfc == 0x20
	isMPX := mnemonic == "nop" && line.Code[len(line.Code)-2]&0xfe == 0x1a
	isNested := mnemonic == "enter" && operands[1] != "0x0"
	hasStrayPrefix := isPrefix(line.Mnemonic()) && (mnemonic == "pmovmskb" || bytes.Contains(line.Code, []byte{0x0f, 0xae}))
	return isLeftOut(mnemonic) || isLooselyRead(mnemonic) || hasStrayPrefix ||
		is16BitBranch || isFarCall || isOddControlMove || isMPX || isNested
}

func BenchmarkDecode(b *testing.B) { arch.Benchmark(b, library(b, "libc.so.6")) }

func FuzzDecode(f *testing.F) {
	arch.Fuzz(f, []byte("\x48\x83\xec\x08"), []byte("\x64\xff\x24\xc5\x00\x10\x00\x00"), []byte("\x62\xf1\xfe\x48\x7f\x44\x24\xff"),
		[]byte("\xc4\xe2\x79\x90\x04\x8b"), []byte("\x66\x0f\x3a\x16\xc0\x01"), []byte("\xf3\x48\xab"))
}
