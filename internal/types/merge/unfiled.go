package merge

import "slices"

// strip -g removes the STT_FILE symbols, from the linked file or from an object. Their statics are then matched one by one.

// unfiledStatics lists the statics of the inputs that no pair of files could have accounted for, and that are still unused.
func (x *matcher) unfiledStatics() map[symbolKey][]*inputSymbol {
	statics := map[symbolKey][]*inputSymbol{}
	for i := range x.inputs {
		in := &x.inputs[i]
		if (len(x.symbols.Files) > 1 && len(in.files) > 1) || x.seemsUnlinked(in) {
			continue
		}
		for j := range in.symbols {
			s := &in.symbols[j]
			isUser := func(out *outputSymbol) bool { return slices.Contains(out.sources, s) }
			if s.strength == local && !slices.ContainsFunc(x.byKey[s.symbolKey], isUser) {
				statics[s.symbolKey] = append(statics[s.symbolKey], s)
			}
		}
	}
	return statics
}

func (x *matcher) unmatchedLocals(key symbolKey) []*outputSymbol {
	return slices.DeleteFunc(slices.Clone(x.byKey[key]), func(out *outputSymbol) bool { return !out.Local() || out.sources != nil })
}

// matchUnfiledByAddress serves the statics that are where an anchor says they must be.
func (x *matcher) matchUnfiledByAddress() {
	for key, statics := range x.unfiledStatics() {
		for _, out := range x.unmatchedLocals(key) {
			for _, s := range statics {
				if address, isKnown := x.expectedAddress(s); isKnown && address == out.address && x.couldBe(s, out) {
					out.sources = append(out.sources, s)
				}
			}
		}
	}
}

// matchUnfiledByName pairs the rest in the order of the link, or else gives each symbol every static that it could be.
func (x *matcher) matchUnfiledByName() {
	for key, statics := range x.unfiledStatics() {
		outs := slices.DeleteFunc(x.unmatchedLocals(key), func(out *outputSymbol) bool {
			return !slices.ContainsFunc(statics, func(s *inputSymbol) bool { return x.couldBe(s, out) })
		})
		if len(outs) == len(statics) && sortInLinkOrder(x, statics, func(s *inputSymbol) int { return s.input }) &&
			slices.EqualFunc(statics, outs, x.couldBe) {
			for i, out := range outs {
				out.sources = statics[i : i+1 : i+1]
			}
			continue
		}
		ofSize := map[uint64]int{}
		for _, out := range outs {
			ofSize[out.Size]++
		}
		for _, out := range outs {
			out.sources = slices.DeleteFunc(slices.Clone(statics), func(s *inputSymbol) bool { return !x.couldBe(s, out) })
			if ofSize[out.Size] > len(out.sources) { // it may be of an object that was not given
				out.sources = append(out.sources, &inputSymbol{})
			}
		}
	}
}
