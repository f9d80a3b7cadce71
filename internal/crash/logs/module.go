package logs

import (
	"debug/elf"
	"encoding/hex"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/program"
)

// pageSize is the smallest anywhere. Loading moves a file by whole pages.
const pageSize = 0x1000

// module is an open file, with what the log has shown about it.
type module struct {
	*codemap.Map
	path    string
	buildID string
	chosen  bool // by the user, with -e or --sysroot

	bias          uint64 // the last that the log proved
	hasBias       bool
	isBiasGuessed bool // see biasesByCalls
	tries         int  // that it has made

	info          fs.FileInfo // as it was opened; nil if unknown
	earlier       *module     // the file that it replaced while the log was read
	isOverwritten bool        // so its mapping cannot be read

	// Built when first needed:
	hash     string  // its SHA-256
	release  *string // see kernelRelease
	hasTags  *bool   // see checksTags
	stems    map[string][]program.Symbol
	kallsyms []uint64 // see kallsymsStarts
}

func openModule(path string, o codemap.Options) (*module, error) {
	info, _ := os.Stat(path)
	m, err := codemap.Open(path, o)
	if err != nil {
		return nil, err
	}
	// A file that is not position-independent is always where it was linked.
	id := hex.EncodeToString(debugfile.BuildID(m.File))
	return &module{Map: m, path: path, info: info, buildID: id, hasBias: m.File.Type == elf.ET_EXEC}, nil
}

func (m *module) close() {
	if m.earlier != nil {
		m.earlier.close()
	}
	m.Close()
}

// hasID allows for an ID that was cut short with its line.
func (m *module) hasID(id string) bool {
	return (id != "" && id == m.buildID) || (len(id) >= 8 && strings.HasPrefix(m.buildID, id))
}

// movable allows for a plain GSYM file, which has no segments and cannot say.
func (m *module) movable() bool {
	return m.File.Type == elf.ET_DYN || (m.File.Type == elf.ET_EXEC && len(m.File.Segments) == 0)
}

func (m *module) learnBias(bias uint64) {
	if m.movable() && bias%pageSize == 0 {
		m.isBiasGuessed = m.isBiasGuessed && bias == m.bias
		m.bias, m.hasBias = bias, true
	}
}

// canLoadAt reports whether a link-time address can be at pc in a process.
func (m *module) canLoadAt(address, pc uint64) bool {
	return pc == 0 || pc == address || (m.movable() && (pc-address)%pageSize == 0)
}

// start returns the link-time address of the first mapping.
func (m *module) start() uint64 {
	for _, s := range m.File.Segments {
		if s.Type == elf.PT_LOAD {
			return s.Address &^ (pageSize - 1)
		}
	}
	return 0
}

// holds reports whether address is in the file's code, or just past it, as a return address may be.
func (m *module) holds(address uint64) bool {
	if len(m.File.Sections) == 0 {
		_, at := m.SymbolAt(address)
		_, before := m.SymbolAt(address - 1)
		return at || before
	}
	address = m.File.CodeAddress(address)
	return m.Program.CodeSectionAt(address) != nil || m.Program.CodeSectionAt(address-1) != nil
}

// isSignalReturn reports whether address is that of the code that a signal handler returns to.
func (m *module) isSignalReturn(address uint64) bool {
	if linux := m.Program.Processor.Linux; linux != nil && linux.IsSignalReturn(m.Program.CodeFrom(address)) {
		return true
	}
	s, found := m.SymbolAt(address)
	return found && s.Address == address && isSignalReturnName(s.Name)
}

func isSignalReturnName(name string) bool {
	return slices.Contains([]string{
		"__restore_rt", "__restore", "__kernel_rt_sigreturn", "__kernel_sigreturn", "__vdso_rt_sigreturn",
		"__default_rt_sa_restorer", "__default_sa_restorer",
	}, name)
}

// mayBeSignalReturn judges a frame for which there is no file, such as one in another machine's C library.
// The trampoline is in the vDSO, or on x86-64 at a multiple of 16 in the library, which exports no name for it.
// Some tools then print the name before it.
func mayBeSignalReturn(f *frame) bool {
	name := baseName(lastWord(f.module))
	startsAny := func(starts ...string) bool {
		return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name, start) })
	}
	switch {
	case f.exact || f.pc == 0:
		return false
	case f.symbol != "":
		return f.pc%16 == 0 && slices.Contains([]string{"__sigaction", "__libc_sigaction", "killpg", "__funlockfile", "funlockfile"}, f.symbol)
	case startsAny("linux-vdso", "linux-gate", "[vdso"):
		return true
	}
	isBare := name == "" && (f.format == formatElfutils || f.format == formatGlog || f.format == formatRust)
	return f.pc%16 == 0 && (isBare || startsAny("libc.", "libc-", "libpthread"))
}

// isOutsideModules reports whether a frame is a bare address in no module, and follows one that was placed. That is
// how a trampoline looks in qemu-user's own page, or in the vDSO of a static program, whose frames are all bare.
func isOutsideModules(f *frame, callee *answer) bool {
	const largestProgram = 1 << 28
	if f.exact || f.module != "" || f.symbol != "" || callee.file == "" || callee.frame.format != f.format {
		return false
	}
	isFar := max(f.pc, callee.frame.pc)-min(f.pc, callee.frame.pc) > largestProgram
	return slices.Contains([]string{formatGlibc, formatElfutils, formatGlog, formatRust}, f.format) && (isFar || callee.frame.module != "")
}

// mayEndCall is mayFollowCall for an address that a sanitizer has stepped back.
func (m *module) mayEndCall(address uint64) bool {
	set := m.Program.Processor.CallSet
	if set == nil {
		return true
	}
	step := uint64(set.Alignment)
	return m.mayFollowCall(address - address%step + step)
}

// mayFollowCall is false only if address is certainly not a return address. A separate debug file has no code to tell by.
func (m *module) mayFollowCall(address uint64) bool {
	set, before := m.Program.Processor.CallSet, m.Program.CodeBefore(address)
	return set == nil || before == nil || set.EndsInCall(before, address)
}
