package tasks

import (
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/crash/cause"
	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
)

// pair is a board with the places of what the tests change.
type pair struct {
	board
	kernel                 kernelCase
	first, second, current uint64
	lower, upper           uint64 // the stacks
}

func (k kernelCase) buildPair(t *testing.T) pair {
	b := k.build(t)
	threads, _ := b.list(t)
	current := b.symbols["_tx_thread_current_ptr"] + b.symbols["pxCurrentTCB"] + b.symbols["_kernel"]
	return pair{b, k, uint64(threads[0].TID), uint64(threads[1].TID), current, b.symbols["stacks"], b.symbols["stacks"] + 320}
}

func (p pair) withStack(block, start, size uint64) pair {
	at, second := map[string]uint64{"threadx": 8, "freertos": 4, "zephyr": 16}[p.kernel.name], size
	if p.kernel.name == "freertos" {
		second = start + size - 16
	}
	p.board = p.with(block+at, start).with(block+at+4, second)
	return p
}

func (p pair) filled(start, size, word uint64) pair {
	for at := start; at < start+size; at += 4 {
		p.board = p.with(at, word)
	}
	return p
}

// stoppedAt lists the tasks of a board that is at the start of a function, whose argument is the first task.
func (p pair) stoppedAt(t *testing.T, function string, sp uint64) (*target.Target, error) {
	opened := p.open(t)
	t.Cleanup(func() { opened.Close() })
	live := target.Thread{PC: p.symbols[function] &^ 1}
	live.Registers.Set(opened.Processor.SP.DWARF(), sp)
	live.Registers.Set(opened.Processor.Machine.Arguments[0].DWARF(), p.first)
	opened.Threads = []target.Thread{live}
	return opened, List(opened)
}

func TestStacksThatOverlap(t *testing.T) {
	for _, k := range kernelCases()[:3] {
		t.Run(k.name, func(t *testing.T) {
			p := k.buildPair(t)
			nested, reused := p.withStack(p.first, p.lower, 640), p.withStack(p.first, p.upper, 320)
			for name, c := range map[string]struct {
				pair
				isTrampled bool
			}{"nested": {nested, false}, "shared": {reused, true}} {
				for _, running := range []uint64{p.first, p.second} {
					opened, _ := c.filled(p.current, 4, running).stoppedAt(t, "resume_here", p.upper+200)
					if got := opened.Threads[0]; uint64(got.TID) != running || got.Task.IsDisputed || got.Task.IsTrampled != c.isTrampled {
						t.Errorf("%s: %#x is running, got %#x: %+v", name, running, got.TID, got.Task)
					}
				}
			}
			for _, pointer := range []uint64{0x4141_4141, 0x3000_0000} {
				opened, err := nested.filled(p.current, 4, pointer).stoppedAt(t, "resume_here", p.upper+200)
				if got := opened.Threads[0]; uint64(got.TID) != p.second || err == nil {
					t.Errorf("with the current task at %#x, got %#x and %v", pointer, got.TID, err)
				}
			}
			if k.name == "threadx" {
				const state, completed = 16, 1
				threads, _ := reused.filled(p.first+state, 4, completed).filled(p.current, 4, p.second).list(t)
				if threads[0].Task.HasMark() || !threads[1].Task.HasMark() || threads[1].Task.IsTrampled {
					t.Errorf("a stack that is used again gives %+v and %+v", threads[0].Task, threads[1].Task)
				}
			}
		})
	}
}

func TestDataBelowWholePaintIsNotTheTasksOwn(t *testing.T) {
	for i, paint := range []uint64{0xefef_efef, 0xa5a5_a5a5, 0xaaaa_aaaa} {
		k := kernelCases()[i]
		p := k.buildPair(t)
		p = p.filled(p.upper, 80, paint)
		for _, c := range []struct {
			size, below uint64 // of what is overwritten, and of the running task's stack
			want        bool
		}{{0, 320, false}, {16, 320, true}, {16, 160, true}, {80, 160, false}, {80, 320, true}} {
			threads, _ := p.withStack(p.first, p.lower, c.below).filled(p.upper, c.size, 0x4141_4141).list(t)
			if got := threads[1].Task; got.IsMarkInDoubt() != c.want {
				t.Errorf("%s, %+v: got %+v", k.name, c, got)
			}
		}
	}
	p := kernelCase{name: "threadx", compiler: riscv, routine: "_tx_thread_schedule"}.buildPair(t)
	threads, _ := p.filled(p.upper, 80, 0xefef_efef).filled(p.upper, 4, p.symbols["in_handler"]).list(t)
	if got := threads[1].Task; got.IsMarkInDoubt() || !got.IsUsedUp() {
		t.Errorf("a return address at the bottom gives %+v", got)
	}
}

func TestBufferThatRunsIntoTheNextStack(t *testing.T) {
	const deepest, fill, paint = 32, 36, 0x2d2d_2d2d
	k := kernelCases()[0]
	k.compiler += " -DCHECKED"
	p := k.buildPair(t)
	p = p.withStack(p.first, p.lower, 316).filled(p.lower, 200, paint).filled(p.upper, 80, paint).filled(p.upper-20, 36, 0x4141_4141)
	p = p.filled(p.first+deepest, 4, p.lower+200).filled(p.first+fill, 4, paint).filled(p.second+deepest, 4, p.upper+80).filled(p.second+fill, 4, paint)
	opened, _ := p.stoppedAt(t, "_tx_thread_stack_error_handler", p.lower+200)
	found := cause.Find(opened, unwind.New(opened, opened.Processor, status.Log{}), nil)
	if found == nil || found.Detail != "of the task first, past the top of its stack" {
		t.Errorf("the cause is %+v", found)
	}
	culprit, neighbour := opened.Threads[0].Task, opened.Threads[1].Task
	if used, _ := culprit.Used(); used != 116 || culprit.IsMarkInDoubt() || neighbour.HasOverflowed() || !neighbour.IsMarkInDoubt() {
		t.Errorf("got %+v and %+v", culprit, neighbour)
	}

	// A kernel that has cleared its record of the paint leaves it at both ends.
	for above, want := range map[uint64]uint64{paint: 116, 0x4141_4141: 0} {
		threads, _ := p.filled(p.first+fill, 4, 0).filled(p.upper-4, 4, above).list(t)
		if used, _ := threads[0].Task.Used(); used != want {
			t.Errorf("with %#x above the stack, %d bytes are used, want %d", above, used, want)
		}
	}
}

func TestZeroedBlockHidesNoOtherTask(t *testing.T) {
	for _, k := range kernelCases()[:3] {
		p := k.buildPair(t)
		p = p.filled(p.first, p.second-p.first, 0)
		if k.name == "freertos" { // the way forward to the second leads through the first
			p = p.filled(p.symbols["xDelayedTaskList2"]+8, 4, p.first+20)
		}
		threads, err := p.list(t)
		if len(threads) != 1 || threads[0].Name != "second" || threads[0].State != "blocked" || err == nil || !strings.Contains(err.Error(), "corrupt") {
			t.Errorf("%s: got %+v, %v", k.name, threads, err)
		}
	}
}
