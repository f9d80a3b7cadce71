package value

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/target"
)

// text is a string or a view of one.
type text struct {
	character sized
	isView    bool // so no NUL follows it
	locate    func(*place) characters
}

// characters is where those of a string are.
type characters struct {
	address, count uint64
	areInside      bool // the object
}

func (f *fitting) text(pointer field, locate func(*place) characters) *text {
	c := f.pointee(pointer)
	f.need(!f.failed && c.resolved().Kind == ctype.Integer && (c.bytes == 1 || c.bytes == 2 || c.bytes == 4))
	return &text{character: c, locate: locate}
}

// gnuString points to a buffer in itself if it is short, and otherwise keeps its capacity there.
func gnuString(f *fitting) shape {
	data, length := f.pointer(f.whole, "_M_dataplus._M_p"), f.integer(f.whole, "_M_string_length")
	buffer, capacity := f.whole.find("_M_local_buf"), f.integer(f.whole, "_M_allocated_capacity")
	f.need(buffer.is(ctype.Array))
	return f.text(data, func(p *place) characters {
		c := characters{address: p.get(data), count: p.get(length)}
		room := c.count
		if !p.isVirtual && c.address == p.address+buffer.offset {
			room = buffer.resolved().Count - 1
		} else if !p.isVirtual {
			room = p.get(capacity)
		}
		p.check(c.address != 0, "its pointer is null")
		p.check(c.count <= room, "it claims %d characters in room for %d", c.count, room)
		return c
	})
}

// gnuSharedString is of the ABI before GCC 5. Its length, capacity and count of users are in the words before its characters.
func gnuSharedString(f *fitting) shape {
	data := f.pointer(f.whole, "_M_dataplus._M_p")
	f.need(f.whole.resolved().Size == uint64(f.whole.graph.PointerSize()))
	return f.text(data, func(p *place) characters {
		address := p.get(data)
		p.check(address != 0, "its pointer is null")
		count, room := p.word(address-3*p.wordSize()), p.word(address-2*p.wordSize())
		p.check(count <= room, "it claims %d characters in room for %d", count, room)
		return characters{address: address, count: count}
	})
}

// llvmString is a union of a long and a short form, which one bit tells apart. Before version 15 that bit had
// no name, and was the one of the short form's size that is at the outer end of the long form's capacity.
func llvmString(f *fitting) shape {
	forms := f.whole.find("__rep_", "__r_")
	data, length, capacity := f.pointer(forms, "__l.__data_"), f.integer(forms, "__l.__size_"), f.integer(forms, "__l.__cap_")
	buffer, shortLength, flag := forms.find("__s.__data_"), f.integer(forms, "__s.__size_"), forms.find("__s.__is_long_")
	f.need(buffer.is(ctype.Array) && (flag.is(ctype.Integer) || !flag.exists()))
	return f.text(data, func(p *place) characters {
		count, isLong := p.get(shortLength), false
		switch {
		case flag.exists():
			isLong = p.get(flag) != 0
		case (capacity.offset < data.offset) == (p.own.Order == binio.Little):
			count, isLong = count>>1, count&1 != 0
		default:
			isLong = count&0x80 != 0
		}
		c, fits := characters{p.address + buffer.offset, count, true}, count < buffer.resolved().Count
		if isLong {
			c = characters{address: p.get(data), count: p.get(length)}
			fits = c.count/2 <= p.getOr(capacity, c.count) // which may be stored halved
		}
		p.check(fits, "it claims %d characters, and has no room for them", c.count)
		return c
	})
}

func stringView(f *fitting) shape {
	data, length := f.pointer(f.whole, "_M_str", "__data_", "__data"), f.integer(f.whole, "_M_len", "__size_", "__size")
	t := f.text(data, func(p *place) characters { return characters{address: p.get(data), count: p.get(length)} })
	t.isView = true
	return t
}

// find checks that the characters are there, and that a NUL follows them.
func (t *text) find(p *place) (characters, source) {
	c, memory := t.locate(p), p.own
	isLocated := p.err == nil
	if !c.areInside {
		memory = p.process
		p.checkExtent(c.address, c.count, t.character.bytes, "characters")
	}
	if !t.isView && !p.isVirtual {
		p.check(p.number(c.address+c.count*t.character.bytes, t.character.bytes) == 0, "no NUL follows its %d characters", c.count)
	}
	if isLocated && errors.Is(p.err, target.ErrNotCopied) { // a hook copies only the start of a long one
		p.err = nil
	}
	return c, memory
}

func (t *text) read(r *reader, v *Value, p *place, _ int) {
	c, memory := t.find(p)
	if p.err != nil {
		return
	}
	width := t.character.bytes
	shown := min(c.count, r.limits.Length, r.scanLeft/width)
	data := make([]byte, shown*width)
	r.scanLeft -= shown * width
	if n := uint64(target.ReadPrefix(memory, data, c.address)); n < uint64(len(data)) {
		data, p.err = data[:n-n%width], unreadable(memory, c.address+n)
	} else if shown < c.count {
		v.Cut = beyondLength(c.count - shown)
	}
	v.Size = fmt.Sprint(c.count)
	if width == 1 {
		v.String = new(escape(data, '"'))
	} else {
		v.String = new(escapeWide(data, int(width), memory.Order))
	}
}

// escapeWide takes UTF-16 or UTF-32. A unit that is no character is written as its number.
func escapeWide(data []byte, width int, order binio.Order) string {
	var b strings.Builder
	var run []byte
	for ; len(data) > 0; data = data[width:] {
		unit := order.Uint(data[:width])
		c := rune(unit)
		if width == 2 && len(data) >= 2*width {
			if both := utf16.DecodeRune(c, rune(order.Uint(data[width:2*width]))); both != utf8.RuneError {
				c, data = both, data[width:]
			}
		}
		if utf8.ValidRune(c) {
			run = utf8.AppendRune(run, c)
		} else {
			fmt.Fprintf(&b, `%s\U%08x`, escape(run, '"'), unit)
			run = nil
		}
	}
	return b.String() + escape(run, '"')
}
