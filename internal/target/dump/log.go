package dump

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
)

// ErrNothing is the error for a log that tells of no fault.
var ErrNothing = errors.New("it has no registers, nor a dump from Zephyr, ESP-IDF or CmBacktrace")

// fault is what firmware printed about one fault.
type fault struct {
	registers map[string]uint64
	dump      *encoded
	stack     []Block // CmBacktrace's
	status    uint64  // the bits of CFSR that it put in words
	reason    string
	task      uint64
	taskName  string

	isUnderMPU, isDebuggers bool
	cores                   int // whose registers ESP-IDF has started to list; the first is the one that faulted

	line        int  // at which it starts
	isAnnounced bool // by words that only a report has
	hasVerdict  bool // Zephyr's, which follows the registers
	hasRebooted bool // since it started
	// padded counts the registers that have leading zeros, and short those that have fewer digits than a word.
	padded, short int
}

func (f *fault) hasPC() bool {
	_, hasPC := f.registers["pc"]
	_, hasTrapPC := f.registers["mepc"]
	return hasPC || hasTrapPC
}

func (f *fault) isUsable() bool { return f.hasPC() || f.dump != nil }

// isReport also knows one that ends before its pc.
func (f *fault) isReport() bool {
	return f.isUsable() || f.isAnnounced || f.stack != nil || len(f.registers) >= fewestInReport
}

// isSlight reports whether it may be any line that names a pc.
func (f *fault) isSlight() bool {
	return !f.isAnnounced && f.dump == nil && f.stack == nil && len(f.registers) < fewestInReport
}

// isLike reports whether it has most of the registers of an earlier one, and no others.
func (f *fault) isLike(earlier *fault) bool {
	for name := range f.registers {
		if _, has := earlier.registers[name]; !has {
			return false
		}
	}
	return !earlier.isAnnounced && 2*len(f.registers) > len(earlier.registers)
}

const fewestInReport = 3 // registers, if nothing else shows it to be one

// logReader keeps the last of a log's faults, and the last of its lists from a debugger.
type logReader struct {
	*fault
	earlier   []*fault
	debuggers map[string]uint64
	number    int // of the line
	strayPC   int // the last line with a pc that was passed over, or 0

	processor *arch.Processor
	finder    *registerFinder
	word      *regexp.Regexp
}

// ParseLog reads the registers and dumps in some text, and passes over all else.
func ParseLog(text string, p *arch.Processor) (*Dump, error) {
	r := logReader{
		fault: &fault{registers: map[string]uint64{}}, debuggers: map[string]uint64{}, processor: p,
		finder: newRegisterFinder(p.Board()), word: regexp.MustCompile(`addr: ([0-9a-fA-F]{8}) +data: ([0-9a-fA-F]{8})\b`),
	}
	colors := regexp.MustCompile("\x1b\\[[0-9;]*[a-zA-Z]")
	for line := range strings.Lines(text) {
		if strings.Contains(line, "\x1b") {
			line = colors.ReplaceAllString(line, "")
		}
		r.number++
		r.read(strings.TrimRight(line, " \t\r\n"))
	}
	return r.finish()
}

// nextFault is for a line that cannot be of the current fault.
func (r *logReader) nextFault() {
	if r.isReport() {
		r.earlier = append(r.earlier, r.fault)
	}
	r.fault = &fault{registers: map[string]uint64{}}
}

func (r *logReader) read(line string) {
	isOpen := r.dump != nil && r.dump.isOpen && !r.hasRebooted
	if dump := startedBy(line, r.number, isOpen); dump != nil {
		if r.dump != nil || r.hasRebooted {
			r.nextFault()
		}
		r.dump, r.line = dump, cmp.Or(r.line, r.number)
		return
	}
	if isOpen && r.dump.add(line, r.number) {
		return
	}
	if isBanner(line) {
		r.hasRebooted = r.isReport() || slices.ContainsFunc(slices.Collect(maps.Keys(r.registers)), r.isGeneral)
	}
	if r.startsAnew(line) {
		r.nextFault()
	}
	r.isDebuggers = r.isDebuggers || containsAny(line, "halted due to", "general registers:", "CycleCnt") // OpenOCD, pyOCD, J-Link
	if m := r.word.FindStringSubmatch(line); m != nil {
		r.addWord(parseHex(m[1]), parseHex(m[2]))
		return
	}
	if !r.hasRebooted {
		r.readWords(line)
	}
	for _, register := range r.finder.find(line) {
		r.addRegister(register)
	}
}

// startsAnew reports whether a line cannot be of the current fault.
func (r *logReader) startsAnew(line string) bool {
	switch {
	case r.hasRebooted && (announces(line) || reasonIn(line) != ""):
		return true
	case strings.Contains(line, zephyrsVerdict):
		return r.hasVerdict
	case !isHeading(line):
		return false
	}
	hasFacts := r.isUsable() || r.stack != nil || r.status != 0 || (r.reason != "" && reasonIn(line) == "")
	return hasFacts || slices.ContainsFunc(slices.Collect(maps.Keys(r.registers)), r.isGeneral)
}

func (r *logReader) isGeneral(name string) bool {
	return !slices.Contains(r.processor.Board().Special, name)
}

func parseHex(digits string) uint64 {
	value, _ := strconv.ParseUint(digits, 16, 64)
	return value
}

// readWords takes what a line says in prose.
func (r *logReader) readWords(line string) {
	r.reason = cmp.Or(r.reason, reasonIn(line))
	r.hasVerdict = r.hasVerdict || strings.Contains(line, zephyrsVerdict)
	if r.reason != "" || announces(line) {
		r.isAnnounced, r.line = true, cmp.Or(r.line, r.number)
	}
	if task, name := currentTaskIn(line); task != 0 {
		r.task, r.taskName = task, name
	}
	if strings.Contains(line, " register dump:") {
		r.cores++
	}
	if !r.processor.MayBeCortexM {
		return
	}
	if strings.Contains(line, " FAULT *****") {
		r.isUnderMPU = strings.Contains(line, "MPU")
	}
	r.status |= faultBits(line, r.isUnderMPU)
	if before, digits, found := strings.Cut(line, " fault occurred address is "); found && len(digits) >= wordDigits {
		name := "mmfar"
		if strings.HasSuffix(before, "bus") {
			name = "bfar"
		}
		r.registers[name] = parseHex(strings.TrimPrefix(digits, "0x"))
	}
}

func (r *logReader) addWord(address, value uint64) {
	if r.hasRebooted || (len(r.stack) > 0 && (r.hasPC() || address <= r.stack[len(r.stack)-1].Address)) {
		r.nextFault()
	}
	r.line = cmp.Or(r.line, r.number)
	if last := len(r.stack) - 1; last < 0 || address != r.stack[last].Address+uint64(len(r.stack[last].Data)) {
		r.stack = append(r.stack, Block{Address: address})
	}
	last := &r.stack[len(r.stack)-1]
	last.Data = append(last.Data, 0, 0, 0, 0)
	r.processor.Order.Put(last.Data[len(last.Data)-4:], value)
}

func (r *logReader) addRegister(l listed) {
	if _, isFloat := r.processor.Board().FloatNumber(l.name); !isFloat {
		l.value &= 1<<(8*r.processor.WordSize) - 1
	}
	if l.isDebuggers {
		if old, isRepeated := r.debuggers[l.name]; isRepeated && old != l.value {
			clear(r.debuggers)
		}
		r.debuggers[l.name] = l.value
		return
	}
	isPC := l.name == "pc" || l.name == "mepc"
	isGeneral, isShort := isPC || r.isGeneral(l.name), len(l.digits) < wordDigits
	if isGeneral && isShort && r.isOutOfStyle(l) {
		if isPC {
			r.strayPC = r.number
		}
		return
	}
	if r.hasRebooted && isGeneral {
		r.nextFault()
	}
	if r.cores > 1 {
		return
	}
	old, isRepeated := r.registers[l.name]
	switch {
	case !isRepeated || old == l.value:
	case l.name == "lr" && max(old, l.value) >= arch.LowestExceptionReturn && min(old, l.value) < arch.LowestExceptionReturn:
		r.registers["exc_return"], l.value = max(old, l.value), min(old, l.value)
	case r.hasPC(), !r.isAnnounced:
		r.nextFault()
	}
	r.registers[l.name], r.line = l.value, cmp.Or(r.line, r.number)
	if isGeneral && isShort {
		r.short++
	} else if !isShort && l.digits[0] == '0' {
		r.padded++
	}
}

// isOutOfStyle takes a register with few digits. If the report pads its own, that is another's, or has been cut.
func (r *logReader) isOutOfStyle(l listed) bool {
	return !l.isTyped && r.short == 0 && (r.padded > 1 || r.dump != nil)
}

// chooseFault leaves the last report as the current one, however little it has.
func (r *logReader) chooseFault() {
	all := r.earlier
	if r.isReport() || len(all) == 0 {
		all = append(all, r.fault)
	}
	if last := all[len(all)-1]; !last.isLike(all[max(len(all)-2, 0)]) && slices.ContainsFunc(all, func(f *fault) bool { return !f.isSlight() }) {
		if last.isSlight() {
			r.strayPC = max(r.strayPC, last.line)
		}
		all = slices.DeleteFunc(all, (*fault).isSlight)
	}
	r.fault, r.earlier = all[len(all)-1], all[:len(all)-1]
}

func (r *logReader) finish() (*Dump, error) {
	r.chooseFault()
	_, hasList := r.debuggers["pc"]
	d := &Dump{Format: "log", Special: map[string]uint64{}}
	if r.dump != nil {
		parsed, err := r.dump.parse(r.processor)
		switch {
		case err == nil:
			d = parsed
		case (!r.hasPC() && !hasList) || errors.Is(err, errOtherProcessor):
			return nil, err
		default:
			d.warn("only its registers are used, as %v", err)
		}
	}
	d.Running, d.RunningName = r.task, r.taskName
	switch {
	case len(r.earlier) > 0 && !r.isUsable() && !hasList:
		d.warn("it tells of %d faults, and the last has no pc (to read the one before, cut the log at line %d)", len(r.earlier)+1, r.line)
	case len(r.earlier) > 0:
		d.warn("it tells of %d faults, and only the last is read", len(r.earlier)+1)
	}
	if r.strayPC > r.line {
		d.warn("the pc in line %d is not used, as it is cut short or no part of a report", r.strayPC)
	}
	// Mbed prints the three parts of CFSR.
	r.status |= r.registers["mmfsr"]&0xff | r.registers["bfsr"]&0xff<<8 | r.registers["ufsr"]&0xffff<<16
	if r.status != 0 {
		d.Special["cfsr"] = cmp.Or(r.registers["cfsr"], r.status)
	}
	d.Memory, d.Reason = append(d.Memory, r.stack...), cmp.Or(d.Reason, r.reason)
	if len(r.debuggers) > 0 {
		d.Threads = append(d.Threads, Thread{Registers: r.debuggers})
	}
	if len(r.registers) > 0 {
		d.Threads = append(d.Threads, r.thread())
	}
	if r.dump == nil && len(d.Threads)+len(d.Memory)+len(r.earlier) == 0 {
		return nil, ErrNothing
	}
	return d, nil
}

// thread decides whether the registers that are in no debugger's own form are the stacked ones.
func (r *logReader) thread() Thread {
	const exception, hardFault, usageFault, isPadded = 0x1ff, 3, 6, 1 << 9
	t := Thread{Registers: maps.Clone(r.registers)}
	pc, hasPC := t.Registers["pc"]
	trapPC, hasTrapPC := t.Registers["mepc"]
	_, hasSP := t.Registers["sp"]
	_, hasList := r.debuggers["pc"]
	hasGeneral := slices.ContainsFunc(r.processor.Board().Names, func(name string) bool { return t.Registers[name] != 0 })
	if !hasPC && hasTrapPC && (hasGeneral || !hasList) {
		t.Registers["pc"], pc, hasPC = trapPC, trapPC, true
	}
	status, hasStatus := t.Registers["xpsr"]
	active, link := status&exception, t.Registers["lr"]
	returnsFromHandler := link >= arch.LowestExceptionReturn && link != 0xffff_ffff && t.Registers["exc_return"] == 0
	if returnsFromHandler && hasStatus && active == 0 { // the handler's own lr, among the registers of a thread
		t.Registers["exc_return"], returnsFromHandler = link, false
		delete(t.Registers, "lr")
	}
	isInHandler := (hasTrapPC && pc != trapPC) || (hasSP && (returnsFromHandler || (active >= hardFault && active <= usageFault)))
	t.IsStacked = hasPC && !r.isDebuggers && !isInHandler
	if t.IsStacked && !hasSP && len(r.stack) > 0 && r.reason == "" {
		// CmBacktrace starts after the frame, but before any padding. Some releases count 17 words for the FPU's 18.
		start := r.stack[0].Address
		if r.processor.Board().AlignsFrames {
			start += start % 8
		}
		t.Registers["sp"] = start
		if t.Registers["xpsr"]&isPadded != 0 {
			t.Registers["sp"] += 4
		}
	}
	return t
}
