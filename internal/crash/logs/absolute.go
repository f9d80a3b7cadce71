package logs

import "strings"

// absolute reads the formats that give an address in the process, and at most a name beside it.
// The word before the address tells them apart:
//
//	    @     0x5581d2a02b41  pay()             glog and Abseil
//	 3# 0x00005581D2A02B41 in ./shop            Boost.Stacktrace
//	   3:     0x5581d2a02b41 - shop::pay        Rust
//	 3: 0x5581d2a02b41 pay() [/opt/shop]        node
//	==412==    by 0x10AB40: pay (cart.c:88)     valgrind
func (p *parser) absolute(text string) bool {
	// A log's prefix may hold an address too, but not many.
	for from, tries := 0, 0; tries < 4 && len(text) <= longestFrame; tries++ {
		i := strings.Index(text[from:], " 0x")
		if i < 0 {
			break
		}
		from += i + 1
		before := strings.TrimRight(text[:from], " ")
		pc, rest, ok := cutHex(text[from:])
		if !ok || before == "" {
			continue
		}
		f := frame{pc: pc, label: text[from : len(text)-len(rest)], needsBias: true}
		mark, head := before[len(before)-1], before[:len(before)-1]
		number := head[len(head)-spanBack(head, isDigit):]
		isNumbered := number != "" && lastWord(head) == number
		switch {
		case mark == '@':
			ok = p.readGlog(&f, head, len(text)-len(rest)-len(before), rest)
		case mark == '#' && isNumbered:
			ok, f.isTop = f.readBoost(rest), number == "0"
		case mark == ':' && isNumbered:
			ok, f.isTop = f.readRust(rest, len(text)-len(rest)-len(before)) || f.readNode(rest), number == "0"
		default:
			ok = f.readValgrind(before, rest)
		}
		if ok {
			p.inTrace = true
			return pc < lowestPC || p.add(f)
		}
	}
	return false
}

// These are the widths of a right-aligned address, with the space before it.
const (
	wideColumn   = len(" 0x") + 16
	narrowColumn = len(" 0x") + 8
)

// readGlog reads what follows the address: glog's "pay()", "(unknown)" or "(/opt/shop+0x2b40)", before which Abseil
// puts the size of the frame. All are return addresses but that of the line "PC: @", which the trace may repeat.
func (p *parser) readGlog(f *frame, head string, width int, rest string) bool {
	isPC := strings.HasSuffix(head, "PC: ")
	isIndented := strings.HasSuffix(head, "    ") && (width == wideColumn || width == narrowColumn)
	if !strings.HasPrefix(rest, " ") || (!isPC && !isIndented && head != "") {
		return false
	}
	f.format, rest = formatGlog, skipSpaces(rest)
	if size, name, _ := strings.Cut(rest, " "); span(size, isDigit) == len(size) || (size == "(unknown)" && name != "") {
		f.format, rest = formatAbseil, skipSpaces(name)
	}
	before, inside, _ := cutGroup(rest)
	if module, offset, ok := cutOffset(inside, "+"); ok && before == "" {
		// The offset is that of the byte before.
		f.module, f.origin, f.offset = module, fromBias, offset+min((f.pc-offset)%pageSize, 1)
	} else {
		name, _, _ := strings.Cut(rest, " at ")
		f.symbol = known(name)
	}
	if isPC {
		p.glogPC, p.knowsGlogPC, f.isTop = f.pc, f.pc != 0, true
	}
	// Abseil follows frame pointers, so what comes after a signal's trampoline is a return address too.
	f.exact, f.isSettled = f.pc == p.glogPC, p.knowsGlogPC || f.format == formatAbseil
	return true
}

// noteGlog reads the headings, which start with three stars.
func (p *parser) noteGlog(text string) {
	switch {
	case strings.HasSuffix(text, "Check failure stack trace: ***"):
		p.glogPC, p.knowsGlogPC = 0, true
	case strings.HasSuffix(text, "; stack trace: ***"): // between the pc and the rest
		p.inTrace = true
	case strings.Contains(text, "*** Aborted at "):
		p.glogPC, p.knowsGlogPC = 0, false
	}
}

// readBoost reads " in ./shop" or " at cart.c:88". A frame that has a name has no address.
func (f *frame) readBoost(rest string) bool {
	module, hasModule := strings.CutPrefix(rest, " in ")
	if hasModule {
		f.module = module
	}
	f.format = formatBoost
	return isPadded(f.label) && strings.ToUpper(f.label[2:]) == f.label[2:] && (hasModule || rest == "" || strings.HasPrefix(rest, " at "))
}

// readRust reads " - shop::pay::h5e170978594e1535" or " - <unknown>".
func (f *frame) readRust(rest string, width int) bool {
	name, ok := strings.CutPrefix(rest, " - ")
	isRusts := name == "<unknown>" || strings.Contains(name, "::")
	if !ok || (!isRusts && (strings.Contains(name, " ") || (width != wideColumn && width != narrowColumn))) {
		return false
	}
	const hashDigits = 16
	if spanBack(name, isHex) == hashDigits {
		if bare, hasHash := strings.CutSuffix(name[:len(name)-hashDigits], "::h"); hasHash {
			name = bare
		}
	}
	f.format, f.symbol = formatRust, known(name)
	return true
}

// readNode reads " pay() [/opt/shop]". Without a name there are still two spaces.
func (f *frame) readNode(rest string) bool {
	i := strings.LastIndex(rest, " [")
	if i < 1 || rest[0] != ' ' || !strings.HasSuffix(rest, "]") {
		return false
	}
	name, module := rest[1:i], rest[i+len(" ["):len(rest)-1]
	isFunction := !strings.Contains(name, " ") || strings.Contains(name, "(")
	isFile := strings.Contains(module, "/") || strings.HasPrefix(module, "node")
	if !isFunction || (!isFile && !strings.Contains(name, "::")) {
		return false
	}
	f.format, f.symbol, f.module = formatNode, name, module
	return true
}

// readValgrind reads ": pay (cart.c:88)", ": ??? (in /opt/shop)" or ": ???". After "by", 1 is already subtracted.
func (f *frame) readValgrind(before, rest string) bool {
	rest, hasColon := strings.CutPrefix(rest, ": ")
	word := lastWord(before)
	if !hasColon || (word != "at" && word != "by") {
		return false
	}
	name, inside, _ := cutGroup(rest)
	module, hasModule := strings.CutPrefix(inside, "in ")
	hasPID := strings.HasSuffix(strings.TrimRight(strings.TrimSuffix(before, word), " "), "==")
	if !hasPID && (before != word || (!hasModule && !isPosition(inside) && rest != "???")) {
		return false
	}
	f.format, f.exact, f.stepped, f.isTop, f.resolved = formatValgrind, true, word == "by", word == "at", isPosition(inside)
	if !hasModule && !f.resolved {
		name = rest
	}
	if hasModule {
		f.module = module
	}
	if strings.HasPrefix(baseName(f.module), "vgpreload_") { // its own malloc, whose symbol has another name
		f.resolved = true
	} else {
		f.symbol = known(name)
	}
	return true
}
