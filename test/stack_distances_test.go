package test

import "testing"

// The code forms an address inside a table, before the entry that leads to deep.
func TestStackReadsDistancesPastAFormedAddress(t *testing.T) {
	t.Parallel()
	const (
		build  = "clang --target=riscv32-unknown-elf -march=rv32imac -O2 -nostdlib -fuse-ld=lld -e root -o prog "
		vtable = `struct A { virtual void f(), g(), h(); };
			void A::f() {} void A::g() { sink = 2; } void A::h() { deep(); sink = 1; } A a;
			extern char table[] asm("_ZTV1A"); char *volatile formed;
			extern "C" void root(A *p) { formed = table + 12; p->h(); sink = 0; }`
		relative = "-fexperimental-relative-c++-abi-vtables -fno-rtti -fno-exceptions "
		offsets  = `void shallow(void) {} extern const int table[]; const int *volatile formed;
			asm(".section .rodata; .balign 4; table: .word shallow - shallow, shallow - shallow, deep - shallow; .text");
			void root(int i) { formed = table + 1; ((void (*)(void))((char *)shallow + table[i]))(); sink = 0; }`
	)
	for name, c := range map[string]struct{ file, flags, source, strip string }{
		"vtable":                 {"a.cc", relative, vtable, ""},
		"vtable with no symbol":  {"a.cc", relative, vtable, "-w -N '_ZTV*'"},
		"offsets with no symbol": {"a.c", "", offsets, "-N table"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.Write(c.file, deepCallee+c.source)
			s.Do(build + c.flags + c.file)
			s.Do("llvm-objcopy " + c.strip + " prog")
			if root := s.stackFigures("-e root prog").Roots[0]; root.Bytes < 4000 {
				t.Errorf("root is %d, %s; want at least 4000", root.Bytes, root.Verdict)
			}
		})
	}
}
