// Package gnuctf reads the CTF of gcc -gctf and GNU ld, which shares a name and
// most of its records with Sun's but not its header or its symbol entries.
//
// Read keeps the stored IDs, for a dump. Flatten makes one graph that means
// what the compiler's DWARF would have meant.
package gnuctf

import (
	"debug/elf"
	"fmt"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/ctfwire"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/status"
)

// Magic starts a dictionary.
const Magic = 0xdff2

const (
	sectionName  = ".ctf"
	archiveMagic = 0x8b47f2a4d7623eeb
	sharedMember = ".ctf" // the parent of an archive's other members
)

// Dict is one dictionary: an object's, or a member of an archive.
type Dict struct {
	Member string // its name in an archive
	Header
	ParentName, ParentLabel, Source string

	Strings []byte
	// Types has bit-fields as integers, and array dimensions in their true order.
	Types                         *ctype.Graph
	Objects, Functions, Variables []Entry
}

// Entry is the type of a symbol. Its name is empty if it could not be found.
type Entry struct {
	Name string
	Type ctype.ID
}

// Present reports whether f has GNU CTF.
func Present(f *elffile.File) bool {
	s := f.Section(sectionName)
	return s != nil && s.Size > 0
}

// Is reports whether data starts like a dictionary or an archive.
func Is(data []byte) bool {
	_, isDict := ctfwire.OrderOf(data, Magic)
	return isDict || isArchive(data)
}

func isArchive(data []byte) bool { return len(data) >= 8 && binio.Little.Uint64(data) == archiveMagic }

// surroundings is what a dictionary takes from the ELF file.
type surroundings struct {
	pointerSize     int
	static, dynamic symbolTable
}

// Read returns the dictionaries of f, a parent first.
func Read(f *elffile.File, log status.Log) ([]*Dict, error) {
	data, err := f.Contents(f.Section(sectionName))
	if err != nil {
		return nil, err
	}
	around := &surroundings{pointerSize: f.WordSize}
	for kind, table := range map[elf.SectionType]*symbolTable{elf.SHT_SYMTAB: &around.static, elf.SHT_DYNSYM: &around.dynamic} {
		if section := f.SectionOfType(kind); section != nil {
			*table, err = readSymbolTable(f, section)
			if err != nil {
				return nil, err
			}
		}
	}
	dicts, err := decodeAll(data, around)
	if err != nil {
		return nil, f.Errorf("%s: %w", sectionName, err)
	}
	mendArrays(f.Name, dicts, arrayOrderOf(f), log)
	return dicts, nil
}

// ReadRaw is Read for the bytes of the section alone.
func ReadRaw(name string, data []byte, log status.Log) ([]*Dict, error) {
	dicts, err := decodeAll(data, &surroundings{})
	if err != nil {
		return nil, mapfile.Errorf(name, "%w", err)
	}
	mendArrays(name, dicts, orderUnknown, log)
	return dicts, nil
}

func decodeAll(data []byte, around *surroundings) ([]*Dict, error) {
	members := []member{{data: data}}
	if isArchive(data) {
		var err error
		members, err = archiveMembers(data)
		if err != nil {
			return nil, err
		}
	}
	dicts := make([]*Dict, len(members))
	budget := inflateBudget{packed: len(data)}
	for i, m := range members {
		var parent *ctype.Graph
		if i > 0 && members[0].name == sharedMember {
			parent = dicts[0].Types
		}
		d, err := decodeDict(m.data, around, parent, &budget)
		if err != nil && m.name != "" {
			return nil, fmt.Errorf("member %s: %w", m.name, err)
		} else if err != nil {
			return nil, err
		}
		d.Member, dicts[i] = m.name, d
	}
	return dicts, nil
}
