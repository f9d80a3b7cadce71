package code

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// overhead is what a task's stack holds besides the frames of its own code.
type overhead struct {
	bytes    int64
	floating int64 // of those, which a task that never uses the FPU is spared
	parts    []string
	reasons  []graph.Reason
	trap     graph.SetID
	nested   []graph.ID
}

func (o *overhead) add(bytes int64, purpose string) {
	if bytes > 0 {
		o.bytes, o.parts = o.bytes+bytes, append(o.parts, fmt.Sprintf("%d for %s", bytes, purpose))
	}
}

func (o *overhead) doubt(detail string) {
	o.reasons = append(o.reasons, graph.Reason{Kind: graph.MissingContext, Detail: detail})
}

// addOverheads gives the tasks of each kernel what its port takes from their stacks.
func (b *builder) addOverheads(functions []*routine) {
	var onTask *graph.Function
	if b.traps != nil {
		onTask = new(b.addTraps())
	}
	byKernel := map[rtos.Name]*overhead{}
	for i := range b.graph.Tasks {
		task := &b.graph.Tasks[i]
		facts := rtos.PortOf(task.RTOS)
		if facts == nil {
			continue
		}
		if byKernel[task.RTOS] == nil {
			byKernel[task.RTOS] = b.overheadOf(facts, onTask, functions)
		}
		o := byKernel[task.RTOS]
		task.Overhead, task.FloatingOverhead, task.OverheadReasons, task.Trap = o.bytes, o.floating, slices.Clone(o.reasons), o.trap
		task.Nested = o.nested
		if task.StartUpFrame != "" && task.RTOS == rtos.FreeRTOS && b.reusesStartUpStack() {
			detail := "its stack is in the frame of " + task.StartUpFrame + ", which the kernel gives up to the handlers"
			task.Reasons = append(task.Reasons, graph.Reason{Kind: graph.SharedStack, At: task.At, Detail: detail})
		}
	}
}

// reusesStartUpStack reports whether handlers start afresh at the top of the stack that the start-up code ran on.
func (b *builder) reusesStartUpStack() bool {
	table := b.graph.Vectors
	return table != nil && slices.ContainsFunc(table.Vectors, func(v graph.Vector) bool { return v.IsLate && v.OwnStack <= 0 })
}

func (b *builder) overheadOf(facts *rtos.Port, onTask *graph.Function, functions []*routine) *overhead {
	o := &overhead{}
	alignment := int64(8)
	switch {
	case b.vectors != nil && !b.hasAny(facts.Markers):
		o.doubt("the kernel's variables are not in the file, so its functions may be a layer on another")
	case b.vectors != nil:
		b.addCortexMContext(o, facts)
	case b.modeKernel() != nil && b.kernel.RTOS == facts.RTOS:
		b.addModeContext(o, functions)
	case facts.RTOS == rtos.FreeRTOS && b.isESPIDF():
		alignment, facts.KeepsTLSOnStack = 16, false // the context has them
		b.addESPContext(o, functions)
	case b.entries != nil && b.entries.RTOS == facts.RTOS:
		facts.SkipsTop = false // the port says how much
		b.addEntryContext(o, functions)
	case onTask != nil && len(onTask.Calls)+len(onTask.Sites) == 0:
		alignment, o.reasons = 16, onTask.Reasons
		o.add(onTask.Frame, "the saved context")
	case onTask != nil:
		alignment, o.trap = 16, b.graph.AddSet([]graph.ID{b.graph.Add(*onTask)})
		o.parts = append(o.parts, "what "+onTask.Name+" needs")
	default:
		o.doubt("the image has none of the ports that are understood")
	}
	if facts.SkipsTop {
		o.add(alignment, "alignment")
	}
	b.addReserves(o, facts, alignment)
	if len(o.parts) > 0 {
		detail := "a task's stack also holds " + strings.Join(o.parts, ", ")
		if o.floating > 0 {
			detail += fmt.Sprintf("; %d less if it never uses the FPU", o.floating)
		}
		o.reasons = append(slices.Clone(o.reasons), b.kernelAssumption(detail))
	}
	return o
}

// addCortexMContext measures each handler that may change tasks. At least one must be seen to save a whole context.
func (b *builder) addCortexMContext(o *overhead, facts *rtos.Port) {
	reader := b.ports.reader(func(r *routine) bool { return r.id >= 0 && b.usesControl(r, insn.ProcessStack) }, nil)
	table := b.graph.Vectors
	var most, plain int64
	isFound, skipsFPU, isRead := false, true, map[graph.ID]bool{}
	for _, vector := range table.Vectors[1:] {
		handler := &b.graph.Functions[vector.Handler]
		if isRead[vector.Handler] || handler.Source != graph.FromCode || !reader.Program.Callee(handler.Place.Address).IsIrregular {
			continue
		}
		isRead[vector.Handler] = true
		found := reader.Switch(handler.Place.Address)
		if !found.SetsPSP && found.Bytes == 0 {
			continue
		}
		if found.Doubt != "" {
			o.doubt(handler.Name + " is not understood: " + found.Doubt)
		}
		if found.SavesElsewhere && !facts.SavesInControlBlock && !found.SetsMPU {
			o.doubt(handler.Name + " saves registers through a pointer that may lead to the task's stack")
		}
		most = max(most, found.Bytes)
		if found.SkipsFPU {
			plain = max(plain, found.PlainBytes)
		} else {
			plain, skipsFPU = max(plain, found.Bytes), skipsFPU && !found.Saves
		}
		isFound = isFound || (found.Saves && found.SetsPSP)
	}
	if !isFound && !b.hasAny(facts.Launchers) {
		o.doubt("no handler is seen to save a task's registers and set PSP")
	}
	o.add(table.ExceptionFrame, "the exception frame")
	o.add(most, "the saved registers")
	if isFound && skipsFPU {
		o.floating = most - plain + table.ExceptionFrame - exceptionFrame(b.isSecure(), false)
	}
}

func (b *builder) addReserves(o *overhead, facts *rtos.Port, alignment int64) {
	if (b.hasAny(facts.ReserveSigns) && b.symbolOfSource(facts.Setting) == nil) || b.hasLostSettings(facts) {
		o.doubt("the kernel may keep a part of each stack, and the symbols that say how much, like " + facts.Setting + ", are not in the file")
	}
	for _, reserve := range facts.Reserves {
		symbols := make([]*program.Symbol, len(reserve.Symbols))
		for i, name := range reserve.Symbols {
			symbols[i] = b.symbolOfSource(name)
		}
		switch {
		case slices.Contains(symbols, nil) && !b.mayKeep(reserve, facts):
		case reserve.Bytes != 0:
			o.add(reserve.Bytes, reserve.Purpose)
		default:
			value := max(int64(uint32(symbols[0].Address)), reserve.Least)
			o.add(binio.RoundUp(value-reserve.Outside, alignment), reserve.Purpose)
		}
	}
	if facts.KeepsTLSOnStack {
		o.add(b.threadLocalBytes(facts, alignment), "thread-local variables")
	}
}

// threadLocalBytes returns the most that the block of thread-local variables takes from the aligned top of a stack.
func (b *builder) threadLocalBytes(facts *rtos.Port, alignment int64) (bytes int64) {
	var size, blockAlignment int64
	for _, s := range b.program.File.Segments {
		if s.Type == elf.PT_TLS && s.MemorySize > 0 {
			size, blockAlignment = int64(uint32(s.MemorySize)), int64(uint32(s.Align))
			// Two words may come before the variables, and the block is aligned by itself.
			bytes += binio.RoundUp(size+2*int64(b.word), alignment) + blockAlignment
		}
	}
	hasPicolibc := b.hasAny([]string{rtos.PicolibcInitTLS, rtos.PicolibcSetTLS}) || b.symbolOfSource(rtos.PicolibcTLSSize) != nil // LTO may inline both
	if facts.RTOS != rtos.FreeRTOS || !hasPicolibc {
		return bytes
	}
	if s := b.symbolOfSource(rtos.PicolibcTLSSize); s != nil {
		size = max(size, int64(int32(s.Address))) // a script may make an empty one negative
	}
	if s := b.symbolOfSource(rtos.PicolibcTLSAlignment); s != nil {
		blockAlignment = max(blockAlignment, int64(uint32(s.Address)))
	}
	return max(bytes, binio.RoundUp(size, alignment)+max(blockAlignment, alignment))
}
