package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/crash/emulate"
	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
)

// No port's layout of a saved context is written down here. The port's own switch is run, on a copy of memory in which
// the task is the one to run next, and the registers that it would give the task are read off at its end:
//
//	ldr   r1, [r3]               r1 is the task, since pxCurrentTCB reads as that
//	ldr   r0, [r1]               r0 is its saved stack pointer
//	ldmia r0!, {r4-r11, lr}      its registers, and its EXC_RETURN
//	tst   lr, #16
//	it    eq
//	vldmiaeq r0!, {s16-s31}      skipped, or 64 bytes more
//	msr   psp, r0
//	bx    lr                     the exception frame at r0 has the rest
//
// The first half of the switch saves some other task. So every register starts unknown, and stores to the control block are
// dropped. Calls are skipped. A branch that nothing decides is taken both ways, and only what all paths agree on counts.
//
// A board that has stopped inside the switch is run on to its end in the same way, from its own registers.
// What it would have stored completes the context of the task that was on its way out.

const (
	mostSteps   = 4000 // on all paths of one run
	longestPath = 600  // after which it is waiting for a task to become ready

	// No board has RAM here. They stand for the stacks of the handler and of the task that is switched out.
	handlerStack = 0xdfff_f000
	formerStack  = 0xdfff_e000
	// toPlainThread is the EXC_RETURN of a task that has not used the FPU.
	toPlainThread                  = 0xffff_fffd
	toSecureStack, bySecureHandler = 1 << 6, 1 << 0

	// coreNumber is the register by which the switch of an RP2040 or RP2350 chooses among the current tasks.
	coreNumber = 0xd000_0000
)

var errUnknownPort = errors.New("the kernel's port is not recognised, so the task's saved registers cannot be found")

// switcher is the kernel's assembly.
type switcher struct {
	*census
	unwinder *unwind.Unwinder
	board    unwind.Process
	entry    uint64 // of the switch, or 0
	// inSwitch and inTrap have the address of each instruction.
	inSwitch, inTrap map[uint64]bool
	entries          []uint64
	// trapSave and trapRestore are the kernel's routines of those names, or 0.
	trapSave, trapRestore uint64
	inSave                map[uint64]bool

	callExit uint64 // the function to which a system call returns, or 0

	special map[string]uint64 // the board's registers
	pending emulate.Changes   // what the switch that the board has stopped in has yet to store
	doubt   error             // why that is not known
}

func newSwitcher(c *census, t *target.Target) *switcher {
	s := &switcher{census: c, special: t.Board.Special, board: t, unwinder: unwind.New(t, t.Processor, status.Log{})}
	if exits := c.routines([]string{"vRequestSystemCallExit"}); len(exits) > 0 {
		s.callExit = exits[0]
	}
	c.mayBeDevice = func(address uint64) bool { return t.MayBeDevice(address) && !c.isOfTask(address) }
	switches := c.routines(c.kernel.Switches)
	if len(switches) == 0 || (!c.processor.MayBeCortexM && !c.processor.HasTrapVector) {
		return s
	}
	s.entry, s.entries = switches[0], switches[:1]
	var traps []uint64
	if c.processor.HasTrapVector { // on a Cortex-M these are plain functions
		s.entries, traps = append(s.entries, c.routines(c.kernel.Savers)...), c.routines(c.kernel.Traps)
	}
	s.inSwitch, s.inTrap = s.reach(s.entries), s.reach(traps)
	if c.processor.HasTrapVector {
		s.addHandlers()
	}
	return s
}

func (m *image) isCortexM() bool { return m.processor.MayBeCortexM && !m.processor.MayHavePlain }

func (s *switcher) decode(in *insn.Inst, pc uint64, mode insn.Mode) (code []byte, ok bool) {
	code = s.program.CodeFrom(pc)
	return code, s.unwinder.SetAt(pc).Decode(in, code, pc, mode)
}

// isCall also holds for a jump to a function in C.
func (s *switcher) isCall(in *insn.Inst) bool {
	if in.Flow != insn.Jump || in.Via != insn.None || slices.Contains(s.entries, in.Target) {
		return in.Flow == insn.Call
	}
	function := s.symbols.Functions().At(in.Target).Largest()
	return function != nil && function.Size > 0
}

// reach returns the instructions that some entries lead to without a call.
func (s *switcher) reach(entries []uint64) map[uint64]bool {
	reached, queue := map[uint64]bool{}, slices.Clone(entries)
	var in insn.Inst
	for ; len(queue) > 0 && len(reached) < mostSteps; queue = queue[1:] {
		for pc, mode := queue[0], insn.Mode(0); !reached[pc]; pc, mode = pc+uint64(in.Len), in.NextMode {
			if _, ok := s.decode(&in, pc, mode); !ok {
				break
			}
			reached[pc] = true
			if (in.Flow == insn.Jump && in.Via == insn.None && !s.isCall(&in)) || s.isTrapRoutine(&in) {
				queue = append(queue, in.Target)
			}
			if s.isTrapRoutine(&in) && in.Target == s.trapRestore {
				break
			}
			if in.Flow != insn.Next && in.Flow != insn.Call && in.When == insn.Always && in.Guard == insn.Always {
				break
			}
		}
	}
	return reached
}

// IsSwitching is for [target.Kernel].
func (s *switcher) IsSwitching(pc uint64) bool { return s.inSwitch[pc] || s.inTrap[pc] }

// outcome is what all paths agree on.
type outcome struct {
	changes emulate.Changes // nil if no path could be followed to its end
	exit    *target.Context // nil if none left the switch, or they disagree on where to
	isSplit bool
	// isSecure says that a path leaves for TrustZone's secure side, which has the registers on a stack of its own.
	isSecure bool
}

// join takes in the end of one more path.
func (o *outcome) join(m *machine, exit *target.Context) {
	if o.changes == nil {
		o.changes = m.Changes
	}
	for _, one := range []emulate.Changes{o.changes, m.Changes} {
		for address := range one {
			if o.changes[address] != m.Changes[address] {
				o.changes[address] = emulate.Number{}
			}
		}
	}
	switch {
	case exit == nil || o.isSplit:
	case o.exit == nil:
		o.exit = exit
	case o.exit.PC != exit.PC:
		o.exit, o.isSplit = nil, true
	default:
		keepCommonFloats(o.exit.Floats, exit.Floats)
		for r := range uint32(insn.MostGeneral) {
			first, _ := o.exit.Registers.Get(r)
			if second, isKnown := exit.Registers.Get(r); !isKnown || first != second {
				o.exit.Registers.Forget(r)
			}
		}
	}
}

// run follows every path from a state to the end of the switch.
func (s *switcher) run(start *machine) (o outcome) {
	var in insn.Inst
	paths := []*machine{start}
	for steps := 0; len(paths) > 0; steps++ {
		m := paths[len(paths)-1]
		code, ok := s.decode(&in, m.pc, m.mode)
		if !ok || steps == mostSteps {
			return outcome{}
		}
		decide := func(f emulate.Flags, when insn.Cond) bool {
			holds, isKnown := f.Hold(when)
			switch {
			case isKnown:
				return holds
			case m.isSecondTry:
				m.isSecondTry = false
				return true
			}
			twin := m.clone() // which runs the instruction again: a branch changes nothing, and a guard comes first
			twin.isSecondTry = true
			paths = slices.Insert(paths, len(paths)-1, twin)
			return false
		}
		set, isTaken := s.unwinder.SetAt(m.pc), decide(m.Flags, in.Guard)
		if isTaken {
			m.moveFloats(set, code)
			isTaken = decide(m.Execute(set, &in, code), in.When)
		}
		m.pc, m.mode, m.steps = m.pc+uint64(in.Len), in.NextMode, m.steps+1
		if m.steps > longestPath {
			o.join(m, nil)
		} else if !isTaken || s.follow(m, &in, &o) {
			continue
		}
		paths = paths[:len(paths)-1]
	}
	return o
}

// follow does an instruction's Flow, and reports whether the path goes on.
func (s *switcher) follow(m *machine, in *insn.Inst, o *outcome) bool {
	to := emulate.Known(in.Target)
	if in.Via != insn.None {
		to = m.Read(in.Via)
	}
	switch {
	case in.Flow == insn.Next:
		return true
	case s.isTrapRoutine(in):
		m.Registers[in.Link] = m.pc
	case in.Flow == insn.Call:
		m.skipCall()
		return true
	case in.Flow == insn.Stop:
		return false
	case in.Flow == insn.Leave:
		if to, isModelled := m.leavesTo(in); isModelled {
			o.join(m, contextAt(to, m))
		}
		return false
	case s.isCall(in):
		to = m.Read(s.processor.Machine.Link)
		m.skipCall()
		if !to.IsKnown { // it never returns
			return false
		}
	}
	m.pc = to.Bits &^ s.processor.CodeBit()
	switch {
	case !to.IsKnown:
		o.join(m, nil)
	case s.isCortexM() && to.Bits >= arch.LowestExceptionReturn && to.Bits&(toSecureStack|bySecureHandler) == toSecureStack:
		o.isSecure = true
		o.join(m, nil)
	case s.isCortexM() && to.Bits >= arch.LowestExceptionReturn:
		o.join(m, s.returnToTask(m, to.Bits))
	case s.IsSwitching(m.pc) && (!m.endsAtReturn || in.Flow != insn.Return):
		return true
	default:
		exit := contextAt(to, m)
		exit.IsInCall = s.symbols.Functions().At(exit.PC) == nil // a new task returns into its first function
		o.join(m, exit)
	}
	return false
}

func contextAt(pc emulate.Number, m *machine) *target.Context {
	if !pc.IsKnown {
		return nil
	}
	return &target.Context{PC: pc.Bits &^ m.processor.CodeBit(), Registers: m.Known(), Floats: &target.Floats{Values: m.floats}}
}

// returnToTask is a Cortex-M's return from an exception. It gives nil if there is no frame on the process stack.
func (s *switcher) returnToTask(m *machine, excReturn uint64) *target.Context {
	const onProcessStack = 1 << 2
	psp := m.Controls[insn.ProcessStack]
	if excReturn&onProcessStack == 0 || !psp.IsKnown {
		return nil
	}
	f, err := unwind.New(copied{s.board, m}, s.processor, status.Log{}).PopException(excReturn, psp.Bits, m.Known())
	if err != nil {
		return nil
	}
	floats := cmp.Or(f.Floats(), &target.Floats{})
	floats.Values = m.floats
	return &target.Context{PC: f.PC, Registers: f.Registers, Floats: floats}
}

// copied is a board with the changes that a machine has made. A port for an MPU builds the exception's frame as it resumes a task.
type copied struct {
	unwind.Process
	machine *machine
}

func (c copied) ReadMemory(b []byte, address uint64) error {
	for i := range b {
		n := c.machine.Load(emulate.Known(address+uint64(i)), 1)
		if !n.IsKnown {
			return target.ErrNotDumped
		}
		b[i] = byte(n.Bits)
	}
	return nil
}

// restore returns the registers that a task would be resumed with.
func (s *switcher) restore(block uint64) (*target.Context, error) {
	if s.entry == 0 {
		return nil, errUnknownPort
	}
	m := s.newMachine(s.entry, target.Registers{})
	maps.Copy(m.Changes, s.pending)
	for _, pointer := range s.pointers {
		m.Store(emulate.Known(pointer), s.wordSize(), emulate.Known(block))
	}
	m.Keeps = func(address uint64) bool { return address-block < s.blockSize || slices.Contains(s.pointers, address) }
	set := s.processor.Machine
	m.Registers[set.SP], m.Registers[set.Arguments[0]], m.Registers[set.Arguments[1]] = handlerStack, block, block
	for r, name := range s.processor.GlobalPointers {
		if symbol := s.symbols.Find(name); symbol != nil {
			m.Registers[r] = symbol.Address
		}
	}
	if s.isCortexM() {
		m.Registers[set.Link], m.Controls[insn.ProcessStack] = toPlainThread, emulate.Known(formerStack)
		m.Store(emulate.Known(coreNumber), s.wordSize(), emulate.Known(0))
	}
	o := s.run(m)
	if o.changes == nil {
		return nil, errUnknownPort
	}
	if o.isSecure && o.exit == nil {
		return nil, errors.New("the task was switched out in secure code, which has its registers on a stack of its own")
	}
	if o.exit != nil && (o.exit.PC != 0 || block == s.current) { // a task that was never switched out has saved only zeros
		if sp, isKnown := o.exit.Registers.Get(set.SP.DWARF()); isKnown && sp != handlerStack {
			return o.exit, nil
		}
	}
	if s.doubt != nil {
		return nil, s.doubt
	}
	if len(s.elsewhere) > 0 {
		return nil, fmt.Errorf("the registers that the task at %#x saved are not in the dump, or the switch of this port for several cores is not followed", block)
	}
	return nil, fmt.Errorf("the registers that the task at %#x saved are not in the dump, or its control block is corrupt", block)
}

// finish runs the switch on from a frame that is inside it.
func (s *switcher) finish(frame target.Context) outcome {
	m := s.newMachine(frame.PC, frame.Registers)
	for register, name := range map[insn.ControlRegister]string{insn.ProcessStack: "psp", insn.TrapPC: "mepc", insn.TrapCause: "mcause"} {
		bits, isKnown := s.special[name]
		m.Controls[register] = emulate.Number{Bits: bits, IsKnown: isKnown}
	}
	if s.trapSave != 0 && s.inTrap[frame.PC] {
		stored, _ := frame.Stored.(emulate.Changes) // such as the count of nested traps
		maps.Copy(m.Changes, stored)
		m.endsAtReturn = s.inSave[frame.PC]
		for _, pointer := range s.pointers { // so that no other task is chosen on the way out
			m.Store(emulate.Known(pointer), s.wordSize(), emulate.Known(s.current))
		}
	}
	switch xpsr := frame.Status; {
	case xpsr != 0:
		m.Flags = emulate.FlagsOfStatus(xpsr)
		m.mode = insn.Mode(xpsr>>8&0xfc | xpsr>>25&3)
	case !frame.IsInCall:
		m.mode = s.modeAt(frame.PC)
	}
	return s.run(m)
}

// modeAt finds the IT block that an instruction is in, from those before it.
func (s *switcher) modeAt(pc uint64) (mode insn.Mode) {
	var in insn.Inst
	for _, address := range slices.Sorted(maps.Keys(s.inSwitch)) {
		if _, ok := s.decode(&in, address, mode); !ok || address >= pc {
			break
		}
		mode = in.NextMode
	}
	return mode
}

// Beneath is for [target.Kernel]. Under a switch lies the kernel's current task, which is the next one as soon as that is chosen.
func (s *switcher) Beneath(frame target.Context) (*target.Context, error) {
	o := s.finish(frame)
	lacking := errors.New("the board stopped in the kernel's switch, and the registers that lead on from there are not known (such as psp or mepc)")
	if s.inTrap[frame.PC] {
		if o.exit == nil && o.changes != nil && s.trapSave != 0 && s.current == 0 { // the kernel was waiting for a task
			return nil, nil
		} else if o.exit == nil {
			return nil, lacking
		}
		if s.trapSave != 0 {
			o.exit.Stored = o.changes
		}
		if s.inSave[frame.PC] {
			o.exit.IsInCall = true
			return o.exit, nil
		}
		return s.atFault(o.exit, frame.PC), nil
	}
	if s.pending == nil {
		s.pending, s.doubt = o.changes, lacking
	}
	switch {
	case len(s.elsewhere) > 0:
		return nil, errors.New("the board stopped in the switch of a kernel with several cores, which is not followed")
	case s.byBlock[s.current] == nil:
		return nil, nil
	case o.changes == nil:
		return nil, lacking
	}
	context, err := s.restore(s.current)
	if err != nil {
		return nil, err
	}
	return s.atFault(context, frame.PC), nil
}

// writesTrapPC reports whether one of some instructions sets mepc.
func (s *switcher) writesTrapPC(instructions map[uint64]bool) bool {
	for pc := range instructions {
		if access, ok := s.processor.Machine.Control(s.program.CodeFrom(pc)); ok && access.Register == insn.TrapPC && access.Change != insn.Leaves {
			return true
		}
	}
	return false
}

// atFault takes back the step by which a RISC-V's handler would skip the instruction that trapped.
func (s *switcher) atFault(context *target.Context, from uint64) *target.Context {
	const machineCall = 11
	pc, hasPC := s.special["mepc"]
	cause, hasCause := s.special["mcause"]
	skipped := s.processor.Machine.Unsigned(int64(pc + 4))
	context.IsResuming = s.processor.HasTrapVector && !s.writesTrapPC(s.reach([]uint64{from})) && (s.writesTrapPC(s.inTrap) || s.writesTrapPC(s.inSwitch))
	if !context.IsResuming && hasPC && hasCause && cause != machineCall && s.processor.Machine.Signed(int64(cause)) >= 0 && context.PC == skipped {
		context.PC = pc
	}
	context.IsInferred = s.processor.HasTrapVector && (!hasPC || !hasCause)
	return context
}
