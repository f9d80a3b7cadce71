package inflate

import (
	"encoding/binary"
)

// zlibDecoder follows RFC 1950 and 1951. Its methods report whether the input was sound.
//
// Inflating is most of the time that it takes to look up a few addresses in a distribution's debug
// file. With the whole input and output at hand, this needs no window and reads a word at a time.
type zlibDecoder struct {
	in, out             []byte
	bit                 uint // in the input
	written             int
	literals, distances huffman
}

func (d *zlibDecoder) run() bool {
	const deflate, hasDictionary = 8, 0x20
	method, flags := d.take(8), d.take(8)
	if method&0x8f != deflate || flags&hasDictionary != 0 || (method<<8|flags)%31 != 0 {
		return false
	}
	for isLast := false; !isLast; {
		isLast = d.take(1) == 1
		if !d.block() {
			return false
		}
	}
	sum, ok := d.takeBytes(4)
	return ok && d.written == len(d.out) && binary.BigEndian.Uint32(sum) == adler32(d.out)
}

func (d *zlibDecoder) block() bool {
	const stored, fixed, dynamic = 0, 1, 2
	switch d.take(2) {
	case stored:
		return d.copyStored()
	case fixed:
		return d.useFixedCodes() && d.expand()
	case dynamic:
		return d.readCodes() && d.expand()
	}
	return false
}

// wordAt returns at least 57 bits, which hold any length and distance. Zeros follow the end.
func wordAt(in []byte, bit uint) uint64 {
	at := bit / 8
	if at+8 <= uint(len(in)) {
		return binary.LittleEndian.Uint64(in[at:]) >> (bit % 8)
	}
	var last [8]byte
	copy(last[:], in[min(at, uint(len(in))):])
	return binary.LittleEndian.Uint64(last[:]) >> (bit % 8)
}

func lowBits(word uint64, count uint) int { return int(word & (1<<count - 1)) }

func (d *zlibDecoder) take(count uint) int {
	d.bit += count
	return lowBits(wordAt(d.in, d.bit-count), count)
}

// takeBytes starts at the next whole byte.
func (d *zlibDecoder) takeBytes(count uint) ([]byte, bool) {
	start := (d.bit + 7) / 8
	if start+count > uint(len(d.in)) {
		return nil, false
	}
	d.bit = 8 * (start + count)
	return d.in[start : start+count], true
}

func (d *zlibDecoder) copyStored() bool {
	header, ok := d.takeBytes(4)
	if !ok || binary.LittleEndian.Uint16(header) != ^binary.LittleEndian.Uint16(header[2:]) {
		return false
	}
	data, ok := d.takeBytes(uint(binary.LittleEndian.Uint16(header)))
	n := copy(d.out[d.written:], data)
	d.written += n
	return ok && n == len(data)
}

func (d *zlibDecoder) useFixedCodes() bool {
	lengths := make([]uint8, 0, 288+32)
	for _, run := range [...]struct{ count, length uint8 }{{144, 8}, {112, 9}, {24, 7}, {8, 8}, {32, 5}} {
		for range run.count {
			lengths = append(lengths, run.length)
		}
	}
	return d.useCodes(lengths, 288)
}

func (d *zlibDecoder) useCodes(lengths []uint8, literals int) bool {
	return d.literals.build(lengths[:literals], literalOrLength) && d.distances.build(lengths[literals:], distance)
}

// readCodes reads the lengths of a block's codes, which are in a code of their own.
func (d *zlibDecoder) readCodes() bool {
	literals, distances, listed := 257+d.take(5), 1+d.take(5), 4+d.take(4)
	order := [...]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	var own [len(order)]uint8
	for _, symbol := range order[:listed] {
		own[symbol] = uint8(d.take(3))
	}
	var code huffman
	if !code.build(own[:], literalOrLength) {
		return false
	}
	lengths := make([]uint8, 0, 288+32)
	for len(lengths) < literals+distances {
		m := code.decode(wordAt(d.in, d.bit))
		d.bit += m.length()
		length, count := uint8(m.value()), 1
		switch {
		case m == 0, length == 16 && len(lengths) == 0:
			return false
		case length == 16:
			length, count = lengths[len(lengths)-1], 3+d.take(2)
		case length == 17:
			length, count = 0, 3+d.take(3)
		case length == 18:
			length, count = 0, 11+d.take(7)
		}
		for range count {
			lengths = append(lengths, length)
		}
	}
	return len(lengths) == literals+distances && d.useCodes(lengths, literals)
}

// expand decodes up to the end of a block.
func (d *zlibDecoder) expand() bool {
	in, out, bit, at := d.in, d.out, d.bit, d.written
	for {
		word := wordAt(in, bit)
		m := d.literals.decode(word)
		if m&isLiteral != 0 && at < len(out) {
			out[at] = byte(m.value())
			at, bit = at+1, bit+m.length()
			m = d.literals.quick[word>>m.length()%(1<<quickBits)]
			if m&isLiteral != 0 && at < len(out) {
				out[at] = byte(m.value())
				at, bit = at+1, bit+m.length()
			}
			continue
		}
		if m&isNumber == 0 {
			d.bit, d.written = bit+m.length(), at
			return m&isEnd != 0
		}
		word >>= m.length()
		length := m.value() + lowBits(word, m.extra())
		word >>= m.extra()
		far := d.distances.decode(word)
		back := far.value() + lowBits(word>>far.length(), far.extra())
		if far&isNumber == 0 || back > at || length > len(out)-at {
			return false
		}
		bit += m.length() + m.extra() + far.length() + far.extra()
		if back >= 8 && at+length+8 <= len(out) {
			for i := at; i < at+length; i += 8 {
				*(*[8]byte)(out[i:]) = [8]byte(out[i-back:])
			}
		} else {
			for i := at; i < at+length; i++ {
				out[i] = out[i-back]
			}
		}
		at += length
	}
}
