package logs

import (
	"strconv"
	"strings"
)

// longestFrame bounds the text of one frame, templates and all.
const longestFrame = 16 << 10

// numbered reads the formats that start a frame with "#3".
func (p *parser) numbered(text string) bool {
	// A log's prefix may hold a "#" too, but not many.
	for range 8 {
		var found bool
		_, text, found = strings.Cut(text, "#")
		if !found {
			break
		}
		n := span(text, isDigit)
		if n == 0 || !strings.HasPrefix(text[n:], " ") || len(text) > longestFrame {
			continue
		}
		rest, marked := cutMarks(text[n:])
		f, ok := p.readOwn(text[:n], rest)
		if !ok {
			f, ok = readNumbered(skipSpaces(rest))
			top := strings.Trim(text[:n], "0") == ""
			f.exact, f.stepped = f.exact || (top && f.format != formatLLVM), f.format == formatSanitizer && !top
		}
		if ok {
			f.stepped, f.guessed = f.stepped && !marked.isSignal && !p.afterOwnSignal, f.guessed || marked.isGuess
			p.inOwn, p.afterOwnSignal = f.format == formatInnards, marked.isSignal
			return p.add(f)
		}
	}
	return false
}

func readNumbered(text string) (frame, bool) {
	if rest, ok := strings.CutPrefix(text, "pc "); ok {
		return readAndroid(skipSpaces(rest))
	}
	pc, rest, hasPC := cutHex(text)
	if hasPC && rest != "" && rest[0] != ' ' {
		return frame{}, false
	}
	f := frame{pc: pc, label: text[:len(text)-len(rest)]}
	rest, f.buildID = cutBuildID(skipSpaces(rest))
	call, isCall := strings.CutPrefix(rest, "in ")
	switch {
	case f.readSanitizer(call):
		// LLVM's own stack dumps look the same, but have return addresses. They pad the pc to 16 digits,
		// never pad the offset, and give no build ID.
		if len(f.label) == len("0x")+16 && !isCall && f.buildID == "" && !strings.Contains(call, "+0x0") {
			f.format, f.exact = formatLLVM, false
		}
	case pc == 0:
		return f, false
	case isCall:
		f.readCall(call)
	case f.readMySQL(rest):
	case !isPadded(f.label):
		return f, false
	case !f.readSystemd(rest):
		f.readElfutils(rest)
	}
	return f, true
}

// readSanitizer reads "pay (/opt/shop+0x2b40)", where the name is optional.
// ThreadSanitizer gives no pc, and a source position after the name.
func (f *frame) readSanitizer(text string) bool {
	before, inside, _ := cutGroup(text)
	module, offset, ok := cutOffset(inside, "+")
	if !ok || module == "" || strings.HasSuffix(module, " ") {
		return false
	}
	f.format, f.module, f.origin, f.offset, f.exact = formatSanitizer, module, fromBias, offset, true
	before = strings.TrimSpace(before)
	if f.pc == 0 {
		position := lastWord(before)
		f.label, f.resolved = inside[len(module):], isPosition(position)
		before = strings.TrimSuffix(before, position)
	}
	f.symbol = known(before)
	return true
}

// readCall reads what follows "in": gdb's "pay (n=3) at cart.c:88" or
// "pay () from libshop.so", or a sanitizer's "pay src/cart.c:88:5".
func (f *frame) readCall(text string) {
	position := lastWord(text)
	before := strings.TrimSuffix(text, position)
	name, _, hasArguments := strings.Cut(text, " (")
	f.resolved = isPosition(position)
	if !hasArguments || (f.resolved && !strings.HasSuffix(before, " at ")) {
		f.format, f.symbol, f.exact = formatSanitizer, known(before), true
		if before == "" {
			f.symbol = known(position)
		}
		return
	}
	f.format, f.symbol = formatGDB, known(name)
	if _, module, ok := strings.Cut(text, ") from "); ok {
		f.module = strings.TrimPrefix(module, "target:")
	}
}

// readSystemd reads "pay (shop + 0x2b41)", or the older "pay (shop)".
func (f *frame) readSystemd(text string) bool {
	name, inside, ok := cutGroup(text)
	if !ok || !strings.HasSuffix(name, " ") {
		return false
	}
	module, offset, hasOffset := cutOffset(inside, " + ")
	f.format, f.symbol, f.module = formatSystemd, known(name), known(module)
	if hasOffset && f.module != "" {
		f.origin, f.offset = fromMapping, offset
	}
	return true
}

// readElfutils reads "pay", with the "- 1" of -a before it and the "- shop" of -m after it.
func (f *frame) readElfutils(text string) {
	name, module, _ := strings.Cut(" "+strings.TrimPrefix(text, "- 1"), " - ")
	f.format, f.symbol, f.module = formatElfutils, known(name), module
}

// elfutilsModule reads the line that eu-stack -b adds under a frame, in which
// the offset is already less one: "[9f2c41d7]@0x5581d2a00000+0x2b40".
func (p *parser) elfutilsModule(text string) bool {
	before, place, found := strings.Cut(text, "]@")
	start, rest, hasStart := cutHex(place)
	offset, _, hasOffset := cutHex(strings.TrimPrefix(rest, "+"))
	id := leadingID(before[len(before)-spanBack(before, isHex):])
	return found && hasStart && hasOffset && id != "" && p.add(frame{
		format: formatElfutils, label: rest, buildID: id, pc: start + offset, origin: fromMapping, offset: offset, exact: true,
	})
}

// readAndroid reads "0000000000002b40  base.apk!libshop.so (offset 0x8000) (pay+64) (BuildId: 9f2c41d7)".
func readAndroid(text string) (frame, bool) {
	offset, rest, ok := cutDigits(strings.TrimPrefix(text, "0x"))
	if !ok || !strings.HasPrefix(rest, " ") {
		return frame{}, false
	}
	f := frame{format: formatAndroid, label: text[:len(text)-len(rest)], origin: fromBias, offset: offset, exact: true}
	rest, f.buildID = cutBuildID(skipSpaces(rest))
	f.module, _, _ = strings.Cut(rest, " (")
	if _, member, inArchive := strings.Cut(f.module, "!"); inArchive {
		f.module = baseName(member)
	}
	if _, inside, ok := cutGroup(rest); ok && inside != "deleted" && !strings.HasPrefix(inside, "offset 0x") {
		f.symbol, f.within = known(inside), 1
		if i := strings.LastIndexByte(inside, '+'); i > 0 {
			if n, err := strconv.ParseUint(inside[i+1:], 10, 32); err == nil {
				f.symbol, f.within = known(inside[:i]), n+1
			}
		}
	}
	return f, f.module != ""
}
