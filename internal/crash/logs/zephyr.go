package logs

import (
	"bytes"
	"slices"
	"strings"
)

// Zephyr dumps the same registers for a fault and for k_oops, k_panic or a failed assertion. Those three make a
// system call, and the pc is then the instruction after it, which may be of the next line. Only a fault has a heading.

// zephyr reads such a heading, or RISC-V's "     ra: 80000a3e" and "   mepc: 80000a2a".
func (p *parser) zephyr(text string, hasHex bool) bool {
	inCallTrace := p.inCallTrace
	p.inCallTrace = false
	switch n := spanBack(text, isHex); {
	case strings.HasSuffix(text, "call trace:"):
		p.inCallTrace = true
	case (n >= 8 || strings.HasSuffix(text, "]") || inCallTrace) && p.zephyrCall(text, inCallTrace):
		p.inCallTrace = inCallTrace
	case hasHex && p.zephyrRegister(text, inCallTrace):
		p.inCallTrace = inCallTrace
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

// zephyrRegister reads the program counter or the return address of AArch64, x86, Xtensa or ARC.
func (p *parser) zephyrRegister(text string, inCallTrace bool) bool {
	for rest := text; ; {
		i := strings.Index(rest, " 0x")
		if i < 0 {
			return false
		}
		before, number := strings.TrimRight(text[:len(text)-len(rest)+i], " "), rest[i+1:]
		pc, after, ok := cutHex(number)
		rest = number
		f := frame{format: formatZephyr, label: number[:len(number)-len(after)], pc: pc}
		ends := func(name string) bool { return strings.HasSuffix(before, name) }
		switch {
		case !ok:
			continue
		case ends("ELR_ELn:"), ends("Faulting instruction address ="), ends("**  PC") && strings.HasPrefix(after, " VADDR"),
			ends("  pc:") && strings.Contains(before, " r13: 0x"):
			f.exact = true
		case (ends("RIP:") || ends("EIP:")) && after == "":
			prefix := before[:len(before)-len("RIP:")]
			f.exact = true
			if !inCallTrace && !strings.HasSuffix(prefix, "os: ") && !strings.HasSuffix(prefix, "E: ") {
				return false
			}
		case ends("  lr:") && strings.Contains(before, "x18: 0x"), ends("blink:") && strings.HasPrefix(after, " status32:"):
		case ends("**  A0") && p.firmwarePC != 0 && pc != 0:
			const windowBits = 0xc000_0000 // a call keeps the size of its window there
			f.pc = pc&^windowBits | p.firmwarePC&windowBits
		default:
			continue
		}
		p.addRegister(f)
		return true
	}
}

// zephyrCall reads a line under "call trace:", with or without a "[pay+0x1c]" at its end:
//
//	1: fp: 80004f10 ra: 80000a3e                        RISC-V. The first is the pc, and "sp:" means a scan of the stack.
//	1: fp: 0x0000000040012f10 lr: 0x0000000040001a3c    AArch64
//	1: 0x00100a3e    or    0x00100a3e (0x1)             x86
func (p *parser) zephyrCall(text string, inCallTrace bool) bool {
	if i := strings.LastIndexAny(text, "[("); i > 0 && strings.Contains(text[i:], "0x") {
		text = strings.TrimRight(text[:i], " ")
	}
	label := lastWord(text)
	digits := strings.TrimPrefix(label, "0x")
	pc, rest, ok := cutDigits(digits)
	if !ok || rest != "" || (len(digits) != 8 && len(digits) != 16) {
		return false
	}
	f := frame{format: formatZephyr, label: label, pc: pc, isLink: true}
	head := strings.TrimSuffix(text, label)
	head, isRISCV := strings.CutSuffix(head, " ra: ")
	head, isARM := strings.CutSuffix(head, " lr: ")
	if !isRISCV && !isARM {
		isIndented := head == "" || strings.HasSuffix(head, "     ")
		return inCallTrace && digits != label && (isIndented || isIndex(lastWord(strings.TrimSuffix(head, " ")))) && p.add(f)
	}
	words := strings.Fields(head)
	if n := len(words); n >= 3 && (words[n-2] == "fp:" || words[n-2] == "sp:") {
		f.guessed, words = words[n-2] == "sp:", words[:n-2]
	}
	if len(words) == 0 || !isIndex(words[len(words)-1]) {
		return false
	}
	if isRISCV && words[len(words)-1] == "0:" && (pc == p.firmwarePC || p.firmwarePC == 0) {
		f.exact, f.isLink, f.guessed, f.mayBeOops = true, false, false, p.pcMayBeOops || p.firmwarePC == 0
	}
	return pc != 0 && p.add(f)
}

// isIndex reports whether a word is like "12:".
func isIndex(word string) bool { return len(word) > 1 && word[span(word, isDigit):] == ":" }

// followsOops reports whether the system call of k_oops ends at an address.
func (m *module) followsOops(address uint64) bool {
	before := m.Program.CodeBefore(address)
	return slices.ContainsFunc(m.Program.Processor.OopsCalls, func(call string) bool { return bytes.HasSuffix(before, []byte(call)) })
}
