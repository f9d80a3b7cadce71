// Package ctf reads and writes the Compact C Type Format of Solaris, illumos
// and the BSDs: version 2, and FreeBSD's version 3, in either byte order.
//
// [Open] reads the CTF of an ELF file and finds the types of its symbols.
// [Decode] and [File.Encode] work on the bytes of a section.
package ctf

import (
	"errors"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/ctfwire"
)

// The causes that callers may want to tell apart, with errors.Is. A failed
// look-up gives [ctype.ErrNotFound] or [ctype.ErrAmbiguous].
var (
	// ErrNoCTF means that an ELF file has no CTF section.
	ErrNoCTF = ctfelf.ErrNoCTF
	// ErrConcatenated means that a linker joined sections that needed merging.
	ErrConcatenated = ctfwire.ErrConcatenated
	// ErrNoSymbols means that the types are good, but cannot be tied to symbols.
	ErrNoSymbols = ctfelf.ErrNoSymbols
	// ErrDoesNotFit means that the chosen version cannot hold the types.
	ErrDoesNotFit = errors.New("does not fit")
)

// File is the contents of one CTF section.
type File struct {
	Version    int // 2 or 3; Encode takes 0 to mean the lower one that fits
	BigEndian  bool
	Compressed bool

	// ParentName and ParentLabel say which file holds the types that a child
	// graph leaves out. They are empty if Types is not a child.
	ParentName, ParentLabel string

	Labels []Label // in ascending order
	Types  *ctype.Graph

	// Objects and Functions have one entry for each defined object or function
	// in the ELF symbol table, in order. An entry that is [ctype.None], or whose
	// Kind is not [ctype.Function], is a symbol of unknown type.
	Objects   []ctype.ID
	Functions []ctype.Type
}

// Label names the types up to and including Last.
type Label struct {
	Name string
	Last ctype.ID
}

// SetParent attaches the file that a child was uniquified against, after
// checking that it carries the child's parent label.
func (f *File) SetParent(parent *File) error {
	if err := f.checkParent(parent); err != nil {
		return err
	}
	err := f.checkEntries(func(id ctype.ID) bool { return id == ctype.None || id >= ctype.ChildBase || id <= parent.Types.Last() })
	if err == nil {
		err = f.Types.SetParent(parent.Types)
	}
	if err != nil {
		return fmt.Errorf("wrong parent: %w", err)
	}
	return nil
}

func (f *File) checkParent(parent *File) error {
	hasLabel := func(l Label) bool { return l.Name == f.ParentLabel }
	switch {
	case !f.Types.IsChild():
		return errors.New("the CTF is not a child, and needs no parent")
	case parent.Types.IsChild():
		return fmt.Errorf("the parent is itself a child of %q, and only one level is possible", parent.ParentName)
	case parent.BigEndian != f.BigEndian:
		return errors.New("the parent is of the other byte order")
	case parent.Types.PointerSize()*f.Types.PointerSize() != 0 && parent.Types.PointerSize() != f.Types.PointerSize():
		return errors.New("the parent is of the other ELF class")
	case f.ParentLabel != "" && !slices.ContainsFunc(parent.Labels, hasLabel):
		return fmt.Errorf("wrong parent: it has no label %q", f.ParentLabel)
	}
	return nil
}

func (f *File) check() error {
	if err := f.Types.Check(); err != nil {
		return err
	}
	return f.checkEntries(f.Types.CanName)
}

func (f *File) checkEntries(exists func(ctype.ID) bool) (err error) {
	for i, id := range f.Objects {
		if !exists(id) {
			return fmt.Errorf("object %d has type %d, which does not exist", i, id&^ctype.ChildBase)
		}
	}
	for i := range f.Functions {
		f.Functions[i].Refs(func(id *ctype.ID) {
			if !exists(*id) {
				err = fmt.Errorf("function %d uses type %d, which does not exist", i, *id&^ctype.ChildBase)
			}
		})
	}
	return err
}
