package logs

import "strings"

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
			p.add(frame{format: formatESP, label: label, pc: pc, exact: isFirst, isPair: true})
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

// lowestExceptionReturn begins the values of a Cortex-M's lr that are not addresses.
const lowestExceptionReturn = 0xff000000

// registers reads the program counter and the return address in a dump of registers.
func (p *parser) registers(text string) bool {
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
		if pc, rest, ok := cutHex(after); ok && pc != 0 && pc < lowestExceptionReturn {
			p.add(frame{format: register.format, label: after[:len(after)-len(rest)], pc: pc, exact: register.exact})
			if register.exact {
				p.firmwarePC = pc
			}
		}
	}
	return len(p.frames) > 0
}
