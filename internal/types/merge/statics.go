package merge

import (
	"slices"

	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// A symbol table lists each source file's statics after a STT_FILE symbol, so
// statics are matched by pairing the files of the output with those of the inputs.

type inputFile struct {
	input   int
	statics map[symbolKey]*inputSymbol
	paired  bool
}

type outputFile struct {
	index  int
	locals []*outputSymbol
	paired bool
}

// namesakes is the files of one name, each side in its own order.
type namesakes struct {
	inputs  []*inputFile
	outputs []*outputFile
}

// matchStatics pairs the files of each name by the best evidence first: addresses, the order of the link, and contents.
func (x *matcher) matchStatics() {
	byName := map[dedup.Name]*namesakes{}
	files := make([]outputFile, len(x.symbols.Files))
	for i := range x.outputs {
		if out := &x.outputs[i]; out.Local() {
			files[out.File].locals = append(files[out.File].locals, out)
		}
	}
	for i, file := range x.symbols.Files {
		name := x.set.Name(file)
		if byName[name] == nil {
			byName[name] = &namesakes{}
		}
		files[i].index = i
		byName[name].outputs = append(byName[name].outputs, &files[i])
	}
	for i := range x.inputs {
		if x.seemsUnlinked(&x.inputs[i]) {
			continue
		}
		for j, file := range x.inputs[i].sourceFiles(i) {
			if group := byName[x.inputs[i].files[j]]; group != nil && (j > 0 || len(file.statics) > 0) {
				group.inputs = append(group.inputs, file)
			}
		}
	}
	for _, group := range byName {
		if len(group.inputs) == 1 && len(group.outputs) == 1 {
			input := group.inputs[0].input
			x.position[input] = max(x.position[input], group.outputs[0].index)
		}
	}
	for _, group := range byName {
		x.pairByAddress(group)
		group.inputs = slices.DeleteFunc(group.inputs, func(f *inputFile) bool { return f.paired || len(f.statics) == 0 })
		group.outputs = slices.DeleteFunc(group.outputs, func(f *outputFile) bool { return f.paired || len(f.locals) == 0 })
		if !x.pairInOrder(group) {
			x.pairByContents(group)
		}
	}
}

func (in *input) sourceFiles(index int) []*inputFile {
	files := make([]*inputFile, len(in.files))
	for i := range files {
		files[i] = &inputFile{input: index, statics: map[symbolKey]*inputSymbol{}}
	}
	for i := range in.symbols {
		if s := &in.symbols[i]; s.strength == local {
			files[s.file].statics[s.symbolKey] = s
		}
	}
	return files
}

func (x *matcher) pair(in *inputFile, file *outputFile) {
	in.paired, file.paired = true, true
	for _, out := range file.locals {
		if s := in.statics[out.symbolKey]; s != nil && x.sizeFits(s, out) {
			out.sources = append(out.sources, s)
		}
	}
}

// pairByAddress pairs the files in which a static is where an anchor says it must be.
func (x *matcher) pairByAddress(group *namesakes) {
	type placed struct {
		symbolKey
		address uint64
	}
	// Folding identical code can put two files' statics in one place.
	expected := map[placed][]*inputFile{}
	for _, in := range group.inputs {
		for key, s := range in.statics {
			if address, known := x.expectedAddress(s); known {
				expected[placed{key, address}] = append(expected[placed{key, address}], in)
			}
		}
	}
	for _, file := range group.outputs {
		for _, out := range file.locals {
			if owners := expected[placed{out.symbolKey, out.address}]; len(owners) == 1 && !owners[0].paired {
				x.pair(owners[0], file)
				break
			}
		}
	}
}

// pairInOrder serves when as many files are left on each side, and the order of the link is known.
func (x *matcher) pairInOrder(group *namesakes) bool {
	if len(group.inputs) != len(group.outputs) ||
		(len(group.inputs) > 1 && !sortInLinkOrder(x, group.inputs, func(f *inputFile) int { return f.input })) {
		return false
	}
	for i, file := range group.outputs {
		if !x.compatible(group.inputs[i], file, len(group.inputs) > 1) {
			return false
		}
	}
	for i, file := range group.outputs {
		x.pair(group.inputs[i], file)
	}
	return true
}

// pairByContents gives each output file every input that it could be.
func (x *matcher) pairByContents(group *namesakes) {
	const maxComparisons = 1 << 22
	if len(group.inputs)*len(group.outputs) > maxComparisons {
		return
	}
	fitting := make([][]*inputFile, len(group.outputs))
	claims := map[*inputFile]int{}
	for i, file := range group.outputs {
		for _, in := range group.inputs {
			if x.compatible(in, file, true) {
				fitting[i] = append(fitting[i], in)
				claims[in]++
			}
		}
	}
	for i, file := range group.outputs {
		for _, in := range fitting[i] {
			x.pair(in, file)
		}
		// With more claims than inputs, this file may be one that was not given.
		if slices.ContainsFunc(fitting[i], func(in *inputFile) bool { return claims[in] > len(fitting[i]) }) {
			for _, out := range file.locals {
				if len(out.sources) > 0 {
					out.sources = append(out.sources, &inputSymbol{}) // of no known type, so that match is unsure
				}
			}
		}
	}
}

// compatible reports whether an output file could have come from an input file.
// A linker drops statics, and adds symbols of its own, which count against the
// pair only if it is strict.
func (x *matcher) compatible(in *inputFile, file *outputFile, strict bool) bool {
	for _, out := range file.locals {
		s := in.statics[out.symbolKey]
		if s != nil && !x.couldBe(s, out) {
			return false
		}
		if s == nil && strict && x.globals[out.symbolKey] == nil && out.Size != 0 {
			return false
		}
	}
	return true
}
