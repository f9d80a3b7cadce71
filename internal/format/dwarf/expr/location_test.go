package expr

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/binio"
)

// someFrame has -6 in register 3, and was called with 40 in register 5. Its types 1 to 4 are int, double, unsigned __int128 and float.
type someFrame struct{}

func (someFrame) RegisterBytes(number uint32) ([]byte, error) {
	if number != 3 {
		return nil, ErrOptimizedOut
	}
	return []byte{0xfa, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff}, nil
}

func (someFrame) Passed(a Argument) ([]byte, error) {
	if a != (Argument{Register: 5}) {
		return nil, ErrOptimizedOut
	}
	return []byte{40}, nil
}

func (someFrame) BaseType(offset uint64) (Type, error) {
	return map[uint64]Type{1: {Size: 4, IsSigned: true}, 2: {Size: 8, IsFloat: true}, 3: {Size: 16}, 4: {Size: 4, IsFloat: true}}[offset], nil
}

func (someFrame) FrameBase() (uint64, error)                { return 0x7000, nil }
func (someFrame) CFA() (uint64, error)                      { return 0x7010, nil }
func (someFrame) Relocate(address uint64) (uint64, error)   { return address + 0x5000, nil }
func (someFrame) ThreadLocal(offset uint64) (uint64, error) { return offset + 0x9000, nil }
func (someFrame) Indexed(index uint64) (uint64, error)      { return 8 * index, nil }
func (someFrame) ReferenceSize() int                        { return 4 }
func (someFrame) ValueOf(entry uint64) (uint64, error)      { return entry, nil }

func inSomeFrame() Context {
	return Context{WordSize: 8, Order: binio.Little, Scope: someFrame{}, What: "it",
		ReadMemory: func([]byte, uint64) error { return errors.New("no memory") },
		Register: func(number uint32) (uint64, error) {
			data, err := someFrame{}.RegisterBytes(number)
			return binio.Little.Uint(data), err
		},
	}
}

var locations = map[string]string{
	"91 70":                                  "at 0x6ff0",
	"a1 02":                                  "at 0x5010",
	"03 1000000000000000 e0":                 "at 0x9010",
	"50 93 04 53 93 02 93 01 31 9f 9d 03 01": "optimized out/32, faffffffffffffff/16, optimized out/8, 0100000000000000/3",
	"f3 01 55 23 02 9f":                      "2a00000000000000",
	"a3 01 54 9f":                            "optimized out",
	"9e 02 abcd":                             "abcd",
	"a0 44000000 7c":                         "entry 0x44-4",
	"91 00 06 93 08 9c 93 08":                "no memory/64, at 0x7010/64",
	"73 00 a8 01 a8 02 a4 02 08 0000000000001040 1b 9f": "000000000000f8bf", // (double)-6 / 4
	"a5 03 01 a8 04 19 a8 01 9f":                        "06000000",         // (int)fabsf(-6)
	"73 00 a8 03 12 1e 08 40 a8 03 25 a8 00 9f":         "f4ffffffffffffff", // the high half of a square
	"a5 03 01 32 a8 01 1b 9f":                           "fdffffff",
	"a5 03 01 30 a8 01 2d 9f":                           "0100000000000000",
	"a5 03 01 a8 00 9f":                                 "faffffffffffffff",
	"53 f0":                                             "optimized out",
	"a8 09":                                             "it at offset 0x1: an operand is missing",
}

func decodeHex(text string) []byte {
	code, _ := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	return code
}

func TestLocate(t *testing.T) {
	for code, want := range locations {
		var parts []string
		for _, p := range inSomeFrame().Locate(decodeHex(code)) {
			text := hex.EncodeToString(p.Data)
			switch p.Kind {
			case Lost:
				text = p.Err.Error()
			case InMemory:
				text = fmt.Sprintf("at %#x", p.Address)
			case IsPointer:
				text = fmt.Sprintf("entry %#x%+d", p.Entry, p.Offset)
			}
			if p.Bits > 0 {
				text += fmt.Sprintf("/%d", p.Bits)
			}
			parts = append(parts, text)
		}
		if got := strings.Join(parts, ", "); got != want {
			t.Errorf("%s: got %s, want %s", code, got, want)
		}
	}
}

func FuzzLocate(f *testing.F) {
	for code := range locations {
		f.Add(decodeHex(code))
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		_, _ = inSomeFrame().Value(code)
		pieces := inSomeFrame().Locate(code)
		if len(pieces) == 0 || (pieces[0].Kind == Lost) != (pieces[0].Err != nil) {
			t.Errorf("got %+v", pieces)
		}
	})
}
