package llvm

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// importName is a symbol's name without its version.
func importName(symbol string) string {
	name, _, _ := strings.Cut(symbol, "@")
	return strings.Clone(name)
}

// readImports learns from the loader's relocations what each PLT stub leads to, and which functions are IFUNC resolvers.
func (m *image) readImports(n *names) error {
	var dynamic []*elffile.Section
	for i := range m.Sections {
		if s := &m.Sections[i]; s.Loaded() && (s.Type == elf.SHT_REL || s.Type == elf.SHT_RELA) {
			dynamic = append(dynamic, s)
		}
	}
	return m.eachRelocation(dynamic, func(r relocation) {
		if r.symbol.Name != "" {
			n.slots[r.offset] = importName(r.symbol.Name)
		} else if m.callsResolver(r.kind) {
			n.ifuncs[r.addend] = ""
		}
	})
}

func (m *image) callsResolver(kind uint32) bool {
	const riscvIndirect = 58 // newer than debug/elf
	switch m.Machine {
	case elf.EM_X86_64:
		return elf.R_X86_64(kind) == elf.R_X86_64_IRELATIVE
	case elf.EM_AARCH64:
		return elf.R_AARCH64(kind) == elf.R_AARCH64_IRELATIVE
	case elf.EM_RISCV:
		return uint8(kind) == riscvIndirect
	}
	return false
}

// slotOfStub returns the slot of the GOT that a PLT stub jumps through, or 0.
func (m *image) slotOfStub(stub uint64) uint64 {
	const longest = 12
	code := m.bytesAt(stub, longest)
	if len(code) < 8 || !strings.HasPrefix(m.codeAt(stub).Name, ".plt") {
		return 0
	}
	switch m.Machine {
	case elf.EM_X86_64:
		return amd64Slot(stub, code)
	case elf.EM_AARCH64:
		return arm64Slot(stub, code)
	case elf.EM_RISCV: // auipc t3; ld t3
		high, low := int32(binary.LittleEndian.Uint32(code)), int32(binary.LittleEndian.Uint32(code[4:]))
		return stub + uint64(high&^0xfff+low>>20)
	}
	return 0
}

// amd64Slot reads "[endbr64] [bnd] jmp *slot(%rip)".
func amd64Slot(stub uint64, code []byte) uint64 {
	rest := bytes.TrimPrefix(bytes.TrimPrefix(code, []byte{0xf3, 0x0f, 0x1e, 0xfa}), []byte{0xf2})
	rest, isJump := bytes.CutPrefix(rest, []byte{0xff, 0x25})
	if !isJump || len(rest) < 4 {
		return 0
	}
	next := stub + uint64(len(code)-len(rest)) + 4
	return next + uint64(int32(binary.LittleEndian.Uint32(rest)))
}

// arm64Slot reads "[bti c] adrp x16, page; ldr x17, [x16, offset]".
func arm64Slot(stub uint64, code []byte) uint64 {
	if rest, marked := bytes.CutPrefix(code, []byte{0x5f, 0x24, 0x03, 0xd5}); marked && len(rest) >= 8 {
		stub, code = stub+4, rest
	}
	adrp, load := binary.LittleEndian.Uint32(code), binary.LittleEndian.Uint32(code[4:])
	if adrp&0x9f00001f != 0x90000010 || load&0xffc003ff != 0xf9400211 {
		return 0
	}
	pages := int64(int32(adrp<<8)>>13)<<2 | int64(adrp>>29&3)
	return stub&^0xfff + uint64(pages<<12) + uint64(load>>10&0xfff)*8
}
