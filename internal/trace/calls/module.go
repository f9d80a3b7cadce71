package calls

import (
	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// Module is a program or a library. One serves every process that loads it.
type Module struct {
	path string
	file *elffile.File
	code *codemap.Map
}

// Module adds a program or a library, and takes over its file. That is nil if it is gone or has been
// rebuilt: its functions are then named by address, and their calls are inferred.
func (b *Builder) Module(path string, f *elffile.File) *Module {
	m := &Module{path: path, file: f}
	if f != nil {
		m.code = codemap.New(f, b.options.Debug)
	}
	b.modules = append(b.modules, m)
	return m
}

func (m *Module) close() {
	if m.file != nil {
		m.code.Close()
		m.file.Close()
	}
}
