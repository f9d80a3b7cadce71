package ctfelf

import (
	"bytes"
	"hash/fnv"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/ctfwire"
)

// The seal section is a series of records: a magic number, the hash of the CTF
// that the record is about, and a second hash. Both are little-endian.
const (
	symbolsMagic = "SYH1"
	parentMagic  = ctfwire.ParentSealMagic
	recordSize   = ctfwire.SealSize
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
func (s *Section) ParentFingerprint() (uint64, bool) {
	if fingerprint, ok := s.sealed(parentMagic); ok {
		return fingerprint, true
	}
	return RawParentFingerprint(s.Data)
}

// RawParentFingerprint is ParentFingerprint for raw CTF, which has no sections and so ends with the record.
func RawParentFingerprint(data []byte) (uint64, bool) {
	end := len(data) - recordSize
	if end < 0 || !bytes.HasPrefix(data[end:], []byte(parentMagic)) {
		return 0, false
	}
	return findRecord(data[end:], parentMagic, data[:end])
}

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
	return findRecord(s.file.Raw(section), magic, s.Data)
}

func findRecord(records []byte, magic string, ctf []byte) (uint64, bool) {
	ctfHash := hashOf(ctf)
	for ; len(records) >= recordSize; records = records[recordSize:] {
		if string(records[:4]) == magic && binio.Little.Uint64(records[4:]) == ctfHash {
			return binio.Little.Uint64(records[12:]), true
		}
	}
	return 0, false
}
