package merge

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/status"
)

// checkRelated fails if none of the objects that a user named went into the link, as after a wrong
// variable in a Makefile: their types would pass for the output's. If only some did not, it warns.
func (x *matcher) checkRelated() error {
	if f := x.linked; f.Type == elf.ET_CORE || (f.Section(".debug_info.dwo") != nil && f.Section(".text") == nil) {
		return f.Errorf("a core or a .dwo is not the result of a link")
	}
	if table := x.symbols.Table; table == nil || len(x.outputs) == 0 || table.Type != elf.SHT_SYMTAB {
		return nil
	}
	supplies := make([]bool, len(x.inputs))
	for _, out := range x.outputs {
		for _, s := range out.sources {
			supplies[s.input] = true
		}
	}
	if err := x.checkFresh(supplies); err != nil {
		return err
	}
	var strangers, loose []string
	anyLinked := false
	for i := range x.inputs {
		in := &x.inputs[i]
		hasGlobals := slices.ContainsFunc(in.symbols, func(s inputSymbol) bool { return s.strength == strong })
		anyLinked = anyLinked || supplies[i]
		if !supplies[i] && in.typed && in.claimed && hasGlobals {
			strangers = append(strangers, in.name)
			if !in.member {
				loose = append(loose, in.name)
			}
		}
	}
	switch {
	case len(strangers) > 0 && !anyLinked:
		return x.linked.Errorf("it was not linked from these inputs, which supply none of its symbols: %s", status.Examples(strangers))
	case len(loose) > 0:
		x.Log.Warnf(x.linked.Name, "it has the types but none of the symbols of %s: %s", status.Count(len(loose), "input"), status.Examples(loose))
	}
	return nil
}
