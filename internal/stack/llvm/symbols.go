package llvm

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
)

// names is what a file calls its code. The strings share the file's memory.
type names struct {
	isStripped bool
	functions  map[uint64]program.List // by entry, the best name first
	ifuncs     map[uint64]string       // by the resolver's entry; the name may be empty
	image      *program.Image          // for the imports that PLT stubs lead to
}

func readNames(p *program.Program) (*names, error) {
	image, err := p.Image()
	if err != nil {
		return nil, err
	}
	symbols, err := p.Symbols()
	if err != nil {
		return nil, err
	}
	n := &names{isStripped: !symbols.Table.IsFull(), functions: map[uint64]program.List{}, ifuncs: map[uint64]string{}, image: image}
	for aliases := range symbols.Functions().ByAddress() {
		n.functions[aliases[0].Address] = slices.Clip(aliases)
	}
	for _, label := range symbols.CodeLabels() {
		if label.IsGlobalCodeLabel() {
			n.functions[label.Address] = append(n.functions[label.Address], label)
		}
	}
	// The relocations know the resolvers even of a stripped file.
	for _, external := range image.Externals {
		if external.Name == "" {
			n.ifuncs[external.Resolver] = ""
		}
	}
	for aliases := range symbols.IFUNCs().ByAddress() {
		n.ifuncs[aliases[0].Address] = aliases[0].Name
	}
	return n, nil
}

// importName is a symbol's name without its version.
func importName(symbol string) string {
	return strings.Clone(symname.Unversioned(symbol))
}
