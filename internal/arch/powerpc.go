package arch

import (
	"cmp"
	"debug/elf"
	"slices"
	"sync"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/powerpc"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

func describePowerPC(p *Processor, f *elffile.File) {
	const sectionOfVLE = 0x1000_0000
	p.C.MaxAlign, p.C.WidestAtomic, p.LLVM = 16, 4, OmitsIndirectCalls
	p.Linking.KeepsCodeSize = true
	if f.Order != binio.Big {
		return
	}
	p.Machine, p.Emulator = powerpc.Machine(sync.OnceValue(func() bool { return usesAltiVec(f) })), "qemu-ppc"
	p.IsHelper, p.Interrupts = powerpc.IsSaveRoutine, interruptsOfPowerPC()
	p.UnreadCode = UnreadCode{Name: "VLE", Flag: sectionOfVLE}
	p.GlobalPointers = map[insn.Reg]string{powerpc.SmallData: "_SDA_BASE_"}
	// Under Linux r2 points at the thread's variables.
	if !slices.ContainsFunc(f.Segments, func(s elffile.Segment) bool { return s.Type == elf.PT_TLS || s.Type == elf.PT_DYNAMIC }) {
		p.GlobalPointers[powerpc.SmallConstants] = "_SDA2_BASE_"
	}
	p.FindGlobalBase = func(r insn.Reg) uint64 { return smallDataBase(f, r) }
	p.Linking.EachStub, p.Linking.RelocatesCode = powerpc.EachStub, true
	p.Linking.Relocations = RelocationTypes{Absolute: 1, Global: 20, Slot: 21, Relative: 22, Indirect: 248, Copy: 19}
}

// usesAltiVec first asks the note in which GNU as lists the extensions of an embedded processor.
func usesAltiVec(f *elffile.File) bool {
	const noteHeader, spe, scalarFloat = 20, 0x100, 0x101
	note := contentsOf(f, ".PPC.EMB.apuinfo")
	for at := noteHeader; at+4 <= len(note); at += 4 {
		if unit := f.Order.Uint16(note[at:]); unit == spe || unit == scalarFloat {
			return false
		}
	}
	return powerpc.UsesAltiVec(codeOf(f))
}

// smallDataBase is for GNU ld, which leaves out the symbols that it defines itself. The base is what start-up code loads,
// if that reaches the small sections. glibc's takes it from a table, and there it is the linker's own.
func smallDataBase(f *elffile.File, r insn.Reg) uint64 {
	const reach = 1 << 15
	small := cmp.Or(f.Section(".sdata"), f.Section(".sbss"))
	if r == powerpc.SmallConstants {
		small = cmp.Or(f.Section(".sdata2"), f.Section(".sbss2"))
	}
	if small == nil || f.Type != elf.ET_EXEC {
		return 0
	}
	base, isLoaded := powerpc.ConstantIn(r, codeOf(f))
	switch {
	case isLoaded && small.Address+reach >= base && small.Address+small.Size <= base+reach:
		return base
	case !isLoaded && r == powerpc.SmallData && f.Section(".note.ABI-tag") != nil:
		return small.Address + reach
	}
	return 0
}

func codeOf(f *elffile.File) (code [][]byte) {
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Flags&elf.SHF_EXECINSTR != 0 && s.InFile() {
			code = append(code, f.Raw(s))
		}
	}
	return code
}
