package dump

import (
	"errors"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
)

// ParseLog reads a debugger's list of registers.
func ParseLog(text string, p *arch.Processor) (*Dump, error) {
	board, registers := p.Board(), map[string]uint64{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 1 && board.Canonical(fields[0]) != "" {
			if value, err := strconv.ParseUint(fields[1], 0, 64); err == nil {
				registers[board.Canonical(fields[0])] = value
			}
		}
	}
	if len(registers) == 0 {
		return nil, errors.New("it has no registers")
	}
	return &Dump{Threads: []Thread{{Registers: registers}}}, nil
}
