package frame

import (
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/amd64"
	"github.com/innards-dev/innards/internal/arch/arm64"
	"github.com/innards-dev/innards/internal/arch/riscv"
	"github.com/innards-dev/innards/internal/arch/thumb"
	"github.com/innards-dev/innards/internal/binio"
)

// The files in testdata are assembler's listings, one for each instruction set. A case looks like this:
//
//	== what it shows
//	want frame 16; call g 16
//	f:
//		50              | push %rax
//		e8 02 00 00 00  | call g
//		...
//
// Only the bytes count, which are laid end to end from origin. A label is a function that runs to the next, unless
// it starts with a dot, or is followed by "data". Other words after it are in the methods of listing. The walk is of f.

const origin = 0x10000

// listing is one case, and its Program.
type listing struct {
	Unanalysed
	name, want string
	bytes      []byte
	symbols    []listedSymbol
	labels     map[string]uint64
}

type listedSymbol struct {
	name  string
	start uint64
	words []string
}

func (s *listedSymbol) is(word string) bool { return s != nil && slices.Contains(s.words, word) }

func conventions() map[string]Convention {
	return map[string]Convention{
		"amd64":   {Machine: amd64.Machine()},
		"arm64":   {Machine: arm64.Machine()},
		"riscv64": {Machine: riscv.Machine(8, "")},
		"thumb":   {Machine: thumb.Machine(), InitialSP: 0x2000_8000, ExceptionReturn: 0xffff_ff80, Watched: []uint64{0xe000_ed08}},
	}
}

func readListings(t testing.TB, set string) (listings []*listing) {
	text, err := os.ReadFile("testdata/" + set + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range strings.Split(string(text), "== ")[1:] {
		lines := strings.Split(strings.TrimSpace(block), "\n")
		l := &listing{Unanalysed: Unanalysed{conventions()[set].Machine}, name: lines[0], want: strings.TrimPrefix(lines[1], "want "), labels: map[string]uint64{}}
		for _, line := range lines[2:] {
			if err := l.add(line); err != nil {
				t.Fatalf("%s: %v", l.name, err)
			}
		}
		listings = append(listings, l)
	}
	return listings
}

func (l *listing) add(line string) error {
	if digits, _, isCode := strings.Cut(line, "|"); isCode {
		code, err := hex.DecodeString(strings.Join(strings.Fields(digits), ""))
		l.bytes = append(l.bytes, code...)
		return err
	}
	name, words, _ := strings.Cut(line, ":")
	l.labels[name] = l.end()
	if name[0] != '.' {
		l.symbols = append(l.symbols, listedSymbol{name, l.end(), strings.Fields(words)})
	}
	return nil
}

func (l *listing) end() uint64 { return origin + uint64(len(l.bytes)) }

func (l *listing) symbolAt(address uint64) (s *listedSymbol, end uint64) {
	end = l.end()
	for i := len(l.symbols) - 1; i >= 0 && address < end; i-- {
		if l.symbols[i].start <= address {
			return &l.symbols[i], end
		}
		end = l.symbols[i].start
	}
	return nil, 0
}

// Part takes the labels .try, .catch and .pad for a range of code and its landing pad.
func (l *listing) Part(address uint64) (Part, bool) {
	s, end := l.symbolAt(address)
	if s == nil || s.is("data") {
		return Part{}, false
	}
	isSized := !s.is("unsized")
	p := Part{Start: s.start, Code: l.bytes[s.start-origin : end-origin], IsSized: isSized, IsAllCode: isSized && !s.is("unmapped")}
	if pad, hasPad := l.labels[".pad"]; hasPad && s.name == "f" {
		p.Pads = []Pad{{Range{Start: l.labels[".try"], End: l.labels[".catch"]}, pad}}
	}
	return p, true
}

func (l *listing) Constant(address uint64, size int, _ bool) (uint64, bool) {
	if address < origin || address > l.end()-uint64(size) {
		return 0, false
	}
	return binio.Little.Uint(l.bytes[address-origin:][:size]), true
}

func (l *listing) MayBeAddress(n uint64, _ bool) bool { return n >= origin && n < l.end() }

// GivesForeign takes the second 256 MiB for a ROM.
func (l *listing) GivesForeign(address uint64, _ bool) bool { return address>>28 == 1 }

func (l *listing) Callee(address uint64) Callee {
	s, _ := l.symbolAt(address)
	if s == nil || s.start != address || s.is("data") {
		return Callee{Preserves: l.Machine.Preserved}
	}
	return Callee{
		IsEntry: true, IsKnown: true, Preserves: l.Machine.Preserved,
		NoReturn: s.is("noreturn"), MustInline: s.is("inline"), ReturnsTwice: s.is("twice"),
	}
}

func (l *listing) function() *Function {
	part, _ := l.Part(l.labels["f"])
	return &Function{Entry: part.Start, Parts: []Part{part}}
}

func (l *listing) nameOf(pointer uint64) string {
	for name, address := range l.labels {
		if address == pointer&^l.Machine.CodeBit && name[0] != '.' {
			return name
		}
	}
	return fmt.Sprintf("%#x", pointer)
}

// describe gives the frame, each call and site with its depth, the problems, and what else a caller must know.
func (l *listing) describe(r *Result) string {
	items := []string{fmt.Sprint("frame ", r.Frame)}
	add := func(is bool, format string, args ...any) {
		if is {
			items = append(items, fmt.Sprintf(format, args...))
		}
	}
	verbs := map[bool]string{false: "call", true: "jump"}
	for _, call := range r.Calls {
		add(true, "%s %s %d", verbs[call.Tail], l.nameOf(call.Target), call.Depth)
	}
	for _, site := range r.Sites {
		add(true, "%s %s %d", verbs[site.Tail], l.describeTargets(&site), site.Depth)
	}
	for _, p := range r.Problems {
		add(true, "%s", [...]string{"dynamic", "switch", "thread switch", "undecodable", "unbalanced"}[p.Kind])
	}
	for _, pointer := range r.References {
		add(l.Callee(pointer-l.Machine.CodeBit).IsEntry, "takes %s", l.nameOf(pointer))
	}
	for _, pointer := range r.Returned {
		add(l.MayBeAddress(pointer, false), "gives %s", l.nameOf(pointer))
	}
	for _, pointer := range r.Redirects {
		add(true, "redirects to %s", l.nameOf(pointer))
	}
	for _, s := range r.Stores {
		add(s.IsKnown, "stores %s at %#x", l.nameOf(s.Value), s.Start)
	}
	add(r.Clobbers != 0, "clobbers a saved register")
	add(r.ReturnEscapes, "its return address escapes")
	add(len(r.PassedOn) > 0, "passes on VTOR")
	add(len(r.Offsets) > 0, "adds offsets")
	add(r.HasUnresolvedJump, "unresolved jump")
	add(r.LeavesOutCode, "leaves out code")
	return strings.Join(items, "; ")
}

// describeTargets gives "?" for none, and a table with no limit by its name.
func (l *listing) describeTargets(site *Site) string {
	var names []string
	for _, pointer := range site.Targets {
		names = append(names, l.nameOf(pointer))
	}
	for _, t := range site.Tables {
		if t.Count == 0 || t.Count > 16 {
			names = append(names, l.nameOf(t.Start)+"...")
			continue
		}
		for i := range t.Count {
			pointer, _ := t.Entry(l, i, l.Machine.WordSize)
			names = append(names, l.nameOf(pointer))
		}
	}
	slices.Sort(names)
	switch {
	case site.IsForeign:
		return "foreign"
	case names == nil:
		return "?"
	}
	return fmt.Sprint(slices.Compact(names))
}
