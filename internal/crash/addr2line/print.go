package addr2line

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
)

// Format chooses what an answer holds.
type Format struct {
	Addresses  bool // repeat the address
	Functions  bool
	Inlines    bool // add the callers that the code was inlined into
	Pretty     bool // one line for each frame
	BaseNames  bool // of files, without their folders
	JSON       bool // always with the address, the functions and the callers
	MarksTwins bool // warn once of folded functions, for which GNU's text has no place
	Demangle   Demangling
}

// Demangling says which names are decoded.
type Demangling uint8

// The kinds of Demangling.
const (
	DemangleNone Demangling = iota
	DemangleAuto            // each name by its own language
	DemangleAda             // every name by GNAT's rules
)

// printer appends answers to a buffer. It runs for each frame of each address,
// so it does without fmt and allocates only for a name that it has not met.
type printer struct {
	Format
	digits    int // in an address
	demangled map[mangledName]string
}

type mangledName struct {
	symbol string
	ada    bool
}

func newPrinter(f Format, wordSize int) printer {
	return printer{Format: f, digits: 2 * wordSize, demangled: map[mangledName]string{}}
}

func (p *printer) appendAnswer(b []byte, address uint64, frames []codemap.Frame, doubt string) []byte {
	if p.JSON {
		return p.appendJSON(b, address, frames, doubt)
	}
	if p.Addresses {
		b = append(b, "0x"...)
		for shift := 4 * (p.digits - 1); shift >= 0; shift -= 4 {
			b = append(b, "0123456789abcdef"[address>>shift&15])
		}
		b = p.appendBreak(b, ": ")
	}
	if len(frames) == 0 {
		if p.Functions {
			b = p.appendBreak(append(b, "??"...), " ")
		}
		return append(b, "??:0\n"...)
	}
	if !p.Inlines {
		frames = frames[:1]
	}
	for i := range frames {
		if i > 0 && p.Pretty {
			b = append(b, " (inlined by) "...)
		}
		// GNU repeats the discriminator of the instruction on the lines of its callers.
		b = p.appendFrame(b, &frames[i], frames[0].Discriminator)
	}
	return b
}

// appendBreak ends the line, or in the pretty form goes on with a separator.
func (p *printer) appendBreak(b []byte, separator string) []byte {
	if p.Pretty {
		return append(b, separator...)
	}
	return append(b, '\n')
}

func (p *printer) appendFrame(b []byte, f *codemap.Frame, discriminator uint32) []byte {
	if p.Functions {
		b = p.appendBreak(append(b, printable(cmp.Or(p.function(f), "??"))...), " at ")
	}
	b = append(b, printable(cmp.Or(p.file(f), "??"))...)
	if f.Line == 0 {
		return append(b, ":?\n"...)
	}
	b = strconv.AppendUint(append(b, ':'), uint64(f.Line), 10)
	if discriminator != 0 {
		b = append(strconv.AppendUint(append(b, " (discriminator "...), uint64(discriminator), 10), ')')
	}
	return append(b, '\n')
}

func (p *printer) function(f *codemap.Frame) string {
	key := mangledName{f.Name, f.Ada || p.Demangle == DemangleAda}
	if p.Demangle == DemangleNone || f.Name == "" || (!key.ada && f.Name[0] != '_' && f.Name[0] != '.') {
		return f.Name
	}
	name, known := p.demangled[key]
	if !known {
		name = symname.Source(f.Name, key.ada)
		p.demangled[key] = name
	}
	return name
}

func (p *printer) file(f *codemap.Frame) string {
	if p.BaseNames {
		return f.File[strings.LastIndexByte(f.File, '/')+1:]
	}
	return f.File
}

// printable is status.Printable with a quicker test for the usual, plain ASCII name.
func printable(s string) string {
	for i := range len(s) {
		if s[i]-' ' > '~'-' ' {
			return status.Printable(s)
		}
	}
	return s
}
