package logs

import (
	"bytes"
	"slices"
	"strings"
)

// Zephyr dumps the same registers for a fault and for k_oops, k_panic or a failed assertion. Those three make a
// system call, and the pc is then the instruction after it, which may be of the next line. Only a fault has a heading.

// zephyr reads such a heading, or RISC-V's "     ra: 80000a3e" and "   mepc: 80000a2a".
func (p *parser) zephyr(text string) bool {
	switch n := spanBack(text, isHex); {
	case strings.HasSuffix(text, " FAULT *****"), strings.HasSuffix(text, " ABORT *****"):
		p.afterFault = true
	case strings.Contains(text, " mcause: "):
		p.afterFault = !strings.Contains(text, "Environment call")
	case p.afterFault && strings.Contains(text, "ARCH_EXCEPT"): // a system call that became a hard fault
		p.afterFault = false
	case n == 8 || n == 16:
		before, label := text[:len(text)-n], text[len(text)-n:]
		pc, _, _ := cutDigits(label)
		if isPC := strings.HasSuffix(before, "   mepc: "); isPC || strings.HasSuffix(before, "     ra: ") {
			p.addRegister(frame{format: formatZephyr, label: label, pc: pc, exact: isPC})
		}
	}
	return len(p.frames) > 0
}

// followsOops reports whether the system call of k_oops ends at an address.
func (m *module) followsOops(address uint64) bool {
	before := m.Program.CodeBefore(address)
	return slices.ContainsFunc(m.Program.Processor.OopsCalls, func(call string) bool { return bytes.HasSuffix(before, []byte(call)) })
}
