package elfedit

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/format/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/inflate"
)

// FlagExclude is SHF_EXCLUDE, which keeps an object's section out of a link.
const FlagExclude elf.SectionFlag = 0x80000000

// Compressed returns s as a SHF_COMPRESSED section for f. It uses zlib, which
// every tool that may later copy or strip the file knows.
func Compressed(f *elffile.File, s Section) Section {
	w := binio.Writer{Order: f.Order}
	w.Uint32(uint32(elf.COMPRESS_ZLIB))
	w.Align(f.WordSize)
	w.Uint(f.WordSize, uint64(len(s.Data)))
	w.Uint(f.WordSize, s.Align)
	s.Data, s.Align = inflate.AppendZlib(w.Data, s.Data), uint64(f.WordSize)
	s.Flags |= elf.SHF_COMPRESSED
	return s
}
