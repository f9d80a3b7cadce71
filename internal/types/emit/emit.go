// Package emit writes types as CTF, into an ELF file or into a file of their own.
package emit

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/ctfwire"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elfedit"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/types/family"
)

// Options says how CTF is written.
type Options struct {
	Output      string // may be the path of the ELF file itself
	InPlace     bool   // the file is a member of the archive that is the Output
	Raw         bool   // write the CTF alone
	StripDebug  bool
	DebugIsKept bool // in another file, so that stripping loses nothing
	Compress    bool
	Version     int // 0 for the lower one that fits
	Label       string
	Family      family.Options

	SolarisSectionType bool
	DynamicSymbols     bool // entries follow .dynsym
	CutEnums           bool // to the length that version 2 allows
	Log                status.Log
}

// Writer writes the CTF of one file.
type Writer struct {
	// Symbols is those that take entries in the output.
	Symbols *ctfelf.Symbols
	// Save, if it is set, takes the changes to the file, and the Output is not written.
	Save func(elfedit.Edit) error

	*Options
	file *elffile.File
	base *family.Base

	dropsSymbols bool // that are in debug sections
}

// NewWriter makes every check that needs no types, so that a mistake shows at once.
func NewWriter(f *elffile.File, o *Options) (*Writer, error) {
	if o.Raw && safefile.Same(f.Name, o.Output) {
		return nil, f.Errorf("raw CTF would overwrite the input (give -o another name)")
	}
	if err := elfedit.CheckRewritable(f, o.Output); err != nil {
		return nil, err
	}
	w := &Writer{Options: o, file: f}
	table := ctfelf.DefaultTable(f)
	if o.DynamicSymbols {
		table = cmp.Or(f.SectionOfType(elf.SHT_DYNSYM), table)
	}
	var err error
	w.Symbols, err = ctfelf.ReadSymbols(f, table)
	if err != nil {
		return nil, err
	}
	if o.StripDebug {
		goes := func(s ctfelf.Symbol) bool { return s.InSection() && elfedit.IsDebug(&f.Sections[s.Section]) }
		w.dropsSymbols = slices.ContainsFunc(w.Symbols.Objects, goes) || slices.ContainsFunc(w.Symbols.Functions, goes)
		w.Symbols.Objects, w.Symbols.Functions = slices.DeleteFunc(w.Symbols.Objects, goes), slices.DeleteFunc(w.Symbols.Functions, goes)
	}
	w.base, err = family.Load(f, o.Output, o.Label, o.Family)
	if err != nil {
		return nil, err
	}
	if o.Version != 0 && o.Version < w.base.Version {
		return nil, fmt.Errorf("%s: it is CTF version 3, so what builds on it cannot be version 2", cmp.Or(o.Family.Previous, o.Family.Parent))
	}
	return w, nil
}

// Sizes is how many bytes were written.
type Sizes struct{ CTF, File uint64 }

// Write encodes the types and writes the output, with any further sections.
func (w *Writer) Write(info *typeinfo.Info, more ...elfedit.Section) (Sizes, error) {
	name := w.file.Name
	if info.LostUnits > 0 && w.StripDebug && w.replacesInput() && !w.DebugIsKept {
		return Sizes{}, w.file.Errorf("removing its debug sections would lose the %s that cannot be read (write a copy with -o)",
			status.Count(info.LostUnits, "unit"))
	}
	keepsDebug, err := w.keepsDebug(info)
	if err != nil {
		return Sizes{}, err
	}
	info.Narrow()
	cut := w.cutEnums(info)
	info, err = w.base.Rebase(info)
	if err != nil {
		return Sizes{}, w.file.Errorf("%w", err)
	}
	fitBitFields(info, w.base.Kept())
	data, notice, err := w.encode(w.ctfFile(info))
	if err != nil {
		return Sizes{}, w.file.Errorf("%w", err)
	}
	size, err := w.store(data, more, w.StripDebug && !keepsDebug)
	if err != nil {
		return Sizes{}, err
	}
	if notice != "" {
		w.Log.Notef(name, "%s", notice)
	}
	if lost := info.LostValues; len(lost) > 0 {
		w.Log.Warnf(name, "left out %s beyond the signed 32 bits that CTF holds: %s", status.Count(len(lost), "enumerator"), status.Examples(lost))
	}
	if len(cut) > 0 {
		w.Log.Warnf(name, "kept only the first %d values of %s: %s", maxEnumerators(), status.Count(len(cut), "enum"), status.Examples(cut))
	}
	return Sizes{CTF: uint64(len(data)), File: size}, nil
}

// keepsDebug reports whether the debug sections stay in spite of StripDebug, as the only copy of some types.
func (w *Writer) keepsDebug(info *typeinfo.Info) (bool, error) {
	if !w.StripDebug || !w.WouldLose(info) {
		return false, nil
	}
	const reason = "the only copy of types that CTF does not get (to strip it all the same, write a copy with -o)"
	if w.dropsSymbols {
		return false, w.file.Errorf("its debug sections are " + reason)
	}
	w.Log.Warnf(w.file.Name, "kept its debug sections, which are "+reason)
	return true, nil
}

// WouldLose reports whether stripping the output would destroy types that info lacks.
func (w *Writer) WouldLose(info *typeinfo.Info) bool {
	return info.PassedOver > 0 && dwarf.Present(w.file) && w.replacesInput() && !w.DebugIsKept
}

func (w *Writer) replacesInput() bool { return w.InPlace || safefile.Same(w.file.Name, w.Output) }

func maxEnumerators() int { return int(ctfwire.WidthsOf(2).MaxVlen) }

func (w *Writer) cutEnums(info *typeinfo.Info) (cut []string) {
	for _, t := range info.Types.All() {
		if w.CutEnums && len(t.Enumerators) > maxEnumerators() {
			t.Enumerators = t.Enumerators[:maxEnumerators()]
			cut = append(cut, cmp.Or(t.Name, "(anonymous)"))
		}
	}
	return cut
}

func (w *Writer) ctfFile(info *typeinfo.Info) *ctf.File {
	file := &ctf.File{
		BigEndian: w.file.Order == binio.Big, Compressed: w.Compress,
		ParentName: w.base.ParentName, ParentLabel: w.base.ParentLabel, Labels: slices.Clone(w.base.Labels),
		Types: info.Types, Objects: info.Objects, Functions: info.Functions,
	}
	label := w.Label
	if label == "" && len(file.Labels) == 0 { // a child always has one
		label = w.base.ParentLabel
	}
	if label != "" {
		file.Labels = append(file.Labels, ctf.Label{Name: label, Last: info.Types.Last()})
	}
	return file
}

func (w *Writer) encode(file *ctf.File) (data []byte, notice string, err error) {
	file.Version = max(w.Version, w.base.Version, 2)
	data, err = file.Encode()
	if !errors.Is(err, ctf.ErrDoesNotFit) || file.Version == 3 || w.Version == 2 {
		return data, "", err
	}
	notice = fmt.Sprintf("wrote CTF version 3, since %v", err)
	file.Version = 3
	data, err = file.Encode()
	return data, notice, err
}

func (w *Writer) store(data []byte, more []elfedit.Section, strip bool) (uint64, error) {
	var parentSeal []byte
	if w.base.IsChild() {
		parentSeal = ctfelf.ParentSeal(data, w.base.Fingerprint())
	}
	if w.Raw {
		data = append(data, parentSeal...)
		return uint64(len(data)), safefile.WriteBytes(w.Output, data, w.Log)
	}
	seal := append(ctfelf.Seal(data, w.Symbols), parentSeal...)
	kind := elf.SHT_PROGBITS
	if w.SolarisSectionType {
		kind = ctfelf.SolarisSectionType
	}
	edit := elfedit.Edit{Put: []elfedit.Section{
		{Name: ctfelf.SectionName, Type: kind, Align: 4, Link: w.Symbols.Table, Data: data},
		{Name: ctfelf.SealName, Type: elf.SHT_PROGBITS, Align: 4, Data: seal},
	}}
	edit.Put = append(edit.Put, more...)
	if strip {
		edit.Remove = elfedit.IsDebug
	}
	if w.Save != nil {
		return 0, w.Save(edit)
	}
	return elfedit.Write(w.file, edit, w.Output, w.Log)
}
