package amd64_test

import "testing"

func TestStack(t *testing.T) {
	arch.Table(t, `
		push rbp                        => [rsp-8]:8 = rbp; rsp = rsp-8:8
		push -2                         => t0 = -2:8; [rsp-8]:8 = t0; rsp = rsp-8:8
		pushfq                          => [rsp-8]:8 = ?; rsp = rsp-8:8
		pop r12                         => r12 = [rsp]:8; rsp = rsp+8:8
		pop rsp                         => t0 = [rsp]:8; rsp = rsp+8:8; rsp = t0:8
		pop qword ptr [rsp+8]           => t0 = [rsp]:8; rsp = rsp+8:8; [rsp+8]:8 = t0
		sub rsp, 4096                   => compare rsp, 4096:8; rsp = rsp - 4096:8
		and rsp, -32                    => flags; rsp = rsp & -32:8
		enter 40000, 0                  => [rsp-8]:8 = rbp; rsp = rsp-8:8; rbp = rsp:8; rsp = rsp-40000:8
		enter 8, 1                      => refused
		leave                           => rsp = rbp:8; rbp = [rsp]:8; rsp = rsp+8:8
		vmovdqu64 [rsp-128], zmm16      => [rsp-128]:64 = ?
		vaddps zmm0, zmm1, [rsp-8]{1to16} => _ = [rsp-8]:4
		fstp tbyte ptr [rsp-24]         => [rsp-24]:10 = ?`)
}

func TestValues(t *testing.T) {
	arch.Table(t, `
		lea rdx, [rip+0x100]            => rdx = @0x107:8
		movsxd rax, dword ptr [rdx+rax*4] => rax = [rdx+rax<<2]:4s
		movsx ecx, dl                   => rcx = rdx:1s; rcx = rcx:4
		movzx eax, bh                   => t1 = ?; rax = t1:1
		mov ah, 1                       => rax = ?
		xor r8d, r8d                    => r8 = 0:4; flags
		test dil, dil                   => compare rdi, 0:1
		cmp byte ptr [rdi], 7           => t0 = [rdi]:1; compare t0, 7:1
		cmovne rax, [rsi]               => t0 = [rsi]:8; rax = rax or t0:8
		mov rax, fs:0x28                => t1 = ?; rax = [t1]:8
		mov [eax], ebx                  => t1 = rax:4; [t1]:4 = rbx
		rep stosq                       => [rdi] = ?; rdi = ?; rcx = ?
		mulx r8, r9, rax                => r8 = ?; r9 = ?
		cpuid                           => rax = ?; rdx = ?; rcx = ?; rbx = ?
		pcmpistri xmm0, xmm1, 0         => rcx = ?; flags
		syscall                         => rax = ?; rcx = ?; r11 = ?; flags`)
}

func TestFlow(t *testing.T) {
	arch.Table(t, `
		ja .+16                         => jump 0x10 if >u
		jl .                            => jump 0x2 if <
		loop .                          => rcx = rcx-1:8; local compare rcx, 0:8; jump 0x4 if !=
		call .+32                       => call 0x26
		call [rax+16]                   => t0 = [rax+16]:8; call t0
		notrack jmp [rax*8+4096]        => t0 = [rax<<3+4096]:8; jump t0
		jmp r11                         => jump r11
		ret 16                          => t0 = [rsp]:8; rsp = rsp+24:8; return t0
		iretq                           => leave
		ud2                             => stop
		int3                            => stop; padding
		nop dword ptr [rax+rax]         => padding
		hlt                             =>
		pause                           =>
		endbr64                         =>`)
}
