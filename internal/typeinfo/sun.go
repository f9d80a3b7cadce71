package typeinfo

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/status"
)

// FromCTF reads the Sun CTF of f. If its entries no longer fit the symbols, it
// warns, and gives the types alone.
func FromCTF(f *elffile.File, log status.Log) (*Info, *ctf.Binary, error) {
	binary, err := ctf.Load(f.Name, f.Data)
	if err != nil {
		return nil, nil, err
	}
	section, err := ctfelf.Find(f)
	if err != nil {
		return nil, nil, err
	}
	symbols, err := ctfelf.ReadSymbols(f, section.Table())
	if err != nil {
		return nil, nil, err
	}
	info := Untyped(binary.Types, symbols)
	info.UsesCTF = true
	_, err = binary.Symbols()
	// Other converters leave no seal, but they too write an entry for each symbol.
	isShort := len(binary.Objects) < len(symbols.Objects) || len(binary.Functions) < len(symbols.Functions)
	switch {
	case errors.Is(err, ctf.ErrNoSymbols):
		log.Warn(err)
		info.Unbound = true
	case isShort && dwarf.Present(f) && !section.IsSealedFor(symbols):
		log.Warn(f.Errorf("%w: the CTF has fewer entries than there are symbols, as after a link (convert or merge again)", ctf.ErrNoSymbols))
		info.Unbound = true
	default:
		copy(info.Objects, binary.Objects)
		copy(info.Functions, binary.Functions)
	}
	return info, binary, nil
}

// OpenParent reads the CTF of a file whose symbols are of no interest.
func OpenParent(path string) (*ctf.File, error) {
	mapping, err := elffile.Map(path)
	if err != nil {
		return nil, err
	}
	defer mapping.Close()
	data, options := mapping.Data, ctf.DecodeOptions{}
	if elffile.IsELF(data) {
		f, err := elffile.Parse(path, data)
		if err != nil {
			return nil, err
		}
		section, err := ctfelf.Find(f)
		if err != nil {
			return nil, err
		}
		data, options = section.Data, ctf.DecodeOptions{PointerSize: f.WordSize, SymbolNames: section.SymbolNames()}
	}
	file, err := ctf.Decode(data, options)
	if err != nil {
		return nil, mapfile.Errorf(path, "%w", err)
	}
	return file, nil
}

// FindParent opens and attaches the parent of the child at path. Unless its path
// is given, it is looked for beside the child, under the name that the child has for it.
func FindParent(path string, child *ctf.Binary, given string) (*ctf.File, error) {
	parentPath := given
	if given == "" {
		parentPath = filepath.Join(filepath.Dir(path), filepath.Base(child.ParentName))
	}
	parent, err := OpenParent(parentPath)
	if given == "" && (child.ParentName == "" || errors.Is(err, fs.ErrNotExist)) {
		return nil, mapfile.Errorf(path, "its parent %q is not beside it (give the parent's path)", child.ParentName)
	}
	if err != nil {
		return nil, err
	}
	if err := child.SetParent(parent); err != nil {
		return nil, mapfile.Errorf(path, "with parent %s: %w", parentPath, err)
	}
	return parent, nil
}

// AttachParent is FindParent for a file that need not be a child.
func AttachParent(path string, file *ctf.Binary, given string) error {
	if !file.Types.IsChild() && given == "" {
		return nil
	}
	_, err := FindParent(path, file, given)
	return err
}
