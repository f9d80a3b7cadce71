// Package types is the first of the four jobs: producing and merging CTF. Each
// function here is the whole of one command, under whichever name it is called.
package types

import (
	"errors"

	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elfedit"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/types/emit"
	"github.com/innards-dev/innards/internal/types/merge"
)

// Options is what Convert and Merge share.
type Options struct {
	emit.Options
	DebugDirs []string
	// Missing says what becomes of a file that has no types.
	Missing merge.Policy
	// ConvertInputs lets a merge read the DWARF of inputs that have no CTF.
	ConvertInputs bool
}

func (o *Options) reading() typeinfo.Options {
	return typeinfo.Options{DebugDirs: o.DebugDirs, Log: o.Log, AsCTF: true}
}

// rewrite gives the file at path the types that produce returns, unless those are nil.
func rewrite(path string, o *Options, produce func(*elffile.File, *ctfelf.Symbols) (*typeinfo.Info, error)) error {
	f, err := elffile.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	w, err := emit.NewWriter(f, &o.Options)
	if err != nil {
		return err
	}
	info, err := produce(f, w.Symbols)
	if err != nil || info == nil {
		return err
	}
	_, err = w.Write(info)
	return err
}

// Convert turns the debug information of the file at path into CTF.
func Convert(path string, o *Options) error {
	return rewrite(path, o, func(f *elffile.File, symbols *ctfelf.Symbols) (*typeinfo.Info, error) {
		info, err := typeinfo.FromCompiler(f, symbols, o.reading())
		switch {
		case !errors.Is(err, dwarf.ErrNoDebugInfo):
			return info, err
		case o.Missing.Excuses(symbols):
		case o.Missing.AllowNone:
			o.Log.Warn(err)
		case merge.IsLTO(f):
			return nil, f.Errorf("an LTO object has %w that can be used (convert the linked file, or link with -z ctf)", dwarf.ErrNoDebugInfo)
		default:
			return nil, err
		}
		return nil, elfedit.Copy(f, o.Output, o.Log) // a build still expects its output
	})
}

// Merge replaces the CTF of the linked file o.Output with that of its inputs.
func Merge(inputs []merge.Input, o *Options) error {
	return rewrite(o.Output, o, func(f *elffile.File, symbols *ctfelf.Symbols) (*typeinfo.Info, error) {
		return merge.Merge(f, symbols, inputs, merge.Options{Options: o.reading(), Policy: o.Missing, Convert: o.ConvertInputs})
	})
}

// Copy gives the file o.Output the types, IDs and labels of another, and matches
// its own symbols to them.
func Copy(from string, o *Options) error {
	o.Family.Previous = from
	return Merge([]merge.Input{{Path: from}}, o)
}
