package logs

import (
	"slices"
	"strings"
)

// kernel reads Linux's "? shop_ioctl+0x4d/0x1a0 [shop]".
func (p *parser) kernel(text string) bool {
	for {
		i := strings.Index(text, "+0x")
		if i < 0 {
			return len(p.frames) > 0
		}
		start := i - spanBack(text[:i], isNameByte)
		offset, rest, _ := cutHex(text[i+1:])
		size, after, ok := cutHex(strings.TrimPrefix(rest, "/"))
		if ok && start < i && strings.HasPrefix(rest, "/") && offset <= size {
			f := frame{
				format: formatKernel, label: text[start : len(text)-len(after)],
				origin: fromSymbol, symbol: text[start:i], offset: offset, size: size,
				guessed: strings.HasSuffix(text[:start], "? ") || strings.Contains(after[:min(len(after), 80)], "(unreliable)"),
				// A return address at the end of a function is printed with the full size, never as 0. A kprobe's event is "name: (f+0x4/0x20)".
				exact: offset == 0 || (strings.HasSuffix(text[:start], ": (") && !strings.Contains(after, " <- ")),
			}
			// Most architectures print the faulting instruction again, as the first frame of the call trace, and x86 only as a guess.
			// If it follows a call, the link register has the same address.
			if before := text[:start]; announcesKernelPC(before) {
				f.exact, p.kernelPC, p.isX86 = true, f.label, strings.Contains(before, "RIP: ") || strings.Contains(before, "EIP: ")
			} else if f.label == p.kernelPC && !announcesLinkRegister(before) && (f.guessed || !p.isX86) {
				f.exact = true
				if !f.guessed {
					p.kernelPC = ""
				}
			}
			rest = f.readKernelModule(after)
			// arm64 marks the frames of an exception like this.
			f.exact = f.exact || strings.HasPrefix(rest, " (P)")
			p.add(f)
		}
		text = rest
	}
}

// readKernelModule reads " [shop]" or " [shop 9f2c41d7]", and returns the rest.
func (f *frame) readKernelModule(text string) string {
	inside, ok := strings.CutPrefix(skipSpaces(text), "[")
	n := span(inside, func(c byte) bool { return isNameByte(c) || c == '-' })
	name, rest := inside[:n], inside[n:]
	if !ok || n == 0 || strings.Contains(name, ".") { // the time stamp of a line that was run on
		return text
	}
	f.module = name
	if strings.HasPrefix(rest, " ") {
		f.buildID = leadingID(rest[1:])
	}
	return strings.TrimPrefix(rest, "]")
}

// announcesKernelPC knows each architecture's words for the faulting instruction.
func announcesKernelPC(before string) bool {
	for _, mark := range []string{
		"IP: ", "IP  [<", "IP is at ", "pc : ", "PC is at ", "NIP ", "WARNING: ", "epc   : ", "Krnl PSW", "ERA: ", "TPC: <", "IAOQ[0]: ",
		"idling at ", "]: RIP ",
		"_svc from ", "_svc) from ", // the code that an exception interrupted, on 32-bit Arm
	} {
		if strings.Contains(before, mark) {
			return true
		}
	}
	return false
}

func announcesLinkRegister(before string) bool {
	return slices.ContainsFunc([]string{"lr : ", "LR is at ", "LR [", "ra : ", "ra: "}, func(mark string) bool { return strings.Contains(before, mark) })
}

// isExceptionEntry knows arm64's, after which a call trace has the interrupted instruction.
func isExceptionEntry(f *frame) bool {
	return f.format == formatKernel &&
		slices.Contains([]string{"el1h_64_irq", "el1h_64_fiq", "el1h_64_sync", "el1h_64_error", "el1_irq", "el1_sync"}, f.symbol)
}
