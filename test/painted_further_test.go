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
		for i, r := range runs { // there a pointer that is kept in a library's variable may fall to address-taken
			isKept := slices.Contains([]string{"callback_that_is_kept", "hook_set_by_program", "table_of_library"}, r.name)
			if isKept && (p.target.name == "i386" || p.target.name == "powerpc" || strings.Contains(p.build, "-fno-plt")) {
				runs[i].want = "covered"
			}
		}
		// Following the pointers of the C library takes seconds.
		if slices.Contains([]string{"x86-64 gcc -O2", "aarch64 gcc -O2 -fPIE -g"}, p.target.name+" "+p.build) {
			p.compareFiles(runs, "prog libnear.so libfar.so "+libc)
		}

		// Without the C library, nothing changes for the cases that do not call it.
		runs = slices.DeleteFunc(runs, func(r paintedRun) bool { return slices.Contains([]string{"length_of_string", "sorting"}, r.name) })
		p.compareFiles(runs, "prog libnear.so libfar.so")
	})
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
