package dump

import (
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
)

// encoded is a dump that was printed: Zephyr's in hex, or ESP-IDF's in base64.
type encoded struct {
	format string
	data   []byte
	isOpen bool // its last line has not come
	// damagedAt is the number of the first line that could not be decoded, or 0. All that follows would be out of place.
	damagedAt int
}

// startedBy returns the dump of which a line is the first, or nil.
func startedBy(line string, number int) *encoded {
	switch {
	case strings.Contains(line, "#CD:BEGIN#"):
		return &encoded{format: zephyrFormat, isOpen: true}
	case strings.Contains(line, "= CORE DUMP START ="):
		return &encoded{format: espFormat, isOpen: true}
	}
	if data, _ := base64.StdEncoding.DecodeString(line); number == 1 { // saved without its first line
		if header, _ := espSizes(data); header > 0 {
			return &encoded{format: espFormat, data: data, isOpen: true}
		}
	}
	return nil
}

// add reports whether a line belongs to the dump.
func (e *encoded) add(line string, number int) bool {
	_, digits, isZephyrs := strings.Cut(line, "#CD:")
	var data []byte
	var err error
	switch {
	case containsAny(line, "#CD:END#", "CORE DUMP END"):
		e.isOpen = false
	case e.format == espFormat && !strings.Contains(line, " "):
		data, err = base64.StdEncoding.DecodeString(line)
	case e.format == zephyrFormat && isZephyrs:
		data, err = hex.DecodeString(digits)
	case e.format == zephyrFormat && strings.Contains(line, "messages dropped"):
		err = hex.ErrLength
	default:
		return false
	}
	if err != nil && e.damagedAt == 0 {
		e.damagedAt = number
	}
	if e.damagedAt == 0 {
		e.data = append(e.data, data...)
	}
	return true
}

func (e *encoded) parse(p *arch.Processor) (*Dump, error) {
	parse := parseESP
	if e.format == zephyrFormat {
		parse = parseZephyr
	}
	d, err := parse(e.data, p)
	switch {
	case err != nil:
		return nil, err
	case e.damagedAt > 0:
		d.warn("line %d of the dump is damaged, so the rest is not used", e.damagedAt)
	case e.format != zephyrFormat:
	case e.isOpen && d.Warnings == nil:
		d.warn("the Zephyr dump is truncated: it has no #CD:END#")
	case !e.isOpen && len(d.Memory) > 0 && d.Memory[len(d.Memory)-1].Lost > 0:
		// It has its end, so lines are missing from the middle, and nothing tells which.
		d.Memory, d.Warnings = d.Memory[:len(d.Memory)-1], nil
		d.warn("lines are missing from the Zephyr dump, so some of its memory is not used")
	}
	return d, nil
}
