package embed

import (
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/types/emit"
)

// buildOnEarlier makes the new CTF keep what other files and tools rely on in the CTF that f
// has: its type IDs, labels and parent, its symbol table and its section type.
// It returns the types that this gives the symbols, some of which the DWARF may lack, or nil.
func buildOnEarlier(f *elffile.File, o *emit.Options) *typeinfo.Info {
	info, binary, err := typeinfo.FromCTF(f, status.Log{})
	if err != nil || (info.Unbound && len(binary.Labels) == 0) { // none, or what a link carried along
		return nil
	}
	o.SolarisSectionType = f.Section(ctfelf.SectionName).Type == ctfelf.SolarisSectionType
	o.DynamicSymbols = !info.Unbound && info.Symbols.Table != ctfelf.DefaultTable(f)
	if err := typeinfo.AttachParent(f.Name, binary, ""); err != nil {
		// No file can be the child of a child, so nothing depends on these IDs.
		if labels := binary.Labels; len(labels) > 0 {
			o.Label = labels[len(labels)-1].Name
		}
		return nil
	}
	o.Family.Previous = f.Name
	canonical, _ := info.Canonical() // nil if it cannot be had
	return canonical
}
