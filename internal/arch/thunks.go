package arch

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
)

const armHook = "__gnu_mcount_nc"

// standInsOf returns nil for most processors. See Linking.StandIn.
func standInsOf(machine elf.Machine, order binio.Order) func(name string, inKernel bool) []byte {
	switch machine {
	case elf.EM_X86_64:
		return func(name string, inKernel bool) []byte {
			return x86StandIn(name, inKernel, "rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15")
		}
	case elf.EM_386:
		return func(name string, inKernel bool) []byte {
			return x86StandIn(name, inKernel, "eax ecx edx ebx esp ebp esi edi")
		}
	case elf.EM_ARM:
		return func(name string, inKernel bool) []byte {
			if name != armHook || !inKernel || order != binio.Little {
				return nil
			}
			return []byte("\xf4\x46\x5d\xf8\x04\xeb\x60\x47") // in Thumb: mov ip, lr; pop {lr}; bx ip
		}
	}
	return nil
}

// x86StandIn gives an indirect thunk the form that takes most stack, a retpoline. The registers are in the order of their encoding.
func x86StandIn(name string, inKernel bool, registers string) []byte {
	const ret, trap, call, store, wide, highRegister = 0xc3, 0xcc, 0xe8, 0x89, 0x48, 4
	if name == "__x86_return_thunk" || (inKernel && name == "__fentry__") {
		return []byte{ret}
	}
	register, isThunk := strings.CutPrefix(name, "__x86_indirect_thunk_")
	n := slices.Index(strings.Fields(registers), register)
	if !isThunk || n < 0 {
		return nil
	}
	code := []byte{call, 1, 0, 0, 0, trap}
	if register[0] == 'r' {
		code = append(code, wide|byte(n>>3)*highRegister)
	}
	return append(code, store, byte(n&7)<<3|4, 0x24, ret) // mov %register, (%rsp)
}
