package logs

import (
	"bytes"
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
				f.isWarning = strings.Contains(before, "WARNING: ")
				p.inWarning = f.isWarning
			} else if f.label == p.kernelPC && !announcesLinkRegister(before) && (f.guessed || !p.isX86) {
				f.exact, f.isWarning = true, p.inWarning
				if !f.guessed {
					p.kernelPC = ""
				}
			}
			f.isKASAN = announcesKASANAccess(text[:start])
			rest = f.readKernelModule(after)
			// arm64 marks the frames of an exception like this.
			f.exact = f.exact || strings.HasPrefix(rest, " (P)") || (p.afterEntry && !f.guessed)
			p.afterEntry = precedesInterrupted(&f)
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
		"idling at ", "]: RIP ", "pc is at ", "era: ", "TPC[", "ERET: ", "[ERET", "BUG at ", "CFI failure at ", "LOCKUP @ ",
		"--- interrupt: ", "--- Exception: ", // PowerPC
		"_svc from ", "_svc) from ", // the code that an exception interrupted, on 32-bit Arm
	} {
		if strings.Contains(before, mark) {
			return true
		}
	}
	// KFENCE learns of an access from a page fault. Its other reports come from a call of kfree.
	if _, fault, ok := strings.Cut(before, "BUG: KFENCE: "); ok {
		return !strings.HasPrefix(fault, "memory corruption") && !strings.HasPrefix(fault, "invalid free")
	}
	return strings.HasPrefix(before, "PC: ") || strings.Contains(before, " PC: ") // SPARC's RPC is a return address
}

func announcesKASANAccess(before string) bool {
	_, fault, ok := strings.Cut(before, "BUG: KASAN: ")
	return ok && !strings.HasPrefix(fault, "double-free") && !strings.HasPrefix(fault, "invalid-free")
}

// precedesInterrupted knows the exception entries of x86 and 32-bit Arm. In a saved stack, as lockdep and
// the sanitizers print, the very next frame is the interrupted instruction, with nothing to mark it.
func precedesInterrupted(f *frame) bool {
	if f.format != formatKernel || f.guessed || f.symbol == "asm_exc_int3" { // a breakpoint leaves the address after it
		return false
	}
	return strings.HasPrefix(f.symbol, "asm_exc_") || strings.HasPrefix(f.symbol, "asm_sysvec_") ||
		slices.Contains([]string{"asm_common_interrupt", "asm_spurious_interrupt", "__irq_svc", "__dabt_svc", "__pabt_svc"}, f.symbol)
}

func announcesLinkRegister(before string) bool {
	marks := []string{"lr : ", "LR is at ", "LR [", "LR = ", "ra : ", "ra: ", "ra is at ", "RPC: <", "BLINK"}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(before, mark) })
}

// isExceptionEntry knows arm64's, after which a call trace has the interrupted instruction.
func isExceptionEntry(f *frame) bool {
	return f.format == formatKernel &&
		slices.Contains([]string{"el1h_64_irq", "el1h_64_fiq", "el1h_64_sync", "el1h_64_error", "el1_irq", "el1_sync"}, f.symbol)
}

// checksTags reports whether a report of KASAN's about this file comes from AArch64's memory tags.
// In its other modes the compiler adds calls, whose return addresses it prints.
func (m *module) checksTags() bool {
	if m.hasTags == nil {
		names := m.File.Section(".strtab")
		hasTags := m.Program.Processor.Reports.MayCheckTags && names != nil &&
			!bytes.Contains(m.File.Raw(names), []byte("__asan_")) && !bytes.Contains(m.File.Raw(names), []byte("__hwasan_"))
		m.hasTags = &hasTags
	}
	return *m.hasTags
}
