package logs

import "strings"

// lowestPC keeps "table[0x10]" from being a frame. Nothing is mapped below it.
const lowestPC = 0x1000

// longestModule bounds a path together with the log's prefix.
const longestModule = 1024

// glibc reads the text of backtrace_symbols and backtrace_symbols_fd, and of the
// servers that rework it. It goes leftwards from the address, since what comes
// first may be a process title that holds anything:
//
//	./app(run+0x1c) [0x55d0c0de122b]    ./app(+0x122b)[0x55d0c0de122b]
//	./app() [0x401216]    ./app[0x401216]    [0x4016f7]
//	sql/run.cc:88(run_job)[0x5581d2a02b41]
func (p *parser) glibc(text string) bool {
	for {
		i := strings.Index(text, "[0x")
		if i < 0 {
			return len(p.frames) > 0
		}
		before, number := text[:i], text[i+1:]
		pc, rest, ok := cutHex(number)
		f := frame{format: formatGlibc, pc: pc, label: number[:len(number)-len(rest)]}
		closed := strings.HasPrefix(rest, "]") // a paste often loses the last byte
		text = strings.TrimLeft(rest, "] ,'|")
		last := text == ""
		if ok && pc >= lowestPC && (closed || last) && f.readGlibcPlace(before, last) {
			p.add(f)
		}
	}
}

// readGlibcPlace reads what stands before the address. The forms without
// parentheses are too plain to be believed in the middle of a line.
func (f *frame) readGlibcPlace(before string, last bool) bool {
	module, inside, grouped := cutGroup(strings.TrimRight(before, " "))
	if !grouped || module == "" || (strings.HasSuffix(module, " ") && !strings.Contains(inside, "+0")) {
		if before != "" && !strings.ContainsAny(before[len(before)-1:], " :>]'") {
			f.module = tail(before)
		}
		return last
	}
	f.module = tail(strings.TrimRight(module, " "))
	if name, offset, ok := cutOffset(inside, "+"); ok {
		f.symbol, f.offset, f.origin = name, offset, fromSymbol
		if name == "" {
			f.origin = fromBias
		}
	} else if name, offset, ok := cutOffset(inside, "-"); ok && name != "" {
		f.symbol, f.offset, f.origin = name, -offset, fromSymbol
	} else if inside != "" {
		position := lastWord(module)
		f.format, f.module, f.symbol = formatMariaDB, "", known(inside)
		f.resolved = !strings.HasSuffix(position, ":0")
		return isPosition(position) || position == ":0"
	}
	return true
}

func tail(module string) string { return module[max(0, len(module)-longestModule):] }

// known drops the ways in which tools say that they have no name.
func known(name string) string {
	name = strings.TrimSpace(name)
	switch name {
	case "??", "???", "n/a", "<null>", "<unknown>", "(unknown)", "(below main)", "UnknownInlinedFun", signalFrame:
		return ""
	}
	return name
}
