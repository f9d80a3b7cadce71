// Package family writes types in terms of ones that exist already: those of a
// parent, which the result then leaves out (uniquification), or those of an
// earlier build, which it keeps under their old IDs (an additive merge).
package family

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/fingerprint"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// Options names the files. All may be empty.
type Options struct {
	Parent      string
	ParentLabel string // the default is the parent's last
	Previous    string // the earlier build
	Beside      string // where that build was, if Previous is a copy of it

	// MatchLabel is illumos's rule: the child's label is the parent's, and a
	// child with none records none.
	MatchLabel bool
}

// Base is the types that a result is written on top of.
type Base struct {
	ParentName, ParentLabel string
	Labels                  []ctf.Label // of the earlier build
	Version                 int         // the result's is no lower

	parent   *ctype.Graph
	last     ctype.ID // the last of the parent's types that may be used
	previous *ctype.Graph
}

// IsChild reports whether the result will have a parent.
func (b *Base) IsChild() bool { return b.parent != nil }

// Kept returns how many of the result's own types are those of the earlier build.
func (b *Base) Kept() int {
	if b.previous == nil {
		return 0
	}
	return b.previous.Len()
}

// Fingerprint identifies the part of the parent that the result may use.
func (b *Base) Fingerprint() uint64 { return fingerprint.Of(b.parent, b.last) }

// Load reads the base of the types of f, which are to be written to output with a label.
func Load(f *elffile.File, output, label string, o Options) (*Base, error) {
	b := &Base{}
	if o.Parent != "" && safefile.Same(o.Parent, output) {
		return nil, fmt.Errorf("%s: a file cannot be its own parent", output)
	}
	switch {
	case o.Previous != "":
		return b, b.loadPrevious(f, o)
	case o.Parent != "":
		return b, b.loadParent(f, label, o)
	}
	return b, nil
}

func checkTarget(path string, file *ctf.File, f *elffile.File) error {
	theirs := elffile.Target{WordSize: cmp.Or(file.Types.PointerSize(), f.WordSize)}
	if file.BigEndian {
		theirs.Order = binio.Big
	}
	if theirs != f.Target {
		return fmt.Errorf("%s: it is %s, but %s is %s", path, theirs, f.Name, f.Target)
	}
	return nil
}

func (b *Base) loadParent(f *elffile.File, label string, o Options) error {
	parent, err := typeinfo.OpenParent(o.Parent)
	if err != nil {
		return err
	}
	if parent.Types.IsChild() {
		return fmt.Errorf("%s: it is a child of %q, and a child cannot be a parent", o.Parent, parent.ParentName)
	}
	if err := checkTarget(o.Parent, parent, f); err != nil {
		return err
	}
	b.parent, b.last, b.ParentName, b.Version = parent.Types, parent.Types.Last(), filepath.Base(o.Parent), parent.Version
	if o.MatchLabel && label == "" && o.ParentLabel == "" {
		return nil
	}
	chosen, err := chooseLabel(parent.Labels, o.ParentLabel)
	if err != nil {
		return fmt.Errorf("%s: %w", o.Parent, err)
	}
	if o.MatchLabel && o.ParentLabel == "" && label != chosen.Name {
		return fmt.Errorf("%s: its label is %q, and the child's must be the same, not %q", o.Parent, chosen.Name, label)
	}
	b.ParentLabel, b.last = chosen.Name, min(chosen.Last, b.last)
	return nil
}

func chooseLabel(labels []ctf.Label, name string) (ctf.Label, error) {
	if len(labels) == 0 || (name == "" && labels[len(labels)-1].Name == "") {
		return ctf.Label{}, errors.New("a parent needs a label, and this has none (give it one with -l)")
	}
	var names []string
	for _, label := range labels {
		names = append(names, label.Name)
	}
	switch i := slices.Index(names, name); {
	case name == "":
		return labels[len(labels)-1], nil
	case i >= 0:
		return labels[i], nil
	case name == "BASE":
		return labels[0], nil
	}
	return ctf.Label{}, fmt.Errorf("it has no label %q, only %q", name, names)
}

func (b *Base) loadPrevious(f *elffile.File, o Options) error {
	old, err := ctf.Open(o.Previous)
	if err != nil {
		return err
	}
	if err := checkTarget(o.Previous, old.File, f); err != nil {
		return err
	}
	b.previous, b.Labels, b.Version = old.Types, old.Labels, old.Version
	if !old.Types.IsChild() {
		if o.Parent != "" {
			return fmt.Errorf("%s: it has no parent, and cannot gain one while its IDs stay (leave out the parent)", o.Previous)
		}
		return nil
	}
	if o.ParentLabel != "" && o.ParentLabel != old.ParentLabel {
		return fmt.Errorf("%s: its parent's label is %q, and cannot change to %q", o.Previous, old.ParentLabel, o.ParentLabel)
	}
	parent, err := typeinfo.FindParent(cmp.Or(o.Beside, o.Previous), old, o.Parent)
	if err != nil {
		return err
	}
	b.parent, b.last, b.ParentName, b.ParentLabel = parent.Types, parent.Types.Last(), old.ParentName, old.ParentLabel
	for _, label := range parent.Labels {
		if label.Name == old.ParentLabel { // the last of that name covers all that the old child may use
			b.last = min(label.Last, parent.Types.Last())
		}
	}
	return nil
}
