package unwind

import (
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/target"
)

// The memory of a fake process, at the addresses that it runs at.
const (
	codeStart, codeEnd   = 0x1000, 0x2000
	stackStart, stackEnd = 0x7000, 0x8000
	bias                 = 0x800 // so that no address is that of the link
)

// function is hand-assembled. Its bytes are in hexadecimal, with any spaces.
type function struct {
	name string // "" for no symbol
	at   uint64
	code string
	cfi  string // the instructions of its FDE; "" for no FDE
}

// platform is a processor, with what its call frame information starts from.
type platform struct {
	machine elf.Machine
	*arch.Processor
	returnRegister uint8
	initialCFI     string // the code is counted in bytes, and saved registers in words below the CFA
}

// words gives the contents of some addresses on the stack.
type words map[uint64]uint64

// fakeProcess has one module and one stack.
type fakeProcess struct {
	program     *program.Program
	code, stack []byte
	signature   uint64
	// lacksFile takes away the module's file and its code, as for a core from another machine.
	lacksFile bool
	// pastStack is the error for what lies above the stack.
	pastStack error
}

func newFakeProcess(on platform, functions []function, stack words) *fakeProcess {
	p := &fakeProcess{
		code: make([]byte, codeEnd-codeStart), stack: make([]byte, stackEnd-stackStart),
		signature: on.Linux.AuthenticationBits, pastStack: target.ErrNotMapped,
	}
	for _, f := range functions {
		copy(p.code[f.at-codeStart:], unhex(f.code))
	}
	for address, word := range stack {
		on.Order.Put(p.stack[address-stackStart:][:on.WordSize], word)
	}
	p.program = program.New(link(on, p.code, functions), program.Options{IsAlone: true})
	return p
}

func (p *fakeProcess) ReadMemory(b []byte, address uint64) error {
	contents, ok := binio.Slice(p.stack, address-stackStart, uint64(len(b)))
	if !ok && !p.lacksFile {
		contents, ok = binio.Slice(p.code, address-codeStart, uint64(len(b)))
	}
	switch {
	case ok:
		copy(b, contents)
		return nil
	case address >= stackEnd:
		return fmt.Errorf("cannot read %#x: %w", address, p.pastStack)
	}
	return fmt.Errorf("cannot read %#x: %w", address, target.ErrNotMapped)
}

func (p *fakeProcess) ProgramAt(address uint64) (*program.Program, uint64, error) {
	switch {
	case !p.IsInModule(address):
		return nil, 0, nil
	case p.lacksFile:
		return nil, bias, errors.New("app: not found")
	}
	return p.program, bias, nil
}

func (p *fakeProcess) IsCode(address uint64) bool           { return codeStart <= address && address < codeEnd }
func (p *fakeProcess) IsInModule(address uint64) bool       { return p.IsCode(address) }
func (p *fakeProcess) Entry() uint64                        { return codeStart }
func (p *fakeProcess) StripSignature(address uint64) uint64 { return address &^ p.signature }

// link makes the file that holds some code, with the symbols and the call frame information of its functions.
func link(on platform, code []byte, functions []function) *elffile.File {
	f := &elffile.File{Name: "app", Sections: make([]elffile.Section, 1)}
	f.Target, f.Machine, f.Type = on.Target, on.machine, elf.ET_DYN
	add := func(s elffile.Section, contents []byte) {
		s.Index = len(f.Sections)
		s.Range = elffile.Range{Offset: uint64(len(f.Data)), Size: uint64(len(contents))}
		f.Sections = append(f.Sections, s)
		f.Data = append(f.Data, contents...)
	}
	const textIndex, namesIndex = 1, 2
	symbols, names := symbolTable(on, functions, textIndex)
	add(elffile.Section{Name: ".text", Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, Address: codeStart - bias}, code)
	add(elffile.Section{Name: ".strtab", Type: elf.SHT_STRTAB}, names)
	add(elffile.Section{Name: ".symtab", Type: elf.SHT_SYMTAB, Link: namesIndex}, symbols)
	add(elffile.Section{Name: ".debug_frame", Type: elf.SHT_PROGBITS}, debugFrame(on, functions))
	text := f.Sections[textIndex]
	f.Segments = []elffile.Segment{{Type: elf.PT_LOAD, Flags: elf.PF_R | elf.PF_X, Range: text.Range, Address: text.Address, MemorySize: text.Size}}
	return f
}

func symbolTable(on platform, functions []function, section uint16) (symbols, names []byte) {
	w := binio.Writer{Order: on.Order, Data: make([]byte, on.SymbolSize())}
	names = []byte{0}
	for _, f := range functions {
		writePlace := func() {
			w.Uint(on.WordSize, f.at-bias)
			w.Uint(on.WordSize, uint64(len(unhex(f.code))))
		}
		w.Uint32(uint32(len(names)))
		names = append(names, f.name+"\x00"...)
		if on.WordSize == 4 {
			writePlace()
		}
		w.Uint8(elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC))
		w.Uint8(0)
		w.Uint16(section)
		if on.WordSize == 8 {
			writePlace()
		}
	}
	return w.Data, names
}

func debugFrame(on platform, functions []function) []byte {
	const idOfCIE, offsetOfCIE = 0xffff_ffff, 0
	section := binio.Writer{Order: on.Order}
	add := func(id uint32, fields []byte, instructions string) {
		body := slices.Concat(fields, unhex(instructions))
		section.Uint32(uint32(4 + len(body)))
		section.Uint32(id)
		section.Data = append(section.Data, body...)
	}
	const version, noAugmentation, codeAlignment = 1, 0, 1
	cie := binio.Writer{Data: []byte{version, noAugmentation, codeAlignment}}
	cie.SLEB(int64(-on.WordSize))
	cie.Uint8(on.returnRegister)
	add(idOfCIE, cie.Data, on.initialCFI)
	for _, f := range functions {
		if f.cfi != "" {
			place := binio.Writer{Order: on.Order}
			place.Uint(on.WordSize, f.at-bias)
			place.Uint(on.WordSize, uint64(len(unhex(f.code))))
			add(offsetOfCIE, place.Data, f.cfi)
		}
	}
	return section.Data
}

func unhex(text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return data
}
