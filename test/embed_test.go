package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestEmbed(t *testing.T) {
	s := newShell(t)
	s.writeAll(inlining)
	s.Do("gcc -g -O2 -o prog work.c sub/entry.c")
	s.Do("cp prog before")
	report := s.innards("embed --strip prog")
	wantContains(t, report, fmt.Sprintf("before: %d bytes", len(s.Read("before"))), fmt.Sprintf("after:  %d bytes", len(s.Read("prog"))))
	if sections := s.Do("readelf -SW prog"); strings.Contains(sections, ".debug_") || !s.open("prog").Compressed {
		t.Errorf("DWARF is left, or the CTF is not compressed:\n%s", sections)
	}
	if got, want := s.Try("./prog").Status, s.Try("./before").Status; got != want {
		t.Errorf("it now exits with %d, not %d", got, want)
	}
	s.innards("ctf diff before prog")
	wantContains(t, s.innards("types prog work"), "int work(int);")
	wantContains(t, s.innards("addr2line -f -s -e prog work"), "work\nwork.c:")
	s.unchanged("prog", func() {
		s.says(0, "embed --strip --gsym-out /dev/null prog", "already")
		s.says(1, "embed --gsym-out before before", "overwrite")
	})

	// GSYM from another build is reported, and not used.
	s.sh("gcc -g -O0 -o other work.c sub/entry.c; strip -g other")
	s.innards("embed -o /dev/null --gsym-out plain.gsym before")
	s.Do("objcopy --add-section .gsym=plain.gsym other")
	if text := s.says(0, "addr2line -e other work", "build ID"); strings.Contains(text, "work.c:7") {
		t.Errorf("got %s", text)
	}
}

func TestEmbedInAnObjectStaysOutOfTheLink(t *testing.T) {
	s := newShell(t)
	s.writeAll(inlining)
	s.Do("gcc -g -O2 -c work.c sub/entry.c")
	want := s.innards("addr2line -f -i -e work.o -j .text 0 0x10 0x40")
	s.innards("embed --strip work.o")
	discriminator := regexp.MustCompile(` \(discriminator \d+\)`)
	if got := s.innards("addr2line -f -i -e work.o -j .text 0 0x10 0x40"); got != discriminator.ReplaceAllString(want, "") || !strings.Contains(got, "shared.h") {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	s.Do("gcc -o prog work.o entry.o")
	if f, _ := s.elfFile("prog"); f.Section(".gsym") != nil {
		t.Error("the object's GSYM is in the program")
	}
}

func TestEmbedWithoutCode(t *testing.T) {
	s := newShell(t)
	s.Write("data.c", "struct limits { int most; } limits = { 1 };")
	s.Do("gcc -g -c data.c")
	s.innards("embed --strip data.o")
	s.open("data.o").wantSymbols(map[string]string{"limits": "struct limits"})
	wantContains(t, s.innards("addr2line -e data.o 0"), "??:0")
}

func TestGSYMServesWhereOtherSourcesAreGone(t *testing.T) {
	s := newShell(t)
	s.writeAll(inlining)
	s.Do("gcc -g -O2 -gsplit-dwarf -o prog work.c sub/entry.c")
	want := s.innards("addr2line -fis -e prog main")
	s.innards("embed prog")
	s.sh("rm *.dwo; strip -K work -o few prog")
	for _, file := range []string{"prog", "few"} {
		if got := s.innards("addr2line -fis -e " + file + " main"); got != want || !strings.Contains(got, "entry.c:") {
			t.Errorf("%s gives\n%swant\n%s", file, got, want)
		}
	}
}

func TestStrippedFirmwareStillConvertsToAnImage(t *testing.T) {
	s := newShell(t)
	s.Write("firmware.c", "int counter; void reset(void) { counter++; }")
	s.Write("link.ld", "SECTIONS { . = 0x1000; .text : { *(.text*) } . = 0x20000000; .bss : { *(.bss*) } }")
	s.Do("clang --target=thumbv7m-none-eabi -g -c firmware.c")
	s.Do("ld.lld -e reset -T link.ld -o prog firmware.o")
	s.Do("llvm-objcopy -O binary prog before.bin")
	s.innards("embed --strip prog")
	s.Do("llvm-objcopy -O binary prog after.bin")
	s.Do("cmp before.bin after.bin")
}
