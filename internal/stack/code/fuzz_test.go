package code

import (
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
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := elffile.Parse("prog", data)
		if err != nil {
			return
		}
		p := program.New(file, program.Options{IsAlone: true})
		if Obstacle(p) != "" {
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
