package target

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/target/dump"
	"github.com/innards-dev/innards/internal/target/remote"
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
	// Running has the TID and Name of the task that the firmware printed as the current one, or zeros.
	Running Thread
	// IsInInterrupt says that the kernel counts an interrupt in progress, and so has moved to the handlers' stack.
	IsInInterrupt bool
	// Damage has the warnings about inputs that are cut short or damaged.
	Damage []string
	// Kernel is nil until the tasks of an RTOS have been listed.
	Kernel Kernel

	isProven bool   // the ELF file is the one that ran
	doubt    string // a reason to think that it is not
}

// MemoryFile is a raw dump of memory.
type MemoryFile struct {
	Address uint64
	Path    string
}

// NamesBoard reports whether the options have an input that only firmware has.
func (o *Options) NamesBoard() bool { return o.Remote != "" || len(o.Memory) > 0 || o.Printed != "" }

// IsDump reports whether a file is a core of any kind, or another dump of firmware.
func IsDump(path string) bool {
	start := mapfile.Peek(path, 512)
	return elffile.IsCore(start) || IsCompressed(start) || dump.FormatOf(start) != ""
}

// isBoard goes by the core, or if that does not say by the program. What is wrong with the core is for its reader to say.
func (t *Target) isBoard(o Options) bool {
	if o.NamesBoard() || o.Core == "" {
		return o.NamesBoard()
	}
	file, err := mapfile.Open(o.Core)
	if err != nil {
		return false
	}
	defer file.Close()
	if _, err := parseCoreHeaders(file.Data); err != nil && len(t.finder.given) == 1 && arch.Of(t.finder.given[0]).Board() != nil {
		return true
	}
	return dump.FormatOf(file.Data) != ""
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
	t.source, memory.functionAround = memory, t.functionAround
	t.addFirmware(file, memory)
	var registers boardRegisters
	if err := t.readFiles(o, memory, &registers); err != nil {
		return err
	}
	if o.Remote != "" {
		if err := t.connect(o.Remote, memory, &registers); err != nil {
			return err
		}
	}
	t.setThreads(&registers, memory)
	t.layMappedRegisters(memory)
	err := t.checkBuild(memory)
	return cmp.Or(t.Err(), err)
}

// Err returns why a board's server stopped answering, or nil. What was read before that is right.
func (t *Target) Err() error {
	if m, isBoard := t.source.(*boardMemory); isBoard && m.remote != nil {
		return m.remote.Err()
	}
	return nil
}

func (t *Target) addFirmware(file *elffile.File, memory *boardMemory) {
	m := t.newModule(file.Name)
	m.headers = &file.Headers
	m.Start, m.End = memory.extent()
	m.found.Do(func() { m.file = file })
	m.used.Do(func() {}) // most dumps hold no flash, so that it is assumed is not worth a note
	t.Program, t.Modules = m, []*Module{m}
}

func (t *Target) readFiles(o Options, memory *boardMemory, registers *boardRegisters) error {
	add := func(path string, d *dump.Dump, err error) error {
		if err != nil {
			return mapfile.Named(path, err)
		}
		return t.addDump(path, d, memory, registers)
	}
	if o.Core != "" {
		data, err := memory.openCore(o.Core)
		if err != nil {
			return err
		}
		d, err := dump.Parse(data, t.Processor)
		if err := add(o.Core, d, err); err != nil {
			return err
		}
	}
	for _, m := range o.Memory {
		if err := t.addMemoryFile(m, memory); err != nil {
			return err
		}
	}
	if o.Printed == "" {
		return nil
	}
	text, err := textfile.Read(o.Printed)
	if err != nil {
		return err
	}
	d, err := dump.ParseLog(text, t.Processor)
	return add(o.Printed, d, err)
}

func (t *Target) addMemoryFile(m MemoryFile, memory *boardMemory) error {
	data, err := memory.open(m.Path)
	end := m.Address + uint64(len(data))
	switch {
	case err != nil:
		return err
	case len(data) == 0:
		return mapfile.Errorf(m.Path, "the dump is empty")
	case end < m.Address || (end-1)>>(8*t.Processor.WordSize) != 0:
		return mapfile.Errorf(m.Path, "at %#x it would end beyond the processor's addresses", m.Address)
	}
	block := dump.Block{Address: m.Address, Data: data}
	// One that starts with a section, and ends within one, was most likely meant to hold it all.
	startsSection := slices.ContainsFunc(memory.sections, func(s *elffile.Section) bool { return s.Address == m.Address })
	if s := sectionAt(memory.sections, end); s != nil && s.Address != end && startsSection {
		block.Lost = s.Address + s.Size - end
	}
	memory.blocks = append(memory.blocks, block)
	return nil
}

func (t *Target) connect(address string, memory *boardMemory, registers *boardRegisters) error {
	client, err := remote.Dial(address, remote.Patience)
	if err != nil {
		return err
	}
	memory.remote = newRemoteMemory(client, memory.sections, t.isCortexM())
	values, err := client.Registers(t.Processor)
	if err != nil {
		return err
	}
	return t.addDump(address, &dump.Dump{Threads: []dump.Thread{{Registers: values}}}, memory, registers)
}

func (t *Target) addDump(name string, d *dump.Dump, memory *boardMemory, registers *boardRegisters) error {
	for _, warning := range d.Warnings {
		t.finder.log.Warnf(name, "%s", warning)
	}
	memory.blocks, t.Board.Damage = append(memory.blocks, d.Memory...), append(t.Board.Damage, d.Warnings...)
	t.Board.Reason = cmp.Or(t.Board.Reason, d.Reason)
	if d.Running != 0 {
		t.Board.Running = Thread{TID: int(d.Running), Name: d.RunningName}
	}
	for register, value := range d.Special {
		t.Board.Special[register] |= value
	}
	for _, thread := range d.Threads {
		if !registers.add(thread) {
			t.finder.log.Warnf(name, "its registers are not used, as their pc is not that of the other input")
		}
	}
	return t.checkHash(name, d.Hash)
}

// layMappedRegisters puts the fault registers that were printed before all other memory, since a handler may have cleared them since.
func (t *Target) layMappedRegisters(memory *boardMemory) {
	for name, address := range t.Processor.Board().Mapped {
		if value, isKnown := t.Board.Special[name]; isKnown {
			word := make([]byte, 4)
			t.Processor.Order.Put(word, value)
			memory.blocks = slices.Insert(memory.blocks, 0, dump.Block{Address: address, Data: word})
		}
	}
}
