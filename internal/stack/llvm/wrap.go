package llvm

import (
	"cmp"
	"slices"
	"strings"
)

// separateWrapped undoes what lld's --wrap=f does to the records: it takes the address in f's own record
// for a call, and so joins that record to __wrap_f's. Of the two, the wrapper's is the one that calls f.
func (b *builder) separateWrapped() {
	wrappers := map[string]*Record{}
	for entry, r := range b.records.Functions {
		for _, s := range b.names.functions[entry] {
			if name, isWrapper := strings.CutPrefix(s.Name, "__wrap_"); isWrapper && len(r.joins) == 1 {
				wrappers[name] = r
			}
		}
	}
	if len(wrappers) == 0 {
		return
	}
	for entry, symbols := range b.names.functions {
		var joined *Record
		for _, s := range symbols {
			joined = cmp.Or(joined, wrappers[s.Name])
		}
		if joined == nil || b.records.Functions[entry] != nil {
			continue
		}
		callsIt := func(callees []reference) bool {
			return slices.ContainsFunc(callees, func(r reference) bool { return r.address == entry })
		}
		wrapper, wrapped := joined.callees[:joined.joins[0]], joined.callees[joined.joins[0]:]
		if callsIt(wrapped) {
			wrapper, wrapped = wrapped, wrapper
		}
		if callsIt(wrapper) && !callsIt(wrapped) {
			own := *joined
			own.callees, joined.callees = wrapped, wrapper
			b.records.Functions[entry] = &own
		}
	}
}
