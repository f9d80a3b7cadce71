package steplog

import (
	"bufio"
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// dialect is how QEMU writes the log of one instruction set.
type dialect struct {
	pc, sp   string // what comes before the register's value
	call     string // a pattern for the disassembly of a call
	spSkips  int    // the numbers between sp and its value
	pushed   uint64 // the bytes that a call puts on the stack
	setsLink string // the disassembly of an instruction that makes a call of the next
	thumbBit uint64 // that the symbols of functions may have
	// lengthOf, if not nil, tells the length of an instruction whose bytes are not in the log.
	lengthOf func(text string) uint64
	// hasBareStubs says that linkers put stubs with no symbol after functions.
	hasBareStubs bool
}

// dialectOf asks innards only which QEMU runs the file. All else that the oracle knows of a processor is its own.
func dialectOf(f *elf.File) (dialect, error) {
	switch EmulatorOf(f) {
	case "qemu-x86_64":
		return dialect{pc: "RIP=", sp: "RSP=", call: `^(\w+ )?callq?\s`, pushed: 8}, nil
	case "qemu-i386":
		return dialect{pc: "EIP=", sp: "ESP=", call: `^(\w+ )?calll?\s`, pushed: 4}, nil
	case "qemu-aarch64":
		return dialect{pc: " PC=", sp: " SP=", call: `^(bl|blr|blra[ab]z?)\s`}, nil
	case "qemu-arm":
		return dialect{pc: "R15=", sp: "R13=", call: `^blx?(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le|ns)?\s`, setsLink: `^mov(\w\w)?\s+lr, pc$`, thumbBit: 1}, nil
	case "qemu-xtensa":
		return dialect{pc: "PC=", sp: "A01=", call: `^callx?\d`, lengthOf: lengthOnXtensa}, nil
	case "qemu-ppc":
		return dialect{pc: "NIP ", sp: "GPR00 ", spSkips: 1, hasBareStubs: true, call: `^b(lt|le|eq|ge|gt|ne|so|ns)?(ctr|lr)?la?[-+]?(\s|$)`}, nil
	case "qemu-riscv32", "qemu-riscv64":
		return dialect{pc: " pc ", sp: "x2/sp ", call: `^jalr?\s+(ra|t0),`}, nil
	}
	return dialect{}, fmt.Errorf("runs of %s code cannot be logged", f.Machine)
}

func lengthOnXtensa(text string) uint64 {
	if mnemonic, _, _ := strings.Cut(text, "\t"); strings.HasSuffix(mnemonic, ".n") {
		return 2
	}
	return 3
}

// step is the state just before an instruction.
type step struct {
	pc, sp uint64
	instruction
	// What a Cortex-M did since the step before. If it did both, it returned first.
	tookException, leftException bool
}

type instruction struct {
	length  uint64
	isCall  bool
	isThunk bool // ARMv4T's Thumb calls through a pointer by a call to such a jump
}

// parser reads the log of -d cpu,in_asm,int. QEMU disassembles an instruction when it first
// meets it, and prints the registers each time that it is about to run it:
//
//	0x00008170:  f7ff ff98  bl       #0x80a4
//	R00=00000000 R01=408008f0 R02=00000000 R03=00000000
//	...
//	R12=00000000 R13=40800760 R14=00000000 R15=00008170
type parser struct {
	lines          *bufio.Scanner
	pcName, spName []byte
	call, setsLink *regexp.Regexp
	linked         uint64 // the address after the last instruction that setsLink
	spSkips        int
	lengthOf       func(text string) uint64
	instructions   map[uint64]instruction
	disassembled   uint64 // the address of the last of them
}

func newParser(log io.Reader, d dialect) *parser {
	lines := bufio.NewScanner(log)
	lines.Buffer(make([]byte, pipeBytes), pipeBytes)
	return &parser{
		lines: lines, pcName: []byte(d.pc), spName: []byte(d.sp), spSkips: d.spSkips,
		call: regexp.MustCompile(d.call), setsLink: regexp.MustCompile(cmp.Or(d.setsLink, "^$")),
		lengthOf: d.lengthOf, instructions: map[uint64]instruction{},
	}
}

// next returns io.EOF at the end of the log.
func (p *parser) next() (s step, err error) {
	var hasPC, hasSP bool
	for p.lines.Scan() {
		line := p.lines.Bytes()
		switch {
		case bytes.HasPrefix(line, []byte("0x")):
			p.addInstruction(string(line))
		case bytes.HasPrefix(line, []byte("...loaded new PC")):
			s.tookException = true
		case bytes.HasPrefix(line, []byte("Exception return: magic PC")):
			s.leftException = true
		default:
			if !hasPC {
				s.pc, hasPC = valueAfter(line, p.pcName)
			}
			if !hasSP {
				s.sp, hasSP = p.stackPointer(line)
			}
		}
		if hasPC && hasSP {
			s.instruction = p.instructions[s.pc]
			if s.length == 0 {
				return s, fmt.Errorf("QEMU did not disassemble the instruction at %#x", s.pc)
			}
			return s, nil
		}
	}
	if err := p.lines.Err(); err != nil {
		return s, err
	}
	return s, io.EOF
}

func (p *parser) stackPointer(line []byte) (value uint64, found bool) {
	if p.spSkips == 0 || !bytes.HasPrefix(line, p.spName) {
		return valueAfter(line, p.spName)
	}
	words := bytes.Fields(line)
	if len(words) <= 1+p.spSkips {
		return 0, false
	}
	return valueAfter(words[1+p.spSkips], nil)
}

func (p *parser) addInstruction(line string) {
	address, _ := valueAfter([]byte(line), []byte("0x"))
	_, rest, _ := strings.Cut(line, ":")
	encoding, text, _ := strings.Cut(strings.TrimSpace(rest), "  ")
	length := uint64(len(strings.ReplaceAll(encoding, " ", "")) / 2)
	if p.lengthOf != nil {
		text = strings.TrimSpace(rest)
		length = p.lengthOf(text)
	}
	if text == "" { // the rest of a long x86 instruction
		long := p.instructions[p.disassembled]
		long.length += length
		p.instructions[p.disassembled] = long
		return
	}
	text = strings.TrimSpace(text)
	p.instructions[address] = instruction{length, p.call.MatchString(text) || address == p.linked, strings.HasPrefix(text, "bx ") && !strings.HasSuffix(text, "lr")}
	if p.setsLink.MatchString(text) {
		p.linked = address + length
	}
	p.disassembled = address
}

// valueAfter reads the hexadecimal number that follows a name and any spaces.
func valueAfter(line, name []byte) (value uint64, found bool) {
	_, rest, found := bytes.Cut(line, name)
	for _, c := range bytes.TrimLeft(rest, " ") {
		digit := strings.IndexByte("0123456789abcdef", c)
		if digit < 0 {
			break
		}
		value = value<<4 | uint64(digit)
	}
	return value, found
}
