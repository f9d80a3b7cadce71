package elfedit

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/inflate"
)

// FlagExclude is SHF_EXCLUDE, which keeps an object's section out of a link.
const FlagExclude elf.SectionFlag = 0x80000000

// Compressed returns s as a SHF_COMPRESSED section for f. It uses zstd, which
// inflates three times as fast as zlib, and every run of a reader pays for that.
func Compressed(f *elffile.File, s Section) Section {
	w := binio.Writer{Order: f.Order}
	w.Uint32(uint32(elf.COMPRESS_ZSTD))
	w.Align(f.WordSize)
	w.Uint(f.WordSize, uint64(len(s.Data)))
	w.Uint(f.WordSize, s.Align)
	s.Data, s.Align = inflate.AppendZstd(w.Data, s.Data), uint64(f.WordSize)
	s.Flags |= elf.SHF_COMPRESSED
	return s
}
