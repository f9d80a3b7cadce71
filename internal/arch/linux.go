package arch

import (
	"bytes"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Linux is how the kernel and the C libraries use a processor. Registers have their DWARF numbers.
type Linux struct {
	SP, FP, PC uint32

	// Thread is a thread's registers as a core and ptrace give them.
	Thread RegisterLayout
	// Signal is where the kernel saves the interrupted registers, from the stack pointer of the signal's trampoline.
	Signal RegisterLayout
	// Vectors is where the kernel saves the other registers, and ThreadLocals how a thread finds its variables.
	Vectors      VectorLayout
	ThreadLocals ThreadLocals
	// SignalInfo, SignalContext and SignalAddress count from there too. They are the siginfo_t, the ucontext_t, and
	// the word of that with the address of the thread's last fault.
	SignalInfo, SignalContext, SignalAddress uint64
	// SignalOfStop returns the signal that an instruction which never goes on raises, or 0 if that is not known.
	SignalOfStop func(code []byte) int
	// Goroutine is the register in which Go's code keeps the goroutine that it runs.
	Goroutine uint32
	// AuthenticationBits are those of a return address that hold its signature, unless the process says otherwise.
	AuthenticationBits uint64
	// TagBits are those of a data address that loads and stores ignore, and allocators may keep a tag in.
	TagBits uint64

	// RemovesHooks says that the tracer's runtime can take a call of a hook out of the running code.
	RemovesHooks bool

	SystemCalls SystemCalls

	// SignalReturns are the forms of the trampoline that a signal's handler returns to.
	SignalReturns []string
	// ThreadStart is the code with which musl calls a new thread's first function.
	ThreadStart string
	// ContextStart, if not "", is the code that glibc's makecontext has a coroutine return to. No call comes before it.
	ContextStart string
}

// RegisterLayout is a run of words, most of which are registers.
type RegisterLayout struct {
	Offset uint64   // of the first word, in bytes
	Words  []uint32 // the register in each, or NoRegister
}

// NoRegister marks a word that holds no general register.
const NoRegister = ^uint32(0)

// IsSignalReturn reports whether code starts with a signal's trampoline.
func (l *Linux) IsSignalReturn(code []byte) bool {
	return slices.ContainsFunc(l.SignalReturns, func(form string) bool { return bytes.HasPrefix(code, []byte(form)) })
}

func linuxOnAMD64() *Linux {
	const rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, rip, other = 0, 1, 2, 3, 4, 5, 6, 7, 16, NoRegister
	return &Linux{
		SP: rsp, FP: rbp, PC: rip, SystemCalls: systemCallsOnAMD64(),
		Vectors: vectorsOnAMD64(), ThreadLocals: ThreadLocals{PointerWord: 21, AreBelow: true, GlibcTable: 8, MuslTable: 8},
		SignalInfo: 304, SignalAddress: 216, SignalOfStop: signalOfStopOnAMD64, Goroutine: 14,
		Thread: RegisterLayout{Words: []uint32{ // struct user_regs_struct
			15, 14, 13, 12, rbp, rbx, 11, 10, 9, 8, rax, rcx, rdx, rsi, rdi, other, rip, other, other, rsp,
			other, other, other, other, other, other, other,
		}},
		Signal: RegisterLayout{Offset: 40, Words: []uint32{8, 9, 10, 11, 12, 13, 14, 15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip}},
		SignalReturns: []string{
			"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", // mov $15, %rax; syscall
			"\xb8\x0f\x00\x00\x00\x0f\x05",         // mov $15, %eax; syscall
		},
		RemovesHooks: true,
		ThreadStart:  "\x31\xed\x5f\x41\xff\xd1",     // xor %ebp, %ebp; pop %rdi; call *%r9
		ContextStart: "\x48\x89\xdc\x48\x8b\x3c\x24", // mov %rbx, %rsp; mov (%rsp), %rdi
	}
}

const sigILL, sigTRAP = 4, 5

func signalOfStopOnAMD64(code []byte) int {
	if code[0] == 0x0f || code[0] == 0x67 { // ud0, ud1 and ud2; not hlt or int3
		return sigILL
	}
	return 0
}

func signalOfStopOnARM64(code []byte) int {
	if code[3] == 0xd4 && code[2]&0xe0 == 0x20 { // brk
		return sigTRAP
	}
	return sigILL
}

func linuxOnARM64() *Linux {
	const fp, sp, pc = 29, 31, 32
	var inOrder []uint32
	for r := range uint32(pc + 1) {
		inOrder = append(inOrder, r)
	}
	return &Linux{
		SP: sp, FP: fp, PC: pc, SystemCalls: systemCallsOnARM64(),
		Vectors: vectorsOnARM64(), ThreadLocals: ThreadLocals{PointerNote: 0x401, Gap: 16, MuslTable: -8},
		SignalContext: 128, SignalAddress: 304, SignalOfStop: signalOfStopOnARM64, Goroutine: 28,
		Thread:             RegisterLayout{Words: slices.Concat(inOrder, []uint32{NoRegister})}, // struct user_pt_regs
		Signal:             RegisterLayout{Offset: 312, Words: inOrder},
		AuthenticationBits: 0xffff << 48, // Linux hands out 48-bit addresses unless asked for more
		TagBits:            0xff << 56,
		SignalReturns:      []string{"\x68\x11\x80\xd2\x01\x00\x00\xd4"}, // mov x8, #139; svc #0
		ThreadStart:        "\xe1\x03\xc1\xa8\x20\x00\x3f\xd6",           // ldp x1, x0, [sp], #16; blr x1
	}
}

// helpersOnARM returns those by which programs for ARMv5 find their thread's variables, and make atomic changes.
func helpersOnARM() map[uint64]KernelHelper {
	const r0, r3, ip, lr insn.Reg = 1, 4, 13, 15
	return map[uint64]KernelHelper{
		0xffff_0f60: {"__kuser_cmpxchg64", 16, insn.Regs(r0, r0+1, r0+2, r3, ip, lr)},
		0xffff_0fa0: {"__kuser_memory_barrier", 0, 0},
		0xffff_0fc0: {"__kuser_cmpxchg", 0, insn.Regs(r0, r3, ip)},
		0xffff_0fe0: {"__kuser_get_tls", 0, insn.Regs(r0)},
	}
}
