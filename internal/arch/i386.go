package arch

import "github.com/innards-dev/innards/internal/arch/amd64"

func describeI386(p *Processor) {
	p.Machine, p.ReturnAddressSize, p.HasWideDisplacements = amd64.Machine32(), 4, true
	p.CallSet, p.LLVM, p.Emulator = p.Machine.Set, OmitsFewCalls, "qemu-i386"
	p.OopsCalls = []string{oopsOnX86}
	p.IsPCThunk, p.Interrupts = amd64.IsPCThunk, interruptsOfI386()
	p.C = DataModel{MaxAlign: 4, IsCharSigned: true, HasX87: true, WidestAtomic: 8, LongDoubleSize: 12}
	p.Linking = Linking{
		KeepsCodeSize: true, RelocatesCode: true, StubBase: amd64.StubBase, FormsAddress: amd64.FormsAddress,
		Relocations: RelocationTypes{Absolute: 1, Global: 6, Slot: 7, Relative: 8, Indirect: 42, Copy: 5, TLSDescriptor: 41, GlobalIgnoresAddend: true},
	}
}
