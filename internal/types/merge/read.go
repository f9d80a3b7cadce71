package merge

import (
	"debug/elf"
	"errors"
	"io/fs"
	"slices"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/bitcode"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
	"github.com/innards-dev/innards/internal/typeinfo/gnuctf"
)

// reader reads inputs, one at a time. Each worker has its own.
type reader struct {
	*merger
	shaper *dedup.Shaper
	unit   dedup.Unit
}

func (m *merger) newReader() *reader { return &reader{merger: m, shaper: m.set.NewShaper()} }

// add puts a graph in the set, where each type's Ref is its ID.
func (r *reader) add(index int, types *ctype.Graph) {
	r.unit.Reset()
	r.unit.AddFamily(r.set, nil, types)
	r.shaper.Add(index, &r.unit)
}

func (r *reader) read(index int, s *source) error {
	in := &r.inputs[index]
	in.name, in.member, in.excused, in.claimed = s.name, s.member, true, !s.FromLinker && !s.Unlinked
	data := s.data
	if s.path != "" {
		mapping, err := elffile.Map(s.path)
		if s.FromLinker && errors.Is(err, fs.ErrNotExist) { // a temporary file of LTO, which is all that gold lists
			in.lto = true
			return nil
		} else if err != nil {
			return err
		}
		defer mapping.Close()
		data = mapping.Data
	}
	if bitcode.Is(data) {
		in.lto = true
		return r.checkBitcode(in, data, s.System)
	}
	if !elffile.IsELF(data) && (s.member || s.FromLinker) {
		return nil
	}
	f, err := elffile.Parse(s.name, data)
	switch {
	case err != nil:
		return err
	case s.FromLinker && f.Type != elf.ET_REL, s.twin && !r.sharesGlobals(f):
		return nil
	case f.Target != r.linked.Target:
		return f.Errorf("it is %s, but %s is %s", f.Target, r.linked.Name, r.linked.Target)
	case f.Machine != r.linked.Machine && !s.FromLinker && !arch.Of(f).Linking.MixesMachines:
		return f.Errorf("it is for %s, but %s is for %s", f.Machine, r.linked.Name, r.linked.Machine)
	}
	return r.readObject(index, f, s.System)
}

// sharesGlobals reports whether the output has any global of an object, or no symbols to tell by.
func (r *reader) sharesGlobals(f *elffile.File) bool {
	symbols, err := ctfelf.ReadSymbols(f, ctfelf.DefaultTable(f))
	if err != nil || r.linked.SectionOfType(elf.SHT_SYMTAB) == nil {
		return true
	}
	return slices.ContainsFunc(slices.Concat(symbols.Objects, symbols.Functions), func(s ctfelf.Symbol) bool {
		return !s.Local() && r.linkedNames()[s.Name]
	})
}

func (r *reader) readObject(index int, f *elffile.File, system bool) error {
	in := &r.inputs[index]
	options := r.Options.Options
	options.Log = status.Log{OnMessage: func(line string) { in.messages = append(in.messages, line) }}
	if system {
		options.Log = status.Log{}
	}
	info, err := r.typesOf(f, options)
	if err != nil {
		return err
	}
	in.lto, in.typed = debugfile.IsLTO(f), info.Types != nil
	if in.typed {
		r.add(index, info.Types)
		in.dwarfSize = dwarfSize(f)
		if in.claimed && r.isLater(f) && !gnuctf.Present(f) {
			in.later = info.Types
		}
	} else {
		nothingToDescribe := len(info.Objects)+len(info.Functions) == 0 && !in.lto && hasCSource(info.Symbols)
		in.excused, in.unconverted = system || nothingToDescribe || r.Excuses(info.Symbols), dwarf.Present(f)
	}
	if r.Require && !system {
		r.checkObject(in, f, info)
	}
	in.lostValues = info.LostValues
	// Even without types its symbols count: one may override a weak one that has a type.
	in.keepSymbols(r.set, index, f, info)
	return nil
}

// ErrUniquified is the cause given for an input whose CTF has a parent.
var ErrUniquified = errors.New("its CTF is uniquified against a parent")

// CanUse reports whether a merge that converts nothing gets types from an object.
func CanUse(f *elffile.File, options typeinfo.Options) (bool, error) {
	info, err := new(Options).typesOf(f, options)
	return err == nil && info.Types != nil, err
}

// typesOf returns an Info with no Types if the object has none that may be used.
func (o *Options) typesOf(f *elffile.File, options typeinfo.Options) (*typeinfo.Info, error) {
	info, binary, err := typeinfo.FromCTF(f, options.Log)
	switch {
	case err == nil && binary.Types.IsChild():
		return nil, f.Errorf("%w, and cannot be merged again", ErrUniquified)
	case err == nil && !info.Unbound:
		return info, nil
	case errors.Is(err, ctf.ErrNoCTF):
	// The output of ld -r may have the CTF of some of its objects, and the DWARF of the rest.
	case o.Convert && typeinfo.FallsBackFromCTF(f, err):
	case err != nil:
		return nil, err
	}
	symbols, err := ctfelf.ReadSymbols(f, ctfelf.DefaultTable(f))
	if err != nil {
		return nil, err
	}
	if o.Convert || gnuctf.Present(f) {
		converted, err := typeinfo.FromCompiler(f, symbols, options)
		if err == nil {
			converted.Narrow()
			return converted.WithCarried(f, options.Log)
		} else if !errors.Is(err, dwarf.ErrNoDebugInfo) {
			return nil, err
		}
	}
	if info != nil && !o.Require {
		return info, nil
	}
	return typeinfo.Untyped(nil, symbols), nil
}
