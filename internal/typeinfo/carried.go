package typeinfo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/ctfwire"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
)

// WithCarried adds to what the compiler wrote of f the types that only its Sun CTF has, if that is what a plain link
// carried along from some objects. Their DWARF may have been stripped. Their symbols stay without types.
func (info *Info) WithCarried(f *elffile.File, log status.Log) (*Info, error) {
	own, _, err := FromCTF(f, status.Log{})
	if !errors.Is(err, ctf.ErrConcatenated) && (err != nil || !own.Unbound) {
		return info, nil //nolint:nilerr // there is no such CTF
	}
	section, err := ctfelf.Find(f)
	if err != nil {
		return nil, err
	}
	known := info.keys()
	var kept []string
	unread := 0
	for rest := section.Data; rest != nil; {
		var part *ctf.File
		piece := rest
		_, rest, _ = ctfwire.UnpackFirst(rest) // decoding gives the error again
		part, err = ctf.Decode(piece[:len(piece)-len(rest)], ctf.DecodeOptions{PointerSize: f.WordSize, SymbolNames: section.SymbolNames()})
		if err != nil || part.Types.IsChild() {
			unread++
			continue
		}
		kept = append(kept, info.adopt(part.Types, known)...)
	}
	if unread > 0 {
		log.Warnf(f.Name, "passed over the CTF that a link carried along from %s, which is uniquified or damaged", status.Count(unread, "object"))
	}
	if kept == nil {
		return info, nil
	}
	log.Warnf(f.Name, "some objects had only CTF, which gives their types but not those of their symbols (link with -z ctf, or merge): %s", status.Examples(kept))
	whole, err := info.Canonical()
	if err != nil {
		return nil, f.Errorf("%w", err)
	}
	return whole, nil
}

// Joined adds the types that only another source for the same symbols has, and its types for the symbols that have none.
func (info *Info) Joined(other *Info) (*Info, error) {
	info.PassedOver, info.LostUnits = other.PassedOver, other.LostUnits
	info, err := info.CompletedBy(other)
	if err != nil || info.adopt(other.Types, info.keys()) == nil {
		return info, err
	}
	return info.Canonical()
}

// Contradictions returns a function that names a struct, union or enum of a graph which info defines too, but never in that way.
// It returns "" if there is none.
func (info *Info) Contradictions() func(*ctype.Graph) string {
	known := info.keys()
	isDefinition := func(id ctype.ID) bool { return info.Types.Type(id).Kind != ctype.Forward }
	return func(g *ctype.Graph) string {
		for id, t := range g.All() {
			if t.Name == "" || !t.Kind.IsTagged() || !slices.ContainsFunc(keysOf(g, id), func(key string) bool { return !known[key] }) {
				continue
			}
			if name := t.Kind.String() + " " + t.Name; slices.ContainsFunc(info.Types.LookupAll(name), isDefinition) {
				return name
			}
		}
		return ""
	}
}

func (info *Info) keys() map[string]bool {
	known := map[string]bool{}
	for id := range info.Types.All() {
		for _, key := range keysOf(info.Types, id) {
			known[key] = true
		}
	}
	return known
}

// adopt copies the definitions of g that are not known, with all that they refer to. It returns their names.
func (info *Info) adopt(g *ctype.Graph, known map[string]bool) (names []string) {
	var queue []ctype.ID
	copies, last := map[ctype.ID]ctype.ID{ctype.None: ctype.None}, info.Types.Last()
	copyOf := func(id ctype.ID) ctype.ID {
		if _, queued := copies[id]; !queued {
			queue = append(queue, id)
			copies[id] = last + ctype.ID(len(queue))
		}
		return copies[id]
	}
	for id, t := range g.All() {
		if keys := keysOf(g, id); slices.ContainsFunc(keys, func(key string) bool { return !known[key] }) {
			copyOf(id)
			names = append(names, t.Kind.String()+" "+cmp.Or(t.Name, "{...}"))
		}
	}
	for i := 0; i < len(queue); i++ {
		info.Types.Add(Relinked(*g.Type(queue[i]), copyOf))
	}
	return names
}

// keysOf describes a definition as CTF and DWARF both would. An enum has a key for each enumerator.
func keysOf(g *ctype.Graph, id ctype.ID) (keys []string) {
	t := g.Type(id)
	for _, e := range t.Enumerators {
		keys = append(keys, fmt.Sprint(t.Name, " ", e.Name, " ", int32(e.Value)))
	}
	if t.Name == "" || (t.Kind != ctype.Struct && t.Kind != ctype.Union && t.Kind != ctype.Typedef) {
		return keys
	}
	key := fmt.Appendln(nil, t.Kind, t.Name, t.Size)
	for _, m := range t.Members {
		key = fmt.Appendln(key, m.Name, m.Offset)
	}
	return []string{string(key)}
}
