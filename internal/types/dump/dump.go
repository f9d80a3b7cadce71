// Package dump prints what a CTF section holds, as ctfdump does or as JSON.
package dump

import (
	"bytes"
	"io"
	"iter"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfwire"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo/gnuctf"
)

// Parts chooses what is printed.
type Parts struct {
	Header, Labels, Objects, Functions, Types, Strings, Statistics bool
}

// Options says what to do. With no part and no Uncompressed, every part is printed.
type Options struct {
	Parts
	JSON         bool
	Illumos      bool   // that system's text layout, not FreeBSD's
	GNU          bool   // the GNU CTF of a file that has both
	Parent       string // path of the file that this one is uniquified against
	Uncompressed string // path to save the CTF to
	Log          status.Log
}

// subject is a section, or one member of a GNU archive, decoded and as it is stored.
type subject struct {
	*ctf.File
	header             header
	stringTable        []byte
	objects, functions []ctf.Symbol // empty if the entries cannot be tied to symbols

	member    string
	variables []gnuctf.Entry
}

// header has the fields of either format. The JSON names are documented in docs/ctf.md.
type header struct {
	Magic          int    `json:"magic"`
	Version        uint8  `json:"version"`
	Flags          uint8  `json:"flags"`
	Compressed     bool   `json:"compressed"`
	BigEndian      bool   `json:"big_endian"`
	ParentName     string `json:"parent_name"`
	ParentLabel    string `json:"parent_label"`
	LabelOffset    uint32 `json:"label_offset"`
	ObjectOffset   uint32 `json:"object_offset"`
	FunctionOffset uint32 `json:"function_offset"`
	TypeOffset     uint32 `json:"type_offset"`
	StringOffset   uint32 `json:"string_offset"`
	StringLength   uint32 `json:"string_length"`
	*gnuHeader
}

type gnuHeader struct {
	Source              string `json:"source"`
	ObjectIndexOffset   uint32 `json:"object_index_offset"`
	FunctionIndexOffset uint32 `json:"function_index_offset"`
	VariableOffset      uint32 `json:"variable_offset"`
}

// Dump prints the CTF of an ELF file or a raw CTF file.
func Dump(w io.Writer, path string, o Options) error {
	mapping, err := elffile.Map(path)
	if err != nil {
		return err
	}
	defer mapping.Close()
	if o.Parts == (Parts{}) && o.Uncompressed == "" {
		o.Parts = Parts{true, true, true, true, true, true, true}
	}
	subjects, err := load(path, mapping.Data, o)
	switch {
	case err != nil:
		return err
	case o.JSON:
		return writeJSON(w, subjects, o.Parts)
	}
	return writeText(w, subjects, o)
}

// id returns an ID as the file stores it.
func (s *subject) id(id ctype.ID) uint32 {
	stored, _ := ctfwire.WidthsOf(s.Version).Narrow(uint32(id))
	return stored
}

// strings yields each string of the table with its offset.
func (s *subject) strings() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		table := s.stringTable
		for offset := 0; offset < len(table); {
			text, _, _ := bytes.Cut(table[offset:], []byte{0})
			if !yield(offset, string(text)) {
				return
			}
			offset += len(text) + 1
		}
	}
}
