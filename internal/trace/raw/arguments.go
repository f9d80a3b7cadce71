package raw

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"

	"github.com/innards-dev/innards/internal/binio"
)

// These are as in format.h and arguments.c.
const (
	plansName = "plans"
	// PlanSteps and MostBases limit a Plan.
	PlanSteps = 128
	MostBases = 64
	mostPlans = 1 << 15

	argumentData = 7
	bytesInMark  = 7
	hasFaulted   = 1 << 15
)

// Plan tells the entry hook which memory to copy. It keeps a list of bases, which starts
// with its return address, the stack pointer and the registers that it saves.
type Plan [PlanSteps]Step

// Step is one of a Plan.
type Step struct {
	Offset int64
	Size   uint16
	Kind   StepKind
	Base   uint8
	// IsParameter is 1 if the memory is that of the parameter itself, which no other thread may unmap.
	IsParameter uint32
}

// StepKind is what a Step does. The zero one ends the plan.
type StepKind uint8

// The kinds of step.
const (
	CopyBytes  StepKind = 1 + iota // at Offset from Base
	CopyString                     // likewise, but no further than a NUL
	AddBase                        // the word at Offset in the last copy
)

// Plans writes the plans of a recording that is under way.
type Plans struct {
	path  string
	known map[string]uint32
}

// NewPlans starts with one that copies no memory, which stands in for any that there is no room for.
func NewPlans(folder string) (*Plans, error) {
	p := &Plans{path: filepath.Join(folder, plansName), known: map[string]uint32{"": 1}}
	return p, os.WriteFile(p.path, make([]byte, binary.Size(Plan{})), 0o600)
}

// Add returns a plan's number, which is not 0.
func (p *Plans) Add(plan *Plan) uint32 {
	data, _ := binary.Append(nil, binary.LittleEndian, plan) // it has a fixed size
	key := string(bytes.TrimRight(data, "\x00"))
	if p.known[key] == 0 && len(p.known) < mostPlans {
		if f, err := os.OpenFile(p.path, os.O_WRONLY, 0); err == nil {
			defer f.Close()
			if _, err := f.WriteAt(data, int64(len(p.known)*len(data))); err == nil {
				p.known[key] = uint32(len(p.known) + 1)
			}
		}
	}
	return max(p.known[key], 1)
}

// IsArgumentData reports whether the event is one of the marks that hold the arguments of the next entry.
func (e Event) IsArgumentData() bool { return e.where == argumentData<<codeLowBits && e.when&0xff == 0 }

// ArgumentData is the bytes of a run of such marks.
type ArgumentData []byte

// Add adds a mark's. It drops the oldest beyond what a call can have, which only a damaged folder gives.
func (d ArgumentData) Add(mark Event) ArgumentData {
	const most = 1 << 17
	if len(d) > most {
		d = d[:0]
	}
	return binary.LittleEndian.AppendUint64(d, mark.when>>8)[:len(d)+bytesInMark]
}

// Copy is memory that a hook has copied.
type Copy struct {
	Address   uint64
	Data      []byte
	IsFaulted bool // the byte after it could not be read
}

// Decode returns no registers if they are not known. It reports false if a ring has overwritten the start.
func (d ArgumentData) Decode(savedRegisters int) (registers []uint64, copies []Copy, isWhole bool) {
	if len(d) < bytesInMark {
		return nil, nil, false
	}
	rest := uint64(len(d) - bytesInMark)
	size := binio.Little.Uint(d[rest:])
	padded := (size + bytesInMark - 1) / bytesInMark * bytesInMark
	if padded != rest {
		return nil, nil, false
	}
	r := binio.Reader{Data: d[:size], Order: binio.Little}
	areKnown := r.Uint8() != 0
	for range savedRegisters {
		if value := r.Uint64(); areKnown {
			registers = append(registers, value)
		}
	}
	for r.Len() > 0 && r.Err == nil {
		address, size := r.Uint64(), r.Uint16()
		copies = append(copies, Copy{address, r.Bytes(uint64(size &^ hasFaulted)), size&hasFaulted != 0})
	}
	return registers, copies, r.Err == nil
}
