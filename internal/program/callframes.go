package program

import (
	"cmp"

	"github.com/innards-dev/innards/internal/format/cfi"
)

// FDEAt returns the call frame information for an address, or nil. If the file has none for it, that
// is looked for where strip moves .debug_frame. An error may come with an FDE that was read before it.
func (p *Program) FDEAt(address uint64) (*cfi.FDE, error) {
	own, ownErr := p.callFrames()
	if fde := own.Find(address); fde != nil {
		return fde, ownErr
	}
	separate, err := p.separateCallFrames()
	return separate.Find(address), cmp.Or(ownErr, err)
}

// readSeparateCallFrames reads those of the debug file, or else of MiniDebugInfo. Whoever needs
// the lines or the symbols reports why there is no such file.
func (p *Program) readSeparateCallFrames() (*cfi.Table, error) {
	if debug, err := p.debugFile(); err == nil && debug.File != p.File {
		return cfi.ReadDebugFrame(debug.File)
	}
	if mini, _ := OpenMini(p.File); mini != nil {
		return cfi.ReadDebugFrame(mini)
	}
	return &cfi.Table{}, nil
}
