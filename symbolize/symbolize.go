// Package symbolize turns the code addresses of an ELF file into functions,
// source files and lines, with the calls that were inlined there.
//
// It uses the best source that the file has: DWARF, in the file or in a separate
// debug file; then GSYM, as `innards embed` adds it; then .symtab, MiniDebugInfo
// and .dynsym. A debuginfod server is asked only if DEBUGINFOD_URLS is set.
package symbolize

import (
	"errors"
	"strings"
	"sync"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
)

// Frame is a place in the source. What is not known is empty, or zero.
type Frame struct {
	Function string // demangled
	Symbol   string // the same name as the linker has it
	File     string
	Line     int
	Column   int
	// Inlined says that the function was inlined into that of the next frame.
	Inlined bool
}

// Options says where debug data is looked for. The zero value suits most uses.
type Options struct {
	// DebugDirs are searched for separate debug files, before /usr/lib/debug.
	DebugDirs []string
	// Warn, if set, hears of debug data that was found but cannot be used, such
	// as a file from another build. It may be called from any goroutine.
	Warn func(message string)
}

// File is an open program or library. It is safe for concurrent use.
type File struct {
	mu   sync.RWMutex
	code *codemap.Map // nil once closed
}

// Open opens an ELF file, or a plain GSYM file. It reads little: a look-up
// decodes the one compilation unit that it needs, and keeps that.
func Open(path string, options Options) (*File, error) {
	code, err := codemap.Open(path, codemap.Options{DebugDirs: options.DebugDirs, Log: status.Log{OnMessage: options.Warn}})
	if err != nil {
		return nil, err
	}
	return &File{code: code}, nil
}

// Frames returns the frames of an address, innermost first. An address that is
// in no known code, such as the padding between functions, has none.
//
// The address is the one that the linker gave: subtract the load bias from one
// taken in a running program, and then one more from a return address.
//
// An error means that debug data is damaged or missing. The frames that come
// with it are from a lesser source.
func (f *File) Frames(address uint64) ([]Frame, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.code == nil {
		return nil, errors.New("symbolize: the file is closed")
	}
	var buffer [16]codemap.Frame
	found, err := f.code.AppendFrames(buffer[:0], address)
	var frames []Frame
	for i, c := range found {
		frame := Frame{Symbol: strings.Clone(c.Name), Line: int(c.Line), Column: int(c.Column), Inlined: i+1 < len(found)}
		frame.Function = symname.Source(frame.Symbol, c.Ada)
		if !c.NoLines {
			frame.File = strings.Clone(c.File)
		}
		frames = append(frames, frame)
	}
	return frames, err
}

// Close releases the file. Frames that were returned stay good.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.code != nil {
		f.code.Close()
		f.code = nil
	}
	return nil
}
