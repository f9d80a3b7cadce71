package ctfelf

import (
	"hash/fnv"

	"github.com/innards-dev/innards/internal/binio"
)

// The seal section is a series of records: a magic number, the hash of the CTF
// that the record is about, and a second hash. Both are little-endian.
const (
	symbolsMagic = "SYH1"
	parentMagic  = "PAR1"
	recordSize   = 20
)

func record(magic string, ctf []byte, hash uint64) []byte {
	w := binio.Writer{Data: []byte(magic)}
	w.Uint64(hashOf(ctf))
	w.Uint64(hash)
	return w.Data
}

// Seal returns the record that ties this CTF to these symbols.
func Seal(ctf []byte, symbols *Symbols) []byte { return record(symbolsMagic, ctf, symbols.hash()) }

// ParentSeal returns the record that ties a child to the fingerprint of its parent.
func ParentSeal(ctf []byte, fingerprint uint64) []byte { return record(parentMagic, ctf, fingerprint) }

// ParentFingerprint returns what ParentSeal recorded, if anything.
func (s *Section) ParentFingerprint() (uint64, bool) { return s.sealed(parentMagic) }

// hashOf is FNV-1a. Faster hashes probe the processor at start-up, which costs
// more than hashing an object's CTF does.
func hashOf(data []byte) uint64 {
	h := fnv.New64a()
	_, _ = h.Write(data)
	return h.Sum64()
}

// sealed finds a record about this very CTF. A linker may have joined several
// seals, and another tool may have replaced the CTF and left them behind.
func (s *Section) sealed(magic string) (uint64, bool) {
	section := s.file.Section(SealName)
	if section == nil {
		return 0, false
	}
	ctfHash := hashOf(s.Data)
	for records := s.file.Raw(section); len(records) >= recordSize; records = records[recordSize:] {
		if string(records[:4]) == magic && binio.Little.Uint64(records[4:]) == ctfHash {
			return binio.Little.Uint64(records[12:]), true
		}
	}
	return 0, false
}
