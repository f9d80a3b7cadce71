package dump

import "github.com/innards-dev/innards/ctype"

// tally sums a series of numbers.
type tally struct {
	Count   uint64 `json:"count"`
	Total   uint64 `json:"total"`
	Maximum uint64 `json:"maximum"`
}

func (t *tally) add(n uint64) { t.Count, t.Total, t.Maximum = t.Count+1, t.Total+n, max(t.Maximum, n) }

type statistics struct {
	Objects       int            `json:"objects"`
	Arguments     tally          `json:"function_arguments"`
	Types         int            `json:"types"`
	Kinds         map[string]int `json:"kinds"`
	StructMembers tally          `json:"struct_members"`
	StructSizes   tally          `json:"struct_sizes"`
	UnionMembers  tally          `json:"union_members"`
	UnionSizes    tally          `json:"union_sizes"`
	Enumerators   tally          `json:"enumerators"`
	StringLengths tally          `json:"string_lengths"` // the NUL included
}

// count takes an ellipsis for an argument if asked, as FreeBSD does.
func (s *subject) count(ellipsis bool) *statistics {
	stats := &statistics{Objects: len(s.Objects), Types: s.Types.Len(), Kinds: map[string]int{}}
	for _, f := range s.Functions {
		if f.Kind == ctype.Function {
			arguments := uint64(len(f.Params))
			if f.Variadic && ellipsis {
				arguments++
			}
			stats.Arguments.add(arguments)
		}
	}
	for _, t := range s.Types.All() {
		stats.Kinds[t.Kind.String()]++
		switch t.Kind {
		case ctype.Struct:
			stats.StructMembers.add(uint64(len(t.Members)))
			stats.StructSizes.add(t.Size)
		case ctype.Union:
			stats.UnionMembers.add(uint64(len(t.Members)))
			stats.UnionSizes.add(t.Size)
		case ctype.Enum:
			stats.Enumerators.add(uint64(len(t.Enumerators)))
		}
	}
	for _, text := range s.strings() {
		stats.StringLengths.add(uint64(len(text)) + 1)
	}
	return stats
}

func (t textWriter) statistics() {
	stats := t.count(!t.illumos)
	line := func(label string, value any) { t.printf("  %-36s= %v\n", label, value) }
	average := func(label string, series tally) {
		if series.Count > 0 {
			t.printf("  %-36s= %.2f\n", label, float32(series.Total)/float32(series.Count))
		}
	}
	line("total number of data objects", stats.Objects)
	t.printf("\n")
	line("total number of functions", stats.Arguments.Count)
	line("total number of function arguments", stats.Arguments.Total)
	line("maximum argument list length", stats.Arguments.Maximum)
	average("average argument list length", stats.Arguments)
	t.printf("\n")
	line("total number of types", stats.Types)
	plurals := [...]string{
		"unknowns (holes)", "integers", "floats", "pointers", "arrays", "func types", "structs", "unions",
		"enums", "forward tags", "typedefs", "volatile types", "const types", "restrict types",
	}
	for i := range plurals {
		kind := ctype.Kind((i + 1) % len(plurals)) // unknowns come last
		line("total number of "+plurals[kind], stats.Kinds[kind.String()])
	}
	aggregate := func(kind string, members, sizes tally) {
		t.printf("\n")
		line("total number of "+kind+" members", members.Total)
		line("maximum number of "+kind+" members", members.Maximum)
		line("total size of all "+kind+"s", sizes.Total)
		line("maximum size of a "+kind, sizes.Maximum)
		average("average number of "+kind+" members", members)
		average("average size of a "+kind, sizes)
	}
	aggregate("struct", stats.StructMembers, stats.StructSizes)
	aggregate("union", stats.UnionMembers, stats.UnionSizes)
	t.printf("\n")
	line("total number of enum members", stats.Enumerators.Total)
	line("maximum number of enum members", stats.Enumerators.Maximum)
	average("average number of enum members", stats.Enumerators)
	t.printf("\n")
	if t.illumos {
		line("total number of strings", stats.StringLengths.Count)
	} else {
		line("total number of unique strings", stats.StringLengths.Count)
	}
	line("bytes of string data", stats.StringLengths.Total)
	line("maximum string length", stats.StringLengths.Maximum)
	average("average string length", stats.StringLengths)
	t.printf("\n")
}
