package dump

import "strings"

// faultBits returns the bits of a Cortex-M's CFSR that a line from Zephyr or CmBacktrace tells of.
// Zephyr has the same words for a fault of the bus and one of the MPU, which the heading before them tells apart.
func faultBits(line string, isUnderMPU bool) uint64 {
	const byMPU, byBus = "management fault is caused by ", "bus fault is caused by "
	stacking := 12
	if isUnderMPU {
		stacking = 4
	}
	line = strings.ToLower(line)
	for _, phrase := range []struct {
		text string
		bit  int
	}{
		{byMPU + "instruction", 0}, {byMPU + "data", 1}, {byMPU + "unstacking", 3}, {byMPU + "stacking", 4}, {byMPU + "floating", 5},
		{byBus + "instruction", 8}, {byBus + "precise", 9}, {byBus + "imprecise", 10}, {byBus + "unstacking", 11},
		{byBus + "stacking", 12}, {byBus + "floating", 13},
		{"execute an undefined instruction", 16}, {"switch to an invalid state", 17}, {"bad value in the exc_return", 18},
		{"execute a coprocessor instruction", 19}, {"stack overflow (hardware check)", 20}, {"an unaligned access fault", 24},
		{"a divide by zero has taken place", 25}, {"management fault occurred address", 7}, {"bus fault occurred address", 15},

		{"  instruction access violation", 0}, {"  data access violation", 1}, {"  mmfar address: ", 7}, {"  instruction bus error", 8},
		{"  precise data bus error", 9}, {"  imprecise data bus error", 10}, {"  unstacking error", stacking - 1},
		{"  stacking error", stacking}, {"  bfar address: ", 15}, {"  attempt to execute undefined instruction", 16},
		{"  illegal use of the epsr", 17}, {"  illegal load of exc_return", 18}, {"  no coprocessor instructions", 19},
		{"  stack overflow (context", 20}, {"  unaligned memory access", 24}, {"  division by zero", 25},
	} {
		if strings.Contains(line, phrase.text) {
			return 1 << phrase.bit
		}
	}
	return 0
}

// isHeading reports whether a line starts the report of a fault by Zephyr, ESP-IDF or CmBacktrace.
func isHeading(line string) bool {
	if strings.Contains(line, " mcause: ") { // a list in lower case has no words after it
		return strings.Contains(line, ", ")
	}
	return containsAny(line, " FAULT *****", "Guru Meditation Error", "abort() was called", "assert failed: ", "Fault on thread ",
		"Fault on interrupt ", "Assert on thread ", "Assert on interrupt ")
}

const zephyrsVerdict = ">>> ZEPHYR FATAL ERROR"

// announces reports whether a line is printed only for a fault.
func announces(line string) bool {
	return isHeading(line) || containsAny(line, " register dump:", "ASSERTION FAIL", zephyrsVerdict)
}

// isBanner reports whether a line is one with which Zephyr or an ESP32 starts up.
func isBanner(line string) bool {
	return containsAny(line, "*** Booting ", "ESP-ROM:") || strings.HasPrefix(line, "rst:0x")
}

// reasonIn returns what a line says went wrong, or "".
func reasonIn(line string) string {
	if containsAny(line, "stack(", "A stack overflow in task", "ZEPHYR FATAL ERROR 2:") && strings.Contains(line, "overflow") {
		return "stack overflow"
	}
	for _, start := range []string{"abort() was called", "assert failed: "} {
		if i := strings.Index(line, start); i >= 0 {
			return line[i:]
		}
	}
	return ""
}

// currentTaskIn reads Zephyr's "Current thread: 0x20000580 (main)". The task is 0 in any other line.
func currentTaskIn(line string) (task uint64, name string) {
	_, rest, _ := strings.Cut(line, "Current thread: 0x")
	digits, name, _ := strings.Cut(rest, " (")
	name = strings.TrimSuffix(name, ")")
	if name == "unknown" {
		name = ""
	}
	return parseHex(digits), name
}

func containsAny(line string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(line, part) {
			return true
		}
	}
	return false
}
