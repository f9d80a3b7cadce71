package pointers_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/code"
	"github.com/innards-dev/innards/internal/testkit"
)

// The function work is followed by a mark and by room, all within its size.
const fuzzSource = `typedef void (*fn)(void *);
struct item { struct item *next; fn run; } items[4];
static void leaf(void *p) { items[1].next = p; }
fn volatile hook = leaf;
void work(struct item *i, fn f, long n)
{
	__asm__(".ascii \"<START >\"");
	struct item own = {i, f};
	for (i[n] = own; i; i = i->next)
		i->run(&own);
	__asm__(".fill 512");
}
void _start(void) { work(items, hook, 2); hook(items); }
`

// FuzzFollow puts any bytes in the place of a function's code.
func FuzzFollow(f *testing.F) {
	const mark, room = "<START >", 512
	d := testkit.NewDir(f)
	d.Write("a.c", fuzzSource)
	var files [][]byte
	for i, compiler := range []string{"gcc", "aarch64-linux-gnu-gcc", "arm-none-eabi-gcc -mthumb -mcpu=cortex-m4", "riscv64-unknown-elf-gcc"} {
		d.Do(compiler + " -O1 -g -fno-inline -static -nostdlib -Wl,-n a.c -o prog")
		// Without the symbols that call the mark data.
		d.Do("llvm-objcopy --wildcard --strip-symbol=$d* prog")
		file := d.Read("prog")
		files = append(files, file)
		f.Add(uint8(i), file[bytes.Index(file, []byte(mark))+len(mark):][:96])
	}
	f.Fuzz(func(t *testing.T, which uint8, instructions []byte) {
		data := slices.Clone(files[int(which)%len(files)])
		before, _, _ := bytes.Cut(data, []byte(mark))
		copy(data[len(before):][:room], instructions)
		file, err := elffile.Parse("prog", data)
		if err != nil {
			t.Fatal(err)
		}
		for _, isCoarse := range []bool{false, true} {
			if _, err := code.Read(program.New(file, program.Options{IsAlone: true}), code.Options{IsCoarse: isCoarse, FindsRoutes: true}); err != nil {
				t.Fatal(err)
			}
		}
	})
}
