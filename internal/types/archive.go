package types

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/bitcode"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elfedit"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/types/emit"
)

// conversion is what became of one member of an archive.
type conversion struct {
	contents []byte
	isObject bool
	changed  bool
	lack     error // why it has no types, if it should
	messages status.Held
}

// convertArchive gives each object in a static library CTF of its own, as if it had been converted before it went in.
func convertArchive(path string, o *Options) error {
	a, err := archive.Open(path)
	if err != nil {
		return err
	}
	defer a.Close()
	if o.Raw {
		return convertArchiveToRaw(a, o)
	}
	inPlace := safefile.Same(path, o.Output)
	members := make([]conversion, len(a.Members))
	err = parallel.Each(len(members), func(i int) error {
		o.Log.Progress("converting members", i, len(members))
		own := *o
		own.Log, own.InPlace = members[i].messages.Log(), inPlace
		return a.Read(i, func(name string, data []byte) error { return members[i].convert(name, data, &own) })
	})
	if err != nil {
		return err
	}
	if err := o.checkMembers(a, members); err != nil {
		return err
	}
	contents := make([][]byte, len(members))
	for i := range members {
		contents[i] = members[i].contents
	}
	// A copy of a thin archive holds its members, so that the files of the original stay as they are.
	data, err := archive.Rewrite(a.Data, contents, inPlace)
	if err != nil {
		return mapfile.Errorf(path, "%w", err)
	}
	for i := range members {
		if m := &a.Members[i]; m.Thin && inPlace && members[i].changed {
			if err := safefile.WriteBytes(a.NameOf(m), contents[i], o.Log); err != nil {
				return err
			}
		}
	}
	return safefile.WriteBytes(o.Output, data, o.Log)
}

func (c *conversion) convert(name string, data []byte, o *Options) error {
	defer func() {
		if !c.changed {
			c.contents = bytes.Clone(data)
		}
	}()
	c.isObject = elffile.IsELF(data) || bitcode.Is(data)
	if !c.isObject {
		return nil
	}
	f, err := elffile.Parse(name, data)
	if errors.Is(err, elffile.ErrNotELF) {
		c.lack = err
		return nil
	} else if err != nil {
		return err
	}
	w, err := emit.NewWriter(f, &o.Options)
	if err != nil {
		return err
	}
	info, err := o.convert(f, w)
	if errors.Is(err, dwarf.ErrNoDebugInfo) || errors.Is(err, errForeign) {
		if len(w.Symbols.Objects)+len(w.Symbols.Functions) > 0 {
			c.lack = err
		}
		return nil
	} else if err != nil || info == nil {
		return err
	}
	w.Save = func(edit elfedit.Edit) error {
		image, err := elfedit.Apply(f, edit)
		if err != nil {
			return err
		}
		var out bytes.Buffer
		err = image.Write(&out)
		c.contents, c.changed = out.Bytes(), true
		return err
	}
	_, err = w.Write(info)
	return err
}

// checkMembers passes on the members' messages in order. Some may lack types, but not all.
func (o *Options) checkMembers(a *archive.File, members []conversion) error {
	var lacking []string
	var first error
	anyChanged, anyObject := false, false
	status.ReleaseAll(o.Log, len(members), func(i int) (string, *status.Held) { return a.NameOf(&a.Members[i]), &members[i].messages })
	for i := range members {
		m := &members[i]
		anyChanged, anyObject = anyChanged || m.changed, anyObject || m.isObject
		if m.lack != nil {
			lacking, first = append(lacking, a.Members[i].Name), cmp.Or(first, m.lack)
		}
	}
	switch {
	case !anyObject && len(members) > 0:
		return mapfile.Errorf(a.Path, "this archive holds no ELF object")
	case first != nil && (!anyChanged || o.Missing.Require):
		return first
	case first != nil:
		o.Log.Warnf(a.Path, "no types to convert in %s: %s", status.Count(len(lacking), "member"), status.Examples(lacking))
	}
	return nil
}

// convertArchiveToRaw writes the types of all the members. There is no one symbol table for entries to follow.
func convertArchiveToRaw(a *archive.File, o *Options) error {
	reading := o.reading()
	reading.Source = typeinfo.FirstSource
	info, err := typeinfo.Open(a.Path, reading)
	if err != nil {
		return err
	}
	info.Objects, info.Functions = nil, nil
	w, err := emit.NewWriter(&elffile.File{Name: a.Path, Headers: elffile.Headers{Target: info.Target}}, &o.Options)
	if err != nil {
		return err
	}
	_, err = w.Write(info)
	return err
}
