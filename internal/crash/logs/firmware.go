package logs

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
)

// pairShape is a pc and a stack pointer, with # for a digit.
const pairShape = "0x########:0x########"

// xtensaCall is the length of a call, which ESP-IDF subtracts on Xtensa.
const xtensaCall = 3

// pairs reads ESP-IDF's "Backtrace: 0x400d2b41:0x3ffb4e10 0x400d1c0a:0x3ffb4e30",
// which a terminal may have wrapped at any column.
func (p *parser) pairs(text string) bool {
	continued, cut := p.inPairs, p.cutPair
	p.inPairs, p.cutPair = false, ""
	if _, after, found := strings.Cut(text, "Backtrace:"); found {
		text, continued = skipSpaces(after), false
	} else if !continued {
		return false
	} else if joined := cut + text; cut != "" && fitsPair(joined) {
		text = joined
	} else if i := strings.Index(text, ":0x") - len("0x########"); i >= 0 {
		text = text[i:]
	}
	// Some releases leave out the space between pairs.
	for ; len(text) >= len(pairShape) && fitsPair(text); text = skipSpaces(text[len(pairShape):]) {
		label := text[:len("0x########")]
		if pc, _, _ := cutHex(label); pc != 0 {
			isFirst := !continued && len(p.frames) == 0
			if isFirst && pc+xtensaCall == p.firmwarePC { // stepped back like the others, though it is no return address
				pc = p.firmwarePC
			}
			p.add(frame{format: formatESP, label: label, pc: pc, exact: isFirst, isPair: true, mayBeStepped: isFirst && pc != p.firmwarePC})
		}
	}
	if fitsPair(text) && (continued || len(p.frames) > 0) {
		p.inPairs, p.cutPair = true, text
	}
	return len(p.frames) > 0
}

// fitsPair reports whether text starts with a pair, or is the start of one.
func fitsPair(text string) bool {
	for i := range min(len(text), len(pairShape)) {
		if want := pairShape[i]; (want == '#' && !isHex(text[i])) || (want != '#' && text[i] != want) {
			return false
		}
	}
	return true
}

// registers reads the program counter and the return address in a dump of registers.
func (p *parser) registers(text string) bool {
	if !strings.Contains(text, "    :") && !strings.Contains(text, "r1") {
		return false
	}
	for _, register := range [...]struct {
		format, name string
		exact        bool
	}{
		{formatZephyr, "r14/lr:", false},
		{formatZephyr, "(r15/pc):", true},
		{formatESP, "PC      :", true},
		{formatESP, "MEPC    :", true},
		{formatESP, "RA      :", false},
	} {
		_, after, _ := strings.Cut(text, register.name)
		after = skipSpaces(after)
		if pc, rest, ok := cutHex(after); ok && pc < arch.LowestExceptionReturn {
			p.addRegister(frame{format: register.format, label: after[:len(after)-len(rest)], pc: pc, exact: register.exact})
		}
	}
	return len(p.frames) > 0
}

func (p *parser) addRegister(f frame) {
	f.isLink = !f.exact
	if f.exact {
		f.mayBeOops = f.format == formatZephyr && !p.afterFault
		p.firmwarePC, p.pcMayBeOops, p.afterFault = f.pc, f.mayBeOops, false
	}
	if f.pc != 0 {
		p.add(f)
	}
}

// abortCaller reads "abort() was called at PC 0x400d66b9 on core 0". That is the return address less 3,
// even on RISC-V, where a call may have only 2 bytes.
func (p *parser) abortCaller(text string) bool {
	_, after, _ := strings.Cut(text, "abort() was called at PC ")
	pc, rest, ok := cutHex(after)
	return ok && !p.inArgument && p.add(frame{format: formatESP, label: after[:len(after)-len(rest)], pc: pc + xtensaCall})
}

// pairsAreInCalls reports whether the file's unwinder moves return addresses back. The one for frame pointers does not.
func (m *module) pairsAreInCalls() bool {
	return m.Program.Processor.LogsCallAddresses && len(m.Symbols().CodeNamed("esp_fp_print_backtrace")) == 0
}

// firstOfPairs undoes the step back that the unwinder for Xtensa takes even from a faulting instruction.
// After a call, the address may also be where a task that did not fault will go on.
func (m *module) firstOfPairs(address uint64) (lookup uint64, doubt string) {
	set, next := m.Program.Processor.Set, address+xtensaCall
	unwinders := []string{"esp_backtrace_get_next_frame", "xtensa_backtrace_get_next_frame", "z_xtensa_backtrace_get_next_frame"} // Zephyr has the same
	switch {
	case set == nil || !slices.ContainsFunc(unwinders, func(name string) bool { return len(m.Symbols().CodeNamed(name)) > 0 }):
		return address, ""
	case !set.EndsInCall(m.Program.CodeBefore(next), next):
		return next, ""
	}
	if s, _ := m.SymbolAt(address); strings.HasPrefix(s.Name, "esp_backtrace_print") || m.isOneLine(address, next) {
		return address, ""
	}
	return address, doubtAfterCall
}

// mayBeLink reports whether an ordinary call, in any of the processor's instruction sets, ends at an address.
func (m *module) mayBeLink(address uint64) bool {
	p, before := m.Program.Processor, m.Program.CodeBefore(address)
	return p.Machine == nil || before == nil || p.Machine.EndsInCall(before, address) || (p.MayHavePlain && p.PlainSet.EndsInCall(before, address))
}
