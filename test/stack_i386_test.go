package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const (
	gccForI386 = "i686-linux-gnu-gcc"
	libsOfI386 = "/usr/i686-linux-gnu/lib/"
)

func (f stackFigure) reaches(function string) bool {
	for _, step := range f.Path {
		if step.Function == function {
			return true
		}
	}
	return false
}

// Each function calls through edx, and then calls leaf, whose 104 bytes lie on top of what is left.
func TestWhatAnUnseenCalleePops(t *testing.T) {
	const aligned = "sub $8, %esp; push %eax; call *%edx;"
	cases := []struct {
		name, code string
		depth      int64 // at the call to leaf; 0 if the stack does not balance
	}{
		{"nothing", "push %eax; call *%edx; call leaf; pop %eax; ret", 8},
		{"by_the_return", "push %eax; call *%edx; call leaf; ret", 4},
		{"by_a_loop", "1: push %eax; push %eax; call *%edx; call leaf; jmp 1b", 4},
		{"by_another_path", "push %ebp; mov %esp, %ebp; jz 1f; push %eax; call *%edx; 1: call leaf; leave; ret", 8},
		{"by_the_compiler", ".cfi_startproc; push %eax; .cfi_adjust_cfa_offset 4; call *%edx; .cfi_adjust_cfa_offset -4; call leaf; hlt; .cfi_endproc", 4},
		{"undone_at_once", ".cfi_startproc; push %eax; .cfi_adjust_cfa_offset 4; call *%edx; sub $4, %esp; call leaf; call *%edx; pop %eax; ret; .cfi_endproc", 8},
		{"not_shown", "push %ebp; mov %esp, %ebp; push %eax; call *%edx; call leaf; leave; ret", 12},
		// In these either of two calls may be the one, so leaf is charged as though it were the second.
		{"first_of_two", aligned + "call leaf; push %eax; call *%edx; add $12, %esp; ret", 16},
		{"either_of_two", "push %eax; call *%edx; call leaf; call *%edx; ret", 8 + 4},
		{"more_than_was_pushed", "call *%edx; call leaf; pop %eax; ret", 0},
		{"never_returns", "jz 1f; push %eax; call leaf; 1: ret", 8},
	}
	source := ".text\nleaf: sub $100, %esp; add $100, %esp; ret\n.type leaf, @function; .size leaf, . - leaf\n"
	for _, c := range cases {
		source += fmt.Sprintf(".globl %[1]s; .type %[1]s, @function\n%[1]s: %[2]s\n.size %[1]s, . - %[1]s\n", c.name, c.code)
	}
	s := newShell(t)
	s.Write("a.s", source)
	s.Do(gccForI386 + " -nostdlib -static -e nothing -o prog a.s")
	roots := s.stackFigures("-a prog").Roots
	for _, c := range cases {
		root := roots[slices.IndexFunc(roots, func(r stackFigure) bool { return r.Name == c.name })]
		isUnbalanced := slices.ContainsFunc(root.Unknowns, func(u stackReason) bool { return u.Kind != "indirect-call" })
		if isUnbalanced != (c.depth == 0) || (c.depth != 0 && root.Bytes != c.depth+104) {
			t.Errorf("%s is %+v, want leaf at depth %d", c.name, root, c.depth)
		}
	}
}

func TestImportsOfI386HaveTheirNames(t *testing.T) {
	builds := []string{"-fuse-ld=bfd -pie", "-fuse-ld=gold -shared", "-fuse-ld=lld -pie", "-fuse-ld=mold -pie", "-no-pie", "-pie -fno-plt -Wl,-z,now", "-pie -fcf-protection -Wl,-z,ibtplt"}
	withEach(t, builds, func(s shell, flags string) {
		s.Write("a.c", `#include <stdlib.h>
			volatile int sink;
			int main(int count, char **words) { while (count--) sink = div(sink, count).rem; return 0; }`)
		driver := withLLD(s.t, gccForI386+" "+flags)
		if strings.Contains(flags, "mold") { // which a cross gcc does not find
			driver = "clang --target=i686-linux-gnu " + flags
		}
		s.Do(driver + " -O2 -fPIC -fno-asynchronous-unwind-tables -rdynamic -s -o prog a.c")
		root := s.stackFigures("-e main prog").Roots[0]
		if len(root.Unknowns) != 1 || root.Unknowns[0].Kind != "external" || root.Unknowns[0].Function != "div" {
			s.t.Errorf("main is %+v, want only div to be unknown", root)
		}
	})
}

func TestCodeThatTheLoaderPatchesIsUnknown(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", "void other(void); int patched(void) { other(); return 1; } int plain(int x) { return x; }")
	s.Do(gccForI386 + " -O2 -fno-pic -shared -Wl,-z,notext -o a.so a.c")
	wantContains(t, s.innards("stack -e patched a.so"), "undecodable", "the loader patches its code")
	if root := s.stackFigures("-e plain a.so").Roots[0]; root.Verdict != "bound" {
		t.Errorf("plain is %+v, want a bound", root)
	}
}

func TestCallsOfI386AreFollowedIntoLibraries(t *testing.T) {
	s := newShell(t)
	s.Write("lib.c", `struct pair { int a, b; };
		int deep(int x) { volatile char room[700]; room[x] = 1; return x; }
		struct pair by_case(int x) { switch (x) { case 0: x = deep(x); case 1: x *= 3; case 2: x ^= 9; case 3: x += 5; case 4: x--; } return (struct pair){x, x}; }`)
	s.Write("a.c", "struct pair { int a, b; } by_case(int); int main(int count, char **words) { return by_case(count).b; }")
	s.Do(gccForI386 + " -O2 -fPIC -shared -Wl,-z,now -o lib.so lib.c")
	s.Do(gccForI386 + " -O2 -Wl,-z,now -o prog a.c lib.so")
	if root := s.stackFigures("-e main prog lib.so").Roots[0]; root.Verdict != "bound" || !root.reaches("deep") {
		t.Errorf("main is %+v, want a bound through deep", root)
	}
}

// The call frame information may only know more where a branch on a constant is never taken, as in a static program.
func TestNoFrameOfI386IsBelowItsCallFrameInformation(t *testing.T) {
	s := newShell(t)
	if report := s.innards("stack -v -e div " + libsOfI386 + "libc.so.6"); strings.Contains(report, "theirs taken") {
		t.Error(report)
	}
}

func TestTasksOfI386(t *testing.T) {
	withEach(t, []string{"-O0", "-O2", "-O2 -fno-pie -no-pie -mregparm=3", "-O2 -g -flto"}, func(s shell, flags string) {
		s.copyFolder(taskSources)
		s.Do("cc -DLIST -o list shapes.c kernel.c")
		s.Do(gccForI386 + " -ffreestanding -nostdlib -w " + flags + " -o prog shapes.c kernel.c -lgcc")
		s.wantTasks(4, strings.Split(strings.TrimSpace(s.Do("./list")), "\n")...)
	})
}

func TestThreadsOfI386(t *testing.T) {
	withEach(t, []string{"-O2", "-O0", "-Os -static"}, func(s shell, flags string) {
		s.Write("a.c", `#include <pthread.h>
			volatile int count;
			void small(void) { count = 1; }
			void large(void) { volatile char room[900]; room[count] = 1; }
			void *run(void *job) { ((void (*)(void))job)(); return 0; }
			static __attribute__((noinline)) void spawn(void *(*entry)(void *), void *job, int bytes) {
				pthread_t thread;
				pthread_attr_t attributes;
				pthread_attr_init(&attributes);
				pthread_attr_setstacksize(&attributes, bytes);
				pthread_create(&thread, &attributes, entry, job);
			}
			void *other(void *unused) { return 0; }
			int main(void) { spawn(run, small, 30000); spawn(run, large, 40000); spawn(other, 0, 50000); }`)
		s.Do(gccForI386 + " -pthread " + flags + " -o prog a.c")
		s.wantTasks(1, "run - 30000", "run - 40000", "other - 50000")
		for _, root := range s.tasks("prog") {
			if root.reaches("large") != (root.Task.Stack == 40000) {
				s.t.Errorf("the thread of %d bytes has the path %v", root.Task.Stack, root.Path)
			}
		}
	})
}

func TestCaseThatCountsFromItsOwnAddress(t *testing.T) {
	s := newShell(t)
	s.Write("a.s", `.text; .globl f; .type f, @function
	f:	push %ebx; and $1, %ecx; call 0f
	0:	pop %ebx; add $outer - 0b, %ebx; add (%ebx,%ecx,4), %ebx; jmp *%ebx
	1:	add $inner - 1b, %ebx; and $1, %edx; add (%ebx,%edx,4), %ebx; jmp *%ebx
	2:	sub $200, %esp; add $200, %esp
	3:	pop %ebx; ret
		.size f, . - f; .section .rodata
	outer:	.long 1b - outer, 3b - outer
	inner:	.long 2b - inner, 3b - inner
`)
	s.Do(gccForI386 + " -shared -nostdlib -o a.so a.s")
	if got := s.stackFigures("-e f a.so").Roots[0]; got.Verdict != "bound" || got.Bytes != 208 {
		t.Errorf("f is %+v, want a bound of 208", got)
	}
}
