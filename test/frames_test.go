package test

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
	"github.com/innards-dev/innards/symbolize"
)

var inlining = map[string]string{
	"shared.h": `
extern volatile int sink;
static inline __attribute__((always_inline)) int leaf(int n) { sink = n; return sink * 3; }
static inline __attribute__((always_inline)) int middle(int n) {
	if (sink & 1)
		return leaf(n) + leaf(n + 1);
	return leaf(n - 1);
}`,
	"work.c": `#include "shared.h"
volatile int sink;
__attribute__((cold, noinline, noreturn)) void fail(int n) { for (;;) sink = n; }
struct pair { int a, b; };
static __attribute__((noinline)) int cloned(const struct pair *p, int unused) { return middle(p->a); }
int never_called(int n) { return middle(n) + middle(n * 5) + middle(n * 7); }
int work(int n) {
	struct pair p = { n, n };
	for (int i = 0; i < n; i++) {
		if (sink < 0)
			fail(middle(i));
		p.a += cloned(&p, 1) + middle(i);
	}
	return cloned(&p, 1);
}`,
	"sub/entry.c": `#include "../shared.h"
int work(int);
int also_never_called(int n) { return middle(n) * middle(n + 9); }
int main(void) { return work(middle(sink)); }`,
}

func (s shell) symbolizer(name string) *symbolize.File {
	s.t.Helper()
	f, err := symbolize.Open(s.Path(name), symbolize.Options{Warn: func(message string) { s.t.Error(message) }})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = f.Close() })
	return f
}

func (s shell) elfFile(name string) (*elf.File, []elf.Symbol) {
	s.t.Helper()
	f, err := elf.Open(s.Path(name))
	if err != nil {
		s.t.Fatal(err)
	}
	defer f.Close()
	symbols, _ := f.Symbols()
	return f, symbols
}

// codeOf lists the even addresses inside the functions that have a size.
func (s shell) codeOf(name string) (addresses []uint64) {
	_, symbols := s.elfFile(name)
	for _, symbol := range symbols {
		for offset := uint64(0); offset < symbol.Size && elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && symbol.Section != elf.SHN_UNDEF; offset += 2 {
			addresses = append(addresses, (symbol.Value+offset)&^1)
		}
	}
	return addresses
}

var cloneSuffix = regexp.MustCompile(`\.(isra|constprop|part|cold|lto_priv|localalias|llvm)\b.*`)

// llvmFrames gives "function file:line:column" for each frame of each address, or nil where there is no line.
func (s shell) llvmFrames(name string, addresses []uint64) (all [][]string) {
	var list strings.Builder
	for _, address := range addresses {
		fmt.Fprintf(&list, "%#x\n", address)
	}
	s.Write("addresses", list.String())
	output := s.Run("sh", "-c", `exec "$0" --no-debuginfod --no-demangle --output-style=JSON -e "$1" <addresses`, testkit.Tool(s.t, "llvm-symbolizer"), name)
	for line := range strings.Lines(output) {
		var answer struct {
			Symbol []struct {
				FunctionName, FileName string
				Line, Column           int
			}
		}
		if err := json.Unmarshal([]byte(line), &answer); err != nil {
			s.t.Fatal(err)
		}
		var frames []string
		for _, f := range answer.Symbol {
			frames = append(frames, fmt.Sprintf("%s %s:%d:%d", cloneSuffix.ReplaceAllString(f.FunctionName, ""), f.FileName, f.Line, f.Column))
		}
		if first := answer.Symbol[0]; len(frames) == 1 && (first.Line == 0 || first.FunctionName == "") { // no DWARF, or padding
			frames = nil
		}
		all = append(all, frames)
	}
	return all
}

// aliasTable has the addresses of each name, less any clone suffix.
type aliasTable map[string][]uint64

func newAliasTable(symbols []elf.Symbol) aliasTable {
	table := aliasTable{}
	for _, symbol := range symbols {
		name := cloneSuffix.ReplaceAllString(symbol.Name, "")
		table[name] = append(table[name], symbol.Value)
	}
	return table
}

// respell returns LLVM's name for a function if that is an alias of ours, and else ours.
func (t aliasTable) respell(ours, llvms string) string {
	if slices.ContainsFunc(t[ours], func(address uint64) bool { return slices.Contains(t[llvms], address) }) {
		return llvms
	}
	return ours
}

// compareFrames returns how many addresses have DWARF, and a description of each that differs.
func (s shell) compareFrames(name string, addresses []uint64, want [][]string, aliases aliasTable, columns bool) (compared int, differences []string) {
	f := s.symbolizer(name)
	for i, address := range addresses {
		if want[i] == nil {
			continue
		}
		frames, err := f.Frames(address)
		if err != nil {
			s.t.Fatal(err)
		}
		var got []string
		outermost, _, _ := strings.Cut(want[i][len(want[i])-1], " ")
		for depth, frame := range frames {
			symbol := cloneSuffix.ReplaceAllString(frame.Symbol, "")
			if depth == len(frames)-1 {
				symbol = aliases.respell(symbol, outermost)
			}
			got = append(got, fmt.Sprintf("%s %s:%d:%d", symbol, frame.File, frame.Line, frame.Column))
		}
		same := slices.EqualFunc(got, want[i], func(a, b string) bool {
			return a == b || (!columns && a[:strings.LastIndexByte(a, ':')] == b[:strings.LastIndexByte(b, ':')])
		})
		compared++
		if !same {
			differences = append(differences, fmt.Sprintf("%#x in %s: %q, want %q", address, name, got, want[i]))
		}
	}
	return compared, differences
}

func TestFramesEqualLLVMs(t *testing.T) {
	const bare = " -nostdlib -e main"
	withEach(t, []string{
		"gcc -g", "gcc -gdwarf-2 -gstrict-dwarf", "gcc -gdwarf-4 -no-pie", "gcc -g -gdwarf64 -gz", "gcc -g -flto", "gcc -g -gsplit-dwarf", "gcc -gdwarf-4 -gsplit-dwarf",
		"gcc -g -ffunction-sections -Wl,--gc-sections", "gcc -g -ffunction-sections -Wl,--gc-sections -fuse-ld=gold", "g++ -g -xc++",
		"clang -g", "clang -gdwarf-4", "clang -g -gsplit-dwarf", "clang -g -flto -fuse-ld=lld", "clang -g -ffunction-sections -fuse-ld=lld -Wl,--gc-sections",
		"aarch64-linux-gnu-gcc -g", "powerpc-linux-gnu-gcc -g", "arm-none-eabi-gcc -g -mthumb -mcpu=cortex-m3" + bare, "riscv64-unknown-elf-gcc -g" + bare,
		"clang --target=thumbv7m-none-eabi -g -fuse-ld=lld" + bare,
	}, func(s shell, cc string) {
		s.writeAll(inlining)
		s.Do(cc + " -O2 -o prog work.c sub/entry.c")
		addresses := s.codeOf("prog")
		want := s.llvmFrames("prog", addresses)
		if !slices.ContainsFunc(want, func(frames []string) bool { return len(frames) >= 3 }) {
			s.t.Fatal("nothing was inlined twice, so this test shows little")
		}
		s.Do("cp prog unlisted")
		s.Do("llvm-objcopy --remove-section=.debug_aranges unlisted")
		s.innards("embed --strip -o embedded --gsym-out plain.gsym prog")
		for _, file := range []string{"prog", "unlisted", "embedded", "plain.gsym"} {
			if _, differences := s.compareFrames(file, addresses, want, nil, file == "prog" || file == "unlisted"); differences != nil {
				s.t.Errorf("%d differences, such as %s", len(differences), differences[0])
			}
		}
		if !strings.Contains(cc, "strict") { // which has no call sites, and llvm-gsymutil shows no call without one
			s.wantGSYMUtilAgrees("plain.gsym", addresses, want)
		}
	})
}

// wantGSYMUtilAgrees has LLVM read our GSYM.
func (s shell) wantGSYMUtilAgrees(name string, addresses []uint64, want [][]string) {
	var list strings.Builder
	for _, address := range addresses {
		fmt.Fprintf(&list, "%#x %s\n", address, name)
	}
	s.Write("pairs", list.String())
	output := s.Run("sh", "-c", `exec "$0" --addresses-from-stdin <pairs`, testkit.Tool(s.t, "llvm-gsymutil"))
	place := regexp.MustCompile(`@ (\S+:\d+)`)
	for i, answer := range strings.Split(strings.TrimSpace(output), "\n\n") {
		places := place.FindAllStringSubmatch(answer, -1)
		if want[i] != nil && !slices.EqualFunc(places, want[i], func(got []string, frame string) bool { return strings.Contains(frame, " "+got[1]+":") }) {
			s.t.Fatalf("llvm-gsymutil says\n%s\nwant %q", answer, want[i])
		}
	}
}

func TestFramesOfRealProgramsEqualLLVMs(t *testing.T) {
	withEach(t, []string{kernelPattern, pythonPattern, libstdcxxPattern}, func(s shell, pattern string) {
		input := testkit.RealInput(s.t, pattern)[0]
		f, symbols := s.elfFile(input)
		text, random := f.Section(".text"), rand.New(rand.NewPCG(4, 4))
		addresses := make([]uint64, 100_000)
		for i := range addresses {
			addresses[i] = text.Addr + random.Uint64N(text.Size)
		}
		want := s.llvmFrames(input, addresses)
		var sizes struct{ DWARF, CTF, GSYM float64 }
		if err := json.Unmarshal([]byte(s.Run(innards, "embed", "--strip", "--json", "-o", "embedded", input)), &sizes); err != nil {
			s.t.Fatal(err)
		}
		if share := (sizes.CTF + sizes.GSYM) / sizes.DWARF; share > 0.08 {
			s.t.Errorf("embed adds %.1f%% of the DWARF", 100*share)
		}
		for _, file := range []string{input, "embedded"} {
			compared, differences := s.compareFrames(file, addresses, want, newAliasTable(symbols), false)
			s.t.Logf("%s: %d of %d differ", filepath.Base(file), len(differences), compared)
			if compared < 50_000 || len(differences) > compared/1000 {
				s.t.Errorf("too many, such as %q", differences[:min(3, len(differences))])
			}
		}
	})
}

func names(frames []symbolize.Frame) string {
	var all []string
	for _, f := range frames {
		all = append(all, fmt.Sprintf("%s %s:%d", f.Function, filepath.Base(f.File), f.Line))
	}
	return strings.Join(all, ", ")
}

func (s shell) addressOf(file, name string) (address, size uint64) {
	s.t.Helper()
	_, symbols := s.elfFile(file)
	i := slices.IndexFunc(symbols, func(symbol elf.Symbol) bool { return symbol.Name == name })
	if i < 0 {
		s.t.Fatalf("%s has no %s", file, name)
	}
	return symbols[i].Value, symbols[i].Size
}

func TestDiscardedCodeAtAddressZeroIsNotTakenForRealCode(t *testing.T) {
	withEach(t, []string{"arm-none-eabi-gcc -g", "arm-none-eabi-gcc -gdwarf-4", "clang --target=thumbv7m-none-eabi -fuse-ld=lld -Wl,--image-base=0 -g"}, func(s shell, cc string) {
		s.Write("firmware.c", `volatile int sink;
static inline __attribute__((always_inline)) void poke(int n) { sink = n; sink = n + 1; }
void dead(void) { poke(1); poke(2); poke(3); poke(4); poke(5); poke(6); poke(7); poke(8); poke(9); }
void second(void); __attribute__((section(".text.0"))) void reset(void) { sink = 0; second(); }
__attribute__((noinline, section(".text.1"))) void second(void) { sink = 7; }
void also_dead(void) { poke(0); poke(10); poke(20); poke(30); }`)
		s.Write("link.ld", "SECTIONS { . = 0; .text : { *(.text.0) *(.text.1) } . = 0x20000000; .bss : { *(.bss*) } /DISCARD/ : { *(.ARM.exidx*) } }")
		s.Do(cc + " -mthumb -mcpu=cortex-m3 -O1 -ffunction-sections -nostdlib -e reset -T link.ld -Wl,--gc-sections -o prog firmware.c")
		s.innards("embed --strip -o embedded prog")
		for _, file := range []string{"prog", "embedded"} {
			f := s.symbolizer(file)
			for name, line := range map[string]int{"reset": 4, "second": 5} {
				start, size := s.addressOf("prog", name) // with the Thumb bit
				for address := start; address < start+size-1; address += 2 {
					if frames, err := f.Frames(address); err != nil || names(frames) != fmt.Sprintf("%s firmware.c:%d", name, line) {
						s.t.Errorf("%#x in %s is %q (%v), want %s", address, file, names(frames), err, name)
					}
				}
			}
		}
	})
}

func TestLesserSourcesAndPadding(t *testing.T) {
	s := newShell(t)
	s.Write("lib.cc", "namespace shop { static __attribute__((noinline)) int hidden(int n) { return n * n; }\nint pay(int n) { return hidden(n) + 1; } }")
	s.Do("g++ -g -O1 -falign-functions=64 -fPIC -shared -o dwarf lib.cc")
	s.innards("embed -o gsym dwarf")
	s.sh(`objcopy -S gsym; objcopy -g dwarf symtab; objcopy -S dwarf dynsym
		objcopy --only-keep-debug dwarf separate.debug; objcopy -S --add-gnu-debuglink=separate.debug dwarf separate`)
	s.Do("objcopy --only-keep-debug symtab mini.debug")
	s.Do("objcopy -S -K _ZN4shopL6hiddenEi mini.debug")
	s.Do("xz mini.debug")
	s.Do("objcopy --add-section .gnu_debugdata=mini.debug.xz dynsym mini")
	s.Do("mkdir alone")
	s.Do("cp separate separate.debug alone")
	hidden, size := s.addressOf("dwarf", "_ZN4shopL6hiddenEi")
	pay, _ := s.addressOf("dwarf", "_ZN4shop3payEi")
	const full, named = "shop::hidden(int) lib.cc:1|shop::pay(int) lib.cc:2|", "shop::hidden(int) .:0|shop::pay(int) .:0|"
	for file, want := range map[string]string{"dwarf": full, "alone/separate": full, "gsym": full, "symtab": named, "mini": named, "dynsym": "|shop::pay(int) .:0|"} {
		f := s.symbolizer(file)
		var got []string
		for _, address := range []uint64{hidden, pay, hidden + size} {
			frames, err := f.Frames(address)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, names(frames))
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s gives %q, want %q", file, got, want)
		}
	}
}

func TestFramesFromManyGoroutines(t *testing.T) {
	s := newShell(t)
	s.writeAll(inlining)
	s.Do("gcc -g -O2 -o prog work.c sub/entry.c")
	alone, shared := s.symbolizer("prog"), s.symbolizer("prog")
	addresses := s.codeOf("prog")
	var want []string
	for _, address := range addresses {
		frames, _ := alone.Frames(address)
		want = append(want, names(frames))
	}
	var group sync.WaitGroup
	for start := range 8 {
		group.Go(func() {
			for n := range addresses {
				i := (n + start*len(addresses)/8) % len(addresses)
				if frames, _ := shared.Frames(addresses[i]); names(frames) != want[i] {
					t.Errorf("%#x is %s, want %s", addresses[i], names(frames), want[i])
				}
			}
		})
	}
	group.Wait()
	_ = shared.Close()
	if _, err := shared.Frames(addresses[0]); err == nil {
		t.Error("a closed file gave frames")
	}
}

func TestAssemblyLabelsAndLookalikesAtZero(t *testing.T) {
	s := newShell(t)
	s.writeAll(map[string]string{
		"start.s": `.syntax unified; .thumb
.section .text.dead,"ax"; .type dead, %function
dead: nop; nop; nop; nop; .size dead, .-dead
.section .text.0,"ax"; .globl reset; .type reset, %function
reset: bl plain; .size reset, .-reset
.section .text.1,"ax"
plain: nop
again: nop
	b again
`,
		"same.c":  "volatile int v;\nvoid dead(void) { v = 1; }\nvoid reset(void) { v = 2; }",
		"link.ld": "SECTIONS { . = 0; .text : { *(.text.0) *(.text.1) *(.text.reset) } . = 0x20000000; .bss : { *(.bss*) } }",
	})
	for source, want := range map[string]map[uint64]string{
		"start.s": {0: "reset start.s:5", 4: "plain start.s:7", 8: "again start.s:9"},
		"same.c":  {0: "reset .:0"},
	} {
		s.Do("arm-none-eabi-gcc -g -O1 -mthumb -mcpu=cortex-m3 -ffunction-sections -nostdlib -e reset -T link.ld -Wl,--gc-sections -o prog " + source)
		s.innards("embed --strip -o embedded prog")
		for _, file := range []string{"prog", "embedded"} {
			for address, frame := range want {
				if frames, _ := s.symbolizer(file).Frames(address); names(frames) != frame {
					t.Errorf("%s in %s: %d is %q, want %s", source, file, address, names(frames), frame)
				}
			}
		}
	}
}

func TestEmbedInventsNoLines(t *testing.T) {
	s := newShell(t)
	// The rows of the first function run on through the second, which has no DWARF.
	s.Write("gap.c", "int first(void) { return 1; }\n__attribute__((nodebug)) int bare(void) { return 2; }\nint main(void) { return first() + bare(); }")
	s.Do("clang -g -o prog gap.c")
	s.innards("embed --strip -o embedded prog")
	for _, file := range []string{"prog", "embedded"} {
		address, _ := s.addressOf("prog", "bare")
		if frames, _ := s.symbolizer(file).Frames(address + 1); names(frames) != "bare .:0" {
			t.Errorf("%s gives %q", file, names(frames))
		}
	}
}
