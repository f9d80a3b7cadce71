package code

import (
	"debug/elf"
	"path/filepath"
	"testing"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/testkit"
)

const fuzzSource = `volatile int v;
static void a(void) { volatile char b[40]; b[v] = 1; }
static void b(void) { volatile char b[v]; b[0] = 1; }
void (*const table[])(void) = {a, b}, (*hook)(void) = a;
void _start(void) { switch (v) { case 0: a(); case 1: v++; case 2: b(); case 3: hook(); case 4: v--; case 5: table[v](); } }
`

func FuzzRead(f *testing.F) {
	d := testkit.NewDir(f)
	d.Write("a.c", fuzzSource)
	for _, compiler := range []string{
		"gcc -shared -fPIC -Wl,-z,noseparate-code", "aarch64-linux-gnu-gcc -static -Wl,-n",
		"arm-none-eabi-gcc -mthumb -mcpu=cortex-m0 -Wl,-n", "riscv64-unknown-elf-gcc -Wl,-n",
	} {
		d.Do(compiler + " -O2 -nostdlib a.c -lgcc -o prog")
		f.Add(d.Read("prog"))
		d.Do(compiler + " -O2 -c a.c")
		f.Add(d.Read("a.o"))
	}
	module, _ := filepath.Abs("../../../test/testdata/stack/module.S")
	d.Do("x86_64-linux-gnu-gcc -c -DFEATURE_BYTES=2 -o a.ko " + module)
	f.Add(d.Read("a.ko"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := elffile.Parse("prog", data)
		if err != nil {
			return
		}
		p := program.New(file, program.Options{IsAlone: true})
		if Obstacle(p) != "" {
			return
		}
		// One library in two is linked with itself, so that its names are bound.
		switch {
		case file.Type == elf.ET_REL:
			p, err = program.Link([]*program.Program{p})
		case file.Type == elf.ET_DYN && len(data)%16 < 8:
			p, err = program.Link([]*program.Program{p, program.New(file, program.Options{IsAlone: true})})
		}
		if err != nil {
			return
		}
		g, err := Read(p, Options{})
		if err != nil {
			return
		}
		for _, function := range g.Functions {
			for _, call := range function.Calls {
				if call.Depth < 0 || call.To < 0 || int(call.To) >= len(g.Functions) {
					t.Fatalf("%s has the call %+v", function.Name, call)
				}
			}
		}
	})
}
