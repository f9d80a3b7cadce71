package cause

import (
	"bytes"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/target"
)

const (
	longestText  = 2000     // bytes
	largestFrame = 16 << 10 // that is searched
)

func (c *crash) wordSize() uint64 { return uint64(c.Processor.WordSize) }

// word returns one of an array of words, or 0 if it cannot be read.
func (c *crash) word(array uint64, index int) uint64 {
	word, _ := target.ReadWord(c, c.Processor, array+uint64(index)*c.wordSize())
	return word
}

// number returns an unsigned integer of some bytes, or 0 if it cannot be read.
func (c *crash) number(address uint64, size int) uint64 {
	b := make([]byte, size)
	if c.ReadMemory(b, address) != nil {
		return 0
	}
	return c.Processor.Order.Uint(b)
}

// cString returns the string at an address, or "". One that is too long, or runs out of memory, ends in "...".
func (c *crash) cString(address uint64) string {
	b := make([]byte, longestText)
	text, _, isWhole := bytes.Cut(b[:target.ReadPrefix(c, b, address)], []byte{0})
	if !isWhole && len(text) > 0 {
		return string(text) + "..."
	}
	return string(text)
}

// countedString returns the string of some length at an address, or "".
func (c *crash) countedString(address, length uint64) string {
	b := make([]byte, min(length, longestText))
	switch {
	case c.ReadMemory(b, address) != nil:
		return ""
	case length > longestText:
		return strings.ToValidUTF8(string(b), "") + "..."
	}
	return string(b)
}

// isText tells words from other bytes.
func isText(s string) bool {
	isControl := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	return s != "" && utf8.ValidString(s) && !strings.ContainsFunc(s, isControl)
}

func (c *crash) sp(f *unwind.Frame) (uint64, bool) {
	return f.Registers.Get(c.Processor.Machine.SP.DWARF())
}

// slots yields the address of each word in a frame.
func (c *crash) slots(depth int) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if depth+1 >= len(c.frames) {
			return
		}
		start, hasStart := c.sp(&c.frames[depth])
		end, hasEnd := c.sp(&c.frames[depth+1])
		for at := start; hasStart && hasEnd && at < end && at-start < largestFrame; at += c.wordSize() {
			if !yield(at) {
				return
			}
		}
	}
}

// pointersIn returns what may be pointers in the frames up to some depth. Registers come first, as the stack has more that is stale.
func (c *crash) pointersIn(outermost int) []uint64 {
	var pointers []uint64
	for depth := outermost; depth >= 0; depth-- {
		for r := range uint32(insn.MostGeneral) {
			value, _ := c.frames[depth].Registers.Get(r)
			pointers = append(pointers, value)
		}
	}
	for depth := range outermost + 1 {
		for slot := range c.slots(depth) {
			pointers = append(pointers, c.word(slot, 0))
		}
	}
	return pointers
}
