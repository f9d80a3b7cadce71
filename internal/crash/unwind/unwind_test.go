package unwind

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
)

// registers gives values by DWARF number.
type registers map[uint32]uint64

// scenario is a stopped thread, and the frames that it has.
type scenario struct {
	name      string
	functions []function
	pc        uint64
	registers registers
	stack     words
	change    func(*fakeProcess)

	want string // as describe words it
	// wantRegisters, if not nil, is all that is known of the last frame's.
	wantRegisters registers
	wantWarnings  int
}

func run(t *testing.T, on platform, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			process := newFakeProcess(on, s.functions, s.stack)
			if s.change != nil {
				s.change(process)
			}
			var warnings []string
			log := status.Log{OnMessage: func(line string) { warnings = append(warnings, line) }}
			thread := target.Thread{PC: s.pc, Registers: s.registers.known()}
			var got []string
			var last Frame
			for f, err := range New(process, on.Processor, log).Frames(&thread) {
				if err != nil {
					got = append(got, "stopped: "+err.Error())
					break
				}
				got, last = append(got, describe(f.Position)), f
			}
			if got := strings.Join(got, ", "); got != s.want {
				t.Errorf("\n got %s\nwant %s", got, s.want)
			}
			if got := listed(&last.Registers); s.wantRegisters != nil && fmt.Sprint(got) != fmt.Sprint(s.wantRegisters) {
				t.Errorf("the last frame has the registers %x, want %x", got, s.wantRegisters)
			}
			if len(warnings) != s.wantWarnings {
				t.Errorf("warned of %q", warnings)
			}
		})
	}
}

// describe marks with "!" a PC that is no return address.
func describe(p Position) string {
	text := fmt.Sprintf("%x", p.PC)
	if p.Interrupted {
		text += "!"
	}
	if p.Trampoline {
		text += " trampoline"
	}
	return text + [...]string{Walked: " walked", Scanned: " scanned", BeyondScan: " beyond scan"}[p.Evidence]
}

func (r registers) known() (known target.Registers) {
	for number, value := range r {
		known.Set(number, value)
	}
	return known
}

func listed(known *target.Registers) registers {
	r := registers{}
	for number := range uint32(32) {
		if value, isKnown := known.Get(number); isKnown {
			r[number] = value
		}
	}
	return r
}

func (f function) withoutCFI() function {
	f.cfi = ""
	return f
}

func (f function) withCFI(instructions string) function {
	f.cfi = instructions
	return f
}

func (f function) named(name string) function {
	f.name = name
	return f
}

// stripped has neither symbol nor call frame information.
func (f function) stripped() function { return f.withoutCFI().named("") }

func with(functions []function, more ...function) []function { return slices.Concat(functions, more) }

var little64 = elffile.Target{WordSize: 8, Order: binio.Little}

const overwritten = " (the stack may have been overwritten)"

func TestAMD64(t *testing.T) {
	const rax, rbx, rbp, rsp, r12 = 0, 3, 6, 7, 12
	// CFA = rsp+8, and the return address is at CFA-8.
	on := platform{elf.EM_X86_64, arch.For(elf.EM_X86_64, little64), 16, "0c0708 9001"}
	var (
		// call main; hlt. The return address is undefined.
		start = function{"_start", 0x1000, "e8fb000000 f4", "0710"}
		// call f (0x1105); call *%rax (0x1107); call g (0x110c); ret
		main    = function{"main", 0x1100, "e8fb000000 ffd0 e8f4010000 c3", "00"}
		callers = []function{start, main}
		// push %rbx; sub $16,%rsp; xchg %eax,%ebx (0x1205); add $16,%rsp; pop %rbx; ret
		f = function{"f", 0x1200, "53 4883ec10 93 4883c410 5b c3", "41 0e10 8302 44 0e20"}
		// ret
		g = function{"g", 0x1300, "c3", "00"}
		// mov $15,%rax; syscall
		trampoline = function{"", 0x1400, "48c7c00f000000 0f05", ""}
		// ud2
		cold = function{"f.cold", 0x1500, "0f0b", ""}

		inF    = registers{rsp: 0x7fd0, rax: 1, rbx: 2, r12: 3}
		underF = words{0x7fe0: 0xb0b, 0x7fe8: 0x1105, 0x7ff0: 0x1005}
	)
	run(t, on, []scenario{
		{
			name: "call frame information", functions: with(callers, f), pc: 0x1205, registers: inF, stack: underF,
			want: "1205!, 1105, 1005", wantRegisters: registers{rsp: 0x7ff8, rbx: 0xb0b, r12: 3},
		},
		{
			name: "inside a prologue", functions: with(callers, f), pc: 0x1201, registers: registers{rsp: 0x7fe0}, stack: underF,
			want: "1201!, 1105, 1005",
		},
		{
			// CFA = *(rbp-8); rbx is at CFA-16; r12 is CFA+1; rbp is in rax.
			name: "expressions", functions: with(callers, f.withCFI("0f03 7678 06  100302 401c  160c02 2301  090600")),
			pc: 0x1205, registers: registers{rsp: 0x7f00, rbp: 0x7f48, rax: 9},
			stack: words{0x7f40: 0x7ff0, 0x7fe0: 0xb0b, 0x7fe8: 0x1105, 0x7ff0: 0x1005},
			want:  "1205!, 1105, 1005", wantRegisters: registers{rsp: 0x7ff8, rbx: 0xb0b, r12: 0x7ff1, rbp: 9},
		},
		{
			// CFA = rsp + 8 + ((rip&15) >= 11) << 3
			name: "an expression of the PC, as for a PLT", functions: with(callers, f.withCFI("0f0b 7708 8000 3f1a 3b2a 3324 22")),
			pc: 0x120b, registers: registers{rsp: 0x7fe0}, stack: underF,
			want: "120b!, 1105, 1005",
		},
		{
			name: "a broken expression", functions: with(callers, f.withCFI("0f03 31301b")), pc: 0x1205, registers: inF, stack: underF,
			want: "1205!, stopped: call frame expression at offset 0x3: it divides by zero",
		},
		{
			name: "broken call frame information gives way to a walk", functions: with(callers, f.withCFI("3f")), pc: 0x1205, registers: inF, stack: underF,
			want: "1205!, 1105 walked, 1005", wantWarnings: 1,
		},
		{
			// CFA = rbp+16
			name: "so do rules that need an unknown register", functions: with(callers, f.withCFI("0c0610")), pc: 0x1205, registers: inF, stack: underF,
			want: "1205!, 1105 walked, 1005",
		},
		{
			name: "a signal", functions: with(callers, f, g, trampoline), pc: 0x1300, registers: registers{rsp: 0x7df8},
			stack: words{0x7df8: 0x1400, 0x7e00 + 40 + 4*8: 0xc12, 0x7e00 + 40 + 15*8: 0x7fe8, 0x7e00 + 40 + 16*8: 0x1200, 0x7fe8: 0x1105, 0x7ff0: 0x1005},
			want:  "1300!, 1400 trampoline, 1200!, 1105, 1005", wantRegisters: registers{rsp: 0x7ff8, rbx: 0, rbp: 0, r12: 0xc12, 13: 0, 14: 0, 15: 0},
		},
		{
			name: "a signal's frame that leads to itself", functions: with(callers, trampoline), pc: 0x1400, registers: registers{rsp: 0x7e00},
			stack: words{0x7e00 + 40 + 15*8: 0x7e00, 0x7e00 + 40 + 16*8: 0x1400},
			want:  "1400! trampoline, stopped: the frames go round in a circle" + overwritten,
		},
		{
			name: "a walk", functions: []function{start.withoutCFI(), main.withoutCFI(), f.withoutCFI()}, pc: 0x1206, registers: inF, stack: underF,
			want: "1206!, 1105 walked, 1005 walked", wantRegisters: registers{rsp: 0x7ff8, rbx: 0xb0b, r12: 3},
		},
		{
			// push %rbx; test %edi,%edi; je f.cold; pop %rbx; ret
			name: "gcc's cold part runs in its owner's frame", functions: with(callers, function{"f", 0x1200, "53 85ff 0f84f7020000 5b c3", ""}, cold),
			pc: 0x1500, registers: registers{rsp: 0x7fe0}, stack: words{0x7fe0: 0x110c, 0x7fe8: 0x1107, 0x7ff0: 0x1005},
			want: "1500!, 1107 walked, 1005",
		},
		{
			// The call is indirect, so a scan could only guess.
			name: "clang's is a function of its own", functions: with(callers, f, cold.named("f.cold.1")),
			pc: 0x1500, registers: registers{rsp: 0x7fe8}, stack: words{0x7fe8: 0x1107, 0x7ff0: 0x1005},
			want: "1500!, 1107 walked, 1005",
		},
		{
			name: "a scan proves one address, and passes over stale ones", functions: with(callers, f.stripped(), g), pc: 0x1205, registers: inF,
			stack: words{0x7fd0: 0x110c, 0x7fd8: 0x1107, 0x7fe8: 0x1105, 0x7ff0: 0x1005},
			want:  "1205!, 1105 walked, 1005",
		},
		{
			// g is jmp f.
			name: "a scan follows a tail call", functions: with(callers, f.stripped(), function{"g", 0x1300, "e9fbfeffff", ""}), pc: 0x1205, registers: inF,
			stack: words{0x7fe8: 0x110c, 0x7ff0: 0x1005},
			want:  "1205!, 110c walked, 1005",
		},
		{
			name: "a scan that cannot prove says so", functions: with(callers, f.stripped(), g), pc: 0x1205, registers: inF,
			stack: words{0x7fd0: 0x110c, 0x7fd8: 0x1300, 0x7fe8: 0x1107, 0x7ff0: 0x1005},
			want:  "1205!, 1107 scanned, 1005 beyond scan", wantRegisters: registers{rsp: 0x7ff8},
		},
		{
			name: "a scan that finds nothing", functions: with(callers, f.stripped()), pc: 0x1205, registers: inF,
			want: "1205!, stopped: there is no call frame information, and no caller was found",
		},
		{
			name: "a scan that meets the end of a truncated core", functions: with(callers, f.stripped()), pc: 0x1205, registers: inF,
			change: func(p *fakeProcess) { p.pastStack = target.ErrTruncated },
			want:   "1205!, stopped: cannot read 0x8000: past the end of the truncated core",
		},
		{
			name: "frame pointers through a missing file", pc: 0x1205, registers: registers{rsp: 0x7f00, rbp: 0x7f20},
			stack:  words{0x7f08: 0x1333, 0x7f20: 0x7f40, 0x7f28: 0x1105, 0x7f48: 0x1005},
			change: func(p *fakeProcess) { p.lacksFile = true },
			want:   "1205!, 1105 scanned, 1005 scanned", wantWarnings: 1,
		},
		{
			name: "a null frame pointer ends a stack", functions: []function{main.stripped(), g}, pc: 0x1300, registers: registers{rsp: 0x7fe8, rbp: 0},
			stack: words{0x7fe8: 0x110c},
			want:  "1300!, 110c",
		},
		{
			// mov %rbx,%rsp; mov (%rsp),%rdi
			name: "a coroutine's start", functions: []function{g, {"", 0x1600, "4889dc 488b3c24", ""}}, pc: 0x1300, registers: registers{rsp: 0x7fe8},
			stack: words{0x7fe8: 0x1600, 0x7ff0: 0x1005},
			want:  "1300!, 1600!",
		},
		{
			name: "a call through a null pointer", functions: callers, pc: 0, registers: registers{rsp: 0x7fe8, rbx: 2, rax: 0},
			stack: words{0x7fe8: 0x1107, 0x7ff0: 0x1005},
			want:  "0!, 1107 walked, 1005", wantRegisters: registers{rsp: 0x7ff8, rbx: 2},
		},
		{
			name: "a return to an overwritten address", functions: callers, pc: 0x4141, registers: registers{rsp: 0x7fe8}, stack: words{0x7fe8: 0x4141},
			want: "4141!, stopped: bad return address or jump to 0x4141" + overwritten,
		},
		{
			name: "an overwritten stack", functions: with(callers, f), pc: 0x1205, registers: inF, stack: words{0x7fe8: 0x4141, 0x7ff0: 0x1005},
			want: "1205!, stopped: bad return address 0x4141" + overwritten,
		},
		{
			name: "an overwritten stack is not scanned", functions: with(callers, f.withoutCFI()), pc: 0x1205, registers: inF, stack: words{0x7fe8: 0x4141, 0x7ff0: 0x1107},
			want: "1205!, stopped: bad return address 0x4141" + overwritten,
		},
		{
			name: "a stack pointer outside the stack", functions: with(callers, f), pc: 0x1205, registers: registers{rsp: 0x5000},
			want: "1205!, stopped: cannot read 0x5018: not mapped",
		},
	})
}

func TestARM64(t *testing.T) {
	const x0, x19, fp, lr, sp = 0, 19, 29, 30, 31
	// CFA = sp, and the return address is in lr.
	on := platform{elf.EM_AARCH64, arch.For(elf.EM_AARCH64, little64), lr, "0c1f00"}
	var (
		// bl main; brk #0. The return address is undefined.
		start = function{"_start", 0x1000, "40000094 000020d4", "071e"}
		// stp fp,lr,[sp,#-16]!; mov fp,sp; bl f (0x110c); blr x0 (0x1110); ldp fp,lr,[sp],#16; ret
		main    = function{"main", 0x1100, "fd7bbfa9 fd030091 3e000094 00003fd6 fd7bc1a8 c0035fd6", "44 0e10 9d02 9e01"}
		callers = []function{start, main}
		// stp fp,lr,[sp,#-32]!; mov fp,sp; bl leaf (0x120c); ldp fp,lr,[sp],#32; ret
		f = function{"f", 0x1200, "fd7bbea9 fd030091 3e000094 fd7bc2a8 c0035fd6", "44 0e20 9d04 9e03"}
		// nop; ret
		leaf = function{"leaf", 0x1300, "1f2003d5 c0035fd6", "00"}
		// mov x8,#139; svc #0
		trampoline = function{"", 0x1400, "681180d2 010000d4", ""}

		inLeaf = registers{sp: 0x7fc0, fp: 0x7fc0, lr: 0x120c, x0: 1, x19: 2}
		underF = words{0x7fc0: 0x7fe0, 0x7fc8: 0x110c, 0x7fe8: 0x1004}
	)
	const saved = 0x7c00 + 312 // a signal's registers
	run(t, on, []scenario{
		{
			name: "call frame information", functions: with(callers, f, leaf), pc: 0x1300, registers: inLeaf, stack: underF,
			want: "1300!, 120c, 110c, 1004", wantRegisters: registers{sp: 0x7ff0, fp: 0, x19: 2},
		},
		{
			name: "signed return addresses", functions: with(callers, f, leaf), pc: 0x1300, registers: inLeaf,
			stack: words{0x7fc8: 0x002a_0000_0000_110c, 0x7fe8: 0x0051_0000_0000_1004},
			want:  "1300!, 120c, 110c, 1004",
		},
		{
			name: "a link register of 0 ends a stack", functions: []function{leaf}, pc: 0x1300, registers: registers{sp: 0x7fc0, lr: 0},
			want: "1300!",
		},
		{
			name: "a signal in a leaf", functions: with(callers, f, leaf, trampoline), pc: 0x1304, registers: registers{sp: 0x7c00, lr: 0x1400},
			stack: words{saved + 8*lr: 0x120c, saved + 8*sp: 0x7fc0, saved + 8*32: 0x1300, 0x7fc8: 0x110c, 0x7fe8: 0x1004},
			want:  "1304!, 1400 trampoline, 1300!, 120c, 110c, 1004",
		},
		{
			name: "a walk", functions: with(callers, f.withoutCFI(), leaf.withoutCFI()), pc: 0x1300, registers: inLeaf, stack: underF,
			want: "1300!, 120c walked, 110c walked, 1004", wantRegisters: registers{sp: 0x7ff0, fp: 0, x19: 2},
		},
		{
			name: "a scan proves the link register, and then a slot", functions: with(callers, f.stripped(), leaf.stripped()), pc: 0x1300, registers: inLeaf, stack: underF,
			want: "1300!, 120c walked, 110c walked, 1004",
		},
		{
			// A scan does not give the stack pointer, which main's rules need, so main is walked from its frame pointer.
			name: "a scan prefers the frame record", functions: with(callers, f.stripped(), leaf), pc: 0x1300, registers: registers{sp: 0x7fb0, fp: 0x7fc0, lr: 0x120c},
			stack: words{0x7fb8: 0x1110, 0x7fc0: 0x7fe0, 0x7fc8: 0x1110, 0x7fe8: 0x1004},
			want:  "1300!, 120c, 1110 scanned, 1004 beyond scan", wantRegisters: registers{sp: 0x7ff0, fp: 0},
		},
		{
			name: "a call through a null pointer", functions: callers, pc: 0, registers: registers{sp: 0x7fe0, lr: 0x1110}, stack: underF,
			want: "0!, 1110 walked, 1004",
		},
		{
			name: "a return to an overwritten address", functions: callers, pc: 0x4140, registers: registers{sp: 0x7fe0, lr: 0x4140},
			want: "4140!, stopped: bad return address or jump to 0x4140" + overwritten,
		},
		{
			name: "an overwritten stack", functions: with(callers, f, leaf), pc: 0x1300, registers: inLeaf, stack: words{0x7fc8: 0x4140},
			want: "1300!, 120c, stopped: bad return address 0x4140" + overwritten,
		},
	})
}

// RISC-V suits this test, since its instructions are the same in either byte order.
func TestFourByteBigEndianWords(t *testing.T) {
	const ra, sp, fp, pc = 1, 2, 8, 64
	processor := arch.For(elf.EM_RISCV, elffile.Target{WordSize: 4, Order: binio.Little})
	processor.Order = binio.Big
	processor.Linux = &arch.Linux{
		SP: sp, FP: fp, PC: pc,
		Signal:        arch.RegisterLayout{Offset: 16, Words: []uint32{pc, ra, sp}},
		SignalReturns: []string{string(unhex("9308b008 73000000"))},
	}
	// CFA = sp, and the return address is in ra.
	on := platform{elf.EM_RISCV, processor, ra, "0c0200"}
	var (
		// jal f; ebreak. The return address is undefined.
		start = function{"_start", 0x1000, "ef000010 73001000", "0701"}
		// addi sp,sp,-16; sw ra,12(sp); nop (0x1108); lw ra,12(sp); addi sp,sp,16; ret
		f = function{"f", 0x1100, "130101ff 23261100 13000000 8320c100 13010101 67800000", "44 0e10 44 8101"}
		// li a7,139; ecall
		trampoline = function{"", 0x1400, "9308b008 73000000", ""}

		inF    = registers{sp: 0x7fe0}
		underF = words{0x7fe8: 0xffff_ffff, 0x7fec: 0x1004, 0x7ff0: 0xffff_ffff}
	)
	run(t, on, []scenario{
		{
			name: "call frame information", functions: []function{start, f}, pc: 0x1108, registers: inF, stack: underF,
			want: "1108!, 1004", wantRegisters: registers{sp: 0x7ff0},
		},
		{
			// CFA = *sp + 0x0010, and ra is at CFA-4.
			name: "an expression", functions: []function{start, f.withCFI("0f07 7200 06 0a0010 22  8101")}, pc: 0x1108, registers: registers{sp: 0x7f00},
			stack: words{0x7f00: 0x7fe0, 0x7f04: 0xffff_ffff, 0x7fec: 0x1004},
			want:  "1108!, 1004",
		},
		{
			name: "a signal", functions: []function{start, f, trampoline}, pc: 0x1400, registers: registers{sp: 0x7f00},
			stack: words{0x7f10: 0x1100, 0x7f14: 0x1004, 0x7f18: 0x7ff0},
			want:  "1400! trampoline, 1100!, 1004", wantRegisters: registers{sp: 0x7ff0},
		},
		{name: "a walk", functions: []function{start, f.withoutCFI()}, pc: 0x1108, registers: inF, stack: underF, want: "1108!, 1004 walked"},
		{name: "a scan", functions: []function{start, f.stripped()}, pc: 0x1108, registers: inF, stack: underF, want: "1108!, 1004 walked"},
	})
}
