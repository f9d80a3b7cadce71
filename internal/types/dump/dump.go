// Package dump prints what a CTF section holds, as ctfdump does or as JSON.
package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/ctfwire"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/mapfile"
	"github.com/innards-dev/innards/internal/format/safefile"
	"github.com/innards-dev/innards/internal/status"
)

// Parts chooses what is printed.
type Parts struct {
	Header, Labels, Objects, Functions, Types, Strings, Statistics bool
}

// Options says what to do. With no part and no Uncompressed, every part is printed.
type Options struct {
	Parts
	JSON         bool
	Parent       string // path of the file that this one is uniquified against
	Uncompressed string // path to save the CTF to
	Log          status.Log
}

// subject is a section, decoded and as it is stored.
type subject struct {
	*ctf.File
	stored             *ctfwire.Container
	objects, functions []ctf.Symbol // empty if the entries cannot be tied to symbols
}

// Dump prints the CTF of an ELF file or a raw CTF file.
func Dump(w io.Writer, path string, o Options) error {
	mapping, err := mapfile.Open(path)
	if err != nil {
		return err
	}
	defer mapping.Close()
	if o.Parts == (Parts{}) && o.Uncompressed == "" {
		o.Parts = Parts{true, true, true, true, true, true, true}
	}
	s, err := load(path, mapping.Data, o)
	if err != nil {
		return err
	}
	if o.Uncompressed != "" {
		if safefile.Same(path, o.Uncompressed) && elffile.IsELF(mapping.Data) {
			return fmt.Errorf("%s: raw CTF would overwrite the input (give -u another name)", path)
		}
		plain := *s.stored
		plain.Flags &^= ctfwire.FlagCompressed
		if err := safefile.WriteBytes(o.Uncompressed, plain.Pack(), o.Log); err != nil {
			return err
		}
	}
	if o.JSON {
		return writeJSON(w, s, o.Parts)
	}
	return writeText(w, s, o.Parts)
}

func load(path string, data []byte, o Options) (*subject, error) {
	binary, err := ctf.Load(path, data)
	if err != nil {
		return nil, err
	}
	s := &subject{File: binary.File}
	if o.Parent != "" {
		parent, err := ctf.Open(o.Parent)
		if err != nil {
			return nil, err
		}
		if err := s.SetParent(parent.File); err != nil {
			return nil, fmt.Errorf("%s: with parent %s: %w", path, o.Parent, err)
		}
	}
	if elffile.IsELF(data) {
		if data, err = sectionOf(path, data); err != nil {
			return nil, err
		}
		symbols, err := binary.Symbols()
		if errors.Is(err, ctf.ErrNoSymbols) && (o.Objects || o.Functions) {
			o.Log.Warn(err)
		}
		for _, symbol := range symbols {
			if symbol.IsFunction {
				s.functions = append(s.functions, symbol)
			} else {
				s.objects = append(s.objects, symbol)
			}
		}
	}
	s.stored, err = ctfwire.Unpack(data)
	return s, err
}

func sectionOf(path string, data []byte) ([]byte, error) {
	f, err := elffile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	section, err := ctfelf.Find(f)
	if err != nil {
		return nil, err
	}
	return section.Data, nil
}

// id returns an ID as the file stores it.
func (s *subject) id(id ctype.ID) uint32 {
	stored, _ := ctfwire.WidthsOf(s.Version).Narrow(uint32(id))
	return stored
}

// strings yields each string of the table with its offset.
func (s *subject) strings() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		table := s.stored.Strings()
		for offset := 0; offset < len(table); {
			text, _, _ := bytes.Cut(table[offset:], []byte{0})
			if !yield(offset, string(text)) {
				return
			}
			offset += len(text) + 1
		}
	}
}
