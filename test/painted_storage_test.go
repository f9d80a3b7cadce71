package test

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"testing"
)

func TestPaintedValuesInRawStorage(t *testing.T) {
	withPainters(t, hasLibstdcxx, []string{"gcc -O2 -g", "gcc -Os -g"}, func(p painter) {
		p.compile("-std=c++17 -fno-exceptions -fno-rtti -fno-threadsafe-statics storage.cc")
		p.linkBare("storage.o")
		p.check()
	})
}

func TestPaintedTrampolines(t *testing.T) {
	isX86 := func(t paintedTarget) bool { return t.name == "x86-64" || isI386(t) }
	withPainters(t, isX86, []string{"gcc -O2 -g", "gcc -Os", "gcc -O0 -g", "gcc -O2 -fPIC"}, func(p painter) {
		p.compile("trampolines.c")
		p.linkBare("trampolines.o")
		p.letDataRun()
		p.check()
	})
}

// letDataRun makes every segment of a little-endian prog executable, since the painted stack is a variable.
func (p painter) letDataRun() {
	file, order := p.Read("prog"), binary.LittleEndian
	table, size, count, flags := int(order.Uint32(file[28:])), 32, order.Uint16(file[44:]), 24
	if elf.Class(file[elf.EI_CLASS]) == elf.ELFCLASS64 {
		table, size, count, flags = int(order.Uint64(file[32:])), 56, order.Uint16(file[56:]), 4
	}
	for i := range int(count) {
		file[table+i*size+flags] |= byte(elf.PF_X)
	}
	if err := os.WriteFile(p.Path("prog"), file, 0o755); err != nil {
		p.t.Fatal(err)
	}
}

func TestPaintedNamelessConstants(t *testing.T) {
	isM3OrX86 := func(t paintedTarget) bool { return isCortexM3(t) || t.name == "x86-64" }
	withPainters(t, isM3OrX86, []string{"gcc -Os -g", "gcc -O2", "gcc -O0 -g"}, func(p painter) {
		for _, kind := range []string{"TEXT", "LETTER", "OPS", "PACKED", "PACKED_TEXT", "PACKED_OPS"} {
			p.t.Log(kind)
			p.compile("-D" + kind + " nameless.c")
			p.linkBare("nameless.o")
			p.check()
		}
	})
}
