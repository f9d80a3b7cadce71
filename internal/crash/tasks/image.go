package tasks

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/target"
)

// image is a board's memory with the symbols and types of its firmware.
//
// Its readers give 0 where they fail, and keep the first error until takeError.
type image struct {
	memory    target.Memory
	processor *arch.Processor
	program   *program.Program
	symbols   *program.Symbols
	types     *ctype.Graph
	err       error
	// mayBeDevice, if not nil, reports whether reading an address may disturb the board.
	mayBeDevice func(address uint64) bool
}

// baseName drops what a compiler adds to the name of a static, such as ".lto_priv.0".
func baseName(symbol string) string {
	name, _, _ := strings.Cut(symbol, ".")
	return name
}

// variable returns the first of some that the firmware has, or nil.
func (m *image) variable(names ...string) *program.Symbol {
	objects := m.symbols.Objects()
	for _, name := range names {
		for i := range objects {
			if baseName(objects[i].Name) == name {
				return &objects[i]
			}
		}
	}
	return nil
}

// routines returns the addresses of those functions and labels that the firmware has, in the order of the names.
func (m *image) routines(names []string) (addresses []uint64) {
	for _, name := range names {
		for _, list := range []program.List{m.symbols.Functions(), m.symbols.CodeLabels()} {
			for i := range list {
				if baseName(list[i].Name) == name {
					addresses = append(addresses, list[i].Address&^m.processor.CodeBit())
				}
			}
		}
	}
	return addresses
}

func (m *image) takeError() error {
	err := m.err
	m.err = nil
	return err
}

// field is a member, or with no offset a whole struct. The zero field is one that this build lacks.
type field struct {
	offset, size uint64
	typ          ctype.ID
}

func (f field) exists() bool { return f.typ != ctype.None }

// layout returns the first of some structs that the firmware defines.
func (m *image) layout(tags ...string) field {
	for _, tag := range tags {
		for _, id := range m.types.LookupAll("struct " + tag) {
			if size, err := m.types.Size(id); err == nil {
				return field{size: size, typ: id}
			}
		}
	}
	m.err = cmp.Or(m.err, fmt.Errorf("the firmware's types lack struct %s (compile the kernel with -g)", tags[0]))
	return field{}
}

// optional follows a path such as "base.thread_state". Of an array of structs it takes the first.
func (m *image) optional(of field, path string) field {
	for name := range strings.SplitSeq(path, ".") {
		if t := m.types.Type(m.types.Resolve(of.typ)); t != nil && t.Kind == ctype.Array {
			of.typ = t.Ref
		}
		member, err := m.types.Member(of.typ, name)
		if err != nil {
			return field{}
		}
		size, _ := m.types.Size(member.Type) // a flexible array has none
		of = field{of.offset + member.Offset/8, size, member.Type}
	}
	return of
}

// member is optional for a field that every build has.
func (m *image) member(of field, path string) field {
	f := m.optional(of, path)
	if !f.exists() {
		m.err = cmp.Or(m.err, fmt.Errorf("the kernel's structs lack the member %s", path))
	}
	return f
}

// get reads an integer or a pointer.
func (m *image) get(base uint64, f field) uint64 {
	if size := f.size; size != 1 && size != 2 && size != 4 && size != 8 {
		return 0
	}
	data := make([]byte, f.size)
	if err := m.memory.ReadMemory(data, base+f.offset); err != nil {
		m.err = cmp.Or(m.err, err)
		return 0
	}
	return m.processor.Order.Uint(data)
}

func (m *image) wordSize() uint64 { return uint64(m.processor.WordSize) }

func (m *image) word(address uint64) uint64 { return m.get(address, field{size: m.wordSize()}) }

// longestName is far above what kernels keep.
const longestName = 128

// text reads as much of a string as there is.
func (m *image) text(address, most uint64) string {
	data := make([]byte, min(most, longestName))
	data, _, _ = bytes.Cut(data[:target.ReadPrefix(m.memory, data, address)], []byte{0})
	return string(data)
}
