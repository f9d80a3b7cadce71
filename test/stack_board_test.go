package test

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// boardCase is a Cortex-M image that defines run and a vector table, and what is wanted of its main stack.
type boardCase struct {
	source, flags string
	board         string // mps2-an385 if empty
	verdict       string
	reason        string // the kind of an assumption or unknown that it must have
	most          int64  // if not 0
	isNotRun      bool   // so there is no painted figure to cover
}

const plainTable = `IN(".table") handler *const table[17] = {FIRST_VECTORS};`

func vectorCases() map[string]boardCase {
	const raise = "void run(void) { interrupt(0); }"
	return map[string]boardCase{
		"a second array whose address is also a number in data": {verdict: "bound", source: raise + `
			IN(".table.0") handler *const core[16] = {FIRST_VECTORS};
			IN(".table.1") handler *const device[4] = {deep};
			volatile int baud_divisor = 64;`},
		"a word that cannot be code": {verdict: "bound", source: raise + `
			IN(".table") handler *const table[] = {FIRST_VECTORS, [16] = deep, [30] = (handler *)0xf1e0f85f};`},
		"a table that is written through VTOR": {verdict: "assumed", reason: "fixed-vectors", source: `
			IN(".table") handler *table[17] = {FIRST_VECTORS, [16] = shallow};
			void run(void) { ((handler **)WORD(VTOR))[16] = deep; interrupt(0); }`},
		"a second table in flash": {verdict: "bound", source: plainTable + `
			_Alignas(256) handler *const second[17] = {FIRST_VECTORS, [16] = deep};
			void run(void) { WORD(VTOR) = (uint32_t)second; interrupt(0); }`},
		"a table in RAM": {verdict: "assumed", reason: "fixed-vectors", source: plainTable + `
			_Alignas(256) handler *copy[17];
			void run(void) { copy[16] = deep; WORD(VTOR) = (uint32_t)copy; interrupt(0); }`},
		"a table in RAM that is mapped to address 0": {verdict: "assumed", reason: "fixed-vectors", flags: "-mcpu=cortex-m0", isNotRun: true, source: plainTable + `
			IN(".fast") handler *volatile copy[48];
			void run(void) { copy[16] = deep; WORD(0x40010000) = 3; }`},
		"VTOR written by a helper": {verdict: "assumed", reason: "fixed-vectors", isNotRun: true, source: plainTable + `
			APART void poke(uint32_t at, uint32_t value) { WORD(at) = value; }
			void run(void) { poke(VTOR, 0x20000000); }`},
		"VTOR by its offset": {verdict: "assumed", reason: "fixed-vectors", isNotRun: true, source: plainTable + `
			volatile uint32_t private_bus = 0xe0000000;
			void run(void) { WORD(private_bus + 0xed08) = 0x20000000; }`},
		"VTOR in a stripped list of settings": {verdict: "assumed", reason: "fixed-vectors", flags: "-s", isNotRun: true, source: plainTable + `
			const uint32_t settings[][2] = {{0x40000000, 1}, {0x40000004, 2}, {VTOR, 0x20000000}};
			void run(void) { for (unsigned i = 0; i < WORD(0x40000008); i++) WORD(settings[i][0]) = settings[i][1]; }`},
		"a default handler that spins": {verdict: "assumed", reason: "spinning-handler", most: 100, source: `
			void unused(void) { for (;;); }
			IN(".table") handler *const table[] = {FIRST_VECTORS, [2 ... 60] = unused};
			void run(void) {}`},
		"more handlers than levels": {verdict: "assumed", reason: "baseline-core", flags: "-mcpu=cortex-m0", most: 1200 + 6*(36+16) + 32, source: raise + `
			IN(".table") handler *const table[] = {FIRST_VECTORS, shallow, shallow, [16] = deep, [17 ... 47] = shallow};`},
		"the FPU in a stripped table's function": {verdict: "assumed", board: "mps2-an386", flags: "-mcpu=cortex-m4 -mfloat-abi=hard -s", source: `
			volatile float level;
			void scale(void) { level *= 3; interrupt(0); level *= 5; }
			handler *volatile hook = scale;
			IN(".table") handler *const table[17] = {FIRST_VECTORS, [16] = shallow};
			void run(void) { WORD(0xe000ed88) = 15 << 20; __asm__("dsb; isb"); hook(); }`},
	}
}

func handlerCases() map[string]boardCase {
	return map[string]boardCase{
		"a handler that switches tasks": {verdict: "bound", isNotRun: true, source: `
			#define NAKED(name, code) __attribute__((naked)) void name(void) { __asm__(code); }
			NAKED(restores, "ldmia r0!, {r4-r11, lr}; msr psp, r0; bx lr")
			NAKED(builds, "msr control, r1; mvn r0, #2; bx r0")
			NAKED(changes, "msr psp, r0; bic lr, #4; orr lr, #8; bx lr")
			IN(".table") handler *const table[] = {FIRST_VECTORS, [11] = builds, [14] = restores, changes};
			void run(void) {}`},
		"PSP written outside a handler": {verdict: "unknown", reason: "stack-switch", isNotRun: true, source: plainTable + `
			void run(void) { __asm__("msr psp, r0"); }`},
		"a system call that answers in r2": {verdict: "bound", source: `
			__attribute__((naked)) void service(void) { __asm__("movs r0, #1; str r0, [sp, #8]; bx lr"); }
			IN(".table") handler *const table[16] = {FIRST_VECTORS, [11] = service};
			void run(void) { register int ready __asm__("r2") = 0; __asm__ volatile("svc 3" : "+r"(ready)); if (ready) deep(); }`},
		"a stripped trap that is stepped over": {verdict: "bound", flags: "-s", source: `
			__attribute__((naked)) void step_over(void) { __asm__("ldr r0, [sp, #24]; adds r0, #2; str r0, [sp, #24]; bx lr"); }
			IN(".table") handler *const table[16] = {FIRST_VECTORS, 0, step_over};
			APART void run(void) { __asm__ volatile("udf 7"); deep(); }`},
		"a handler that redirects": {verdict: "bound", source: `
			void defer(uint32_t *frame) { frame[5] = frame[6] | 1; frame[6] = (uint32_t)deep & ~1; }
			__attribute__((naked)) void service(void) { __asm__("mov r0, sp; b defer"); }
			IN(".table") handler *const table[16] = {FIRST_VECTORS, [11] = service};
			void run(void) { __asm__ volatile("svc 0" ::: "r0", "r1", "r2", "r3", "ip", "lr"); }`},
		"secure with no gateways": {verdict: "bound", board: "mps2-an505", flags: "-mcpu=cortex-m33 -mcmse", isNotRun: true, source: plainTable + `
			void run(void) { __asm__("msr msp_ns, r0"); }`},
		"a secure entry function": {verdict: "assumed", reason: "non-secure-nesting", board: "mps2-an505", isNotRun: true,
			flags: "-mcpu=cortex-m33 -mcmse -Wl,--section-start=.gnu.sgstubs=0x10008000", source: plainTable + `
			__attribute__((cmse_nonsecure_entry)) void serve(void) { deep(); }
			typedef void __attribute__((cmse_nonsecure_call)) other_side(void);
			other_side *volatile application;
			void run(void) { application(); }`},
	}
}

func pointerCases() map[string]boardCase {
	const decoy = plainTable + "handler *volatile decoy = shallow;"
	outside := func(source string) boardCase {
		return boardCase{verdict: "unknown", isNotRun: true, source: decoy + source}
	}
	return map[string]boardCase{
		"a table in ROM":                outside(`void run(void) { (*(handler *const *const *)0x1fff0010)[2](); }`),
		"a variable that starts in ROM": outside(`handler *volatile iap = (handler *)0x1fff1ff1; void run(void) { iap(); }`),
		"a variable that is set from ROM": outside(`handler *const *api;
			APART void look_up(void) { api = *(handler *const **)0x1fff0010; }
			void run(void) { look_up(); api[1](); }`),
		"an entry in ROM": outside(`handler *const steps[] = {shallow, (handler *)0x1fff2001};
			void run(void) { steps[WORD(0x40000000) & 1](); }`),
		"a symbol in ROM": outside(`__asm__(".globl rom_erase; .set rom_erase, 0x1fff3001"); handler rom_erase;
			APART void call(handler *const *h) { (*h)(); }
			handler *const driver[] = {rom_erase};
			void run(void) { call(driver); }`),
		"a variable that start-up code unpacks": outside(`IN(".unpacked") handler *volatile receive = deep; void run(void) { receive(); }`),
		"a linker's unpacker":                   outside(`APART void __decompress1(void) {} void run(void) { __decompress1(); decoy(); }`),
		"a structure that start-up code unpacks": {verdict: "assumed", reason: "unread-data", isNotRun: true, source: decoy + `
			IN(".unpacked") handler *operations[] = {deep};
			APART void call(handler **h) { (*h)(); }
			void run(void) { call(operations); }`},
		"a table that is stored into": {verdict: "assumed", source: plainTable + `
			__asm__(".pushsection .fast, \"ax\"; .balign 4; .type slots, %object; slots: .word shallow, shallow; .size slots, 8; .popsection");
			extern handler *slots[2];
			volatile unsigned which = 1;
			APART void set(handler **slot) { *slot = deep; }
			void run(void) { set(&slots[which & 1]); slots[which & 1](); }`},
		"an empty list": {verdict: "bound", flags: "-Os", most: 40, source: decoy + `
			extern handler *const first_hook[], *const last_hook[];
			void run(void) { for (handler *const *h = first_hook; h != last_hook; h++) (*h)(); }`},
		"code in a constant array": {verdict: "bound", source: plainTable + `
			static const uint16_t push_and_pop[] = {0xb5f0, 0xbdf0};
			void run(void) { ((handler *)((uint32_t)push_and_pop + 1))(); }`},
		"a pointer in a packed structure": {verdict: "assumed", source: decoy + `
			struct __attribute__((packed)) message { char tag; handler *action; } first = {1, deep};
			APART void obey(struct message *m) { m->action(); }
			void run(void) { obey(&first); }`},
		"a distance in data": {verdict: "assumed", source: decoy + `
			__asm__(".pushsection .rodata; .balign 4; .type starts, %object; starts: .word deep - .; .size starts, 4; .popsection");
			extern const int32_t starts[];
			APART void start(const int32_t *entry) { ((handler *)((uint32_t)entry + *entry | 1))(); }
			void run(void) { start(starts); }`},
		"a size that ends inside an instruction": {verdict: "bound", source: plainTable + `
			__asm__(".thumb_func; .globl run; run: nop; b.w deep; .size run, 4");`},
	}
}

func TestStackOnABoard(t *testing.T) {
	t.Parallel()
	for _, cases := range []map[string]boardCase{vectorCases(), handlerCases(), pointerCases()} {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) { c.check(newShell(t)) })
		}
	}
}

func (c boardCase) check(s shell) {
	if err := os.CopyFS(s.Root, os.DirFS("testdata/stack/board")); err != nil {
		s.t.Fatal(err)
	}
	memory := "FLASH=0,--defsym=RAM=0x20000000"
	if c.board == "mps2-an505" {
		memory = "FLASH=0x10000000,--defsym=RAM=0x30000000"
	}
	s.Write("case.c", "#include \"board.h\"\n"+c.source+"\n")
	s.Do("arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -O2 -w -nostdlib -fno-tree-loop-distribute-patterns " + c.flags +
		" -Wl,--no-warn-rwx-segments,--defsym=" + memory + " -T board.ld case.c -lgcc -o image")
	got := s.stackFigures("image").MainStack
	least := c.least(s)
	hasReason := slices.ContainsFunc(slices.Concat(got.Assumptions, got.Unknowns), func(r stackReason) bool { return r.Kind == c.reason })
	if got.Verdict != c.verdict || got.Bytes < least || (c.most != 0 && got.Bytes > c.most) || (c.reason != "" && !hasReason) {
		s.t.Errorf("the main stack is %+v; want %s %s, of at least %d bytes and at most %d", got, c.verdict, c.reason, least, c.most)
	}
}

// least is the painted figure. A case that cannot run here needs at least what its source shows.
func (c boardCase) least(s shell) (bytes int64) {
	const deepFrame, secureFrame = 1200, 76
	if c.isNotRun {
		if c.board == "mps2-an505" {
			bytes += secureFrame
		}
		if strings.Contains(c.source, "deep") && c.verdict != "unknown" {
			bytes += deepFrame
		}
		return bytes
	}
	printed := s.Do("qemu-system-arm -M " + cmp.Or(c.board, "mps2-an385") + " -nic none -display none -monitor none -serial null" +
		" -chardev stdio,id=out -semihosting-config enable=on,chardev=out -kernel image")
	bytes, err := strconv.ParseInt(printed, 16, 64)
	if err != nil {
		s.t.Fatalf("the image printed %q", printed)
	}
	return bytes
}
