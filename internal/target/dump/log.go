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
}

func (f *fault) hasPC() bool {
	_, hasPC := f.registers["pc"]
	_, hasTrapPC := f.registers["mepc"]
	return hasPC || hasTrapPC
}

func (f *fault) isUsable() bool { return f.hasPC() || f.dump != nil }

// logReader keeps the last of a log's faults, and the last of its lists from a debugger.
type logReader struct {
	*fault
	earlier   []*fault
	debuggers map[string]uint64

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
	colors, number := regexp.MustCompile("\x1b\\[[0-9;]*[a-zA-Z]"), 0
	for line := range strings.Lines(text) {
		if strings.Contains(line, "\x1b") {
			line = colors.ReplaceAllString(line, "")
		}
		number++
		r.read(strings.TrimRight(line, " \t\r\n"), number)
	}
	return r.finish()
}

// nextFault is for a line that cannot be of the current fault.
func (r *logReader) nextFault() {
	if r.isUsable() {
		r.earlier = append(r.earlier, r.fault)
	}
	r.fault = &fault{registers: map[string]uint64{}}
}

func (r *logReader) read(line string, number int) {
	if dump := startedBy(line, number); dump != nil {
		if r.dump != nil {
			r.nextFault()
		}
		r.dump = dump
		return
	}
	if r.dump != nil && r.dump.isOpen && r.dump.add(line, number) {
		return
	}
	// A list in lower case may also have mcause after the pc, but has no words after it.
	if r.isUsable() && isHeading(line) && (!strings.Contains(line, " mcause: ") || strings.Contains(line, ", ")) {
		r.nextFault()
	}
	if m := r.word.FindStringSubmatch(line); m != nil {
		r.addWord(parseHex(m[1]), parseHex(m[2]))
		return
	}
	r.readWords(line)
	for _, register := range r.finder.find(line) {
		r.addRegister(register)
	}
}

func parseHex(digits string) uint64 {
	value, _ := strconv.ParseUint(digits, 16, 64)
	return value
}

// readWords takes what a line says in prose.
func (r *logReader) readWords(line string) {
	r.reason = cmp.Or(r.reason, reasonIn(line))
	if task, name := currentTaskIn(line); task != 0 {
		r.task, r.taskName = task, name
	}
	r.isDebuggers = r.isDebuggers || containsAny(line, "halted due to", "general registers:", "CycleCnt") // OpenOCD, pyOCD, J-Link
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
	if before, digits, found := strings.Cut(line, " fault occurred address is "); found {
		name := "mmfar"
		if strings.HasSuffix(before, "bus") {
			name = "bfar"
		}
		r.registers[name] = parseHex(strings.TrimPrefix(digits, "0x"))
	}
}

func (r *logReader) addWord(address, value uint64) {
	if len(r.stack) > 0 && address <= r.stack[len(r.stack)-1].Address {
		r.nextFault()
	}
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
	if r.cores > 1 {
		return
	}
	old, isRepeated := r.registers[l.name]
	switch {
	case !isRepeated || old == l.value:
	case l.name == "lr" && max(old, l.value) >= arch.LowestExceptionReturn && min(old, l.value) < arch.LowestExceptionReturn:
		r.registers["exc_return"], l.value = max(old, l.value), min(old, l.value)
	case r.hasPC():
		r.nextFault()
	}
	r.registers[l.name] = l.value
}

func (r *logReader) finish() (*Dump, error) {
	if last := len(r.earlier) - 1; !r.isUsable() && last >= 0 {
		r.fault, r.earlier = r.earlier[last], r.earlier[:last]
	}
	d := &Dump{Format: "log", Special: map[string]uint64{}}
	if r.dump != nil {
		parsed, err := r.dump.parse(r.processor)
		switch _, hasList := r.debuggers["pc"]; {
		case err == nil:
			d = parsed
		case (!r.hasPC() && !hasList) || errors.Is(err, errOtherProcessor):
			return nil, err
		default:
			d.warn("only its registers are used, as %v", err)
		}
	}
	d.Running, d.RunningName = r.task, r.taskName
	if len(r.earlier) > 0 {
		d.warn("it tells of %d faults, and only the last is read", len(r.earlier)+1)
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
	if r.dump == nil && len(d.Threads)+len(d.Memory) == 0 {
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
