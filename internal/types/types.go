// Package types is the first of the four jobs: producing and merging CTF. Each
// function here is the whole of one command.
package types

import (
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/types/emit"
	"github.com/innards-dev/innards/internal/types/merge"
)

// Convert turns the debug information of the file at path into CTF.
func Convert(path string, o *emit.Options) error {
	f, err := elffile.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	symbols, err := emit.Prepare(f, o)
	if err != nil {
		return err
	}
	info, err := typeinfo.FromCompiler(f, symbols, typeinfo.Options{Log: o.Log})
	if err != nil {
		return err
	}
	return emit.Write(f, info, o)
}

// Merge replaces the CTF of the linked file o.Output with that of its objects.
func Merge(objects []string, o *emit.Options) error {
	f, err := elffile.Open(o.Output)
	if err != nil {
		return err
	}
	defer f.Close()
	symbols, err := emit.Prepare(f, o)
	if err != nil {
		return err
	}
	info, err := merge.Merge(f, symbols, objects, o.Log)
	if err != nil {
		return err
	}
	return emit.Write(f, info, o)
}
