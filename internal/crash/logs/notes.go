package logs

import "strings"

// note reads the lines that hold no frame, but tell about the modules of those to come.
func (p *parser) note(text string) bool {
	if strings.HasSuffix(text, " dumped core.") {
		p.files.forgetProcess()
		return true
	}
	switch {
	case strings.HasSuffix(text, " ***"):
		p.noteGlog(text)
	case strings.HasSuffix(text, "C=native code)"): // the heading of HotSpot's frames
		p.startsJVMFrames = true
	case strings.HasSuffix(text, jvmGreeting):
		p.jvm, p.files.jvmPaths = jvmHeader{}, nil
	default:
		p.noteJVMSignal(text)
	}
	return p.noteBuild(text) || p.noteBuildID(text) || p.noteServerID(text) || p.noteMapping(text)
}

// noteBuildID reads systemd-coredump's "Module shop with build-id 9f2c41d7".
func (p *parser) noteBuildID(text string) bool {
	before, id, found := strings.Cut(text, " with build-id")
	id = leadingID(strings.TrimLeft(id, ": "))
	if !found || id == "" {
		return false
	}
	p.files.noteBuildID(lastWord(before), id)
	return true
}

// noteMapping reads a mapping of a file's first page, from /proc/PID/maps or gdb's "info proc mappings":
//
//	5581d2a00000-5581d2a02000 r--p 00000000 08:01 1234 /opt/shop
//	0x5581d2a00000 0x5581d2a02000 0x2000 0x0 r--p /opt/shop
func (p *parser) noteMapping(text string) bool {
	if len(text) > longestModule || (!strings.Contains(text, " 00000000 ") && !strings.Contains(text, " 0x0 ")) {
		return false
	}
	before, path, found := strings.Cut(text, " /")
	words := strings.Fields(before)
	for i := 2; found && i < len(words); i++ {
		var start uint64
		var rest string
		var ok bool
		var permissions string // which old versions of gdb leave out
		switch {
		case words[i] == "00000000" && len(words[i-1]) == len("r--p"):
			start, rest, ok = cutDigits(words[i-2])
			ok, permissions = ok && strings.HasPrefix(rest, "-"), words[i-1]
		case words[i] == "0x0" && i >= 3:
			start, rest, ok = cutHex(words[i-3])
			end, _, _ := cutHex(words[i-2])
			size, _, _ := cutHex(words[i-1])
			ok, permissions = ok && rest == "" && end-start == size, strings.Join(words[i+1:], "")
		}
		if ok {
			p.files.noteMapping("/"+path, start, permissions)
			return true
		}
	}
	return false
}
