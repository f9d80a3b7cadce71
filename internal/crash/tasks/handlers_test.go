package tasks

import (
	"testing"

	"github.com/innards-dev/innards/internal/crash/cause"
	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
)

// halted lists the tasks of a board with some registers, by their DWARF numbers, and finds its cause.
func (p pair) halted(t *testing.T, pc uint64, registers map[uint32]uint64, special map[string]uint64) (*target.Target, *cause.Cause) {
	opened := p.open(t)
	t.Cleanup(func() { opened.Close() })
	live := target.Thread{PC: pc &^ 1}
	for number, value := range registers {
		live.Registers.Set(number, value)
	}
	opened.Threads, opened.Board.Special = []target.Thread{live}, special
	if err := List(opened); err != nil {
		t.Fatal(err)
	}
	return opened, cause.Find(opened, unwind.New(opened, opened.Processor, status.Log{}), nil)
}

func TestInterruptStackThatRunsIntoATask(t *testing.T) {
	const ra, sp, storeFault = 1, 2, 7
	k := kernelCases()[2]
	k.compiler += " -DCHECKED"
	p := k.buildPair(t)
	handlers, inEntry := p.symbols["z_interrupt_stacks"], p.symbols["_isr_wrapper"]+2
	if handlers != p.upper+320 {
		t.Fatalf("the handlers' stack is at %#x, and not just above that at %#x", handlers, p.upper)
	}
	p = p.filled(handlers-48, 48, inEntry)
	for name, c := range map[string]struct{ running, nested, link uint64 }{
		"in the trap's entry": {p.first, 0, p.symbols["trap_exit"]},
		"in a callee":         {p.first, 1, 0x4141_4141},
		"of the running task": {p.second, 1, 0x4141_4141},
	} {
		opened, found := p.filled(p.current, 4, c.running).filled(p.current+4, 4, c.nested).halted(t, p.symbols["on_fault"],
			map[uint32]uint64{ra: c.link, sp: handlers - 48}, map[string]uint64{"mcause": storeFault, "mtval": handlers - 32, "mepc": inEntry})
		if found == nil || found.Kind != cause.StackOverflow || found.Stack != "the main stack" || uint64(found.TID) != c.running {
			t.Errorf("%s: the cause is %+v", name, found)
		}
		for _, thread := range opened.Threads {
			if thread.Task.HasOverflowed() || (uint64(thread.TID) == p.second && !thread.Task.IsTrampled) {
				t.Errorf("%s: %s has %+v", name, thread.Name, thread.Task)
			}
		}
	}
}

func TestPSPFromTheHandlersCopyOfTheFrame(t *testing.T) {
	const sp, lr, hardFault = 13, 14, 1<<24 | 3
	p := kernelCase{name: "zephyr", compiler: arm, routine: "none"}.buildPair(t)
	msp, psp := p.symbols["z_interrupt_stacks"]+200, p.lower+200
	withFrame := func(p pair, at uint64) pair {
		return p.filled(at, 24, 7).filled(at+24, 4, p.symbols["resume_here"]&^1).filled(at+28, 4, 1<<24)
	}
	p = withFrame(withFrame(p, msp), psp).filled(msp+36, 4, p.symbols["in_vector"]|1).filled(msp+44, 4, 0xffff_fffd)
	for name, c := range map[string]struct {
		pair
		function string
		want     uint64
	}{
		"one copy":          {p, "z_fatal_error", psp},
		"an older twin":     {withFrame(p, psp-64), "z_fatal_error", 0},
		"another frame":     {p.filled(psp, 4, 8), "z_fatal_error", 0},
		"before the report": {p, "in_handler", 0},
	} {
		opened, _ := c.halted(t, p.symbols[c.function], map[uint32]uint64{sp: msp, lr: p.symbols["in_handler"] | 1}, map[string]uint64{"xpsr": hardFault})
		if got := opened.Board.Special["psp"]; got != c.want {
			t.Errorf("%s: PSP is %#x, want %#x", name, got, c.want)
		}
	}
}

func TestFaultInSavingAContext(t *testing.T) {
	const sp, storeFault = 2, 7
	p := kernelCases()[1].buildPair(t)
	entry := p.symbols["freertos_risc_v_trap_handler"]
	store, afterSave := entry+2, entry+20
	for _, pc := range []uint64{0, p.symbols["resume_here"]} { // what the context reads back as
		opened, found := p.filled(p.first, 4, p.lower+200).filled(p.lower+204, 4, pc).halted(t, afterSave,
			map[uint32]uint64{sp: p.lower + 200}, map[string]uint64{"mcause": storeFault, "mtval": 0x0c00_0000, "mepc": store})
		if found == nil || found.Detail != "writing to 0xc000000" {
			t.Errorf("the cause is %+v", found)
		}
		var pcs []uint64
		for f, err := range unwind.New(opened, opened.Processor, status.Log{}).Frames(&opened.Threads[0]) {
			if err == nil {
				pcs = append(pcs, f.PC)
			}
		}
		if len(pcs) != 2 || pcs[1] != store {
			t.Errorf("the frames are at %#x, want the last at %#x", pcs, store)
		}
	}
}

func TestRunningTaskCountsItsLastSwitch(t *testing.T) {
	p := kernelCases()[1].buildPair(t)
	p = p.filled(p.current, 4, p.second)
	for _, c := range []struct{ spoilt, below, want uint64 }{{32, 124, 124}, {0, 124, 0}, {32, 4096, 0}} {
		opened, _ := p.filled(p.upper, c.spoilt, 1).filled(p.second, 4, p.upper-c.below).stoppedAt(t, "resume_here", p.upper+200)
		if got := opened.Threads[0].Task; got.Overrun != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
