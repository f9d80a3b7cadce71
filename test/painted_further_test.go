package test

import (
	"slices"
	"strings"
	"testing"
)

// compareFiles is compare for a program with further files.
func (p painter) compareFiles(runs []paintedRun, files string) {
	p.t.Helper()
	p.Write("files", strings.ReplaceAll(files, " ", "\n"))
	p.compare(runs, "@files", "")
}

func (p painter) linkLibraries(flags string) (libc string) {
	p.t.Helper()
	p.Write("versions", "OLD { global: versioned; }; NEW { global: versioned; } OLD;")
	p.compile("-fPIC linked-near.c linked-far.c")
	p.Do(p.target.gcc + " -shared -o libfar.so linked-far.o " + flags)
	p.Do(p.target.gcc + " -shared -o libnear.so linked-near.o -Wl,--version-script=versions,-rpath,. -L. -lfar " + flags)
	return strings.TrimSpace(p.Do(p.target.gcc + " -print-file-name=libc.so.6"))
}

func isInVariable(r paintedRun) bool {
	return slices.Contains([]string{"callback_that_is_kept", "hook_set_by_program", "table_of_library"}, r.name)
}

func TestPaintedSharedLibraries(t *testing.T) {
	withPainters(t, onLinux, []string{"gcc -O2", "gcc -O2 -fPIE -g", "clang -O2 -fPIE", "clang -O1 -g", "gcc -O0 -fPIE -fno-plt"}, func(p painter) {
		libc, how := p.linkLibraries("-Wl,-z,now"), "-no-pie"
		if strings.Contains(p.build, "-fPIE") {
			how = "-pie"
		}
		if strings.HasPrefix(p.build, "clang") {
			how += " -Wl,--pack-dyn-relocs=relr,-z,pack-relative-relocs"
		}
		p.compile("linked.c")
		p.link("linked.o -L. -lnear -lfar -Wl,-z,now,-rpath,. " + how)
		runs := p.run()
		for i, r := range runs { // unoptimized code leaves the variable's address in registers that other code may read
			if isInVariable(r) && strings.Contains(p.build, "-O0") {
				runs[i].want = "covered"
			}
		}
		switch withLibc := "prog libnear.so libfar.so " + libc; p.target.name + " " + p.build {
		case "x86-64 gcc -O2", "aarch64 gcc -O2 -fPIE -g":
			p.compareFiles(runs, withLibc)
		case "i386 gcc -O2", "powerpc gcc -O2": // where, with it, these variables escape
			isBlurred := func(r paintedRun) bool {
				return isInVariable(r) || (isPowerPC(p.target) && r.name == "pointer_from_library")
			}
			p.compareFiles(slices.DeleteFunc(slices.Clone(runs), isBlurred), withLibc)
		}

		// Without the C library, nothing changes for the cases that do not call it.
		runs = slices.DeleteFunc(runs, func(r paintedRun) bool {
			return slices.Contains([]string{"length_of_string", "sorting", "searching"}, r.name)
		})
		p.compareFiles(runs, "prog libnear.so libfar.so")
	})
}

// No call leads from the program to start or to other, so their pointers are not followed.
func TestCodeOfARunTimeThatNoCallReaches(t *testing.T) {
	s := newShell(t)
	const needing = "#define NEEDING(f, n) static void f(void) { volatile char room[n]; room[0] = 0; }\n"
	s.Write("lib.c", needing+`NEEDING(first, 200) NEEDING(stored, 3000) NEEDING(passed, 2000)
		static void (*volatile hook)(void) = first;
		__attribute__((constructor)) static void start(void) { hook = stored; }
		int fire(void) { hook(); return 1; }
		int for_both(void (*f)(void)) { f(); return 2; }
		int for_program(void (*f)(void)) { f(); return 3; }
		int other(void) { return for_both(passed) + 1; }`)
	s.Write("a.c", needing+`NEEDING(mine, 500)
		int fire(void), for_both(void (*)(void)), for_program(void (*)(void));
		int firing(void) { return fire() + 1; }
		int alone(void) { return for_program(mine) + 1; }
		int main(void) { return firing() + for_both(mine) + alone(); }`)
	s.Do("gcc -O1 -fPIC -shared -nostdlib -Wl,-z,now,-soname,librt.so.9 -o librt.so.9 lib.c")
	s.Do("gcc -O1 -fno-inline -nostdlib -Wl,-z,now,-e,main -o prog a.c librt.so.9")
	for root, want := range map[string][2]int64{"firing": {3000, 3200}, "other": {2000, 3200}, "alone": {500, 700}} {
		got := s.stackFigures("-e " + root + " prog librt.so.9").Roots[0]
		if got.Bytes < want[0] || got.Bytes > want[1] || got.Verdict == "unknown" {
			t.Errorf("%s: want %d to %d bytes, got %+v", root, want[0], want[1], got)
		}
	}
}

func TestPaintedROM(t *testing.T) {
	withPainters(t, anyTarget, []string{"gcc -O2", "gcc -Os -g", "gcc -O0", "gcc -O1"}, func(p painter) {
		p.compile("-DROM rom.c -o code.o")
		p.Write("rom.ld", "SECTIONS { .rom 0x800000 : { *(.text* .rodata* .srodata* .sdata*) } /DISCARD/ : { *(.note* .eh_frame .ARM.exidx*) } }")
		p.Do(p.target.gcc + " -nostdlib -static -T rom.ld -Wl,-e,rom_leaf,--build-id=none -o rom.elf code.o -lgcc")
		p.Do("llvm-objcopy -O binary -j .rom rom.elf rom.bin")
		p.Do("llvm-objcopy --wildcard -N __* rom.elf symbols.elf")
		p.Write("image.s", ".section .rom, \"ax\"\n.incbin \"rom.bin\"\n")
		p.compile("rom.c image.s")
		near := ""
		if p.target.name == "powerpc" { // whose linker makes no veneer for an absolute symbol
			near = ",-Ttext-segment=0x400000"
		}
		p.linkBare("rom.o image.o -Wl,--just-symbols=symbols.elf,--section-start=.rom=0x800000" + near)
		runs := p.run()
		p.compareFiles(runs, "prog rom.elf") // with a copy of the same bytes
		p.linkBare("rom.o -Wl,--just-symbols=symbols.elf" + near)
		p.compareFiles(runs, "prog rom.elf")
	})
}
