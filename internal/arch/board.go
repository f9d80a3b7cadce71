package arch

import (
	"debug/elf"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/arch/thumb"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// LowestExceptionReturn starts the values of EXC_RETURN, which a Cortex-M's handler has in lr. The lowest seven bits vary.
const LowestExceptionReturn = 0xffff_ff80

// Board is how debuggers and dumps present a microcontroller.
type Board struct {
	// Names are those of the general registers, by their DWARF numbers.
	Names []string
	// Aliases has their other spellings.
	Aliases map[string]uint32
	// Floats has the names of each run of floating-point registers, by the DWARF number of its first.
	Floats map[uint32][]string
	// PreservedFloats are those of which a call preserves the low PreservedFloatBytes.
	PreservedFloats     []uint32
	PreservedFloatBytes int
	// FloatTransfer gives a Count of 0 for any other instruction. It is nil if there are no Floats.
	FloatTransfer func(code []byte, isPlain bool) FloatTransfer
	// Special are the other registers that tell of a fault or lead to a stack.
	Special []string
	// Mapped has the address of each of those that is also a word of memory.
	Mapped map[string]uint64
	// Core names the words of a core's NT_PRSTATUS, from its first register. Here and below, one of no use is "-".
	Core []string
	// Plain names the first words of the reply to g, from a GDB server that does not describe its registers.
	Plain []string
	// PlainLast names the last word of such a reply, by its size.
	PlainLast map[int]string
	// ZephyrTarget is the processor's number in Zephyr's dumps.
	ZephyrTarget uint16
	// ZephyrRegisters names the words of each form of their block of registers, after ZephyrPrefix bytes.
	ZephyrRegisters []string
	ZephyrPrefix    int
	// ESPFrames names the words that ESP-IDF saves for an interrupted task, and then for one that yielded, if that differs.
	ESPFrames []string
	// AlignsFrames says that a Cortex-M's exception frames are aligned to 8 bytes, which those of an early M3 are not.
	AlignsFrames bool
}

// Board returns nil for a processor whose firmware cannot be read.
func (p *Processor) Board() *Board {
	return p.board
}

func boardOf(f *elffile.File) *Board {
	switch f.Machine {
	case elf.EM_ARM:
		const v7 = 10
		b := boardOfARM()
		b.addARMFloats()
		b.AlignsFrames = thumb.ArchitectureOf(contentsOf(f, ".ARM.attributes")) > v7
		return b
	case elf.EM_RISCV:
		b := boardOfRISCV()
		b.addRISCVFloats(f.Flags)
		return b
	case elf.EM_XTENSA:
		return boardOfXtensa()
	}
	return nil
}

// Number returns the DWARF number of the general register that has a name in lower case.
func (b *Board) Number(name string) (number uint32, isGeneral bool) {
	if i := slices.Index(b.Names, name); i >= 0 {
		return uint32(i), true
	}
	number, isGeneral = b.Aliases[name]
	return number, isGeneral
}

// Canonical returns the usual name of a register, or "" if it is of no use.
func (b *Board) Canonical(name string) string {
	name = strings.ToLower(name)
	if len(name) == 3 && strings.HasPrefix(name, "r0") { // as RT-Thread pads them
		name = "r" + name[2:]
	}
	if number, isGeneral := b.Number(name); isGeneral {
		return b.Names[number]
	}
	switch name {
	case "r15":
		name = "pc"
	case "psr", "cpsr":
		name = "xpsr"
	case "mbadaddr":
		name = "mtval"
	case "mmar":
		name = "mmfar"
	case "mmfsr", "bfsr", "ufsr":
		if slices.Contains(b.Special, "cfsr") {
			return name
		}
	}
	if name == "pc" || slices.Contains(b.Special, name) {
		return name
	}
	return ""
}

func numbered(prefix string, count int) (names []string) {
	for n := range count {
		names = append(names, prefix+strconv.Itoa(n))
	}
	return names
}

func boardOfARM() *Board {
	const stacked, preserved = "r0 r1 r2 r3 r12 lr pc xpsr sp", " r4 r5 r6 r7 r8 r9 r10 r11"
	names := append(numbered("r", 13), "sp", "lr")
	return &Board{
		Names:   names,
		Aliases: map[string]uint32{"sb": 9, "sl": 10, "fp": 11, "ip": 12, "r13": 13, "r14": 14},
		Special: strings.Fields(`xpsr msp psp control msplim psplim msp_s psp_s msp_ns psp_ns control_s control_ns exc_return cfsr hfsr mmfar bfar
			sp_usr lr_usr sp_svc lr_svc spsr_svc sp_abt lr_abt spsr_abt sp_und lr_und spsr_und sp_irq lr_irq spsr_irq
			sp_fiq lr_fiq spsr_fiq dfsr dfar ifsr ifar`),
		Mapped: map[string]uint64{"cfsr": 0xe000_ed28, "hfsr": 0xe000_ed2c, "mmfar": 0xe000_ed34, "bfar": 0xe000_ed38},
		Core:   slices.Concat(names, []string{"pc", "xpsr"}), Plain: slices.Concat(names, []string{"pc"}),
		PlainLast:    map[int]string{68: "xpsr", 168: "xpsr"},
		ZephyrTarget: 3, ZephyrRegisters: []string{stacked, stacked + preserved, stacked + preserved + " - -"},
	}
}

func boardOfRISCV() *Board {
	b := &Board{
		Names:   strings.Fields("zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6"),
		Aliases: map[string]uint32{"fp": 8},
		Special: strings.Fields("mepc mcause mtval mtvec mstatus mscratch"), ZephyrTarget: 4,
	}
	for number, name := range numbered("x", len(b.Names)) {
		b.Aliases[name] = uint32(number)
	}
	b.Core, b.Plain = slices.Concat([]string{"pc"}, b.Names[1:]), slices.Concat(b.Names, []string{"pc"})
	for _, more := range []string{" pc", " pc sp", " a6 a7 t3 t4 t5 t6 pc", " a6 a7 t3 t4 t5 t6 pc sp"} {
		b.ZephyrRegisters = append(b.ZephyrRegisters, "ra - t0 t1 t2 a0 a1 a2 a3 a4 a5"+more)
	}
	b.ESPFrames = []string{strings.Join(b.Core, " ") + " mstatus mtvec mcause mtval"}
	return b
}

func boardOfXtensa() *Board {
	const firstGeneral = 64
	names := numbered("a", 16)
	general := strings.Join(names, " ")
	const first, loops = "pc exccause excvaddr - ps ", " - - -"
	return &Board{
		Names: names, Aliases: map[string]uint32{"sp": 1},
		Special: strings.Fields("ps exccause excvaddr epc1"), ZephyrTarget: 5,
		Core:         slices.Concat([]string{"pc", "ps"}, slices.Repeat([]string{"-"}, firstGeneral-2), names),
		ZephyrPrefix: 4, ZephyrRegisters: []string{first + general, first + "- " + general, first + general + loops, first + "- " + general + loops},
		ESPFrames: []string{"- pc ps " + general + " - exccause excvaddr", "- pc ps - a0 a1 a2 a3"},
	}
}
