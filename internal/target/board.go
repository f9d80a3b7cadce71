package target

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/target/dump"
	"github.com/innards-dev/innards/internal/textfile"
)

// Board is what only a microcontroller has.
type Board struct {
	// Special has those of the registers in arch.Board's Special that are known.
	Special map[string]uint64
	// Stacked is the registers that the firmware printed, if the first thread has a debugger's instead. Otherwise it is nil.
	Stacked *Thread
	// Reason is what the firmware itself said went wrong, or "".
	Reason string
}

// MemoryFile is a raw dump of memory.
type MemoryFile struct {
	Address uint64
	Path    string
}

// NamesBoard reports whether the options have an input that only firmware has.
func (o *Options) NamesBoard() bool { return o.Remote != "" || len(o.Memory) > 0 || o.Printed != "" }

// isBoard looks at the start of the core. What is wrong with that is for its reader to say.
func (o *Options) isBoard() bool {
	if o.NamesBoard() || o.Core == "" {
		return o.NamesBoard()
	}
	return isBoardsCore(o.Core)
}

func isBoardsCore(path string) bool {
	file, err := mapfile.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return dump.IsCore(file.Data)
}

// openBoard joins all the inputs. Where two give the same register or byte, the first of these counts: the
// core, the dumps of memory, the log, the server.
func (t *Target) openBoard(o Options) error {
	t.Name = cmp.Or(o.Core, o.Remote, o.Printed)
	if t.Name == "" {
		t.Name = o.Memory[0].Path
	}
	if len(t.finder.given) != 1 {
		return fmt.Errorf("%s: give the firmware's ELF file, and no other, with -e", t.Name)
	}
	file := t.finder.given[0]
	t.Processor, t.Board = arch.Of(file), &Board{Special: map[string]uint64{}}
	if t.Processor.Board() == nil {
		return file.Errorf("it is for %s, and only firmware for Arm, RISC-V and Xtensa is supported", t.Processor.Name)
	}
	memory := newBoardMemory(file)
	t.source = memory
	t.addFirmware(file, memory)
	return t.readInputs(o, memory)
}

func (t *Target) readInputs(o Options, memory *boardMemory) error {
	if o.Core != "" {
		data, err := memory.open(o.Core)
		if err != nil {
			return err
		}
		d, err := dump.ParseCore(data, t.Processor)
		if err != nil {
			return mapfile.Named(o.Core, err)
		}
		t.addDump(o.Core, d, memory)
	}
	for _, m := range o.Memory {
		data, err := memory.open(m.Path)
		if err != nil {
			return err
		}
		memory.blocks = append(memory.blocks, dump.Block{Address: m.Address, Data: data})
	}
	if o.Printed != "" {
		text, err := textfile.Read(o.Printed)
		if err != nil {
			return err
		}
		d, err := dump.ParseLog(text, t.Processor)
		if err != nil {
			return mapfile.Named(o.Printed, err)
		}
		t.addDump(o.Printed, d, memory)
	}
	if o.Remote != "" {
		return errors.New("--remote is not supported")
	}
	return nil
}

func (t *Target) addFirmware(file *elffile.File, memory *boardMemory) {
	m := t.newModule(file.Name)
	m.headers = &file.Headers
	m.Start, m.End = memory.extent()
	m.found.Do(func() { m.file = file })
	t.Program, t.Modules = m, []*Module{m}
}

func (t *Target) addDump(name string, d *dump.Dump, memory *boardMemory) {
	for _, warning := range d.Warnings {
		t.finder.log.Warnf(name, "%s", warning)
	}
	memory.blocks = append(memory.blocks, d.Memory...)
	t.Board.Reason = cmp.Or(t.Board.Reason, d.Reason)
	board, special := t.Processor.Board(), map[string]uint64{}
	for i, given := range d.Threads {
		thread := Thread{TID: int(given.Task), IsStacked: given.IsStacked}
		for name, value := range given.Registers {
			if number, isGeneral := board.Number(name); isGeneral {
				thread.Registers.Set(number, value)
			} else if i == 0 && slices.Contains(board.Special, name) {
				special[name] = value
			}
		}
		if pc, hasPC := given.Registers["pc"]; hasPC {
			thread.PC = pc &^ t.Processor.CodeBit()
			t.Threads = append(t.Threads, thread)
		}
	}
	maps.Copy(special, d.Special)
	maps.Copy(special, t.Board.Special)
	t.Board.Special = special
}
