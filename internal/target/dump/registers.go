package dump

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
)

// listed is a register in a line of a log.
type listed struct {
	name  string
	value uint64
	// isDebuggers says that the line has a form that only debuggers use.
	isDebuggers bool
	// isTyped says that it has the form in which people add one: "sp 0x2000".
	isTyped bool
	digits  string
}

const wordDigits = 8

// registerFinder finds registers in lines such as these:
//
//	pc             0x40                0x40 <HardFault_Handler>      gdb
//	(15) pc (/32): 0x00000040                                        OpenOCD
//	R12: 00000000  LR [R14] = 0x8016fdd  r3/a4: 0x2                  firmware
type registerFinder struct {
	board       *arch.Board
	word, value *regexp.Regexp
	// other matches the lines of gdb in which a variable may have a register's name.
	other *regexp.Regexp
	// float matches a floating-point register, as gdb and OpenOCD list its bits.
	float *regexp.Regexp
}

func newRegisterFinder(board *arch.Board) *registerFinder {
	return &registerFinder{
		board: board,
		word:  regexp.MustCompile(`\w+`),
		value: regexp.MustCompile(`(?i)^(?:/(\w+))?(?: ?(\(/\d+\))| ?[(\[]\w+[)\]]|[)\]]| address)?(\s*[:=]\s*|\s+)(0x)?([0-9a-f]{1,16})\b`),
		float: regexp.MustCompile(`^\s*(?:\(\d+\) )?(\w+)(?: \(/\d+\): |\s.*\(raw )0x([0-9a-fA-F]{1,16})\b`),
		other: regexp.MustCompile(`^(#\d+ |Breakpoint \d|\$\d+ = |\d+\t|0x\w+ in )`),
	}
}

func (f *registerFinder) find(line string) (found []listed) {
	if f.other.MatchString(line) {
		return nil
	}
	if m := f.float.FindStringSubmatch(line); m != nil {
		if number, isFloat := f.board.FloatNumber(m[1]); isFloat {
			return []listed{{name: f.board.FloatName(number), value: parseHex(m[2]), isDebuggers: true}}
		}
	}
	end := 0
	for _, at := range f.word.FindAllStringIndex(line, -1) {
		name := f.board.Canonical(strings.TrimPrefix(strings.ToLower(line[at[0]:at[1]]), "stacked_"))
		if name == "" || at[0] < end {
			continue
		}
		m := f.value.FindStringSubmatch(line[at[1]:])
		if m == nil || f.board.Canonical(m[1]) != "" { // in "LR/EXC_RETURN" the second name counts
			continue
		}
		end = at[1] + len(m[0])
		width, isSpaced, isMarked, digits, rest := m[2], strings.TrimSpace(m[3]) == "", m[4] != "", m[5], line[end:]
		base := 16
		if name == "mcause" && !isMarked && len(digits) <= 2 && strings.HasPrefix(rest, ", ") { // Zephyr's
			base = 10
		}
		if value, err := strconv.ParseUint(digits, base, 64); err == nil && (isMarked || !isSpaced || len(digits) >= wordDigits) {
			found = append(found, listed{name, value, width != "" || (isSpaced && isMarked && isGDBsColumn(rest)), isSpaced && isMarked, digits})
		}
	}
	return found
}

// isGDBsColumn reports whether the rest of a line is a register's value again, as a number or as flags.
func isGDBsColumn(rest string) bool {
	again := strings.TrimSpace(rest)
	return again != "" && strings.ContainsAny(again[:1], "-0123456789[")
}
