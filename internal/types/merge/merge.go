// Package merge joins the types of the objects that went into a link, and gives
// each symbol of the linked file the type that it had in its object.
package merge

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// Options says how the inputs are read.
type Options struct {
	typeinfo.Options
	Policy
	Convert bool // read the DWARF of an input that has no CTF
	// Strips says that the linked file is about to lose its DWARF, so the types that only that has are added.
	Strips bool
}

type merger struct {
	Options
	linked *elffile.File
	set    *dedup.Set
	inputs []input

	linkedNames func() map[string]bool
	linkedAt    time.Time                      // zero if the file has no DWARF
	ownTypes    func() (*typeinfo.Info, error) // of that DWARF
}

// Merge returns the types of the given symbols of a linked file. It returns nil
// if no input has types and the policy allows that.
func Merge(linked *elffile.File, symbols *ctfelf.Symbols, inputs []Input, o Options) (*typeinfo.Info, error) {
	sources, archives, err := openSources(inputs)
	defer func() {
		for _, a := range archives {
			a.Close()
		}
	}()
	if err != nil {
		return nil, err
	}
	// The unit after the inputs' is for the linked file's own DWARF.
	m := &merger{Options: o, linked: linked, set: dedup.NewSet(len(sources) + 1), inputs: make([]input, len(sources))}
	m.linkedNames = sync.OnceValue(func() map[string]bool {
		names := map[string]bool{}
		for _, s := range slices.Concat(symbols.Objects, symbols.Functions) {
			names[s.Name] = true
		}
		return names
	})
	m.prepareOwnTypes(symbols)
	err = parallel.EachWith(len(sources), m.newReader, func(r *reader, i int) error {
		o.Log.Progress("merging", i, len(sources))
		return r.read(i, &sources[i])
	})
	if err != nil {
		return nil, err
	}
	own, err := m.convertAfterLTO(symbols)
	if err != nil {
		return nil, err
	}
	m.checkAfterLTO()
	if anyTyped, err := m.checkInputs(own != nil); err != nil || !anyTyped {
		return nil, err
	}
	merged := m.set.Merge(linked.WordSize)
	if err := merged.Types.Check(); err != nil {
		return nil, linked.Errorf("the inputs' types contradict one another: %w", err)
	}
	info := typeinfo.Untyped(merged.Types, symbols)
	if own != nil {
		info = own.Renumbered(merged.Types, func(id ctype.ID) ctype.ID { return merged.ID(len(sources), dedup.Ref(id)) })
	}
	matcher := newMatcher(m, merged, symbols)
	unsure := matcher.match(info)
	if own == nil {
		if err := matcher.checkRelated(); err != nil {
			return nil, err
		}
		info, err = m.addOwnTypes(info)
		if err != nil {
			return nil, err
		}
	}
	if len(unsure) > 0 {
		o.Log.Warnf(linked.Name, "several objects could have supplied %s, now of unknown type: %s", status.Count(len(unsure), "symbol"), status.Examples(unsure))
	}
	info.LostValues = m.lostValues(info.LostValues)
	return info, nil
}

// convertAfterLTO reads the linked file itself if the link compiled some of the inputs.
func (m *merger) convertAfterLTO(symbols *ctfelf.Symbols) (*typeinfo.Info, error) {
	for _, in := range m.inputs {
		if !in.lto {
			continue
		}
		own, err := typeinfo.FromDWARF(m.linked, symbols, m.Options.Options)
		if errors.Is(err, dwarf.ErrNoDebugInfo) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		own.Narrow()
		m.newReader().add(len(m.inputs), own.Types)
		return own, nil
	}
	return nil, nil
}

// checkInputs passes on the inputs' messages in order, and applies the policy.
func (m *merger) checkInputs(convertedOutput bool) (anyTyped bool, err error) {
	var lacking, unconverted, lto []string
	anyTyped = convertedOutput
	for _, in := range m.inputs {
		for _, line := range in.messages {
			m.Log.Say(line)
		}
		switch {
		case in.hollow:
			lacking = append(lacking, in.name)
		case in.typed:
			anyTyped = true
		case in.lto && !convertedOutput:
			lto = append(lto, in.name)
		case in.excused, in.lto:
		case m.Require:
			lacking = append(lacking, in.name)
		case in.unconverted:
			unconverted = append(unconverted, in.name)
		}
	}
	name := m.linked.Name
	none := m.linked.Errorf("none of the inputs has CTF (compile with -gctf, or with -g and convert them)")
	if len(lto) > 0 {
		none = m.linked.Errorf("after LTO the types are only in its own DWARF, and it has none (compile with -g, and link without -s or -r)")
	}
	switch {
	case len(lacking) > 0:
		return false, m.linked.Errorf("CTF is required, and missing from %s: %s", status.Count(len(lacking), "input"), strings.Join(lacking, ", "))
	case !anyTyped && !m.AllowNone, len(lto) > 0 && m.Require:
		return false, none
	case !anyTyped && m.Require: // all were excused
	case !anyTyped || len(lto) > 0:
		m.Log.Warn(none)
	case len(unconverted) > 0:
		m.Log.Warnf(name, "%s had DWARF but no CTF, and added no types: %s", status.Count(len(unconverted), "input"), status.Examples(unconverted))
	}
	return anyTyped, nil
}

// lostValues adds the inputs' to lost. Most come from headers, and so many times.
func (m *merger) lostValues(lost []string) []string {
	seen := map[string]bool{}
	for _, in := range m.inputs {
		lost = append(lost, in.lostValues...)
	}
	distinct := lost[:0]
	for _, name := range lost {
		if !seen[name] {
			seen[name] = true
			distinct = append(distinct, name)
		}
	}
	return distinct
}
