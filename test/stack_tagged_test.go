package test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// In each of these programs, the linker adds TAG to the address of deep, and root calls that once the tag is out again.

const taggedHeader = `#define APART __attribute__((noinline, weak, visibility("hidden")))
	#define ALIGNED __attribute__((aligned(8)))
	#define TAGGED(f) ((word)(f) + TAG)
	#ifdef __thumb__
	#define THUMB 1
	#else
	#define THUMB 0
	#endif
	#if TAG > 0 && TAG + THUMB < 4
	#define PLAIN(w) ((F)((w) & ~(word)3 | THUMB))
	#else
	#define PLAIN(w) ((F)((w) - TAG))
	#endif
	typedef __UINTPTR_TYPE__ word;
	typedef void (*F)(void);
	volatile int ran, one = 1;
	APART ALIGNED void first(void) { ran = 2; }
	static ALIGNED void deep(void) { ran = 1; }
	static ALIGNED void idle(void) { ran = 0; }
	F volatile other = idle;
	void setup(void), root(void);
	int main(void) { setup(); other(); root(); return ran != 1; }
`

var taggedPrograms = map[string]string{
	"variable": `volatile word hook = TAGGED(deep); void setup(void) {} APART void root(void) { PLAIN(hook)(); one = 1; }`,
	"code":     `volatile word hook; void setup(void) { hook = TAGGED(deep); } APART void root(void) { PLAIN(hook)(); one = 1; }`,
	"table": `const word table[] = {(word)idle, TAGGED(deep)}, *volatile row = table;
		void setup(void) {} APART void root(void) { PLAIN(row[one])(); one = 1; }`,
	"among numbers": `const struct entry { word a, b, c, run; } entry = {1, 2, 3, TAGGED(deep)}, *volatile current = &entry;
		APART F plain(word w) { return PLAIN(w); } void setup(void) {} APART void root(void) { plain(current->run)(); one = 1; }`,
	"large array": `word all[64] = {(word)idle, TAGGED(deep)}; void setup(void) {} APART void root(void) { PLAIN(all[one])(); one = 1; }`,
	"member": `struct job { long n; F run; } a = {1, idle}, b = {2, (F)TAGGED(deep)}, *volatile jobs[] = {&a, &b};
		void setup(void) {} APART void root(void) { PLAIN((word)jobs[one]->run)(); one = 1; }`,
	"stored plain": `struct job { long n; F run; } job = {1, idle}, *volatile current = &job; APART void set(word w) { current->run = PLAIN(w); }
		void setup(void) { set(TAGGED(deep)); } APART void root(void) { current->run(); one = 1; }`,
}

func TestTaggedAddressesReachTheirCalls(t *testing.T) {
	const bare = " -nostdlib -e main "
	builds := []string{
		"gcc -O2 -g -fpie -pie", "gcc -Os -fno-pie -no-pie",
		"arm-none-eabi-gcc -mthumb -mcpu=cortex-m3" + bare + "-O2 -g -Wl,-Ttext=0x100",
		"riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32" + bare + "-O2 -g",
	}
	tags, isWhole := []int{1, 2, 3, -1, -2}, os.Getenv("INNARDS_INPUTS") != ""
	if isWhole {
		builds = append(builds, "clang -O0 -g -fno-pie -no-pie", "arm-none-eabi-gcc -mthumb -mcpu=cortex-m0"+bare+"-Os -Wl,-Ttext=0x8000000")
	}
	t.Parallel()
	for i, build := range builds {
		for j, name := range slices.Sorted(maps.Keys(taggedPrograms)) {
			for k, tag := range tags {
				if !isWhole && k != (i+j)%len(tags) {
					continue
				}
				t.Run(fmt.Sprint(build, "/", name, "/", tag), func(t *testing.T) {
					s := newShell(t)
					s.Write("a.c", taggedHeader+taggedPrograms[name])
					s.Do(fmt.Sprint(build, " -w -o prog a.c -DTAG=", tag))
					if !strings.Contains(build, bare) {
						s.Do(s.Path("prog"))
					}
					s.wantRootToReachDeep()
				})
			}
		}
	}
}

// The last case of the switch is just before after, and yet nothing takes the address of that.
func TestLabelsAreNoTaggedAddresses(t *testing.T) {
	s := newShell(t)
	s.Write("a.s", `.macro function name
		.globl \name; .type \name, @function; \name:
		.endm
		function choose; and $1, %edi; jmp *cases(,%rdi,8)
		1: nop; 2: ret; .size choose, . - choose
		function after; sub $4096, %rsp; add $4096, %rsp; ret; .size after, . - after
		function idle; .fill 16, 1, 0x90; ret; .size idle, . - idle
		function _start; call choose; call after; call root; ud2; .size _start, . - _start
		function root; call *(%rdi); ret; .size root, . - root
		.section .rodata; .balign 8; cases: .quad 1b, 2b
		.data; .quad idle`+"\n")
	s.Do("gcc -nostdlib -static -o prog a.s")
	if report := s.innards("stack -v -e root prog"); strings.Contains(report, "after") || !strings.Contains(report, "idle") {
		t.Errorf("want idle as the only target in\n%s", report)
	}
}
