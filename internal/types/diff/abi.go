package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// conventions is what a file's headers and its compilers' switches say of its ABI.
type conventions struct {
	headers arch.ABI
	units   map[string][]arch.ABI // by the base name of the source; nil where a unit records no switches
}

// add takes a file, or one member of an archive. The first member that tells decides, since a linker mixes no others in.
func (v *conventions) add(f *elffile.File, debugDirs []string) {
	if v.headers == nil {
		v.headers, v.units = arch.ABI{}, map[string][]arch.ABI{}
	}
	for topic, choice := range arch.ABIOf(f) {
		v.headers[topic] = cmp.Or(v.headers[topic], choice)
	}
	known := map[string]arch.ABI{}
	for source, producer := range typeinfo.Producers(f, debugDirs) {
		if _, ok := known[producer]; !ok {
			known[producer] = arch.ABIOfSwitches(f.Machine, producer)
		}
		v.units[source] = append(v.units[source], known[producer])
	}
}

// conventionsOfArchive passes over faults, which reading the types reports.
func conventionsOfArchive(path string, debugDirs []string) (v conventions) {
	a, err := archive.Open(path)
	if err != nil {
		return v
	}
	defer a.Close()
	for i := range a.Members {
		_ = a.Read(i, func(name string, data []byte) error {
			f, err := elffile.Parse(name, data)
			if err == nil {
				v.add(f, debugDirs)
			}
			return err
		})
	}
	return v
}

func (c *comparer) compareConventions() {
	a, b := c.sides[0].headers, c.sides[1].headers
	topics := []string{arch.TopicMachine, arch.TopicClass, arch.TopicByteOrder}
	if a[arch.TopicMachine] == b[arch.TopicMachine] {
		topics = slices.Sorted(maps.Keys(a))
		c.compareSwitches()
	}
	for _, topic := range topics {
		c.compareABI(topic, a[topic], b[topic])
	}
}

func (c *comparer) compareABI(subject, before, after string) {
	if before != after && before != "" && after != "" {
		c.report(subject, "abi-changed", "", before, after, "changed from %s to %s", before, after)
	}
}

// compareSwitches pairs units by their sources. Code may have moved to or from a
// source that only one file has, so that one's choice must be found somewhere in the other file.
func (c *comparer) compareSwitches() {
	units := [2]map[string][]arch.ABI{c.sides[0].units, c.sides[1].units}
	all := [2][]arch.ABI{slices.Concat(slices.Collect(maps.Values(units[0]))...), slices.Concat(slices.Collect(maps.Values(units[1]))...)}
	if len(all[0]) == 0 || len(all[1]) == 0 {
		return
	}
	usual := arch.UsualSwitches(c.sides[0].Machine)
	for _, size := range []uint64{32, 64} { // many libraries use wide vectors inside, and few pass one
		if !slices.ContainsFunc(c.exports[0], func(s symbol) bool { return c.sides[0].passesVector(s.typ, size) }) {
			delete(usual, arch.VectorTopic(size))
		}
	}
	sources := [2][]string{slices.Sorted(maps.Keys(units[0])), slices.Sorted(maps.Keys(units[1]))}
	for _, topic := range slices.Sorted(maps.Keys(usual)) {
		everywhere := [2][]string{choicesOf(all[0], topic), choicesOf(all[1], topic)}
		for side, other := range [2]int{1, 0} {
			for _, source := range sources[side] {
				var choices [2][]string
				choices[side], choices[other] = choicesOf(units[side][source], topic), everywhere[other]
				if namesakes, ok := units[other][source]; ok {
					choices[other] = choicesOf(namesakes, topic)
				}
				isNew := func(choice string) bool { return !slices.Contains(choices[other], choice) }
				switch {
				case !slices.ContainsFunc(choices[side], isNew):
				case len(choices[other]) > 0:
					c.compareABI(topic, strings.Join(choices[0], " and "), strings.Join(choices[1], " and "))
				case usual[topic] != "" && !slices.Equal(choices[side], []string{usual[topic]}):
					c.skip("(switches)", "one file's compiler was asked for another ABI, and the other's did not record its switches")
				}
			}
		}
	}
}

// passesVector reports whether a function takes or returns a vector of a size, bare or as all of a struct.
func (s *side) passesVector(function *ctype.Type, size uint64) bool {
	isVector := func(id ctype.ID) bool {
		if own, _ := s.Types.Size(id); own != size {
			return false
		}
		for range cdecl.MaxDepth {
			switch t := s.Types.Type(s.Types.Resolve(id)); {
			case t == nil:
				return false
			case len(t.Members) == 1, t.Kind == ctype.Union && len(t.Members) > 0:
				id = t.Members[0].Type
			case t.Kind == ctype.Array && t.Count == 1:
				id = t.Ref
			default:
				return t.Vector
			}
		}
		return false
	}
	return function.Kind == ctype.Function && (isVector(function.Ref) || slices.ContainsFunc(function.Params, isVector))
}

// choicesOf returns the choices that some units record, in order and each once.
func choicesOf(units []arch.ABI, topic string) (choices []string) {
	for _, unit := range units {
		if choice := unit[topic]; choice != "" && !slices.Contains(choices, choice) {
			choices = append(choices, choice)
		}
	}
	slices.Sort(choices)
	return choices
}
