// Package show prints a file's types, variables and prototypes as C, with the
// layout of each struct.
package show

import (
	"fmt"
	"io"
	"strings"

	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/types/header"
)

// Options says what to print. With neither JSON nor Header it is text.
type Options struct {
	typeinfo.Options
	JSON   bool
	Header bool
	Assert bool // end the header with static assertions
}

// Show prints what the names stand for in the file at path, or with no names, everything.
func Show(w io.Writer, path string, names []string, o Options) error {
	o.AllSymbols = true
	info, err := typeinfo.Open(path, o.Options)
	if err != nil {
		return err
	}
	var from origin
	if info.Machine != 0 {
		from, err = originOf(path)
		if err != nil {
			return err
		}
	}
	if info.Types.PointerSize() == 0 {
		size, certain := inferPointerSize(info.Types)
		if !certain {
			o.Log.Warnf(path, "raw CTF does not say how wide a pointer is; assuming %d bytes", size)
		}
		info.Types, err = withPointerSize(info.Types, size)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	info, err = info.Canonical()
	if err == nil {
		err = show(w, path, info, from, names, o)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func show(w io.Writer, path string, info *typeinfo.Info, from origin, names []string, o Options) error {
	all, notes := entries(info, from), notesOf(info)
	chosen, err := choose(info, all, names)
	if len(names) == 0 && !o.Header {
		chosen = withoutRepeats(info.Types, chosen)
	}
	switch {
	case err != nil:
		return err
	case o.JSON:
		return writeJSON(w, info.Types, chosen, newUsers(info.Types, all), notes)
	case !o.Header:
		return writeText(w, info.Types, chosen, newUsers(info.Types, all), notes)
	}
	contents := header.Contents{Assert: o.Assert, OtherOrder: notes.otherOrder, InUse: inUse(info.Types, all)}
	contents.PassedOtherwise = passedOtherwise(path, info, o.Options)
	for _, e := range chosen {
		if e.symbol == "" {
			contents.Types = append(contents.Types, e.Type)
		} else if e.Type != nil {
			name, _, _ := strings.Cut(e.symbol, "@@") // the default version is what the plain name links to
			contents.Symbols = append(contents.Symbols, header.Symbol{Name: name, Type: e.Type, Local: e.local, ThreadLocal: e.threadLocal})
		}
	}
	return header.Write(w, info.Types, info.Machine, contents)
}
