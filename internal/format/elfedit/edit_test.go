package elfedit_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/format/elfedit"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/testkit"
)

// addThenStrip makes "added" from "in", and from that "stripped", with the section replaced.
func addThenStrip(t *testing.T, dir *testkit.Dir) {
	t.Helper()
	rewrite(t, dir, "in", "added", change("first", false))
	rewrite(t, dir, "added", "stripped", change("the second is longer", true))
	checkNoNewComplaints(t, dir, "in", "added")
	checkNoNewComplaints(t, dir, "in", "stripped")
}

func TestObjectsStillLink(t *testing.T) {
	t.Parallel()
	for _, command := range []string{
		"gcc -g", "gcc -g3", "gcc -g -gz -ffunction-sections", "gcc -gdwarf-4 -fdebug-types-section", "gcc -gdwarf-5 -fdebug-types-section",
		"clang -g -O2 -faddrsig", "clang -xc++ -g -fdebug-types-section", "clang -g -Wa,--crel,--allow-experimental-crel",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			dir := compile(t, program, command+" -fPIC -c")
			addThenStrip(t, dir)
			if strings.Contains(command, "crel") {
				checkLinksAndRuns(t, dir, "stripped", "lld")
				return
			}
			checkLinksAndRuns(t, dir, "added", "bfd")
			checkLinksAndRuns(t, dir, "stripped", "bfd", "lld", "mold")
			if len(dir.Read("stripped")) >= len(dir.Read("in")) {
				t.Error("stripping saved nothing")
			}
		})
	}
}

func TestAddressSignificanceFollowsSymbols(t *testing.T) {
	t.Parallel()
	dir := compile(t, program, "clang -g -O2 -faddrsig -c")
	rewrite(t, dir, "in", "out", change("x", true))
	names := func(file string) []string {
		return regexp.MustCompile(`Sym: \w+`).FindAllString(dir.Do("llvm-readobj --addrsig "+file), -1)
	}
	if got, want := names("out"), names("in"); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProgramsStillRun(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"-no-pie", "-fPIE -pie", "-static", "-Wl,--emit-relocs", "lld -Wl,--emit-relocs", "mold"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			if first, rest, _ := strings.Cut(flags, " "); first == "lld" || first == "mold" {
				flags = useLinker(t, first) + " " + rest
			}
			if flags == "-static" && !strings.Contains(testkit.NewDir(t).Do("gcc -print-file-name=libc.a"), "/") {
				testkit.Missing(t, "libc.a")
			}
			dir := compile(t, program, "gcc -g3 "+flags)
			addThenStrip(t, dir)
			checkRuns(t, dir, "added")
			checkRuns(t, dir, "stripped")
		})
	}
}

func TestOtherTargets(t *testing.T) {
	t.Parallel()
	for compiler, emulator := range map[string]string{
		"riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 -msmall-data-limit=0 -Wl,--no-relax": "qemu-riscv32",

		"clang --target=riscv64-linux-gnu":       "qemu-riscv64",
		"powerpc-linux-gnu-gcc":                  "qemu-ppc",
		"clang --target=aarch64_be-linux-gnu":    "qemu-aarch64_be",
		"arm-none-eabi-gcc -mthumb -march=armv7": "qemu-arm",
	} {
		t.Run(emulator, func(t *testing.T) {
			t.Parallel()
			dir := compile(t, bareProgram, compiler+" -g3 -O1 -c")
			addThenStrip(t, dir)
			for _, object := range []string{"added", "stripped"} {
				if strings.HasPrefix(compiler, "clang") {
					dir.Do("ld.lld -o linked " + object)
				} else {
					dir.Do(compiler + " -nostdlib -static -o linked " + object)
				}
				rewrite(t, dir, "linked", "final", change("third", true))
				checkNoNewComplaints(t, dir, "linked", "final")
				if r := dir.Try(emulator, "./final"); r.Status != 7 {
					t.Errorf("%s: %+v", object, r)
				}
			}
		})
	}
}

func TestManySections(t *testing.T) {
	t.Parallel()
	const limit = int(elf.SHN_LORESERVE)
	padded := func(t *testing.T, debug, loaded int) *testkit.Dir {
		var text strings.Builder
		for i := range debug {
			fmt.Fprintf(&text, ".section .debug_%d\nd%[1]d: .byte 0\n", i)
		}
		for i := range loaded {
			fmt.Fprintf(&text, ".section .rodata.%d,\"a\"\ns%[1]d: .byte 0\n", i)
		}
		dir := compile(t, program, "gcc -fPIC -S")
		dir.Write("a.s", text.String()+".text\n"+string(dir.Read("in")))
		dir.Do("gcc -c a.s -o in")
		return dir
	}
	count := func(dir *testkit.Dir) int { return len(must(elffile.Parse("in", dir.Read("in"))).Sections) }
	own := count(padded(t, 0, 0))
	for name, test := range map[string]struct {
		debug, loaded         int
		startsAbove, endAbove bool
	}{
		"staying above": {100, limit + 100, true, true},
		"going down":    {limit, 100, true, false},
		"going up":      {0, limit - 1 - own, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := padded(t, test.debug, test.loaded)
			if test.debug == 0 && count(dir) != limit-1 {
				// The assembler adds its table of extended indexes a little early.
				dir = padded(t, 0, test.loaded-1)
			}
			after := rewrite(t, dir, "in", "out", change("x", true))
			if count(dir) >= limit != test.startsAbove || len(after.Sections) >= limit != test.endAbove {
				t.Fatalf("from %d sections to %d", count(dir), len(after.Sections))
			}
			checkLinksAndRuns(t, dir, "out", "bfd", "lld")
		})
	}
}

func TestRepeatingAnEditChangesNothing(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"gcc -g", "gcc -g -c"} {
		dir := compile(t, program, command)
		rewrite(t, dir, "in", "once", change("x", true))
		rewrite(t, dir, "once", "twice", change("x", true))
		if !bytes.Equal(dir.Read("once"), dir.Read("twice")) {
			t.Errorf("%s: the files differ", command)
		}
	}
}

func TestAppendedPayloadStaysLast(t *testing.T) {
	t.Parallel()
	const payload = "an installer's archive"
	dir := compile(t, program, "gcc -g")
	dir.Write("in", string(dir.Read("in"))+payload)
	rewrite(t, dir, "in", "in", change("x", true))
	checkRuns(t, dir, "in")
	if !bytes.HasSuffix(dir.Read("in"), []byte(payload)) {
		t.Error("the payload is lost")
	}
}

func TestSignedModule(t *testing.T) {
	t.Parallel()
	dir := compile(t, program, "gcc -g -c")
	signed := string(dir.Read("in")) + "signature~Module signature appended~\n"
	f := must(elffile.Open(dir.Write("in", signed)))
	defer f.Close()
	var said string
	log := status.Log{OnMessage: func(line string) { said += line }}
	if _, err := elfedit.Write(f, change("x", false), f.Name, log); err == nil || string(dir.Read("in")) != signed {
		t.Errorf("rewritten in place (%v)", err)
	}
	_, err := elfedit.Write(f, change("x", false), dir.Path("copy"), log)
	if err != nil || !strings.Contains(said, "not signed") || bytes.Contains(dir.Read("copy"), []byte("signature")) {
		t.Errorf("the copy: error %v, messages %q", err, said)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for text, cause := range map[string]string{
		".section .added,\"a\"\n.byte 0\n":                   "is loaded",
		".section .debug_info\nx: .byte 0\n.data\n.dc.a x\n": "refers to a section that would be removed",
	} {
		f := must(elffile.Parse("in", compile(t, text, "gcc -c -xassembler").Read("in")))
		if _, err := elfedit.Apply(f, change("x", true)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
