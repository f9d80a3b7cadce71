// Package merge joins the types of the objects that went into a link, and gives
// each symbol of the linked file the type that it had in its object.
package merge

import (
	"errors"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

type merger struct {
	linked *elffile.File
	set    *dedup.Set
	inputs []input
}

type worker struct {
	shaper *dedup.Shaper
	unit   dedup.Unit
}

// Merge returns the types of the given symbols of a linked file.
func Merge(linked *elffile.File, symbols *ctfelf.Symbols, paths []string, log status.Log) (*typeinfo.Info, error) {
	m := &merger{linked: linked, set: dedup.NewSet(len(paths)), inputs: make([]input, len(paths))}
	err := parallel.EachWith(len(paths), func() *worker { return &worker{shaper: m.set.NewShaper()} }, func(w *worker, i int) error {
		log.Progress("merging", i, len(paths))
		return m.read(w, i, paths[i])
	})
	if err != nil {
		return nil, err
	}
	if err := m.report(log); err != nil {
		return nil, err
	}
	merged := m.set.Merge(linked.WordSize)
	if err := merged.Types.Check(); err != nil {
		return nil, linked.Errorf("the inputs' types contradict one another: %w", err)
	}
	info := typeinfo.Untyped(merged.Types, symbols)
	if unsure := newMatcher(m, merged, symbols).match(info); len(unsure) > 0 {
		log.Warnf(linked.Name, "several objects could have supplied %s, now of unknown type: %s", status.Count(len(unsure), "symbol"), status.Examples(unsure))
	}
	return info, nil
}

func (m *merger) read(w *worker, index int, path string) error {
	f, err := elffile.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if f.Target != m.linked.Target {
		return f.Errorf("it is %s, but %s is %s", f.Target, m.linked.Name, m.linked.Target)
	}
	in := &m.inputs[index]
	in.name = f.Name
	info, _, err := typeinfo.FromCTF(f, status.Log{OnMessage: func(line string) { in.messages = append(in.messages, line) }})
	switch {
	case errors.Is(err, ctf.ErrNoCTF):
		// Its symbols still count: one of them may override a weak one that has a type.
		symbols, err := ctfelf.ReadSymbols(f, ctfelf.DefaultTable(f))
		if err != nil {
			return err
		}
		info, in.unconverted = typeinfo.Untyped(nil, symbols), dwarf.Present(f)
	case err != nil:
		return err
	case info.Types.IsChild():
		return f.Errorf("its CTF is uniquified against a parent, and cannot be merged again")
	default:
		in.typed = true
		w.unit.Reset()
		w.unit.AddGraph(m.set, info.Types)
		w.shaper.Add(index, &w.unit)
	}
	in.keepSymbols(m.set, index, f, info)
	return nil
}

// report passes on the inputs' messages in order, and fails if none had types.
func (m *merger) report(log status.Log) error {
	var unconverted []string
	anyTyped := false
	for _, in := range m.inputs {
		for _, line := range in.messages {
			log.Say(line)
		}
		if anyTyped = anyTyped || in.typed; in.unconverted {
			unconverted = append(unconverted, in.name)
		}
	}
	if !anyTyped {
		return m.linked.Errorf("none of the inputs has CTF (run `innards ctf convert` on each object)")
	}
	if len(unconverted) > 0 {
		log.Warnf(m.linked.Name, "%s had DWARF but no CTF, and added no types: %s", status.Count(len(unconverted), "input"), status.Examples(unconverted))
	}
	return nil
}
