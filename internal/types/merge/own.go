package merge

import (
	"debug/elf"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// The inputs need not be all that went into the link, and may have been compiled again since. The linked file's own
// DWARF tells, but reading it takes longer than the merge. So it is read only if sizes or dates give a reason.

func (m *merger) prepareOwnTypes(symbols *ctfelf.Symbols) {
	if stat, err := os.Stat(m.linked.Name); err == nil && dwarf.Present(m.linked) {
		m.linkedAt = stat.ModTime()
	}
	m.ownTypes = sync.OnceValues(func() (*typeinfo.Info, error) {
		own, err := typeinfo.FromDWARF(m.linked, symbols, typeinfo.Options{DebugDirs: m.DebugDirs, AsCTF: true})
		if err == nil {
			own.Narrow()
		}
		return own, err
	})
}

func (m *merger) isLater(f *elffile.File) bool {
	if m.linkedAt.IsZero() {
		return false
	}
	stat, err := os.Stat(f.Name)
	return err == nil && stat.ModTime().After(m.linkedAt)
}

func dwarfSize(f *elffile.File) (size uint64) {
	for i := range f.Sections {
		if f.Sections[i].Name == ".debug_info" {
			size += f.Sections[i].Size
		}
	}
	return size
}

// addOwnTypes saves what would be lost with the DWARF of objects that gave no types.
func (m *merger) addOwnTypes(info *typeinfo.Info) (*typeinfo.Info, error) {
	var given uint64
	for i := range m.inputs {
		given += m.inputs[i].dwarfSize
	}
	if !m.Strips || !dwarf.Present(m.linked) || (given > 0 && given == dwarfSize(m.linked)) {
		return info, nil
	}
	own, err := m.ownTypes()
	if errors.Is(err, dwarf.ErrNoDebugInfo) {
		return info, nil
	} else if err != nil {
		return nil, err
	}
	return info.Joined(own)
}

// checkFresh fails if one of the inputs that supply symbols is not the object that was linked.
func (x *matcher) checkFresh(supplies []bool) error {
	const stale = "%s is not the object that it was linked from: %s differs (link it again)"
	for i := range x.outputs {
		out := &x.outputs[i]
		definitions := x.globals[out.symbolKey]
		if len(definitions) != 1 || out.sources != nil || out.Bind() != elf.STB_GLOBAL || out.Size == 0 || x.crowds[out.address] != nil {
			continue
		}
		if s := definitions[0]; s.strength == strong && s.size != 0 && !x.sizeFits(s, out) && supplies[s.input] && x.inputs[s.input].claimed {
			return x.linked.Errorf(stale, x.inputs[s.input].name, "the size of "+out.Name)
		}
	}
	if !slices.ContainsFunc(x.inputs, func(in input) bool { return in.later != nil }) {
		return nil
	}
	own, err := x.ownTypes()
	if err != nil {
		return nil //nolint:nilerr // there is nothing to compare with
	}
	contradiction, isChecked := own.Contradictions(), map[int]bool{}
	for i, out := range x.outputs {
		function := i - len(own.Objects)
		isDescribed := (function < 0 && own.Objects[i] != ctype.None) || (function >= 0 && own.Functions[function].Kind == ctype.Function)
		if !isDescribed || len(out.sources) != 1 || isChecked[out.sources[0].input] {
			continue
		}
		isChecked[out.sources[0].input] = true
		if in := &x.inputs[out.sources[0].input]; in.later != nil {
			if name := contradiction(in.later); name != "" {
				return x.linked.Errorf(stale, in.name, name)
			}
		}
	}
	return nil
}
