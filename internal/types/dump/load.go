package dump

import (
	"errors"
	"fmt"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/ctfwire"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/gnuctf"
)

var errNoGNU = errors.New("no GNU CTF (compile with -gctf)")

// Check returns the error with which a dump of a file's contents would fail, or nil.
func Check(path string, data []byte) error {
	_, err := load(path, data, Options{})
	return err
}

func load(path string, data []byte, o Options) ([]*subject, error) {
	if archive.Is(data) {
		return loadArchive(path, o)
	}
	stored := data
	var readGNU func() ([]*gnuctf.Dict, error)
	if gnuctf.Is(data) {
		readGNU = func() ([]*gnuctf.Dict, error) { return gnuctf.ReadRaw(path, data, o.Log) }
	} else if elffile.IsELF(data) {
		f, err := elffile.Parse(path, data)
		if err != nil {
			return nil, err
		}
		switch section, err := ctfelf.Find(f); {
		case gnuctf.Present(f) && (o.GNU || errors.Is(err, ctfelf.ErrNoCTF)):
			readGNU = func() ([]*gnuctf.Dict, error) { return gnuctf.Read(f, o.Log) }
		case err != nil:
			return nil, err
		default:
			stored = section.Data
		}
	}
	switch {
	case readGNU == nil && o.GNU:
		return nil, fmt.Errorf("%s: %w", path, errNoGNU)
	case readGNU == nil:
		s, err := loadSun(path, data, stored, o)
		return []*subject{s}, err
	case o.Uncompressed != "" || o.Parent != "":
		return nil, fmt.Errorf("%s: -u and -p are not for GNU CTF (translate it with `innards ctf convert -G`)", path)
	}
	dicts, err := readGNU()
	return mapped(dicts, func(_ int, d *gnuctf.Dict) *subject { return gnuSubject(d) }), err
}

// loadSun takes the whole file and, within it, the CTF.
func loadSun(path string, data, stored []byte, o Options) (*subject, error) {
	binary, err := ctf.Load(path, data)
	if err != nil {
		return nil, err
	}
	if o.Parent != "" {
		if err := typeinfo.AttachParent(path, binary, o.Parent); err != nil {
			return nil, err
		}
	}
	c, err := ctfwire.Unpack(stored)
	if err != nil {
		return nil, err
	}
	s := &subject{File: binary.File, stringTable: c.Strings(), header: header{
		ctfwire.Magic, c.Version, c.Flags, binary.Compressed, binary.BigEndian, binary.ParentName, binary.ParentLabel,
		c.LabelOffset, c.ObjectOffset, c.FunctionOffset, c.TypeOffset, c.StringOffset, c.StringLength, nil,
	}}
	symbols, err := binary.Symbols()
	if err != nil && elffile.IsELF(data) && (o.Objects || o.Functions) {
		o.Log.Warn(err)
	}
	for _, symbol := range symbols {
		if symbol.IsFunction {
			s.functions = append(s.functions, symbol)
		} else {
			s.objects = append(s.objects, symbol)
		}
	}
	if o.Uncompressed == "" {
		return s, nil
	}
	if safefile.Same(path, o.Uncompressed) && elffile.IsELF(data) {
		return nil, fmt.Errorf("%s: raw CTF would overwrite the input (give -u another name)", path)
	}
	c.Flags &^= ctfwire.FlagCompressed
	return s, safefile.WriteBytes(o.Uncompressed, c.Pack(), o.Log)
}

func gnuSubject(d *gnuctf.Dict) *subject {
	const sameIDs = 3 // GNU numbers its types as Sun's version 3 does
	s := &subject{
		File: &ctf.File{Version: sameIDs, Types: d.Types}, stringTable: d.Strings, member: d.Member, variables: d.Variables,
		header: header{
			gnuctf.Magic, d.Version, d.Flags, d.Flags&gnuctf.FlagCompressed != 0, d.Order == binio.Big, d.ParentName, d.ParentLabel,
			d.LabelOffset, d.ObjectOffset, d.FunctionOffset, d.TypeOffset, d.StringOffset, d.StringLength,
			&gnuHeader{d.Source, d.ObjectIndexOffset, d.FunctionIndexOffset, d.VariableOffset},
		},
	}
	for _, e := range d.Objects {
		s.Objects = append(s.Objects, e.Type)
		s.objects = append(s.objects, ctf.Symbol{Name: e.Name})
	}
	for _, e := range d.Functions {
		var prototype ctype.Type
		if t := d.Types.Type(e.Type); t != nil {
			prototype = *t
		}
		s.Functions = append(s.Functions, prototype)
		s.functions = append(s.functions, ctf.Symbol{Name: e.Name})
	}
	return s
}
