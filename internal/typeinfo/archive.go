package typeinfo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/bitcode"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// member is the outcome of reading one member of an archive.
type member struct {
	name     string
	info     *Info // nil if it is not an ELF file; without Types if it has none
	lack     error // why it has no types, if it should
	onlyLTO  bool
	messages status.Held
}

// fromArchive joins the types and the symbols of a static library's members.
func fromArchive(path string, o Options) (*Info, error) {
	a, err := archive.Open(path)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	members, set := make([]member, len(a.Members)), dedup.NewSet(len(a.Members))
	refs := make([]func(ctype.ID) dedup.Ref, len(members))
	err = parallel.EachWith(len(members), set.NewShaper, func(shaper *dedup.Shaper, i int) error {
		o.Log.Progress("reading members", i, len(members))
		m := &members[i]
		if err := a.Read(i, func(name string, data []byte) error { m.read(name, data, o); return nil }); err != nil {
			return err
		}
		if m.info != nil && m.info.Types != nil {
			var unit dedup.Unit
			unit.Reset()
			refs[i] = unit.AddFamily(set, m.info.Types.Parent(), m.info.Types)
			shaper.Add(i, &unit)
			m.info.Types = nil
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	first, lacking, err := checkMembers(path, members, o.Log)
	if err != nil {
		return nil, err
	}
	merged := set.Merge(first.info.Target.WordSize)
	if err := merged.Types.Check(); err != nil {
		return nil, mapfile.Errorf(path, "its members' types contradict one another: %w", err)
	}
	whole := &Info{Machine: first.info.Machine, Target: first.info.Target, Typeless: lacking, Types: merged.Types, Symbols: &ctfelf.Symbols{IsFull: true, Files: []string{""}}}
	for i := range members {
		m := &members[i]
		if m.onlyLTO {
			whole.Unread = append(whole.Unread, m.name)
		}
		if refs[i] != nil {
			whole.append(m.info.Renumbered(merged.Types, func(id ctype.ID) ctype.ID { return merged.ID(i, refs[i](id)) }))
		} else if m.info != nil {
			whole.append(m.info)
		}
	}
	whole.Symbols.Objects, whole.Objects = withoutCopies(whole.Symbols.Objects, whole.Objects,
		func(id ctype.ID) string { return fmt.Sprint(id) })
	whole.Symbols.Functions, whole.Functions = withoutCopies(whole.Symbols.Functions, whole.Functions,
		func(t ctype.Type) string { return fmt.Sprint(t.Kind, t.Ref, t.Params, t.Variadic) })
	return whole, nil
}

func (m *member) read(name string, data []byte, o Options) {
	m.name = name
	m.onlyLTO = bitcode.Is(data)
	if !elffile.IsELF(data) && !m.onlyLTO {
		return
	}
	f, err := elffile.Parse(name, data)
	if err != nil {
		m.lack = err
		return
	}
	o.Log = m.messages.Log()
	m.info, m.lack = fromFile(f, o)
	if m.lack == nil {
		return
	}
	if symbols, err := ctfelf.ReadSymbols(f, ctfelf.DefaultTable(f)); err == nil {
		m.onlyLTO = slices.ContainsFunc(symbols.Objects, func(s ctfelf.Symbol) bool { return s.Name == "__gnu_lto_slim" })
		ownNames(symbols)
		m.info = Untyped(nil, symbols)
	}
}

// checkMembers passes on the members' messages in order, and returns the first that has types and the names of those that lack them.
func checkMembers(path string, members []member, log status.Log) (first *member, lacking []string, err error) {
	status.ReleaseAll(log, len(members), func(i int) (string, *status.Held) { return members[i].name, &members[i].messages })
	var cause error
	for i := range members {
		m := &members[i]
		isAbsence := errors.Is(m.lack, dwarf.ErrNoDebugInfo) || errors.Is(m.lack, ctf.ErrNoCTF) || errors.Is(m.lack, elffile.ErrNotELF)
		cause = cmp.Or(cause, m.lack)
		switch {
		case m.lack != nil && !isAbsence:
			log.Warn(m.lack)
		case m.lack != nil && (m.info == nil || len(m.info.Objects)+len(m.info.Functions) > 0):
			lacking = append(lacking, m.name)
		case m.lack != nil || m.info == nil:
		case first == nil:
			first = m
		case m.info.Target != first.info.Target:
			return nil, nil, mapfile.Errorf(m.name, "it is %s, but %s is %s", m.info.Target, first.name, first.info.Target)
		}
	}
	switch {
	case first == nil && cause == nil:
		return nil, nil, mapfile.Errorf(path, "this archive holds no ELF object")
	case first == nil:
		return nil, nil, mapfile.Errorf(path, "no member of this archive has types: %w", cause)
	case len(lacking) > 0:
		log.Warnf(path, "no types in %s: %s", status.Count(len(lacking), "member"), status.Examples(lacking))
	}
	return first, lacking, nil
}

// append adds the symbols of a member, whose types are in the same graph.
func (info *Info) append(part *Info) {
	shift := len(info.Symbols.Files)
	moved := func(symbols []ctfelf.Symbol) []ctfelf.Symbol {
		for i := range symbols {
			if symbols[i].Local() {
				symbols[i].File += shift
			}
		}
		return symbols
	}
	all := info.Symbols
	all.Files = append(all.Files, part.Symbols.Files...)
	all.Objects, all.Functions = append(all.Objects, moved(part.Symbols.Objects)...), append(all.Functions, moved(part.Symbols.Functions)...)
	all.Unlisted = append(all.Unlisted, moved(part.Symbols.Unlisted)...)
	info.Objects, info.Functions = append(info.Objects, part.Objects...), append(info.Functions, part.Functions...)
	info.LostValues, info.UsesCTF = append(info.LostValues, part.LostValues...), info.UsesCTF || part.UsesCTF
	info.PassedOver, info.LostUnits, info.Unbound = info.PassedOver+part.PassedOver, info.LostUnits+part.LostUnits, info.Unbound || part.Unbound
}

// withoutCopies keeps one of the globals that have the same name and type, as an inline function has in each member that uses it.
func withoutCopies[T any](symbols []ctfelf.Symbol, types []T, spell func(T) string) (keptSymbols []ctfelf.Symbol, keptTypes []T) {
	seen := map[[2]string]bool{}
	for i, s := range symbols {
		if !s.Local() {
			key := [2]string{s.Name, spell(types[i])}
			if seen[key] {
				continue
			}
			seen[key] = true
		}
		keptSymbols, keptTypes = append(keptSymbols, s), append(keptTypes, types[i])
	}
	return keptSymbols, keptTypes
}
