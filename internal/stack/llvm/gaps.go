package llvm

import (
	"math"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// LLVM 22 leaves calls out of its records, and nothing in them shows it:
//
//	Thumb, MIPS, LoongArch          direct calls
//	PowerPC, s390x, SPARC           indirect calls
//	AArch64 and A32, at -O0         indirect calls
//	every target                    calls of virtual destructors
//
// For the last two rows the code tells which functions have an indirect call.
// For the rest, and on any target not named here, no function is complete.

func (b *builder) addGaps() {
	scan, extents, destructors := newScanner(b.Processor), b.extents(), b.hasVirtualDestructors()
	for id, entry := range b.entries {
		r, f := b.records.Functions[entry], &b.graph.Functions[id]
		if r == nil {
			f.Reasons = append(f.Reasons, graph.Reason{Kind: graph.MissingCalls, Detail: "compiled without " + callsFlag})
			continue
		}
		if omitted := b.omittedCalls(r, destructors, scan != nil); omitted != "" {
			f.Reasons = append(f.Reasons, graph.Reason{Kind: graph.MissingCalls, Detail: omitted})
			b.untyped[entry] = destructors // Thumb's other indirect calls are recorded
			b.note(omitted + ", so the call graph is not complete")
			continue
		}
		if scan == nil || (len(r.Indirect) > 0 && !destructors) {
			continue
		}
		// A type stands for any number of calls, so a surplus proves nothing; but one of them may be a destructor's.
		code := b.CodeFrom(entry)
		code = code[:min(uint64(len(code)), extents[id])]
		if calls := scan(entry, code); len(calls) > len(r.Indirect) {
			site := graph.Site{Depth: f.Frame, Detail: "a call for which LLVM may have recorded no type"}
			if len(calls) == 1 {
				site.At = graph.At(calls[0])
			}
			f.Sites, b.untyped[entry] = append(f.Sites, site), true
		}
	}
}

func (b *builder) note(text string) {
	if !slices.Contains(b.graph.Notes, text) {
		b.graph.Notes = append(b.graph.Notes, text)
	}
}

// omittedCalls says which calls may be missing from a record, and will not be found by a search of the code.
func (b *builder) omittedCalls(r *Record, destructors, canSearch bool) string {
	switch records := b.Processor.LLVM; {
	case records == arch.MayOmitAnyCall:
		return "LLVM may omit calls on " + b.Processor.Name
	case records == arch.OmitsIndirectCalls:
		return "LLVM omits indirect calls on PowerPC"
	case records == arch.OmitsThumbCalls && r.thumb:
		return "LLVM omits direct calls in Thumb code"
	case destructors && !canSearch:
		return "LLVM omits calls of virtual destructors"
	}
	return ""
}

// hasVirtualDestructors looks for a deleting destructor, which only a virtual one has.
func (b *builder) hasVirtualDestructors() bool {
	return slices.ContainsFunc(b.graph.Functions, func(f graph.Function) bool {
		return strings.HasPrefix(f.Name, "_Z") && strings.HasSuffix(f.Name, "D0Ev")
	})
}

// extents returns the size of each function with a record: its symbol's, else its FDE's, and at most the room up to the next.
func (b *builder) extents() []uint64 {
	frames := &cfi.Table{}
	if b.names.isStripped {
		if table, err := b.CallFrames(); err == nil { // without it, more code is searched
			frames = table
		}
	}
	sizes := make([]uint64, len(b.entries))
	for i, entry := range b.entries {
		sizes[i] = math.MaxUint64
		if symbol := b.names.functions[entry].Largest(); symbol != nil && symbol.Size > 0 {
			sizes[i] = symbol.Size
		} else if d := frames.Find(entry); d != nil {
			sizes[i] = d.End - entry
		}
		if i+1 < len(sizes) {
			sizes[i] = min(sizes[i], b.entries[i+1]-entry)
		}
	}
	return sizes
}
