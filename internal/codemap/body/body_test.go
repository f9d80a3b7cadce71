package body

import (
	"os"
	"testing"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/testkit"
)

// readEverything returns how many variables it met at the first addresses of a file's code.
func readEverything(data []byte) (count int) {
	f, err := elffile.Parse("fuzz", data)
	if err != nil || f.Section(".text") == nil {
		return 0
	}
	code := codemap.New(f, codemap.Options{})
	defer code.Close()
	r := NewReader(code)
	defer r.Close()
	for address := f.Entry; address-f.Entry < 128; address++ {
		function, err := r.FunctionAt(address)
		if err != nil {
			continue
		}
		function.CallBefore(address)
		function.Jump(address, address)
		levels, _ := function.VariablesAt(address)
		for _, variables := range levels {
			for _, v := range variables {
				_, _ = v.Type.Bounds()
				_, _ = v.Type.BaseType()
				count++
			}
		}
	}
	return count
}

func FuzzFunctions(f *testing.F) {
	d := testkit.NewDir(f)
	d.Write("a.c", `void (*volatile out)(int, volatile int *);
		static inline int twice(int n) { int doubled = 2 * n; out(n, 0); return doubled; }
		void start(int length) { volatile int row[length]; out(twice(length), row); }`)
	for _, version := range []string{"4", "5"} {
		d.Do("gcc -O2 -gdwarf-" + version + " -nostdlib -static -Wl,-N,-e,start,--build-id=none,--no-warn-rwx-segments -o a a.c")
		data, _ := os.ReadFile(d.Path("a"))
		if readEverything(data) == 0 {
			f.Fatal("the seed has no variables")
		}
		f.Add(data)
	}
	f.Fuzz(func(_ *testing.T, data []byte) { readEverything(data) })
}
