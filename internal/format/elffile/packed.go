package elffile

import (
	"bytes"
	"debug/elf"
	"io"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/inflate"
	"github.com/innards-dev/innards/internal/mapfile"
)

// typeEnd is where the file's type ends in the ELF header.
const typeEnd = elf.EI_NIDENT + 2

// IsCore reads only the start of the header, since a truncated core is not a whole ELF file.
func IsCore(data []byte) bool {
	if !IsELF(data) || len(data) < typeEnd {
		return false
	}
	order := binio.Little
	if elf.Data(data[elf.EI_DATA]) == elf.ELFDATA2MSB {
		order = binio.Big
	}
	return elf.Type(order.Uint16(data[elf.EI_NIDENT:])) == elf.ET_CORE
}

// IsPacked reports whether data is an ELF file that is compressed as a whole, as kernel
// modules are installed. Cores do not count: they can be too large to inflate into memory.
func IsPacked(data []byte) bool {
	if inflate.Format(data) == "" {
		return false
	}
	stream, err := inflate.NewReader(bytes.NewReader(data))
	if err != nil {
		return false
	}
	defer stream.Close()
	start := make([]byte, typeEnd)
	_, err = io.ReadFull(stream, start)
	return err == nil && IsELF(start) && !IsCore(start)
}

// Map is mapfile.Open for a file that may be ELF. It inflates one that IsPacked.
func Map(path string) (*mapfile.File, error) {
	mapping, err := mapfile.Open(path)
	if err != nil || !IsPacked(mapping.Data) {
		return mapping, err
	}
	defer mapping.Close()
	data, err := inflate.File(mapping.Data)
	if err != nil {
		return nil, mapfile.Errorf(path, "%w", err)
	}
	return &mapfile.File{Data: data}, nil
}
