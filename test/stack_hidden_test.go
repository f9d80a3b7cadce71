package test

import (
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// These tests are of stack use that the code of a function does not plainly show.

func TestPaintedValues(t *testing.T) {
	withPainters(t, hasLibc, usualBuilds(), func(p painter) {
		p.compile("values.c")
		p.linkWithLibc("values.o")
		p.check()
	})
}

func TestPaintedIndexes(t *testing.T) {
	withPainters(t, anyTarget, []string{"gcc -O0", "gcc -O2", "clang -O2"}, func(p painter) {
		p.compile("indexes.c")
		p.linkBare("indexes.o")
		p.check()
	})
}

func TestPaintedGlobalRegister(t *testing.T) {
	hasNoWindows := func(t paintedTarget) bool { return t.name != "xtensa-windowed" }
	withPainters(t, hasNoWindows, []string{"gcc -O0", "gcc -O2"}, func(p painter) {
		p.compile("registers.c")
		p.linkBare("registers.o")
		p.check()
	})
}

func TestPaintedStackChecks(t *testing.T) {
	withPainters(t, anyTarget, []string{"gcc -O0", "gcc -O2"}, func(p painter) {
		p.Write("probed.c", `#include "painted.h"
			APART void touch(volatile char *p) { *p = 1; }
			CASE_WANTING(probed_in_a_row, "bound") { char held[9000]; touch(held); }
			CASE_WANTING(probed_in_a_loop, "bound") { char held[90000]; touch(held); }`)
		p.compile("-fstack-check=specific probed.c")
		p.linkBare("probed.o")
		p.check()
	})
}

func wantReason(t *testing.T, reasons []stackReason, kind, function string) {
	t.Helper()
	if !slices.ContainsFunc(reasons, func(r stackReason) bool { return r.Kind == kind && r.Function == function }) {
		t.Errorf("want %s of %s among %v", kind, function, reasons)
	}
}

func TestStackSeesTheDynamicLinker(t *testing.T) {
	t.Parallel()
	const source = deepCallee + `__thread int counter; extern void (*imported_hook)(void); int puts(const char *);
		void (*volatile decoy)(void) = deep;
		void own(void) { deep(); sink = 0; }
		void imports(void) { puts(""); sink = 0; }
		void counts(void) { counter++; }
		void hooked(void) { imported_hook(); sink = 0; }`
	for _, compiler := range []string{"x86_64-linux-gnu-gcc -mtls-dialect=gnu2", "aarch64-linux-gnu-gcc -mtls-dialect=desc"} {
		t.Run(compiler, func(t *testing.T) {
			s := newShell(t)
			s.Write("a.c", source)
			s.Do(compiler + " -O2 -fPIC -shared -nostdlib -Wl,-z,lazy a.c -o lazy.so")
			s.Do(compiler + " -O2 -fPIC -shared -nostdlib -Wl,-z,now a.c -o now.so")
			root := func(args string) stackFigure { return s.stackFigures(args).Roots[0] }
			wantReason(t, root("-e own lazy.so").Unknowns, "external", "_dl_runtime_resolve")
			wantReason(t, root("-u 100 -e imports lazy.so").Assumptions, "lazy-binding", "puts")
			wantReason(t, root("-e counts now.so").Unknowns, "external", "_dl_tlsdesc")
			wantReason(t, root("-e hooked now.so").Unknowns, "indirect-call", "hooked")
			if own := root("-e own now.so"); own.Verdict != "bound" || own.Bytes < 4000 {
				t.Errorf("with -z now, own is %d, %s", own.Bytes, own.Verdict)
			}
		})
	}
}

func TestStackSeesTheDynamicLinkerBehindARetpoline(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", deepCallee+"void own(void) { deep(); sink = 0; }")
	s.Do("clang --target=x86_64-linux-gnu -O2 -fPIC -shared -nostdlib -fuse-ld=lld -Wl,-z,lazy,-z,retpolineplt a.c -o a.so")
	wantReason(t, s.stackFigures("-e own a.so").Roots[0].Unknowns, "external", "_dl_runtime_resolve")
}

func TestChoiceOfTableFromAnotherFileIsUnknown(t *testing.T) {
	s := newShell(t)
	s.Write("lib.c", deepCallee+"void (*const theirs[2])(void) = {deep, deep};")
	s.Write("a.c", `extern void (*const theirs[2])(void); static void light(void) {} static void other(void) { __asm__("nop"); }
		static void (*const ours[2])(void) = {light, other};
		int main(int n, char **v) { (n & 2 ? theirs : ours)[n & 1](); }`)
	s.Do("gcc -O2 -fPIC -shared lib.c -o lib.so")
	s.Do("gcc -O2 a.c ./lib.so -o prog")
	wantReason(t, s.stackFigures("prog").Roots[0].Unknowns, "indirect-call", "main")
}

// A linker may keep the address of the PLT's entry in the addend of a slot, which the loader does not add.
func TestStackIgnoresTheAddendOfASlot(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", deepCallee+"void root(void) { deep(); sink = 0; }")
	s.Do("x86_64-linux-gnu-gcc -O2 -fPIC -shared -nostdlib -Wl,-z,now a.c -o a.so")
	f, err := elf.Open(s.Path("a.so"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	data := s.Read("a.so")
	binary.LittleEndian.PutUint64(data[f.Section(".rela.plt").Offset+16:], f.Section(".plt").Addr+16)
	s.Write("marked.so", string(data))
	if root := s.stackFigures("-e root marked.so").Roots[0]; root.Bytes < 4000 || root.Verdict != "bound" {
		t.Errorf("root is %d, %s", root.Bytes, root.Verdict)
	}
}

// Each source has a function root that may reach deep.
func TestStackReachesHiddenCode(t *testing.T) {
	t.Parallel()
	const (
		thumb    = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -O2 -nostdlib -e root "
		x86      = "x86_64-linux-gnu-gcc -O2 -static -nostdlib -e root "
		indirect = "void light(void) {} void (*volatile hook)(void) = light;\n"
		catches  = `void may_throw(); extern "C" void root() { try { may_throw(); } catch (...) { deep(); } }
			__attribute__((noipa)) void may_throw() { if (sink) throw 1; }`
		unresolved = "-Wl,--unresolved-symbols=ignore-all,-T,merged.ld "
	)
	for name, c := range map[string]struct{ file, build, source string }{
		"the GOT through a register": {"a.c", thumb + "-fpic -msingle-pic-base -mno-pic-data-is-text-relative", indirect + `
			void root(void) { hook = deep; hook(); sink = 0; }`},
		"a literal that goes to the FPU": {"a.c", thumb + "-mcpu=cortex-m4 -mfloat-abi=hard", indirect + `
			void root(void) { __asm__("vldr s0, 1f; vstr s0, [%0]; b 2f; .balign 4; 1: .word deep; 2:" :: "r"(&hook)); hook(); sink = 0; }`},
		"an upper half that waits in memory": {"a.c", "riscv64-unknown-elf-gcc -O2 -nostdlib -mno-relax -e root", indirect + `
			void root(volatile long *half) {
				long upper; void (*whole)(void);
				__asm__("lui %0, %%hi(deep)" : "=r"(upper));
				*half = upper;
				__asm__("addi %0, %1, %%lo(deep)" : "=r"(whole) : "r"(*half));
				whole(); sink = 0;
			}`},
		"a handler that resumes after a trap": {"a.c", x86, `void root(void) { __asm__("int3"); deep(); sink = 0; }`},
		"an entry by a return from an exception": {"a.c", "riscv64-unknown-elf-gcc -O2 -nostdlib -e root", `
			void root(void) { __asm__("csrw mepc, %0; mret" :: "r"(deep)); }`},
		"a jump by a return": {"a.c", x86, `void (*volatile next)(void) = deep;
			__attribute__((naked)) void hop(void) { __asm__("mov next(%rip), %rax; mov %rax, (%rsp); ret"); }
			void root(void) { hop(); sink = 0; }`},
		"landing pads in another section":           {"a.cc", x86 + unresolved, catches},
		"landing pads in another section, stripped": {"a.cc", x86 + unresolved + "-s", catches},
		"landing pads with no table":                {"a.cc", x86 + "-Wl,--unresolved-symbols=ignore-all,-T,dropped.ld", catches},
		"a cold case, stripped": {"a.c", x86 + "-s -fPIE", `__attribute__((cold, noinline)) void rare(void) { deep(); sink = 9; }
			void root(unsigned n) {
				switch (n) {
				case 0: sink = 3; break; case 1: sink += 2; break; case 2: sink *= 5; break; case 3: sink--; break;
				case 4: sink ^= 6; break; case 5: rare(); return; default: __builtin_unreachable();
				}
			}`},
		"a switch by a retpoline, stripped": {"a.c", x86 + "-s -fPIE -mindirect-branch=thunk -fjump-tables -fno-asynchronous-unwind-tables", indirect + `
			void root(unsigned n) {
				hook();
				switch (n) {
				case 0: sink = 3; break; case 1: sink += 2; break; case 2: sink *= 5; break; case 3: sink--; break;
				case 4: sink ^= 6; break; case 5: deep(); sink = 1; break;
				}
			}`},
		"a CIE of an unknown kind": {"a.c", thumb, `void root(void) { deep(); sink = 0; }
			__asm__(".pushsection .debug_frame; .word 16, -1; .byte 1; .asciz \"armcc+\"; .byte 2, 0x7c, 14, 0; .word 12, 0, root, 2; .popsection");`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.Write("merged.ld", "SECTIONS { . = 0x400000; .text : { *(.text*) } .tables : { *(.rodata*) KEEP(*(.eh_frame)) *(.gcc_except_table*) } }")
			s.Write("dropped.ld", "SECTIONS { . = 0x400000; .text : { *(.text*) } /DISCARD/ : { *(.eh_frame) } }")
			s.Write(c.file, deepCallee+c.source)
			s.Do(c.build + " -o prog " + c.file)
			if root := s.stackFigures("-u 0 prog").Roots[0]; root.Bytes < 4000 || root.Verdict == "unknown" {
				t.Errorf("root is %+v; want at least 4000", root)
			}
		})
	}
}

// assembled links x86-64 assembly in which each function is given as a name and a body.
func (s shell) assembled(functions [][2]string, table []string) {
	var source strings.Builder
	for _, f := range functions {
		fmt.Fprintf(&source, ".globl %s\n.type %[1]s, @function\n%[1]s: %s\n.size %[1]s, . - %[1]s\n", f[0], f[1])
	}
	fmt.Fprintf(&source, ".section .rodata\n.type table, @object\ntable: .quad %s\n.size table, . - table\n", strings.Join(table, ", "))
	s.Write("prog.s", source.String())
	s.Do("x86_64-linux-gnu-gcc -nostdlib -static prog.s -o prog")
}

func TestSitesShareTheSetOfATable(t *testing.T) {
	const count = 300
	s := newShell(t)
	functions, table := [][2]string{{"_start", "ud2"}}, []string{}
	for i := range count {
		table = append(table, fmt.Sprint("target", i))
		functions = append(functions, [2]string{table[i], "ret"}, [2]string{fmt.Sprint("caller", i), "jmp *table(, %rdi, 8)"})
	}
	s.assembled(functions, table)
	var listing struct {
		Sets [][]string `json:"target_sets"`
	}
	if err := json.Unmarshal([]byte(s.innards("callgraph --json prog")), &listing); err != nil {
		t.Fatal(err)
	}
	if members := len(slices.Concat(listing.Sets...)); members < count || members > 2*count {
		t.Errorf("the sets have %d members in all, for a table of %d", members, count)
	}
}

// A walk that followed each jump to each label would reach its limit on effort, and give up.
func TestThreadedCodeIsWalkedInLinearEffort(t *testing.T) {
	const count, next = 20_000, "lodsl; jmp *table(, %rax, 8)\n"
	s := newShell(t)
	var body strings.Builder
	var table []string
	for i := range count {
		table = append(table, fmt.Sprint(".Lop", i))
		fmt.Fprintf(&body, "%s: call work; %s", table[i], next)
	}
	s.assembled([][2]string{{"work", "ret"}, {"_start", "push %rbp; " + next + body.String()}}, table)
	if root := s.stackFigures("prog").Roots[0]; root.Bytes != 24 || root.Verdict != "bound" {
		t.Errorf("_start is %+v; want 24, bound", root)
	}
}

// The address in the call is that of the constant table, but the index leads to the variable.
func TestIndexFoldedOutOfAVariable(t *testing.T) {
	s := newShell(t)
	variable := "ud2; .pushsection .bss; .type slots, @object; slots: .zero 32; .size slots, 32; .popsection"
	s.assembled([][2]string{{"small", "ret"}, {"_start", "call *table(, %rdi, 8); " + variable}}, []string{"small", "small"})
	if root := s.stackFigures("prog").Roots[0]; !restsOnFoldedIndex(root) {
		t.Errorf("_start is %+v; want the assumption folded-index", root)
	}
}

func TestStaticProgramCallsItsOwnResolvers(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `static void plain(void) {}
		static void (*choose(void))(void) { volatile char room[40000]; room[0] = 0; return plain; }
		void chosen(void) __attribute__((ifunc("choose")));
		int main(void) { chosen(); }`)
	s.Do("gcc -O2 -static-pie a.c -o prog")
	wantContains(t, s.innards("stack --dot -e _dl_relocate_static_pie prog"), "choose")
}

func TestStrippedCodeAfterATrapIsAssumedAway(t *testing.T) {
	s := newShell(t)
	s.Write("a.s", ".globl _start; _start: brk #1; sub sp, sp, #2048; b .\n")
	s.Do("aarch64-linux-gnu-gcc -nostdlib -static -s a.s -o prog")
	if root := s.stackFigures("prog").Roots[0]; len(root.Assumptions) != 1 || root.Assumptions[0].Kind != "guessed-extent" {
		t.Errorf("the entry is %+v; want the assumption guessed-extent", root)
	}
}

// The index is added to the address of the last table, and a constant then makes it look like one into the first.
func TestIndexFoldedAfterTheAddress(t *testing.T) {
	s := newShell(t)
	var tables, uses string
	for i, member := range []string{"small", "small", "small", "deep"} {
		tables += fmt.Sprintf("; .type t%d, @object; t%[1]d: .quad %s, %[2]s; .size t%[1]d, 16", i, member)
		uses += fmt.Sprintf("lea t%d(%%rip), %%rax; ", i)
	}
	s.assembled([][2]string{
		{"small", "ret"}, {"deep", "sub $4000, %rsp; add $4000, %rsp; ret"}, {"others", uses + "ret"},
		{"_start", "lea t3(%rip), %rax; lea (%rax, %rdi, 8), %rax; sub $48, %rax; call *(%rax); ud2; .pushsection .rodata" + tables + "; .popsection"},
	}, []string{"0"})
	if root := s.stackFigures("prog").Roots[0]; root.Bytes < 4000 {
		t.Errorf("_start is %+v; want at least 4000", root)
	}
}

// The index and its offset stay within the first variable, whose address also serves for the one that is meant.
func TestIndexFoldedOntoASectionAnchor(t *testing.T) {
	const source = `typedef int (*fn)(void); volatile int sink;
		int small(void) { return 1; }
		int deep(void) { volatile char room[4000]; room[sink] = 1; return room[0]; }
		fn first[] = {small, small, small, small}, second[] = {deep, deep};
		int earlier(void) { return first[0]() + 1; }
		int indexed(long i) { return second[i - BACK]() + 1; }
		void _start(void) { sink = OTHER_USE; sink = indexed(sink); for (;;); }`
	builds := []string{
		"arm-none-eabi-gcc -marm -DBACK=2 -DOTHER_USE=second[0]()",
		"arm-none-eabi-gcc -marm -DBACK=4 -DOTHER_USE=second[sink]()",
		"aarch64-linux-gnu-gcc -DBACK=2 -DOTHER_USE=second[sink]()",
		"aarch64-linux-gnu-gcc -DBACK=2 -DOTHER_USE=second[0]()",
		"aarch64-linux-gnu-gcc -DBACK=4 -DOTHER_USE=second[0]()",
	}
	withEach(t, builds, func(s shell, build string) {
		s.Write("a.c", source)
		s.Do(build + " -O2 -fno-inline -fsection-anchors -fPIE -nostdlib -static a.c -o prog")
		if root := s.stackFigures("-e indexed prog").Roots[0]; root.Bytes < 4000 {
			s.t.Errorf("indexed is %+v; want at least 4000", root)
		}
	})
}

// In a stripped file the function that follows a tail call seems to be a label of it, and is not all that the jump may reach.
func TestStrippedTailCallBesideATarget(t *testing.T) {
	jumps := []string{
		"mov $small, %eax; test %edi, %edi; jne 1f; mov slot(%rip), %rax; 1: jmp *%rax",
		"jmp *table + 8(, %rdi, 8)",
	}
	withEach(t, jumps, func(s shell, jump string) {
		s.Write("a.s", `.globl _start; deep: sub $4000, %rsp; add $4000, %rsp; ret
			_start: call dispatch; ud2
			dispatch: `+jump+`
			small: ret
			.data; slot: .quad deep
			.section .rodata; table: .quad deep, small, small`+"\n")
		s.Do("x86_64-linux-gnu-gcc -nostdlib -static -s -Wl,-Ttext=0x401000 a.s -o prog")
		if root := s.stackFigures("-e sub_401016 prog").Roots[0]; root.Bytes < 4000 {
			s.t.Errorf("dispatch is %+v; want at least 4000", root)
		}
	})
}

// In a stripped file the functions that follow the jump seem to be its cases, and the table seems to start an entry early.
func TestStrippedTableOfTailCallsAfterAFoldedIndex(t *testing.T) {
	s := newShell(t)
	s.Write("a.s", `.globl _start; _start: call dispatch; call before; ud2
		before: nop; inner: ret
		dispatch: lea table(%rip), %rax; jmp *-8(%rax, %rdi, 8)
		deep: sub $4000, %rsp; add $4000, %rsp; ret
		.section .rodata; .quad inner; table: .quad deep, 0`+"\n")
	s.Do("x86_64-linux-gnu-gcc -nostdlib -static -s a.s -o prog")
	if root := s.stackFigures("prog").Roots[0]; root.Bytes < 4000 {
		t.Errorf("the entry is %+v; want at least 4000", root)
	}
}
