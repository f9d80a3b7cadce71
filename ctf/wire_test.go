package ctf

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/innards-dev/innards/ctype"
)

// The expected bytes are spelt out from the published layouts, field by field.
type (
	u16   = uint16
	u32   = uint32
	words []any
)

// image is a section: each part is a list of records.
type image struct {
	parentLabel, parentName           u32
	labels, objects, functions, types []words
	strings                           string
}

func (m image) bytes(order binary.ByteOrder, version int) []byte {
	pack := func(records ...words) (data []byte) {
		for _, word := range slices.Concat(records...) {
			data, _ = binary.Append(data, order, word)
		}
		return data
	}
	header := words{u16(0xcff1), uint8(version), uint8(0), m.parentLabel, m.parentName}
	var body []byte
	for _, part := range [][]words{m.labels, m.objects, m.functions, m.types} {
		header, body = append(header, u32(len(body))), append(body, pack(part...)...)
	}
	return slices.Concat(pack(header, words{u32(len(body)), u32(len(m.strings))}), body, []byte(m.strings))
}

type wireCase struct {
	name   string
	file   *File
	v2, v3 image
}

func sizedStruct(size, offset uint64) ctype.Type {
	return ctype.Type{Kind: ctype.Struct, Size: size, Members: []ctype.Member{{Offset: offset}}}
}

func wireCases() []wireCase {
	types := func(strings string, records ...words) image { return image{types: records, strings: strings} }
	const kindNames = "\x00int\x00f\x00s\x00m\x00e\x00A\x00t\x00"
	entries := &File{
		ParentLabel: "L", ParentName: "p", Labels: []Label{{"L", child + 2}},
		Types:     filled(ctype.NewChild(0), ctype.Type{Kind: ctype.Pointer, Ref: 7}, ctype.Type{Kind: ctype.Const, Ref: child + 1}),
		Objects:   []ctype.ID{child + 2, ctype.None, 7},
		Functions: []ctype.Type{{}, {Kind: ctype.Function, Ref: 7, Params: []ctype.ID{child + 1, 7}, Variadic: true}},
	}
	return []wireCase{
		{"empty", fileOf(), types("\x00"), types("\x00")},
		{
			"every kind",
			fileOf(
				intType(),
				ctype.Type{Kind: ctype.Integer, Name: "int", Size: 4, Bits: 3, BitOffset: 2, Flags: ctype.Char | ctype.Bool, Hidden: true},
				ctype.Type{Kind: ctype.Float, Name: "f", Size: 8, Bits: 64, Format: ctype.Double},
				ctype.Type{Kind: ctype.Pointer, Ref: 6},
				ctype.Type{Kind: ctype.Array, Ref: 3, Index: 1, Count: 70000},
				ctype.Type{Kind: ctype.Struct, Name: "s", Size: 8, Members: []ctype.Member{{Name: "m", Type: 2, Offset: 35}}},
				ctype.Type{Kind: ctype.Union},
				ctype.Type{Kind: ctype.Enum, Name: "e", Size: 4, Enumerators: []ctype.Enumerator{{Name: "A", Value: -2}}},
				ctype.Type{Kind: ctype.Forward, Name: "s", Tag: ctype.Union},
				ctype.Type{Kind: ctype.Typedef, Name: "t", Ref: 11},
				ctype.Type{Kind: ctype.Volatile, Ref: 12},
				ctype.Type{Kind: ctype.Const, Ref: 13},
				ctype.Type{Kind: ctype.Restrict, Ref: 4},
				ctype.Type{Hidden: true},
			),
			types(kindNames,
				words{u32(1), u16(0x0c00), u16(4), u32(0x01000020)},
				words{u32(1), u16(0x0800), u16(4), u32(0x06020003)},
				words{u32(5), u16(0x1400), u16(8), u32(0x02000040)},
				words{u32(0), u16(0x1c00), u16(6)},
				words{u32(0), u16(0x2400), u16(0), u16(3), u16(1), u32(70000)},
				words{u32(7), u16(0x3401), u16(8), u32(9), u16(2), u16(35)},
				words{u32(0), u16(0x3c00), u16(0)},
				words{u32(11), u16(0x4401), u16(4), u32(13), int32(-2)},
				words{u32(7), u16(0x4c00), u16(7)},
				words{u32(15), u16(0x5400), u16(11)},
				words{u32(0), u16(0x5c00), u16(12)},
				words{u32(0), u16(0x6400), u16(13)},
				words{u32(0), u16(0x6c00), u16(4)},
				words{u32(0), u16(0), u16(0)}),
			types(kindNames,
				words{[]u32{1, 0x06000000, 4, 0x01000020}},
				words{[]u32{1, 0x04000000, 4, 0x06020003}},
				words{[]u32{5, 0x0a000000, 8, 0x02000040}},
				words{[]u32{0, 0x0e000000, 6}},
				words{[]u32{0, 0x12000000, 0, 3, 1, 70000}},
				words{[]u32{7, 0x1a000001, 8, 9, 2, 35}},
				words{[]u32{0, 0x1e000000, 0}},
				words{[]u32{11, 0x22000001, 4, 13, 0xfffffffe}},
				words{[]u32{7, 0x26000000, 7}},
				words{[]u32{15, 0x2a000000, 11}},
				words{[]u32{0, 0x2e000000, 12}},
				words{[]u32{0, 0x32000000, 13}},
				words{[]u32{0, 0x36000000, 4}},
				words{[]u32{0, 0, 0}}),
		},
		{
			"odd arguments and varargs",
			childOf(
				ctype.Type{Kind: ctype.Function, Ref: 5, Params: []ctype.ID{6}},
				ctype.Type{Kind: ctype.Function, Ref: 5, Params: []ctype.ID{6}, Variadic: true},
				ctype.Type{Kind: ctype.Function, Ref: 5, Variadic: true},
			),
			image{parentName: 1, strings: "\x00p\x00", types: []words{
				{u32(0), []u16{0x2c01, 5, 6, 0}}, {u32(0), []u16{0x2c02, 5, 6, 0}}, {u32(0), []u16{0x2c01, 5, 0, 0}},
			}},
			image{parentName: 1, strings: "\x00p\x00", types: []words{
				{[]u32{0, 0x16000001, 5, 6}}, {[]u32{0, 0x16000002, 5, 6, 0}}, {[]u32{0, 0x16000001, 5, 0}},
			}},
		},
		{
			"long members and the size sentinel",
			fileOf(
				sizedStruct(8191, 65528), sizedStruct(8192, 65536), sizedStruct(0xfffe, 1), sizedStruct(0xffff, 1),
				sizedStruct(1<<29-1, 0xfffffff8), sizedStruct(1<<29, 1<<32), sizedStruct(0xffffffff, 1), sizedStruct(2<<32|3, 4<<32|5),
			),
			types("\x00",
				words{u32(0), u16(0x3401), u16(8191), u32(0), u16(0), u16(65528)},
				words{u32(0), u16(0x3401), u16(8192), u32(0), u16(0), u16(0), []u32{0, 65536}},
				words{u32(0), u16(0x3401), u16(0xfffe), u32(0), u16(0), u16(0), []u32{0, 1}},
				words{u32(0), u16(0x3401), u16(0xffff), []u32{0, 0xffff}, u32(0), u16(0), u16(0), []u32{0, 1}},
				words{u32(0), u16(0x3401), u16(0xffff), []u32{0, 1<<29 - 1}, u32(0), u16(0), u16(0), []u32{0, 0xfffffff8}},
				words{u32(0), u16(0x3401), u16(0xffff), []u32{0, 1 << 29}, u32(0), u16(0), u16(0), []u32{1, 0}},
				words{u32(0), u16(0x3401), u16(0xffff), []u32{0, 0xffffffff}, u32(0), u16(0), u16(0), []u32{0, 1}},
				words{u32(0), u16(0x3401), u16(0xffff), []u32{2, 3}, u32(0), u16(0), u16(0), []u32{4, 5}}),
			types("\x00",
				words{[]u32{0, 0x1a000001, 8191}, []u32{0, 0, 65528}},
				words{[]u32{0, 0x1a000001, 8192}, []u32{0, 0, 65536}},
				words{[]u32{0, 0x1a000001, 0xfffe}, []u32{0, 0, 1}},
				words{[]u32{0, 0x1a000001, 0xffff}, []u32{0, 0, 1}},
				words{[]u32{0, 0x1a000001, 1<<29 - 1}, []u32{0, 0, 0xfffffff8}},
				words{[]u32{0, 0x1a000001, 1 << 29}, []u32{0, 0, 1, 0}},
				words{[]u32{0, 0x1a000001, 0xffffffff, 0, 0xffffffff}, []u32{0, 0, 0, 1}},
				words{[]u32{0, 0x1a000001, 0xffffffff, 2, 3}, []u32{0, 0, 4, 5}}),
		},
		{
			"a child with labels and entries",
			entries,
			image{
				parentLabel: 1, parentName: 3, strings: "\x00L\x00p\x00",
				labels:    []words{{u32(1), u32(0x8002)}},
				objects:   []words{{[]u16{0x8002, 0, 7}}},
				functions: []words{{u16(0)}, {[]u16{0x2803, 7, 0x8001, 7, 0}}, {u16(0)}}, // the last pads
				types:     []words{{u32(0), u16(0x1c00), u16(7)}, {u32(0), u16(0x6400), u16(0x8001)}},
			},
			image{
				parentLabel: 1, parentName: 3, strings: "\x00L\x00p\x00",
				labels:    []words{{u32(1), u32(0x80000002)}},
				objects:   []words{{[]u32{0x80000002, 0, 7}}},
				functions: []words{{u32(0)}, {[]u32{0x14000003, 7, 0x80000001, 7, 0}}},
				types:     []words{{[]u32{0, 0x0e000000, 7}}, {[]u32{0, 0x32000000, 0x80000001}}},
			},
		},
	}
}

// eachWireForm visits each case in both versions and both byte orders.
func eachWireForm(visit func(name string, f File, data []byte)) {
	for _, c := range wireCases() {
		for i, m := range []image{c.v2, c.v3} {
			for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
				f := *c.file
				f.Version, f.BigEndian = 2+i, order == binary.BigEndian
				visit(fmt.Sprintf("%s/v%d/%s", c.name, f.Version, order), f, m.bytes(order, f.Version))
			}
		}
	}
}

func TestExactBytes(t *testing.T) {
	eachWireForm(func(name string, f File, want []byte) {
		t.Run(name, func(t *testing.T) {
			if got := must(f.Encode())(t); !bytes.Equal(got, want) {
				t.Errorf("encoded\n% x\nwant\n% x", got, want)
			}
			if d := diff(&f, must(Decode(want, DecodeOptions{}))(t)); d != "" {
				t.Error(d)
			}

			f.Compressed, want[3] = true, 1
			got := must(f.Encode())(t)
			body := must(io.ReadAll(must(zlib.NewReader(bytes.NewReader(got[36:])))(t)))(t)
			if !bytes.Equal(slices.Concat(got[:36], body), want) {
				t.Errorf("compressed: header % x, body % x", got[:36], body)
			}
		})
	})
}
