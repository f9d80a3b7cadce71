package arch

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/arch/xtensa"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

func describeXtensa(p *Processor, f *elffile.File) {
	p.LogsCallAddresses = true
	if f.Order != binio.Little { // its instructions are mirrored too
		return
	}
	p.Machine, p.Emulator = xtensa.Call0(), "qemu-xtensa"
	if xtensa.HasWindows(samplesOfCode(f)) {
		p.Machine = xtensa.Windowed()
	}
	p.Linking.LiteralTable = ".xt.lit"
	p.Linking.Relocations = RelocationTypes{Absolute: 1, Global: 3, Slot: 4, Relative: 5}
}

// samplesOfCode returns the end of each stretch of code, since literals are gathered at the start.
func samplesOfCode(f *elffile.File) (samples [][]byte) {
	const sampleSize = 16 << 10
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Flags&elf.SHF_EXECINSTR != 0 {
			code := f.Raw(s)
			samples = append(samples, code[max(0, len(code)-sampleSize):])
		}
	}
	return samples
}
