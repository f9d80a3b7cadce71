package value

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

func abiOf(machine elf.Machine, wordSize int, order binio.Order) abi {
	return abi{arch.For(machine, elffile.Target{WordSize: wordSize, Order: order})}
}

// show reads an operand from memory that starts at address 0, and returns its text on one line, or the error.
func show(x operand, a abi, memory string) string {
	bytes := generated{uint64(len(memory)), func(address uint64) byte { return memory[address] }}
	v, err := evaluate(x, source{bytes, a, nil}, Limits{Depth: 5, Length: 200})
	if err != nil {
		return err.Error()
	}
	return strings.Join(strings.Fields(v.Text(0, false)), " ")
}

func TestExpressionsFollowTheProcessor(t *testing.T) {
	var (
		amd64   = abiOf(elf.EM_X86_64, 8, binio.Little)
		i386    = abiOf(elf.EM_386, 4, binio.Little)
		arm     = abiOf(elf.EM_ARM, 4, binio.Little)
		armBig  = abiOf(elf.EM_ARM, 4, binio.Big)
		s390x   = abiOf(elf.EM_S390, 8, binio.Big)
		riscv32 = abiOf(elf.EM_RISCV, 4, binio.Little)
		msp430  = abiOf(elf.EM_MSP430, 4, binio.Little)
	)
	const counting = "\x01\x02\x03\x04\x05\x06\x07\x08"
	zeros := strings.Repeat("\x00", 13)
	for _, c := range []struct {
		abi                      abi
		expression, memory, want string
	}{
		{amd64, "*(long *)0", counting, "578437695752307201"},
		{arm, "*(long *)0", counting, "67305985"},
		{armBig, "*(long *)0", counting, "16909060"},
		{s390x, "*(long *)0", counting, "72623859790382856"},
		{msp430, "*(int *)0", counting, "513"},
		{armBig, "*(short *)0@2", "\xff\xfe\x01\x00", "{-2, 256}"},
		{s390x, "*(__int128 *)0", "\x00\x00\x01" + zeros, "20282409603651670423947251286016"},

		{arm, "*(void **)0@2", counting, "{0x4030201, 0x8070605}"},
		{msp430, "*(void **)0", counting, "0x201"},
		{armBig, "*(char **)0", "\x00\x00\x00\x04hi\x00", `0x4 "hi"`},
		{armBig, "(*(short **)0)[-1]", "\x00\x00\x00\x06\x01\x02", "258"},
		{armBig, "&((long *)16)[1]", "", "0x14"},
		{armBig, "(void *)-1", "", "0xffffffff"},

		{armBig, "-5", "", "-5"},
		{armBig, "0x80000000", "", "2147483648"},
		{armBig, "0xffffffffffffffff", "", "18446744073709551615"},
		{armBig, "(long)0x80000000", "", "-2147483648"},
		{i386, "(int)*(char *)0", "\xff", "-1"},
		{arm, "(int)*(char *)0", "\xff", "255"},

		{armBig, "*(float *)0", "\x3f\xc0\x00\x00", "1.5"},
		{armBig, "*(long double *)0", "\xbf\xf8\x00\x00\x00\x00\x00\x00", "-1.5"},
		{i386, "*(long double *)0", "\x00\x00\x00\x00\x00\x00\x00\xc0\xff\xbf\xaa\xaa", "-1.5"},
		{riscv32, "*(long double *)0", zeros + "\x80\xff\xbf", "-1.5"},
		{s390x, "*(long double *)0", "\xbf\xff\x80" + zeros, "-1.5"},
	} {
		e, err := Parse(c.expression)
		if err != nil {
			t.Fatal(err)
		}
		b := binder{scope: &scope{abi: c.abi}}
		x, err := b.bind(e.root)
		if err != nil {
			t.Fatal(err)
		}
		if got := show(x, c.abi, c.memory); got != c.want {
			t.Errorf("%s on %v %s is %s, want %s", c.expression, c.abi.Target, c.abi.Name, got, c.want)
		}
	}
}

// struct { int a:3; unsigned b:10; int c:3; } holds -2, 0x2a5 and 1.
func TestBitFieldsInEitherByteOrder(t *testing.T) {
	g := ctype.New(4)
	field := func(bits uint16, flags ctype.IntFlags) ctype.ID {
		return g.Add(ctype.Type{Kind: ctype.Integer, Name: "int", Size: 4, Bits: bits, Flags: flags})
	}
	fields := cType{g, g.Add(ctype.Type{Kind: ctype.Struct, Size: 4, Members: []ctype.Member{
		{Name: "a", Type: field(3, ctype.Signed)},
		{Name: "b", Type: field(10, 0), Offset: 3},
		{Name: "c", Type: field(3, ctype.Signed), Offset: 13},
	}})}
	for order, memory := range map[binio.Order][]byte{
		binio.Little: binary.LittleEndian.AppendUint16(nil, 0b001_1010100101_110),
		binio.Big:    binary.BigEndian.AppendUint16(nil, 0b110_1010100101_001),
	} {
		got := show(stored(fields, constant(0)), abiOf(elf.EM_ARM, 4, order), string(slices.Concat(memory, []byte{0, 0})))
		if want := "{a = -2, b = 677, c = 1}"; got != want {
			t.Errorf("%v: got %s, want %s", order, got, want)
		}
	}
}

func TestLongDoubleOfUnknownFormatIsNotGuessed(t *testing.T) {
	g := ctype.New(8)
	longDouble := cType{g, g.Add(ctype.Type{Kind: ctype.Float, Name: "long double", Size: 16, Bits: 128, Format: ctype.LongDouble})}
	got := show(stored(longDouble, constant(0)), abiOf(elf.EM_PPC64, 8, binio.Big), strings.Repeat("\x40", 16))
	if want := "the format of long double is not known"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
