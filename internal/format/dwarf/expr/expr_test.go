package expr

import (
	"errors"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/binio"
)

// evaluate runs code where register n holds 0x100*n, and each word of memory its own address plus one.
func evaluate(code string, wordSize int, order binio.Order) (uint64, error) {
	return Context{
		WordSize: wordSize, Order: order,
		Register: func(n uint32) (uint64, error) { return 0x100 * uint64(n), nil },
		ReadMemory: func(b []byte, address uint64) error {
			if address == 0 {
				return errors.New("not mapped")
			}
			word := make([]byte, wordSize)
			order.Put(word, address+1)
			copy(b, word)
			return nil
		},
	}.Evaluate([]byte(code))
}

func TestExpressions(t *testing.T) {
	for _, c := range []struct {
		name, code string
		want       int64
	}{
		{"early in a PLT entry", "\x77\x08\x80\x0a\x3f\x1a\x3b\x2a\x33\x24\x22", 0x708},
		{"late in a PLT entry", "\x77\x08\x80\x0b\x3f\x1a\x3b\x2a\x33\x24\x22", 0x710},
		{"a realigned frame", "\x76\x78\x06", 0x5f9},
		{"a signed constant", "\x0b\xfe\xff", -2},
		{"an unsigned constant", "\x0a\xfe\xff", 0xfffe},
		{"signed division", "\x11\x79\x32\x1b", -3},
		{"rot", "\x31\x32\x34\x17\x1c\x1c", 5},
		{"a branch", "\x35\x31\x28\x01\x00\x1f", 5},
		{"a narrow load", "\x92\x02\x00\x94\x01", 1},
	} {
		if got, err := evaluate(c.code, 8, binio.Little); int64(got) != c.want || err != nil {
			t.Errorf("%s: got %#x, %v; want %#x", c.name, got, err, c.want)
		}
	}
}

func TestFourByteBigEndianWords(t *testing.T) {
	for _, c := range []struct {
		name, code string
		want       uint64
	}{
		{"an operand", "\x0a\x12\x34", 0x1234},
		{"a signed constant", "\x0b\xff\xfe", 0xffff_fffe},
		{"a load", "\x76\x78\x06", 0x5f9},
		{"a narrow load gets the high bytes", "\x0c\x12\x34\x56\x78\x94\x02", 0x1234},
		{"a sum wraps", "\x09\xff\x33\x22", 2},
		{"signed division", "\x11\x79\x32\x1b", 0xffff_fffd},
		{"a signed comparison", "\x09\xff\x30\x2d", 1},
		{"a logical shift", "\x09\xf0\x34\x25", 0x0fff_ffff},
		{"an arithmetic shift", "\x09\xf0\x34\x26", 0xffff_ffff},
		{"abs", "\x09\xfb\x19", 5},
		{"a branch", "\x35\x31\x28\x00\x01\x1f", 5},
	} {
		if got, err := evaluate(c.code, 4, binio.Big); got != c.want || err != nil {
			t.Errorf("%s: got %#x, %v; want %#x", c.name, got, err, c.want)
		}
	}
}

func TestBadExpressions(t *testing.T) {
	for code, want := range map[string]string{
		"": "operand is missing", "\x2f\xfd\xff": "does not end", "\x31\x30\x1b": "divides by zero", "\x30\x06": "not mapped", "\x31\x31\xe0": "unknown operation",
	} {
		if _, err := evaluate(code, 8, binio.Little); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("% x: got %v, want %q", code, err, want)
		}
	}
}

func FuzzExpression(f *testing.F) {
	f.Add("\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22")
	f.Fuzz(func(t *testing.T, code string) {
		_, _ = evaluate(code, 8, binio.Little)
		if got, _ := evaluate(code, 4, binio.Big); got>>32 != 0 {
			t.Errorf("%#x does not fit in a word", got)
		}
	})
}
