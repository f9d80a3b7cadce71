package logs

import "strings"

// The formats, as --json names them.
const (
	formatGlibc     = "glibc"
	formatMariaDB   = "mariadb"
	formatMySQL     = "mysql"
	formatSanitizer = "sanitizer"
	formatGDB       = "gdb"
	formatElfutils  = "eu-stack"
	formatSystemd   = "systemd-coredump"
	formatAndroid   = "android"
	formatKernel    = "kernel"
	formatESP       = "esp-idf"
	formatZephyr    = "zephyr"
	formatGlog      = "glog"
	formatAbseil    = "abseil"
	formatBoost     = "boost"
	formatRust      = "rust"
	formatNode      = "node"
	formatLLVM      = "llvm"
	formatValgrind  = "valgrind"
	formatHotSpot   = "hotspot"
	formatSegfault  = "segfault"
	formatInnards   = "innards"
)

// origin is what a frame's offset counts from.
type origin uint8

const (
	noOffset    origin = iota // there is only the pc
	fromBias                  // the offset is a link-time address
	fromMapping               // the first byte of the module in memory
	fromSymbol
	fromSegment // there is no offset, but the mapping that holds the pc
)

const signalFrame = "<signal handler called>"

// frame is what a log claims about one stack frame.
type frame struct {
	format string
	label  string // the address as the log spells it

	// module is a path or a base name. For glibc it is all the text before the
	// frame: only the files can tell a log's prefix from a process title.
	module  string
	buildID string // in lower case

	pc      uint64 // in the running process; 0 if not given
	origin  origin
	offset  uint64
	mapping mapping

	symbol string // with fromSymbol the origin, else a name to check the answer by
	within uint64 // the address less that of the symbol, plus 1; 0 if not given
	size   uint64 // of the symbol, in the kernel's reckoning

	exact    bool // not a return address, or already moved back into the call
	stepped  bool // moved back by a sanitizer, so that a call must end just after it
	guessed  bool // the unwinder itself was not sure
	resolved bool // the log has a source position, or there is none to find, so failure is not worth a warning
	isPair   bool // of ESP-IDF's, which on its own processors are moved back into the call

	mayBeOops    bool // a pc of Zephyr's for which no fault was announced
	isLink       bool // it is from the link register, which may hold data
	mayBeStepped bool // the first of ESP-IDF's pairs, with no dump of registers to check it by

	needsBias  bool // it waits for the rest of its trace; see bias.go
	isTop      bool // it starts a trace, whatever came before
	isInlined  bool // the next frame has the same address, and the name of its symbol
	isWarning  bool // the place of a kernel's WARN, which is exact only where that traps
	isKASAN    bool // the place of a bad access, which is exact if the processor checked a tag
	isSettled  bool // a signal's return before it does not make it exact
	mayBeExact bool // the log does not say
	isPastEnd  bool // the address follows the instruction that is meant, which is no call

	// What the placer knows from the frames before:
	isFirst     bool   // of its trace
	afterSignal bool   // the one before may be a signal's return
	repeats     bool   // the one before was inlined into it
	doubt       string // about the way in which its address was found
}

// parser reads frames, and remembers what a line says about the next ones.
type parser struct {
	files  *modules // is told what the log says about modules
	frames []frame
	jvm    jvmHeader

	nextExact  bool   // the line before announced an interrupted frame
	faultPC    uint64 // the address of the last such frame
	kernelPC   string // the label of the last faulting instruction, until the call trace repeats it
	isX86      bool   // that label followed RIP or EIP
	inWarning  bool   // it followed WARNING
	afterEntry bool   // the frame just before was the kernel's entry for an exception
	inArgument bool   // the text before ended as gdb's does before the string that an argument points at
	firmwarePC uint64 // the last program counter in a dump of registers
	afterFault bool   // Zephyr has announced a fault, and not yet given its pc
	inPairs    bool   // the line before held ESP-IDF's pairs
	cutPair    string // the start of a pair at the end of that line

	inTrace         bool   // this line is part of a trace, even if it has no frame
	inRust          bool   // the line before held a frame of Rust's
	inCallTrace     bool   // Zephyr's list of frames has begun
	pcMayBeOops     bool   // no fault was announced for firmwarePC
	glogPC          uint64 // from the line "PC: @"
	knowsGlogPC     bool   // that line had one, or the trace is not from a signal
	startsJVMFrames bool   // the next of HotSpot's frames is the first
	inOwn           bool   // the last numbered frame was from a report of ours
	afterOwnSignal  bool   // it was a signal's return, so the next is not moved back
	ownExactPC      uint64 // it was exact and inlined, so the next has this address
}

// parse returns the frames of one unwrapped line, valid until the next call.
func (p *parser) parse(text string) []frame {
	// Rust puts a frame's position on a line of its own.
	p.frames, p.inTrace = p.frames[:0], p.inRust && strings.Contains(text, "at ") && isPosition(text)
	hasHex := hasMarkedNumber(text)
	if !p.pairs(text) && !p.note(text) && !p.numbered(text) && !p.zephyr(text, hasHex) && !p.segfault(text) && hasHex {
		_ = p.absolute(text) || p.hotSpot(text) || p.kernel(text) || p.glibc(text) || p.registers(text) || p.abortCaller(text) || p.elfutilsModule(text)
	}
	for i := range p.frames {
		f := &p.frames[i]
		if p.nextExact {
			p.faultPC = f.pc
		}
		// Redis repeats the interrupted frame in its backtrace.
		f.exact = f.exact || p.nextExact || (f.format == formatGlibc && f.pc == p.faultPC)
		p.nextExact = false
	}
	p.afterEntry = p.afterEntry && len(p.frames) > 0
	p.inRust = len(p.frames) > 0 && p.frames[0].format == formatRust
	if strings.HasSuffix(text, "EIP:") || strings.HasSuffix(text, signalFrame) {
		p.nextExact = true
	} else if p.nextExact && (hasNumber(text) || strings.Contains(text, "#")) { // it went to a frame without an address
		p.nextExact = false
	}
	p.inArgument = strings.HasSuffix(text[:len(text)-spanBack(text, isHex)], "=0x")
	return p.frames
}

func (p *parser) add(f frame) bool {
	p.frames = append(p.frames, f)
	return true
}
