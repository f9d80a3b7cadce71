package dump

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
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
	// interruptedAt is how much data came before the first line of other text, which may have been a part of it, or 0.
	interruptedAt int
	// longest is the most bytes that a line has had, and lastBreak is where the latest shorter one ended that another follows.
	longest, latest, lastBreak int
}

// startedBy returns the dump of which a line is the first that is left, or nil.
func startedBy(line string, number int, isInDump bool) *encoded {
	switch {
	case strings.Contains(line, "#CD:BEGIN#"):
		return &encoded{format: zephyrFormat, isOpen: true}
	case strings.Contains(line, "= CORE DUMP START ="):
		return &encoded{format: espFormat, isOpen: true}
	case !isInDump && strings.Contains(line, "#CD:"):
		e := &encoded{format: zephyrFormat, isOpen: true}
		e.add(line, number)
		return e
	case !isInDump && strings.Contains(line, "= CORE DUMP END ="):
		return &encoded{format: espFormat}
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
		if line != "" && e.interruptedAt == 0 {
			e.interruptedAt = len(e.data)
		}
		return false
	}
	if err != nil && e.damagedAt == 0 {
		e.damagedAt = number
	}
	if e.damagedAt == 0 && len(data) > 0 {
		if e.latest < e.longest {
			e.lastBreak = len(e.data)
		}
		e.data, e.latest, e.longest = append(e.data, data...), len(data), max(e.longest, len(data))
	}
	return true
}

// parse uses no byte that may have moved. Lines have no numbers, so one that is lost shows only in a length that is wrong.
func (e *encoded) parse(p *arch.Processor) (*Dump, error) {
	parse := e.parseESP
	if e.format == zephyrFormat {
		parse = e.parseZephyr
	}
	d, err := parse(p)
	if err == nil && e.damagedAt > 0 {
		d.warn("line %d of the dump is damaged, so the rest is not used", e.damagedAt)
	}
	return d, err
}

// isWhole reports whether the text was read from its first line to its last, so that the data should have its full length.
func (e *encoded) isWhole() bool { return !e.isOpen && e.damagedAt == 0 }

// unbroken returns the data up to any other text, for when its length cannot show that nothing was lost there.
func (e *encoded) unbroken() []byte { return e.data[:cmp.Or(e.interruptedAt, len(e.data))] }

func (e *encoded) parseESP(p *arch.Processor) (*Dump, error) {
	if !isESP(e.data) {
		return parseESP(e.data, p)
	}
	const fewLines = 256 // bytes
	_, checksum := espSizes(e.data)
	switch size := int(binary.LittleEndian.Uint32(e.data)); {
	case len(e.data) >= size:
		return parseESP(e.data, p)
	case e.isWhole(), e.damagedAt == 0 && e.latest == checksum && size-len(e.data) <= fewLines: // the checksum has a line of its own
		return nil, fmt.Errorf("lines are missing from the ESP-IDF dump, which has %d of %d bytes", len(e.data), size)
	}
	return parseESP(e.unbroken(), p)
}

func (e *encoded) parseZephyr(p *arch.Processor) (*Dump, error) {
	data := e.data
	if !e.isWhole() {
		data = e.unbroken()
	}
	d, err := parseZephyr(data, p)
	if err != nil {
		return nil, err
	}
	// Only the last line of a block is short, so one that others follow in a block with no end shows that it has run into the next.
	if last := len(d.Memory) - 1; last >= 0 && d.Memory[last].Lost > 0 && (e.isWhole() || e.lastBreak > len(data)-len(d.Memory[last].Data)) {
		d.Memory, d.Warnings = d.Memory[:last], nil
		d.warn("lines are missing from the Zephyr dump, so some of its memory is not used")
	}
	if e.isOpen && e.damagedAt == 0 && d.Warnings == nil {
		d.warn("the Zephyr dump is truncated: it has no #CD:END#")
	}
	return d, nil
}
