package ci

import (
	"cmp"
	"debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/program"
)

// Symbols is the code that an object or a linked program defines. It tells what a .ci does not:
// whether a function is static or weak, and which names are aliases.
type Symbols struct {
	list     []symbol
	globals  map[string]int    // index into list
	locals   map[[2]string]int // by source file and name; -1 if there are several
	sources  map[string]bool   // the files whose statics are listed
	depths   map[uint64]int64  // see readDepths
	isAllGNU bool
}

type symbol struct {
	name    string
	binding binding
	address uint64
	// resolver marks an IFUNC, whose address is not that of the code that a call reaches.
	resolver bool
}

// binding is how a definition competes with its namesakes.
type binding uint8

const (
	strong binding = iota
	weak           // COMDAT too
	local
	localOrWeak // GCC writes the two alike
)

// ReadSymbols copies what Link needs of a file's symbols. It returns nil for a stripped file.
func ReadSymbols(p *program.Program) (*Symbols, error) {
	all, err := p.Symbols()
	if err != nil || !all.Table.IsFull() {
		return nil, err
	}
	t := &Symbols{globals: map[string]int{}, locals: map[[2]string]int{}, sources: map[string]bool{}}
	t.depths, t.isAllGNU = readDepths(p), p.IsAllGNU()
	for _, source := range all.Sources {
		t.sources[strings.Clone(baseName(source))] = true
	}
	for _, s := range codeInTableOrder(all) {
		t.add(s)
	}
	return t, nil
}

// codeInTableOrder returns the symbols that a call may name. Some are absolute, as those of a chip's ROM are.
func codeInTableOrder(all *program.Symbols) (code []*program.Symbol) {
	for _, list := range []program.List{all.Functions(), all.IFUNCs(), all.CodeLabels(), all.Absolute()} {
		for i := range list {
			s := &list[i]
			isCode := s.Type() == elf.STT_FUNC || s.Type() == elf.STT_GNU_IFUNC || s.IsGlobalCodeLabel()
			if isCode && s.Index != 0 { // a name from GSYM has neither a binding nor a source file
				code = append(code, s)
			}
		}
	}
	slices.SortFunc(code, func(a, b *program.Symbol) int { return cmp.Compare(a.Index, b.Index) })
	return code
}

func (t *Symbols) add(s *program.Symbol) {
	entry := symbol{name: strings.Clone(s.Name), address: s.Address, resolver: s.Type() == elf.STT_GNU_IFUNC}
	switch s.Bind() {
	case elf.STB_LOCAL:
		entry.binding = local
		key := [2]string{strings.Clone(baseName(s.File)), entry.name}
		if _, taken := t.locals[key]; taken {
			t.locals[key] = -1
		} else {
			t.locals[key] = len(t.list)
		}
	case elf.STB_WEAK:
		entry.binding = weak
		fallthrough
	default:
		t.globals[entry.name] = len(t.list)
	}
	t.list = append(t.list, entry)
}

// global returns the symbol that is not a static. GNU ld lists those that it made local under no file.
func (t *Symbols) global(name string) *symbol {
	if t == nil {
		return nil
	}
	if i, found := t.globals[name]; found {
		return &t.list[i]
	}
	s, _ := t.local("", name)
	return s
}

// local returns the static of a source file. If files of one name each have it, it is found but nil.
func (t *Symbols) local(source, name string) (s *symbol, found bool) {
	if t == nil {
		return nil, false
	}
	i, found := t.locals[[2]string{baseName(source), name}]
	if !found || i < 0 {
		return nil, found
	}
	return &t.list[i], true
}

// lists reports whether the table has a source file's statics, which strip -x and ld -x remove.
func (t *Symbols) lists(source string) bool { return t.sources[baseName(source)] }

func (t *Symbols) isFromGNULinker() bool { return t != nil && t.isAllGNU }

func baseName(file string) string {
	if file == "" {
		return ""
	}
	return path.Base(strings.ReplaceAll(file, `\`, "/"))
}
