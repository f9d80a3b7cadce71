package program

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/format/gopcln"
)

// GoTable returns the table of functions and lines that Go's runtime uses. It is nil with an error, and in any other program.
func (p *Program) GoTable() (*gopcln.Table, error) { return p.goTable() }

func (p *Program) readGoTable() (*gopcln.Table, error) {
	return gopcln.Read(p.File, func(address uint64) uint64 {
		if image, err := p.Image(); err == nil {
			if r := image.RelocationAt(address, p.File.WordSize); r != nil && r.IsKnown {
				return r.Value
			}
		}
		return 0
	})
}

// GoText returns where the code is that Go's compiler and assembler made. It is empty in any other program, whose symbols it does not read.
func (p *Program) GoText() Range {
	if !gopcln.IsGo(p.File) {
		return Range{}
	}
	if table, _ := p.GoTable(); table != nil {
		start, end := table.Text()
		return Range{start, end}
	}
	symbols, _ := p.Symbols()
	start, end := symbols.Named("runtime.text"), symbols.Named("runtime.etext")
	if len(start) == 0 || len(end) == 0 {
		return Range{}
	}
	return Range{start[0].Address, end[0].Address}
}

// addGo adds the functions that only Go's table still names.
func (r *symbolReader) addGo() {
	table, err := r.program.GoTable()
	if err != nil {
		r.program.options.Log.Warn(err)
	}
	if table == nil {
		return
	}
	isNamed := r.namedCode()
	for i := range table.Len() {
		f := table.Function(i)
		if name, end := f.Name(), f.End(); name != "" && end > f.Entry && !isNamed[f.Entry] {
			r.keep(functionKind, Symbol{Name: name, Address: f.Entry, Size: end - f.Entry, info: elf.ST_INFO(elf.STB_LOCAL, elf.STT_FUNC), InCode: true})
		}
	}
}
