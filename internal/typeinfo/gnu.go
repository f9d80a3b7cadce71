package typeinfo

import (
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo/gnuctf"
)

// FromGNU translates the GNU CTF of f, and types the given symbols.
func FromGNU(f *elffile.File, symbols *ctfelf.Symbols, log status.Log) (*Info, error) {
	dicts, err := gnuctf.Read(f, log)
	if err != nil {
		return nil, err
	}
	flat := gnuctf.Flatten(dicts, symbols.Objects, arch.Of(f).C.MaxAlign)
	info := Untyped(flat.Types, symbols)
	flat.Match(f, symbols, info.Objects, info.Functions)
	return finishGNU(f.Name, flat, info, log)
}

func fromRawGNU(path string, data []byte, log status.Log) (*Info, error) {
	dicts, err := gnuctf.ReadRaw(path, data, log)
	if err != nil {
		return nil, err
	}
	flat := gnuctf.Flatten(dicts, nil, 0)
	return finishGNU(path, flat, Untyped(flat.Types, &ctfelf.Symbols{Files: []string{""}}), log)
}

func finishGNU(name string, flat *gnuctf.Flat, info *Info, log status.Log) (*Info, error) {
	if vague := flat.Vague; len(vague) > 0 {
		log.Warnf(name, "-gctf does not describe %s, given as plain bytes or as unknown (compile with -g): %s",
			status.Count(len(vague), "item"), status.Examples(vague))
	}
	if enums := flat.Doubtful; len(enums) > 0 {
		log.Warnf(name, "ld calls every enum 4 bytes, but some here are smaller, and %s may be too (compile with -g): %s",
			status.Count(len(enums), "other"), status.Examples(enums))
	}
	if structs := flat.MaybePacked; len(structs) > 0 {
		log.Warnf(name, "ld lost the size of %s with bit-fields, taken not to be packed (compile with -g, or merge the objects): %s",
			status.Count(len(structs), "struct"), status.Examples(structs))
	}
	info.UsesCTF = true
	info, err := info.Canonical()
	if err != nil {
		return nil, mapfile.Errorf(name, "damaged GNU CTF: %w", err)
	}
	return info, nil
}
