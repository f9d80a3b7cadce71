package llvm_test

import (
	"crypto/md5"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/llvm"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/testkit"
)

const sample = `
long outside(char *);
int apply(int (*f)(int), int n) { volatile char b[200]; b[n] = 1; return f(b[1]) + outside(0); }`

func compile(t testing.TB, target string) []byte {
	dir := testkit.NewDir(t)
	dir.Write("a.c", sample)
	dir.Do("clang -O2 -fexperimental-call-graph-section -fstack-size-section -c a.c --target=" + target)
	return dir.Read("a.o")
}

func parse(t *testing.T, data []byte) *elffile.File {
	f, err := elffile.Parse("a.o", data)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func alone(f *elffile.File) *program.Program { return program.New(f, program.Options{IsAlone: true}) }

// typeID follows LLVM's definition.
func typeID(mangled string) llvm.TypeID {
	sum := md5.Sum([]byte("_ZTS" + mangled + ".generalized"))
	return llvm.TypeID(binary.LittleEndian.Uint64(sum[:]))
}

func TestRecordsAreByCodeAddress(t *testing.T) {
	t.Parallel()
	for _, target := range []string{"x86_64-linux-gnu", "aarch64_be-linux-gnu", "thumbv7m-none-eabi", "riscv32-unknown-elf"} {
		f := parse(t, compile(t, target))
		records, err := llvm.Decode(alone(f))
		if err != nil {
			t.Fatal(err)
		}
		entry := f.Base(f.Section(".text").Index)
		r := records.Functions[entry]
		if r == nil || r.Type != typeID("FiPFiiEiE") || !slices.Equal(r.Indirect, []llvm.TypeID{typeID("FiiE")}) || records.Frames[entry] < 200 {
			t.Errorf("%s: %+v, frames %v", target, r, records.Frames)
		}
	}
}

func TestDamagedRecords(t *testing.T) {
	t.Parallel()
	data := compile(t, "x86_64-linux-gnu")
	for _, c := range []struct {
		section string
		at      int
		value   byte
		want    string
	}{
		{".llvm.callgraph", 0, 1, "at offset 0x0: a record of version 1"},
		{".llvm.callgraph", 1, 0x17, "at offset 0x0: a record of version 0 with flags 0x17"},
		{".llvm.callgraph", 18, 100, "at offset 0x13: a list of 100 items runs past the end"},
		{".stack_sizes", 9, 0x81, "at offset 0x8: the data ends too early"},
	} {
		f := parse(t, slices.Clone(data))
		f.Raw(f.Section(c.section))[c.at] = c.value
		if _, err := llvm.Read(alone(f), status.Log{}); err == nil || !strings.HasPrefix(err.Error(), "a.o: "+c.section+" "+c.want) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, target := range []string{"x86_64-linux-gnu", "aarch64-linux-gnu", "armv7-linux-gnueabi", "riscv32-unknown-elf", "powerpc64-linux-gnu"} {
		f.Add(compile(f, target))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := elffile.Parse("fuzz", data)
		if err != nil {
			return
		}
		g, err := llvm.Read(alone(file), status.Log{})
		if err != nil {
			return
		}
		for _, function := range g.Functions {
			for _, call := range function.Calls {
				if call.Depth < 0 || g.Functions[call.To].Name == "" {
					t.Fatalf("%s has the call %+v", function.Name, call)
				}
			}
		}
	})
}
