// Package types is the first of the four jobs: producing and merging CTF. Each
// function here is the whole of one command, under whichever name it is called.
package types

import (
	"errors"

	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elfedit"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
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

// Convert turns the debug information of the file at path into CTF.
func Convert(path string, o *Options) error {
	if archive.IsAt(path) {
		return convertArchive(path, o)
	}
	f, err := elffile.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	w, err := emit.NewWriter(f, o.keepingLabel(f))
	if err != nil {
		return err
	}
	info, err := o.convert(f, w)
	switch {
	case err != nil:
		return err
	case info == nil:
		return elfedit.Copy(f, o.Output, o.Log) // a build still expects its output
	}
	_, err = w.Write(info)
	return err
}

// keepingLabel gives a file that is stripped with no label the one that it has. Its children go by that, and no later
// conversion could put it back.
func (o *Options) keepingLabel(f *elffile.File) *emit.Options {
	writing := o.Options
	if o.StripDebug && o.Label == "" && o.Family.Parent == "" {
		if _, earlier, err := typeinfo.FromCTF(f, status.Log{}); err == nil && earlier.ParentName == "" && len(earlier.Labels) > 0 {
			writing.Label = earlier.Labels[len(earlier.Labels)-1].Name
		}
	}
	return &writing
}

// errForeign is the fault of a file whose DWARF, which is to be stripped, has nothing that CTF could keep.
var errForeign = errors.New("none of its types can be converted, so stripping would only destroy them")

// convert returns nil for a file that has no types, and need not have any.
func (o *Options) convert(f *elffile.File, w *emit.Writer) (*typeinfo.Info, error) {
	info, err := typeinfo.FromCompiler(f, w.Symbols, o.reading())
	if err == nil {
		info, err = info.WithCarried(f, o.Log)
	}
	if err == nil && o.StripDebug && info.Types.Len() == 0 && w.WouldLose(info) {
		err = f.Errorf("%w", errForeign)
	}
	switch {
	case err == nil && o.Missing.Require:
		return info, o.Missing.CheckSources(f, info, o.DebugDirs)
	case !errors.Is(err, dwarf.ErrNoDebugInfo) && !errors.Is(err, errForeign):
		return info, err
	case o.Missing.Excuses(w.Symbols):
	case o.Missing.AllowNone:
		o.Log.Warn(err)
	default:
		return nil, err
	}
	return nil, nil
}

// Merge replaces the CTF of the linked file o.Output with that of its inputs.
func Merge(inputs []merge.Input, o *Options) error {
	f, err := elffile.Open(o.Output)
	if err != nil {
		return err
	}
	defer f.Close()
	w, err := emit.NewWriter(f, &o.Options)
	if err != nil {
		return err
	}
	info, err := merge.Merge(f, w.Symbols, inputs, merge.Options{Options: o.reading(), Policy: o.Missing, Convert: o.ConvertInputs, Strips: o.StripDebug})
	if err != nil || info == nil {
		return err
	}
	_, err = w.Write(info)
	return err
}

// Copy gives the file o.Output the types, IDs and labels of another, and matches
// its own symbols to them.
func Copy(from string, o *Options) error {
	o.Family.Previous = from
	return Merge([]merge.Input{{Path: from, Unlinked: true}}, o)
}
