package value

import (
	"debug/elf"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/binio"
)

// generated is memory that has a byte at every address below its end.
type generated struct {
	end    uint64
	byteAt func(address uint64) byte
}

func (g generated) ReadMemory(b []byte, address uint64) error {
	if address > g.end || uint64(len(b)) > g.end-address {
		return errors.New("gone")
	}
	for i := range b {
		b[i] = g.byteAt(address + uint64(i))
	}
	return nil
}

func TestHugeValuesAreCut(t *testing.T) {
	m := abiOf(elf.EM_X86_64, 8, binio.Little)
	zero, varied := func(uint64) byte { return 0 }, func(a uint64) byte { return byte(a / 4 % 251) }
	for _, c := range []struct {
		t      cType
		memory generated
		want   string
	}{
		{m.keywords("int").array(1 << 40), generated{math.MaxUint64, zero}, "{0 <repeats 16777217 times>, ... <1099494850559 more beyond the limit of 64 MiB>"},
		{m.keywords("int").array(100).array(100).array(100), generated{math.MaxUint64, varied}, "more beyond the limit of 262144 values"},
		{m.keywords("int").array(1000), generated{42, zero}, "{0 <repeats 10 times>, <unreadable memory at 0x2a: gone>, <unreadable memory at 0x2c: gone> <repeats 989 times>}"},
		{m.keywords("char").array(1 << 40), generated{3, func(uint64) byte { return 'a' }}, `"aaa" <unreadable memory at 0x3: gone>`},
	} {
		v, err := evaluate(stored(c.t, constant(0)), source{c.memory, m, nil}, Limits{Depth: 5, Length: 200})
		if err != nil {
			t.Fatal(err)
		}
		if text := strings.NewReplacer("{\n  ", "{", ",\n}", "}", "\n ", "").Replace(v.Text(0, false)); !strings.Contains(text, c.want) {
			t.Errorf("%s: %q is not in %.300s", c.t, c.want, text)
		}
	}
}
