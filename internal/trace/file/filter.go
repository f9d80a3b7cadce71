package file

import "math"

// Filter is how the recording was narrowed. The functions that were left out by name show in the links of [Measures].
type Filter struct {
	Depth     int    // the levels of calls that were kept, or 0 for all
	WasPaused bool   // by the program, while it made calls
	MinTime   uint64 // calls that took fewer nanoseconds were left out
	OwnCode   bool   // the standard library and system headers were left out

	Only, Exclude string // the patterns that were given, with commas between them
}

// AddFilter notes which calls were left out on purpose. The last note counts.
func (w *Writer) AddFilter(f Filter) {
	w.record(filterRecord, []string{f.Only, f.Exclude}, uint64(f.Depth), asNumber(f.WasPaused), f.MinTime, asNumber(f.OwnCode))
}

func (c *record) filter() Filter {
	return Filter{
		Depth: int(min(c.number(0), math.MaxInt32)), WasPaused: c.number(1) != 0, MinTime: min(c.number(2), math.MaxInt64), OwnCode: c.number(3) != 0,
		Only: c.string(0), Exclude: c.string(1),
	}
}
