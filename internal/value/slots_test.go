package value

import (
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/amd64"
	"github.com/innards-dev/innards/internal/arch/insn"
)

func TestSlotsAtAHook(t *testing.T) {
	encodings := map[string]string{ // of x86-64, with the slot at 8(%rsp)
		"start": "\x48\x83\xec\x18", "store": "\x48\x89\x5c\x24\x08", "half": "\x89\x5c\x24\x08", "load": "\x48\x8b\x44\x24\x08",
		"address": "\x48\x8d\x7c\x24\x08", "call": "\xe8\x00\x00\x00\x00", "hook": "\xe8\x00\x00\x00\x00",
	}
	for _, test := range []struct {
		code         string
		own, inlined bool // whether its last byte is believed
	}{
		{"store hook", true, true},
		{"half hook load", false, false},
		{"hook store load", false, false},
		{"address call hook", true, true},
		{"store load hook", true, false},
		{"store call hook", true, false},
		{"store load hook load", true, true},
		{"store load hook store load", true, false},
	} {
		machine := amd64.Machine()
		c := &slotCheck{frameFlow: &frameFlow{taken: map[slot]bool{}}, passed: machine.Pushed()}
		registers := map[insn.Reg]slot{machine.SP: {}}
		var last *flowStep
		for name := range strings.FieldsSeq("start " + test.code) {
			var in insn.Inst
			if !machine.Decode(&in, []byte(encodings[name]), 0, 0) {
				t.Fatal(name)
			}
			step := &flowStep{before: registers}
			if last == nil {
				c.entry = step
			} else {
				last.next, step.prior = []*flowStep{step}, []*flowStep{last}
			}
			if name == "hook" {
				c.call = step
			}
			registers, last = c.run(step, &in, 0, machine), step
		}
		q := slotQuery{access{slot{offset: -16}, 8}, 7}
		own := c.judge(q)
		c.isInlined = true
		if inlined := c.judge(q); own != test.own || inlined != test.inlined {
			t.Errorf("%s gives %t, and %t for an inlined call", test.code, own, inlined)
		}
	}
}
