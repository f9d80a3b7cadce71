// Package emit writes types as CTF, into an ELF file or into a file of their own.
package emit

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/internal/format/binio"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elfedit"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/safefile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// Options says how CTF is written.
type Options struct {
	Output     string // may be the path of the ELF file itself
	Raw        bool   // write the CTF alone
	StripDebug bool
	Compress   bool
	Version    int // 0 for the lower one that fits
	Label      string
	Log        status.Log
}

// Prepare makes the checks that need no types, and returns the symbols that
// will take entries in the output.
func Prepare(f *elffile.File, o *Options) (*ctfelf.Symbols, error) {
	if o.Raw && safefile.Same(f.Name, o.Output) {
		return nil, f.Errorf("raw CTF would overwrite the input (give -o another name)")
	}
	if err := elfedit.CheckRewritable(f, o.Output); err != nil {
		return nil, err
	}
	symbols, err := ctfelf.ReadSymbols(f, ctfelf.DefaultTable(f))
	if err == nil && o.StripDebug {
		goes := func(s ctfelf.Symbol) bool { return s.InSection() && elfedit.IsDebug(&f.Sections[s.Section]) }
		symbols.Objects, symbols.Functions = slices.DeleteFunc(symbols.Objects, goes), slices.DeleteFunc(symbols.Functions, goes)
	}
	return symbols, err
}

// Write encodes the types of f and writes the output.
func Write(f *elffile.File, info *typeinfo.Info, o *Options) error {
	info.Narrow()
	file := &ctf.File{
		BigEndian: f.Order == binio.Big, Compressed: o.Compress,
		Types: info.Types, Objects: info.Objects, Functions: info.Functions,
	}
	if o.Label != "" {
		file.Labels = []ctf.Label{{Name: o.Label, Last: info.Types.Last()}}
	}
	data, notice, err := encode(file, o.Version)
	if err != nil {
		return f.Errorf("%w", err)
	}
	if err := store(f, data, info.Symbols, o); err != nil {
		return err
	}
	if notice != "" {
		o.Log.Notef(f.Name, "%s", notice)
	}
	if lost := info.LostValues; len(lost) > 0 {
		o.Log.Warnf(f.Name, "left out %s beyond the signed 32 bits that CTF holds: %s", status.Count(len(lost), "enumerator"), status.Examples(lost))
	}
	return nil
}

func encode(file *ctf.File, version int) (data []byte, notice string, err error) {
	file.Version = max(version, 2)
	if data, err = file.Encode(); !errors.Is(err, ctf.ErrDoesNotFit) || file.Version == 3 {
		return data, "", err
	}
	if version == 2 {
		return nil, "", fmt.Errorf("%w (use --ctf-version 3)", err)
	}
	notice = fmt.Sprintf("wrote CTF version 3, since %v", err)
	file.Version = 3
	data, err = file.Encode()
	return data, notice, err
}

func store(f *elffile.File, data []byte, symbols *ctfelf.Symbols, o *Options) error {
	if o.Raw {
		return safefile.WriteBytes(o.Output, data, o.Log)
	}
	edit := elfedit.Edit{Put: []elfedit.Section{
		{Name: ctfelf.SectionName, Type: elf.SHT_PROGBITS, Align: 4, Link: symbols.Table, Data: data},
		{Name: ctfelf.SealName, Type: elf.SHT_PROGBITS, Align: 4, Data: ctfelf.Seal(data, symbols)},
	}}
	if o.StripDebug {
		edit.Remove = elfedit.IsDebug
	}
	return elfedit.Write(f, edit, o.Output, o.Log)
}
